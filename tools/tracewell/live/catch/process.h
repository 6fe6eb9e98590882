/* SPDX-License-Identifier: GPL-2.0 */
/* The process that catch launches, or attaches to. */
#ifndef TRACEWELL_LIVE_CATCH_PROCESS_H
#define TRACEWELL_LIVE_CATCH_PROCESS_H

#include "base/util.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND  127

struct process {
	int pid;
	int pidfd; /* becomes readable when it exits */
	char **command; /* NULL unless it is ours */
	int gate; /* a socket on which it waits before its exec */
};

/* Each of these says why it fails. The ID of any of its threads will do for process->pid. */
bool process_attach(struct process *process);
bool process_fork(struct process *process);
/* Lets it exec. Returns 0, or the status of a shell that could not run it. */
int process_release(struct process *process);

/* Waits for a launched one, and returns the status that a shell would give. */
int process_wait(const struct process *process);

#endif
