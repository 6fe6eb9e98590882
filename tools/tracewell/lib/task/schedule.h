/* SPDX-License-Identifier: GPL-2.0 */
/* Which thread each CPU ran when, by perf's start and switch records. */
#ifndef TRACEWELL_TASK_SCHEDULE_H
#define TRACEWELL_TASK_SCHEDULE_H

#include "base/hash.h"

enum switch_kind {
	SWITCH_IN,
	SWITCH_OUT,
	SWITCH_LOST, /* records were dropped just before */
};

struct schedule {
	struct hash cpus;
	bool complete; /* an event records every switch */
};

/* A span of one CPU's time. */
struct slice {
	int cpu;
	u64 from, to; /* both included */
	int tid; /* that runs, or UNKNOWN */
};

void schedule_add(struct schedule *schedule, int cpu, u64 time, int tid, enum switch_kind kind);
void schedule_sort(struct schedule *schedule);

/*
 * Returns the part of @span around @time in which one thread ran; with a @time of 0, all of @span.
 * @span.tid is UNKNOWN, unless only followed tasks ran in it: then it is the one that ran last.
 */
struct slice schedule_find(const struct schedule *schedule, struct slice span, u64 time);

#endif
