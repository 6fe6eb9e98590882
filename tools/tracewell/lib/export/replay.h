/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Holds back each CPU's steps until they can be applied to their threads' stacks in order of time.
 * The stacks and their listener may run on a thread of their own, with the same result.
 */
#ifndef TRACEWELL_EXPORT_REPLAY_H
#define TRACEWELL_EXPORT_REPLAY_H

#include "export/stack.h"
#include "visit/worker.h"

/* What one thread did on one CPU, between two timestamps at most. */
struct batch {
	struct context context;
	u64 end;
	bool arrives; /* it contains a STEP_RUN */
	u64 number; /* for replay.c, as are the next two */
	u64 start;
	enum clock_unit unit;
	size_t len;
	struct step steps[];
};

struct batches {
	struct batch **at;
	size_t len, cap;
};

struct replay {
	const struct recording *recording;
	struct filter filter;

	/* The decoding thread's */
	u64 start; /* of the trace, and the unit of times, as far as they are known yet */
	enum clock_unit unit;
	struct batches heap, ready;
	u64 nr_batches, held_steps, ready_steps;

	/* The replaying thread's, but for stacks.functions */
	struct stacks stacks;
	struct hash by_thread;
	DECLARE_VEC(struct stack *) in_order; /* in the order of their first steps */

	bool has_thread;
	pthread_t thread;
	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	struct batches handed_over;
	bool finished;
};

/* Moves the stacks to a second thread, if one can be started. */
void replay_start_thread(struct replay *replay);
/* Takes over @batch. No later batch ends before @horizon, unless it shares this one's sink. */
void replay_add(struct replay *replay, struct batch *batch, u64 horizon);
/* Replays the rest, and closes every stack. */
void replay_finish(struct replay *replay);

#endif
