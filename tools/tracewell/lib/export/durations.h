/* SPDX-License-Identifier: GPL-2.0 */
/* How often each function was called and how long that took, and the longest calls of one. */
#ifndef TRACEWELL_EXPORT_DURATIONS_H
#define TRACEWELL_EXPORT_DURATIONS_H

#include "export/activations.h"

#define LONGEST_CALLS 1000

/* It outlives the recordings. Times are in nanoseconds. */
struct function_row {
	const struct build *build;
	const char *name;
	u64 calls, own, inclusive;
	u64 timed, shortest, longest; /* of the calls whose duration is known */
	struct hash buckets;
	struct duration_bucket *last_bucket;
	bool is_wanted, is_chosen; /* by --dsos, and by its name too */
};

struct long_call {
	u64 start, end, duration; /* in the stacks' unit of time */
	u64 instructions;
	const struct function_row *row;
	const char *caller, *thread;
	int pid, tid;
};

struct durations {
	struct activations activations;
	const struct filter *filter;
	const char *chosen; /* the function whose calls to list, or NULL */

	struct hash by_name;
	struct builds builds;
	struct strings names;
	DECLARE_VEC(struct function_row *) rows;
	DECLARE_VEC(struct long_call) longest;
	u64 instructions;
	enum clock_unit unit; /* the worst of any recording */
	bool is_trimmed; /* @longest begins with LONGEST_CALLS in order */
};

/* The caller has set @filter and @chosen, and cleared the rest. */
struct stack_listener durations_open(struct durations *durations);
/* Sorts the rows by inclusive instructions, and the calls by duration. */
void durations_sort(struct durations *durations);
/* By nearest rank, to within 1%. The row must have a timed call. */
u64 durations_percentile(const struct function_row *row, int percent);

#endif
