/* SPDX-License-Identifier: GPL-2.0 */
/* The pieces into which a recording is cut for decoding. There may be millions. */
#ifndef TRACEWELL_VISIT_JOBS_H
#define TRACEWELL_VISIT_JOBS_H

#include "file/aux.h"

/* A piece of a fragment that decodes alone. Jobs do not depend on the number of threads. */
struct job {
	const struct fragment *fragment;
	const u8 *data;
	u32 start, end, size; /* it reports from start to end, and may read on up to size */
	bool lost_after, remapped;
	u8 first_id; /* the trace ID in effect at start */
	__uint128_t ids, lost_before; /* bitmaps of trace IDs */
	/* The first timestamps of this job and the next, once sorted. */
	u64 timestamp, next_timestamp;
	size_t position; /* among the jobs */
};

struct timed_job {
	u64 timestamp;
	size_t number; /* in the order in which the jobs were added */
};

struct jobs {
	DECLARE_VEC(struct packed_job) all;
	struct hash traits; /* the fields that most jobs have in common */
	DECLARE_VEC(struct timed_job) by_time; /* all the jobs, or none if they are not sorted */
};

/* Removes all jobs, and makes room for @expected new ones. */
void jobs_reset(struct jobs *jobs, size_t expected);
void jobs_add(struct jobs *jobs, const struct job *job);
struct job jobs_get(const struct jobs *jobs, size_t position);
void jobs_free(struct jobs *jobs);

#endif
