/* SPDX-License-Identifier: GPL-2.0 */
/* Rebuilds a thread's call stack from its steps, and tells a listener of each change. */
#ifndef TRACEWELL_EXPORT_STACK_H
#define TRACEWELL_EXPORT_STACK_H

#include "export/functions.h"
#include "file/clocks.h"
#include "task/waits.h"
#include "visit/filter.h"

#define MAX_DEPTH 16384
#define NO_SITE	  UINT64_MAX

enum step_kind {
	STEP_RUN, /* instructions ran from the address; with none, the thread only arrived */
	STEP_CALL, /* the address is the return address */
	STEP_JUMP, /* an indirect jump */
	STEP_RETURN,
	STEP_EXCEPTION, /* the address is that of the interrupted instruction */
	STEP_ERET,
	STEP_STOP, /* the trace stopped before the address */
	STEP_GAP, /* the function is the hole's label */
};

struct step {
	struct function *function;
	u64 address; /* in the function's binary */
	u64 time;
	u32 instructions;
	u8 kind, reason;
	bool user;
};

struct location {
	const struct dso *dso;
	u64 address;
};

struct frame {
	struct function *function; /* NULL until the thread gets there */
	struct location link; /* where it returns to, or was interrupted */
	u32 first_site;
	bool linked, exception, from_user;
	bool returned; /* the signal handler has returned, and its trampoline runs */
	bool untraced; /* unseen code may have made calls from here */
};

/* Why a frame is entered or left. */
enum change {
	CHANGE_CALL, /* a call or a return, or an exception or its end */
	CHANGE_JUMP, /* the frame passes from one function to another, as in a tail call */
	CHANGE_CUT, /* a hole or a filter begins or ends, and the call goes on */
};

struct stack {
	/* Has no exception level, and a CPU only if the thread is unknown. */
	struct context context;
	struct stacks *stacks;
	union {
		struct node *node;
		struct track *track;
		struct thread_calls *calls;
		struct call_node *call_node;
		struct ending *ending;
	} local; /* the listener's */
	/* For the listener: the frame that it is told of, why, and the step that is applied. */
	u32 depth;
	enum change change;
	const struct step *step;

	bool fresh; /* the thread was created during the trace, and has not yet run in user space */
	int cpu;
	u64 time;
	size_t range; /* the index of the first time range that has not ended, or of the last */

	DECLARE_VEC(struct frame) frames;
	DECLARE_VEC(u64) sites; /* the addresses to which each frame's calls return */
	struct function *hole; /* a pseudo-frame above all others, or NULL */
	/* The last transfer, if its target is still to come; else STEP_RUN. */
	enum step_kind transfer;
	bool user, stopped, left_by_branch, shown, has_run;
	struct location next; /* where it should resume, if it has stopped */
	u64 losses; /* how many of stacks->losses it has accounted for */
};

struct stack_listener {
	void (*enter)(struct stack *stack, struct function *function, u64 time);
	void (*leave)(struct stack *stack, struct function *function, u64 time);
	void (*ran)(struct stack *stack, u32 instructions); /* optional */
	void *shared;
	void (*end)(struct stacks *stacks); /* optional; a recording's functions are about to go */
};

enum clock_unit {
	CLOCK_INSTRUCTIONS,
	CLOCK_TICKS, /* of the trace's timestamps, which the recording does not relate to perf's */
	CLOCK_PERF,
};

struct stack_totals {
	u64 instructions; /* instructions reported to the listener */
	u64 too_deep;
};

/* What the stacks of one recording share. */
struct stacks {
	const struct stack_listener *listener;
	struct time_ranges times; /* the time ranges to report; there is at least one */
	bool bursts;
	const struct waits *waits;
	const struct clock_link *shown_clock; /* for times in perf's */
	const char *shown_clock_name;
	struct functions functions;
	u64 start; /* the time at which the trace starts */
	enum clock_unit unit;

	u64 losses; /* holes so far in which any thread may have run */
	struct function *last_loss;
	struct stack_totals totals;
};

/* The steps of all threads come in order of time. @wanted is false on a CPU that is left out. */
void stack_step(struct stack *stack, const struct step *step, bool wanted);
/* Call this after an exec. The listener is given the frames again, under the new name. */
void stack_rename(struct stack *stack, const char *comm);
/* The thread's present name, if @present and that is known; else its last. */
const char *stack_name(const struct stack *stack, bool present);
/* The address at which @caller, in the frame at @depth, left for the frames above, or NO_SITE. */
u64 stack_call_site(const struct stack *stack, const struct function *caller, size_t depth);
/* Leaves all frames, and frees them. */
void stack_close(struct stack *stack);

static inline bool step_starts_function(const struct step *step)
{
	return step->function->symbol && step->function->symbol->start == step->address;
}

#endif
