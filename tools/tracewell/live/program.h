/* SPDX-License-Identifier: GPL-2.0 */
/* Runs other programs, with no shell. */
#ifndef TRACEWELL_LIVE_PROGRAM_H
#define TRACEWELL_LIVE_PROGRAM_H

#include <sys/types.h>

#include "base/util.h"

/* Where PATH has @name, or NULL. The caller frees it. */
char *program_find(const char *name);

/* @fds become its standard input, output and error. Returns -1, with errno, if it does not start. */
pid_t program_start(const char *const *argv, const int fds[3]);
/* Whether it exits with status 0. */
bool program_wait(pid_t pid);

/* Whether it succeeds. @output, which the caller frees, has its errors too. */
bool program_run(const char *const *argv, char **output);

#endif
