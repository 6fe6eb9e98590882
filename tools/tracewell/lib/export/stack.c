// SPDX-License-Identifier: GPL-2.0
/*
 * The trace has no stack pointer. So a call pushes a frame, and every other transfer is interpreted
 * by where the thread runs next. The top frame is named after whichever function runs in it, which
 * also handles tail calls.
 */
#include "export/stack.h"

#define HOLE_DEPTH (2 * MAX_DEPTH) /* above every frame */
#define MAX_SITES  64 /* return sites kept for each frame; setjmp() is usually called early */

static const struct time_range *range_of(const struct stack *stack)
{
	return &stack->stacks->times.at[stack->range];
}

static inline void stack_notify(struct stack *stack, struct function *function, size_t depth,
				bool enters)
{
	const struct stacks *stacks = stack->stacks;
	u64 time;

	if (!stack->shown || !function || function->hidden)
		return;
	time = min(max(stack->time, range_of(stack)->from), range_of(stack)->to);
	stack->depth = depth;
	(enters ? stacks->listener->enter : stacks->listener->leave)(stack, function, time);
}

static void stack_show(struct stack *stack)
{
	stack->shown = true;
	stack->change = CHANGE_CUT;
	for (size_t i = 0; i < stack->frames.len; i++)
		stack_notify(stack, stack->frames.at[i].function, i, true);
	stack_notify(stack, stack->hole, HOLE_DEPTH, true);
	stack->change = CHANGE_CALL;
}

static void stack_hide(struct stack *stack)
{
	stack->change = CHANGE_CUT;
	stack_notify(stack, stack->hole, HOLE_DEPTH, false);
	for (size_t i = stack->frames.len; i--;)
		stack_notify(stack, stack->frames.at[i].function, i, false);
	stack->change = CHANGE_CALL;
	stack->shown = false;
}

static void set_hole(struct stack *stack, struct function *hole)
{
	/* Before a thread's first code, a hole has no known start, so it is not shown. */
	if (!stack->has_run)
		hole = NULL;
	if (stack->hole == hole)
		return;
	stack_notify(stack, stack->hole, HOLE_DEPTH, false);
	stack->hole = hole;
	stack_notify(stack, hole, HOLE_DEPTH, true);
}

/* The frame that lies @down from the top, or an empty one. */
static struct frame *frame_at(struct stack *stack, size_t down)
{
	static struct frame none;

	if (down < stack->frames.len)
		return &stack->frames.at[stack->frames.len - 1 - down];
	none = (struct frame){};
	return &none;
}

static struct frame *stack_top(struct stack *stack)
{
	return frame_at(stack, 0);
}

static inline void name_top(struct stack *stack, struct function *function)
{
	struct frame *frame = stack_top(stack);

	if (frame->function == function)
		return;
	if (stack->hole)
		set_hole(stack, NULL);
	stack_notify(stack, frame->function, stack->frames.len - 1, false);
	frame->function = function;
	stack_notify(stack, function, stack->frames.len - 1, true);
}

static inline void stack_push(struct stack *stack, struct frame frame)
{
	frame.first_site = stack->sites.len;
	*vec_reserve(&stack->frames, 1) = frame;
	stack->frames.len++;
}

static inline void stack_pop(struct stack *stack, size_t count)
{
	for (; count; count--) {
		name_top(stack, NULL);
		stack->sites.len = stack_top(stack)->first_site;
		stack->frames.len--;
	}
}

/* Drops every frame, although their calls were not seen to end. */
static void stack_forget(struct stack *stack)
{
	stack->change = CHANGE_CUT;
	stack_pop(stack, stack->frames.len);
	stack->change = CHANGE_CALL;
}

static void push_unknown(struct stack *stack)
{
	stack_push(stack, (struct frame){ .untraced = true });
	name_top(stack, &stack->stacks->functions.unknown);
}

static struct location location_of(const struct step *step)
{
	return (struct location){ step->function->dso, step->address };
}

static bool is_at(const struct step *step, struct location location)
{
	return step->address == location.address && step->function->dso == location.dso;
}

static bool starts_program(const struct step *step)
{
	return step->user && step->function->has_code && step->function->dso->image &&
	       step->function->dso->image->entry == step->address;
}

/* Whether the top frame is an exception whose handler is not traced, or has returned. */
static bool is_waiting(struct stack *stack)
{
	const struct frame *frame = stack_top(stack);

	return frame->exception &&
	       (!frame->function || frame->function == &stack->stacks->functions.kernel);
}

/* Starts a new stack. A new thread begins in the middle of clone(), and has no callers. */
static void stack_restart(struct stack *stack, const struct step *step)
{
	stack_forget(stack);
	if (!starts_program(step) && !(step->user && stack->fresh && !step_starts_function(step)))
		push_unknown(stack);
	stack_push(stack, (struct frame){});
}

/*
 * Unwinds to the innermost exception, or the innermost one @from_user. Returns whether there is
 * one.
 */
static bool unwind_to_exception(struct stack *stack, bool from_user)
{
	while (stack->frames.len &&
	       !(stack_top(stack)->exception && stack_top(stack)->from_user >= from_user))
		stack_pop(stack, 1);
	return stack->frames.len;
}

/* The callers are no longer known. In the kernel, the user-space frames below are still valid. */
static void lose_callers(struct stack *stack, const struct step *step)
{
	stack->change = CHANGE_CUT;
	if (step->user || !unwind_to_exception(stack, true)) {
		stack_restart(stack, step);
		return;
	}
	name_top(stack, &stack->stacks->functions.unknown);
	stack->change = CHANGE_CALL;
	stack_top(stack)->untraced = true;
	stack_push(stack, (struct frame){});
}

/* Each unwind_by_ function returns whether the step fits a frame, and makes that frame the top. */
static inline bool unwind_by_link(struct stack *stack, const struct step *step)
{
	for (size_t down = 0; down < stack->frames.len; down++) {
		if (frame_at(stack, down)->linked && is_at(step, frame_at(stack, down)->link)) {
			stack_pop(stack, down + 1);
			return true;
		}
	}
	return false;
}

/* longjmp() goes to where a call has returned before. */
static bool unwind_by_site(struct stack *stack, const struct step *step)
{
	size_t site = stack->sites.len;

	for (size_t down = 0; down < stack->frames.len; down++) {
		const struct frame *frame = frame_at(stack, down);

		while (site > frame->first_site) {
			if (stack->sites.at[--site] == step->address &&
			    frame->function == step->function) {
				stack_pop(stack, down);
				return true;
			}
		}
	}
	return false;
}

/* A thrown exception lands anywhere in a function. */
static bool unwind_by_function(struct stack *stack, const struct step *step)
{
	for (size_t down = 0; step->function->symbol && down < stack->frames.len; down++) {
		if (frame_at(stack, down)->function == step->function) {
			stack_pop(stack, down);
			return true;
		}
	}
	return false;
}

static void note_site(struct stack *stack, u64 address)
{
	size_t first = stack_top(stack)->first_site;

	for (size_t i = stack->sites.len; i > first;)
		if (stack->sites.at[--i] == address)
			return;
	if (stack->sites.len - first < MAX_SITES)
		*vec_push(&stack->sites) = address;
}

/* Whether they are parts of one function, as f and f.cold are. */
static bool are_parts(const struct function *a, const struct function *b)
{
	size_t len = a->symbol ? strcspn(a->symbol->name, ".") : 0;

	return a == b ||
	       (len && b->symbol && a->dso == b->dso && strcspn(b->symbol->name, ".") == len &&
		!strncmp(a->symbol->name, b->symbol->name, len));
}

static void after_jump(struct stack *stack, const struct step *step)
{
	const struct function *source = stack_top(stack)->function;

	if (step_starts_function(step) || (source && are_parts(source, step->function)))
		return;
	if (!unwind_by_link(stack, step) && !unwind_by_site(stack, step))
		unwind_by_function(stack, step);
}

static void after_return(struct stack *stack, const struct step *step)
{
	struct frame *frame = stack_top(stack);

	if (unwind_by_link(stack, step) || unwind_by_site(stack, step))
		return;
	if (frame->exception)
		frame->returned = true;
	else if (frame->linked && !unwind_by_function(stack, step))
		lose_callers(stack, step);
	else if (!frame->linked && !step->function->has_code && frame_at(stack, 1)->untraced)
		stack_pop(stack, 1);
}

/* The thread comes back from code that the trace does not show. */
static void after_untraced(struct stack *stack, const struct step *step)
{
	if ((stack_top(stack)->untraced && !step->function->has_code) ||
	    unwind_by_link(stack, step) || !stack_top(stack)->function)
		return;
	if (!step_starts_function(step) &&
	    (unwind_by_site(stack, step) || unwind_by_function(stack, step)))
		return;
	if (!stack_top(stack)->linked && !stack_top(stack)->exception &&
	    frame_at(stack, 1)->untraced)
		stack_pop(stack, 1);
	if (!stack_top(stack)->untraced)
		push_unknown(stack);
	stack_push(stack, (struct frame){});
}

/* Whether the step retries the interrupted instruction, or continues just after it. */
static bool stack_resumes(const struct frame *frame, const struct step *step)
{
	return frame->exception && frame->link.dso == step->function->dso &&
	       step->address - frame->link.address <= (step_starts_function(step) ? 0 : 4);
}

static void after_exception(struct stack *stack, const struct step *step)
{
	const struct frame *interrupted = frame_at(stack, 1);

	/* Returning from a signal handler resumes an exception further down the stack. */
	for (size_t down = 0; down < stack->frames.len; down++) {
		if (stack_resumes(frame_at(stack, down), step)) {
			stack_pop(stack, down + 1);
			return;
		}
	}
	if (!stack->frames.len || starts_program(step)) {
		stack_restart(stack, step);
	} else if (interrupted->untraced && step->user) {
		stack_pop(stack, 1);
		after_untraced(stack, step);
	} else if (step->user && (step_starts_function(step) || !step->function->symbol)) {
		/*
		 * A signal handler runs in the exception's frame, and replaces one that has
		 * returned.
		 */
		stack_pop(stack, interrupted->returned);
		stack_top(stack)->returned = false;
	} else if (interrupted->function == step->function) {
		stack_pop(stack, 1); /* the kernel's fix-up of a fault, or a restartable sequence */
	} else {
		lose_callers(stack, step);
	}
}

static void leave_exception(struct stack *stack)
{
	if (unwind_to_exception(stack, false)) {
		name_top(stack, NULL);
		stack_top(stack)->untraced = false;
	}
}

static void after_stop(struct stack *stack, const struct step *step)
{
	if (!stack->frames.len || stack->stacks->bursts) {
		stack_restart(stack, step);
	} else if (is_waiting(stack)) {
		after_exception(stack, step);
	} else if (step->user && !stack->user) {
		unwind_to_exception(stack, true);
		leave_exception(stack);
		after_exception(stack, step);
	} else if (!is_at(step, stack->next)) {
		(stack->left_by_branch ? after_untraced : lose_callers)(stack, step);
	}
}

/*
 * A coroutine often resumes at the address where another was suspended, so a match proves nothing.
 */
static bool changes_stack(struct stack *stack, const struct step *step)
{
	const struct function *source = stack_top(stack)->function;

	return (stack->transfer == STEP_RETURN || stack->transfer == STEP_JUMP) && source &&
	       source->switches && source != step->function;
}

static bool is_jump(const struct stack *stack, const struct function *from,
		    const struct function *to)
{
	return from && from != to && stack->transfer != STEP_RETURN &&
	       stack->transfer != STEP_ERET && from->dso && to->dso && !from->hidden && !to->hidden;
}

static void stack_run(struct stack *stack, const struct step *step)
{
	struct stacks *stacks = stack->stacks;

	if (stack->hole)
		set_hole(stack, NULL);
	if (stack->stopped || !stack->frames.len)
		after_stop(stack, step);
	else if (changes_stack(stack, step))
		lose_callers(stack, step);
	else if (stack->transfer == STEP_RETURN)
		after_return(stack, step);
	else if (stack->transfer == STEP_JUMP)
		after_jump(stack, step);
	else if (stack->transfer == STEP_ERET)
		after_exception(stack, step);
	if (!stack->frames.len)
		stack_restart(stack, step);
	stack->stopped = false;
	stack->has_run |= !step->function->hidden;
	stack->user = step->user;
	stack->fresh &= !step->user;
	stack->left_by_branch = !step->instructions;
	if (!step->instructions && stack_top(stack)->untraced)
		return;
	stack_top(stack)->untraced = false;
	if (is_jump(stack, stack_top(stack)->function, step->function))
		stack->change = CHANGE_JUMP;
	name_top(stack, step->function);
	stack->change = CHANGE_CALL;
	if (!stack->shown || step->function->hidden)
		return;
	stacks->totals.instructions += step->instructions;
	if (stacks->listener->ran)
		stacks->listener->ran(stack, step->instructions);
}

static void stack_nest(struct stack *stack, const struct step *step)
{
	bool exception = step->kind == STEP_EXCEPTION;

	if (stack->frames.len >= MAX_DEPTH) {
		stack->stacks->totals.too_deep++;
		stack_forget(stack);
		push_unknown(stack);
	}
	if (!exception)
		note_site(stack, step->address);
	stack_push(stack, (struct frame){ .link = location_of(step),
					  .linked = !exception,
					  .exception = exception,
					  .from_user = stack->user });
}

static void stack_stop(struct stack *stack, struct location next)
{
	if (stack->stopped)
		return;
	stack->stopped = true;
	stack->next = next;
	/*
	 * User code leaves an address filter by a branch. The kernel may turn its trace off
	 * anywhere.
	 */
	stack->left_by_branch = stack->user &&
				(stack->left_by_branch || stack->transfer != STEP_RUN);
	if (stack->transfer == STEP_EXCEPTION && stack->user) {
		name_top(stack, &stack->stacks->functions.kernel);
	} else if (stack->transfer == STEP_RETURN && stack->frames.len &&
		   !stack_top(stack)->exception) {
		stack->next = stack_top(stack)->link;
		stack_pop(stack, 1);
	}
}

/* Code ran that cannot be followed. Assume that it left the callers unchanged. */
static void enter_untraced(struct stack *stack)
{
	stack_stop(stack, (struct location){});
	if (is_waiting(stack) && frame_at(stack, 1)->untraced)
		stack_pop(stack, 1);
	if (is_waiting(stack) || (stack->frames.len && !stack_top(stack)->function))
		name_top(stack, &stack->stacks->functions.unknown);
	stack_top(stack)->untraced |= stack_top(stack)->function &&
				      !stack_top(stack)->function->has_code;
	stack->next = (struct location){};
	stack->left_by_branch = true;
}

/* The thread may have run anywhere since it was last seen. */
static void lose_all(struct stack *stack)
{
	stack_forget(stack);
	set_hole(stack, stack->stacks->last_loss);
	stack->stopped = true;
	stack->fresh = false;
}

static void apply_losses(struct stack *stack)
{
	if (stack->losses == stack->stacks->losses)
		return;
	if (stack->stopped && stack->frames.len)
		lose_all(stack);
	stack->fresh = false;
	stack->losses = stack->stacks->losses;
}

static void stack_gap(struct stack *stack, const struct step *step)
{
	if (loses_any_code(step->reason)) {
		lose_all(stack);
		return;
	}
	if (is_loss(step->reason))
		stack_stop(stack, (struct location){});
	else
		enter_untraced(stack);
	set_hole(stack, step->function);
}

/* A call that is asleep at the start or end of a time range is cut at that boundary. */
static void enter_range(struct stack *stack, u64 time, bool wanted)
{
	if (!stack->shown && wanted && time >= range_of(stack)->from &&
	    stack->time <= range_of(stack)->to)
		stack_show(stack);
}

static void pass_time(struct stack *stack, u64 time, bool wanted)
{
	while (time > range_of(stack)->to && stack->range + 1 < stack->stacks->times.len) {
		stack->time = max(stack->time, range_of(stack)->to);
		stack_hide(stack);
		stack->range++;
		enter_range(stack, time, wanted);
	}
	stack->time = max(stack->time, time);
	if (stack->shown && (!wanted || stack->time > range_of(stack)->to))
		stack_hide(stack);
}

/* Deals with what comes before the step itself: holes, stops and the ends of time ranges. */
static void stack_prepare(struct stack *stack, const struct step *step, bool wanted)
{
	enter_range(stack, step->time, wanted);
	if (step->kind == STEP_RUN)
		apply_losses(stack);
	else if (step->kind == STEP_STOP)
		stack_stop(stack, location_of(step));
	else if (step->kind == STEP_GAP)
		stack_gap(stack, step);
	pass_time(stack, step->time, wanted);
}

void stack_step(struct stack *stack, const struct step *step, bool wanted)
{
	stack->step = step;
	if (stack->shown && wanted && step->kind < STEP_STOP && step->time <= range_of(stack)->to &&
	    stack->losses == stack->stacks->losses)
		stack->time = max(stack->time, step->time);
	else
		stack_prepare(stack, step, wanted);

	if (step->kind == STEP_RUN)
		stack_run(stack, step);
	else if (step->kind == STEP_CALL || step->kind == STEP_EXCEPTION)
		stack_nest(stack, step);
	else if (step->kind == STEP_ERET)
		leave_exception(stack);
	stack->transfer = step->kind;
}

void stack_rename(struct stack *stack, const char *comm)
{
	if (stack->context.comm != comm)
		stack_hide(stack);
	stack->context.comm = comm;
}

const char *stack_name(const struct stack *stack, bool present)
{
	const struct thread *thread = stack->context.thread;

	if (!stack->context.tid)
		return "swapper";
	if (present && stack->context.comm && *stack->context.comm)
		return stack->context.comm;
	return thread && thread->name && *thread->name ? thread->name : "[unknown]";
}

u64 stack_call_site(const struct stack *stack, const struct function *caller, size_t depth)
{
	const struct frame *callee;

	if (depth >= stack->depth || depth + 1 >= stack->frames.len)
		return NO_SITE;
	callee = &stack->frames.at[depth + 1];
	if (!caller->dso || callee->link.dso != caller->dso)
		return NO_SITE;
	return callee->link.address - (callee->linked ? 4 : 0);
}

void stack_close(struct stack *stack)
{
	stack_hide(stack);
	free(stack->frames.at);
	free(stack->sites.at);
}
