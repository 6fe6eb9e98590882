/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names the threads in trace that has no thread IDs, as in a PID namespace, by its timestamps and
 * perf's switch records. A stretch of user code has one thread, whose time may show only at its end.
 */
#ifndef TRACEWELL_ETM_SWITCHES_H
#define TRACEWELL_ETM_SWITCHES_H

#include "etm/job.h"

/* A timestamp in perf's clock; or, with a time of 0, a place before which code ran untraced. */
struct time_mark {
	u64 index, time;
};

struct time_marks {
	DECLARE_VEC(struct time_mark) all;
};

/* Whether the threads of this recording are found here. */
static inline bool switches_name_threads(const struct recording *recording)
{
	return recording_lacks_thread_ids(recording) && !recording->aux.per_thread &&
	       recording->schedule.complete && recording->tasks.nr_threads > 1;
}

/* Fills in @marks, which has an entry for each trace ID, for a job that is not cut. */
void switches_scan(const struct recording *recording, const struct job *job,
		   struct time_marks *marks);

/* Returns the thread that ran what follows the packet at @index, or UNKNOWN. */
int switches_thread(const struct recording *recording, const struct fragment *fragment, int cpu,
		    const struct time_marks *marks, u32 index);

#endif
