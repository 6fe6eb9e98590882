/* SPDX-License-Identifier: GPL-2.0 */
/* The files of processes that still run, as /proc shows them, in containers too. */
#ifndef TRACEWELL_CODE_RUNNING_H
#define TRACEWELL_CODE_RUNNING_H

#include "code/dso.h"

struct path_list {
	DECLARE_VEC(char *) all;
};

/*
 * Paths under /proc that may lead to the file of @dso, the likeliest first. The recording may be
 * of another machine or boot, so each is only a guess. The caller frees them.
 */
struct path_list running_paths(const struct dso *dso);

/* The path of a jitdump or perf-PID.map as the process that has @dso mapped sees it, or NULL. */
char *running_runtime_file(const struct dso *dso);

#endif
