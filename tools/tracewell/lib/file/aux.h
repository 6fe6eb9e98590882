/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Pairs what the driver announced (AUX records) with what perf saved (AUXTRACE records).
 * The result is fragments: runs of trace that were written in one go.
 */
#ifndef TRACEWELL_FILE_AUX_H
#define TRACEWELL_FILE_AUX_H

#include <linux/tracewell/coresight.h>

#include "base/hash.h"
#include "base/reason.h"
#include "base/span.h"
#include "task/tasks.h"

struct fragment {
	const u8 *data;
	u64 size;
	struct window window; /* the moments between which it was written */
	u64 start_time, end_time; /* the same as times; each is 0 if unknown */
	u32 thread_since; /* the moment at which its thread last ended a fragment */
	u32 order;
	int cpu;
	int tid; /* the thread that ended it; UNKNOWN if the recording follows CPUs */
	bool per_thread : 1; /* the whole AUX buffer belongs to that thread */
	bool raw : 1; /* one source's bytes, with no formatter frames */
	bool lost_before : 1;
	bool lost_after : 1;
	bool sink_lost : 1; /* the loss may have hit every CPU of the sink */
	enum reason loss; /* the cause of any of its holes */
};

#define CLOCK_SLACK 1000000 /* nanoseconds by which a timestamp may miss the records around it */

/* A time after the fragment's end must be from another clock, as after a suspend. */
static inline bool fragment_ends_before(const struct fragment *fragment, u64 time)
{
	return fragment->end_time && time > fragment->end_time + CLOCK_SLACK;
}

struct aux_record {
	u64 offset, size, flags;
	u64 time;
	u32 moment;
	int cpu, tid;
};

static inline enum tw_mark aux_mark(const struct aux_record *record)
{
	return record->flags >> TW_MARK_SHIFT & TW_MARK_MASK;
}

static inline u32 aux_mark_value(const struct aux_record *record)
{
	return (u32)(record->flags >> TW_MARK_VALUE_SHIFT);
}

/* The number is the value of its record's mark; see linux/tracewell/coresight.h. */
struct aux_part {
	u32 number;
	bool is_last;
	struct fragment fragment;
};

struct aux {
	struct hash rings;
	struct hash thread_ends;
	u32 nr_records;
	bool raw, snapshot, per_thread, follows_threads;
	bool head_may_wrap; /* snapshot offsets are only valid modulo the buffer's size */
	DECLARE_VEC(struct fragment) fragments; /* in the order in which they ended */
	DECLARE_VEC(struct aux_part) parts; /* until they are joined */
	u64 bytes;
};

/* Give all buffers in file order, then all records in time order, then cut. */
void aux_add_buffer(struct aux *aux, struct span body, struct span payload);
void aux_add_record(struct aux *aux, const struct aux_record *record, u64 *reasons);
void aux_cut(struct aux *aux, u32 last_moment, u64 *reasons);

#endif
