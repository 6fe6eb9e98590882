/* SPDX-License-Identifier: GPL-2.0 */
/* The times at which the driver made a thread sleep, so that none of its trace was lost. */
#ifndef TRACEWELL_TASK_WAITS_H
#define TRACEWELL_TASK_WAITS_H

#include "base/hash.h"

enum wait_cause {
	WAIT_FOR_PERF,
	WAIT_FOR_TURN,
	NR_WAIT_CAUSES,
};

struct wait {
	u64 end, duration; /* in nanoseconds */
	enum wait_cause cause;
};

struct thread_waits {
	u64 tid;
	DECLARE_VEC(struct wait) all; /* in order of time */
};

struct waits {
	struct hash threads; /* those waits that have a time */
	u64 count[NR_WAIT_CAUSES], duration[NR_WAIT_CAUSES];
};

/* Give each thread's waits in order. @wait.end is 0 if unknown. */
void waits_add(struct waits *waits, int tid, struct wait wait);

static inline const struct thread_waits *waits_of(const struct waits *waits, int tid)
{
	return hash_find(&waits->threads, &(u64){ (u32)tid }, sizeof(u64));
}

#endif
