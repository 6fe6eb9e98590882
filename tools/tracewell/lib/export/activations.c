// SPDX-License-Identifier: GPL-2.0
#include "export/activations.h"

/* How many calls of a function are open in a thread. */
struct open_count {
	const struct tally *tally;
	const struct thread_calls *thread;
	u32 count;
};

struct thread_calls {
	DECLARE_VEC(struct activation) open;
	struct hash open_counts;
	u64 instructions;
	const struct thread_waits *waits; /* or NULL */
	size_t next_wait;
	u64 waited; /* in the waits before that */
};

static struct activations *activations_of(const struct stack *stack)
{
	return stack->stacks->listener->shared;
}

static struct activation *innermost_call(const struct thread_calls *thread)
{
	return thread->open.len ? &thread->open.at[thread->open.len - 1] : NULL;
}

/* The first call through a stub also passes the head of the PLT, which has no name, and the loader. */
static bool is_stub(const struct symbol *symbol)
{
	return !symbol || strstr(symbol->name, "@plt") ||
	       starts_with(symbol->name, "_dl_runtime_resolve");
}

static struct tally *tally_of(struct activations *activations, struct function *function)
{
	struct tally *tally = (struct tally *)function->printed;

	if (tally)
		return tally;
	tally = XCNEW(struct tally);
	tally->function = function;
	tally->is_stub = is_stub(function->symbol);
	function->printed = tally;
	*vec_push(&activations->tallies) = tally;
	return tally;
}

static struct open_count *open_count_of(struct thread_calls *thread, struct tally *tally)
{
	if (!tally->last_open || tally->last_open->thread != thread) {
		tally->last_open = hash_add(&thread->open_counts, &tally, sizeof(tally),
					    sizeof(struct open_count));
		tally->last_open->thread = thread;
	}
	return tally->last_open;
}

/* How long the thread has waited up to @time, which never goes back. */
static u64 waited_by(struct thread_calls *thread, u64 time)
{
	for (; thread->waits && thread->next_wait < thread->waits->all.len; thread->next_wait++) {
		const struct wait *wait = &thread->waits->all.at[thread->next_wait];

		if (wait->end > time)
			return thread->waited + wait->duration -
			       min(wait->end - time, wait->duration);
		thread->waited += wait->duration;
	}
	return thread->waited;
}

static void end_call(struct stack *stack, u64 time, bool returned)
{
	struct activations *activations = activations_of(stack);
	struct thread_calls *thread = stack->local.calls;
	const struct activation *call = &thread->open.at[--thread->open.len];
	u64 instructions = thread->instructions - call->start_instructions;
	u64 duration = time - call->start_time;

	duration -= min(waited_by(thread, time) - call->start_waited, duration);
	if (!--call->open->count)
		call->tally->inclusive += instructions;
	activations->call_ended(activations,
				&(struct ended_call){ call, innermost_call(thread), stack, time,
						      instructions, duration,
						      returned && call->called });
}

/*
 * A jump back into a function of the same frame, as from f.cold to f, ends the calls above it. That
 * bounds them. Returns whether the function just continues; at its start it is called anew.
 */
static bool jump_back(struct stack *stack, const struct tally *tally, u64 time)
{
	struct thread_calls *thread = stack->local.calls;
	bool is_new = step_starts_function(stack->step);

	for (size_t i = thread->open.len; i && thread->open.at[i - 1].depth == stack->depth; i--) {
		if (thread->open.at[i - 1].tally != tally)
			continue;
		while (thread->open.len > i - is_new)
			end_call(stack, time, true);
		return !is_new;
	}
	return false;
}

static void activations_enter(struct stack *stack, struct function *function, u64 time)
{
	struct tally *tally = tally_of(activations_of(stack), function);
	struct thread_calls *thread = stack->local.calls;
	struct activation call = { tally, NO_SITE, time, .depth = stack->depth };

	if (!thread) {
		thread = XCNEW(struct thread_calls);
		*vec_push(&activations_of(stack)->threads) = thread;
		stack->local.calls = thread;
		if (stack->stacks->unit == CLOCK_PERF && stack->context.machine == MACHINE_HOST)
			thread->waits = waits_of(stack->stacks->waits, stack->context.tid);
	}
	call.open = open_count_of(thread, tally);
	if (stack->change == CHANGE_JUMP && call.open->count && jump_back(stack, tally, time))
		return;
	if (thread->open.len)
		call.site = stack_call_site(stack, innermost_call(thread)->tally->function,
					    innermost_call(thread)->depth);
	call.start_waited = waited_by(thread, time);
	call.start_instructions = thread->instructions;
	call.called = stack->change == CHANGE_JUMP ||
		      (stack->change == CHANGE_CALL && stack->step->function == function &&
		       (stack->transfer == STEP_CALL || step_starts_function(stack->step)));
	call.open->count++;
	tally->calls += call.called;
	*vec_push(&thread->open) = call;
}

/* A stub gives way to its target, whose caller is then the one that people wrote. */
static void activations_leave(struct stack *stack, struct function *function, u64 time)
{
	const struct thread_calls *thread = stack->local.calls;

	if (stack->change == CHANGE_JUMP) {
		if (innermost_call(thread)->tally->is_stub)
			end_call(stack, time, true);
		return;
	}
	while (thread->open.len && innermost_call(thread)->depth >= stack->depth)
		end_call(stack, time, stack->change == CHANGE_CALL);
}

static void activations_ran(struct stack *stack, u32 instructions)
{
	stack->local.calls->instructions += instructions;
	innermost_call(stack->local.calls)->tally->own += instructions;
}

static void activations_end(struct stacks *stacks)
{
	struct activations *activations = stacks->listener->shared;

	activations->recording_ended(activations, stacks);
	vec_for_each(tally, &activations->tallies)
		free(*tally);
	vec_for_each(thread, &activations->threads) {
		free((*thread)->open.at);
		hash_free(&(*thread)->open_counts);
		free(*thread);
	}
	free(activations->tallies.at);
	free(activations->threads.at);
	*activations = (struct activations){ activations->call_ended,
					     activations->recording_ended };
}

struct stack_listener activations_listener(struct activations *activations)
{
	return (struct stack_listener){
		.enter = activations_enter,
		.leave = activations_leave,
		.ran = activations_ran,
		.end = activations_end,
		.shared = activations,
	};
}
