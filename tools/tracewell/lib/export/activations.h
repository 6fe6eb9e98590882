/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows each call from its start to its return. Unlike a frame of the stack, a call lasts while a
 * function runs that it has jumped to, so a tail call counts towards its caller.
 */
#ifndef TRACEWELL_EXPORT_ACTIVATIONS_H
#define TRACEWELL_EXPORT_ACTIVATIONS_H

#include "export/stack.h"

/* The sums of one function in one recording. */
struct tally {
	struct function *function;
	u64 calls, own, inclusive; /* an instruction counts once, however deep the recursion */
	void *local; /* the client's */
	/* For activations.c */
	struct open_count *last_open;
	bool is_stub;
};

struct activation {
	struct tally *tally;
	u64 site; /* the address of the call in its caller, or NO_SITE for a jump */
	u64 start_time, start_instructions;
	bool called; /* its start was seen */
	/* For activations.c */
	u64 start_waited;
	u32 depth;
	struct open_count *open;
};

struct ended_call {
	const struct activation *call, *caller; /* @caller may be NULL */
	const struct stack *stack;
	u64 time, instructions;
	u64 duration; /* less the time for which the driver made the thread wait */
	bool whole; /* both its start and its end were seen */
};

/* The client sets the first two, and clears the rest. */
struct activations {
	void (*call_ended)(struct activations *activations, const struct ended_call *ended);
	/* Afterwards the tallies and their functions are gone. */
	void (*recording_ended)(struct activations *activations, struct stacks *stacks);
	DECLARE_VEC(struct tally *) tallies;
	DECLARE_VEC(struct thread_calls *) threads;
};

struct stack_listener activations_listener(struct activations *activations);

#endif
