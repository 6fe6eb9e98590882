// SPDX-License-Identifier: GPL-2.0
#include "export/replay.h"

/*
 * How many steps are held back. CPUs reach a shared sink through FIFOs, so their order is inexact.
 */
#define SLACK		(1 << 18)
#define BATCH_WEIGHT	3
#define HAND_OVER_STEPS (1 << 14) /* enough to make the locking cheap */

struct owner {
	const struct thread *thread;
	int64_t tid, cpu, machine;
};

struct thread_stack {
	struct owner owner;
	struct stack stack;
};

/* perf synthesises FORK records for existing threads, and gives those no time. */
static bool is_born_in_trace(const struct recording *recording, const struct thread *thread)
{
	return thread && thread->pid != thread->tid && thread->born && recording->start_time &&
	       recording->tasks.times.at[thread->born - 1] >= recording->start_time;
}

/* The idle thread, and any unknown thread, gets a separate stack on each CPU. */
static struct stack *replay_stack(struct replay *replay, const struct context *context)
{
	struct owner owner = { context->thread, context->tid,
			       context->tid > 0 ? UNKNOWN : context->cpu, context->machine };
	struct thread_stack *entry = hash_add(&replay->by_thread, &owner, sizeof(owner),
					      sizeof(*entry));
	struct stack *stack = &entry->stack;

	if (stack->stacks)
		return stack;
	stack->stacks = &replay->stacks;
	stack->context = *context;
	stack->context.cpu = (int)owner.cpu;
	stack->cpu = context->cpu;
	stack->fresh = is_born_in_trace(replay->recording, context->thread);
	*vec_push(&replay->in_order) = stack;
	return stack;
}

static void note_loss(struct stacks *stacks, const struct step *step)
{
	if (step->kind != STEP_GAP || !loses_any_code(step->reason))
		return;
	stacks->losses++;
	stacks->last_loss = step->function;
}

static void replay_play(struct replay *replay, const struct batch *batch)
{
	struct stack *stack = replay_stack(replay, &batch->context);
	struct context context = stack->context;
	bool moved = stack->cpu != batch->context.cpu, followed, wanted;

	/* A CPU may report a thread's last steps long after the thread has moved to another CPU. */
	context.cpu = batch->context.cpu;
	context.comm = batch->context.comm;
	if (moved && batch->arrives && batch->end < stack->time) {
		context = (struct context){ batch->context.cpu, UNKNOWN, UNKNOWN,
					    .machine = context.machine };
		stack = replay_stack(replay, &context);
	}
	if (batch->arrives)
		stack_rename(stack, context.comm);
	followed = (batch->arrives || !moved) && filter_wants_thread(&replay->filter, &context);
	wanted = filter_wants_cpu(&replay->filter, batch->context.cpu);
	if (followed && moved) {
		struct step stop = { &replay->stacks.functions.unknown, .kind = STEP_STOP };

		stack_step(stack, &stop, stack->shown);
		stack->cpu = batch->context.cpu;
	}
	for (size_t i = 0; i < batch->len; i++) {
		note_loss(&replay->stacks, &batch->steps[i]);
		if (followed)
			stack_step(stack, &batch->steps[i], wanted);
	}
}

static void replay_batches(struct replay *replay, struct batches *batches)
{
	vec_for_each(batch, batches) {
		replay->stacks.start = (*batch)->start;
		replay->stacks.unit = (*batch)->unit;
		replay_play(replay, *batch);
		free(*batch);
	}
	batches->len = 0;
}

static void *replay_thread(void *argument)
{
	struct replay *replay = argument;

	for (;;) {
		struct batches batches;

		pthread_mutex_lock(&replay->lock);
		while (!replay->handed_over.len && !replay->finished)
			pthread_cond_wait(&replay->changed, &replay->lock);
		batches = replay->handed_over;
		replay->handed_over = (struct batches){};
		pthread_cond_signal(&replay->changed);
		pthread_mutex_unlock(&replay->lock);
		if (!batches.len)
			return NULL;
		replay_batches(replay, &batches);
		free(batches.at);
	}
}

void replay_start_thread(struct replay *replay)
{
	pthread_mutex_init(&replay->lock, NULL);
	pthread_cond_init(&replay->changed, NULL);
	replay->has_thread = !pthread_create(&replay->thread, NULL, replay_thread, replay);
}

/* Waits for the thread to take the last hand-over, which bounds the memory. */
static void replay_hand_over(struct replay *replay, bool finished)
{
	replay->ready_steps = 0;
	if (!replay->has_thread) {
		replay_batches(replay, &replay->ready);
		return;
	}
	pthread_mutex_lock(&replay->lock);
	while (replay->handed_over.len)
		pthread_cond_wait(&replay->changed, &replay->lock);
	replay->handed_over = replay->ready;
	replay->finished = finished;
	pthread_cond_signal(&replay->changed);
	pthread_mutex_unlock(&replay->lock);
	replay->ready = (struct batches){};
}

static bool is_before(const struct batch *a, const struct batch *b)
{
	return a->end != b->end ? a->end < b->end : a->number < b->number;
}

/* Puts @batch into the heap's vacant place @at, or above it. */
static void sift_up(struct batch **heap, size_t at, struct batch *batch)
{
	for (; at && is_before(batch, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = batch;
}

static void replay_release_first(struct replay *replay)
{
	struct batch **heap = replay->heap.at, *first = heap[0];
	size_t len = --replay->heap.len, at = 0;

	for (size_t child = 1; child < len; child = 2 * at + 1) {
		child += child + 1 < len && is_before(heap[child + 1], heap[child]);
		heap[at] = heap[child];
		at = child;
	}
	sift_up(heap, at, heap[len]);
	replay->held_steps -= first->len + BATCH_WEIGHT;
	first->start = replay->start;
	first->unit = replay->unit;
	*vec_push(&replay->ready) = first;
	replay->ready_steps += first->len + BATCH_WEIGHT;
	if (replay->ready_steps >= HAND_OVER_STEPS || !replay->has_thread)
		replay_hand_over(replay, false);
}

void replay_add(struct replay *replay, struct batch *batch, u64 horizon)
{
	/* Without timestamps, batches come in order. */
	u64 slack = replay->unit == CLOCK_INSTRUCTIONS ? 0 : SLACK;

	batch->number = replay->nr_batches++;
	replay->held_steps += batch->len + BATCH_WEIGHT;
	vec_push(&replay->heap);
	sift_up(replay->heap.at, replay->heap.len - 1, batch);
	while (replay->held_steps > slack && replay->heap.at[0]->end <= horizon)
		replay_release_first(replay);
}

void replay_finish(struct replay *replay)
{
	while (replay->heap.len)
		replay_release_first(replay);
	replay_hand_over(replay, true);
	if (replay->has_thread)
		pthread_join(replay->thread, NULL);
	vec_for_each(stack, &replay->in_order)
		stack_close(*stack);
	free(replay->ready.at);
	free(replay->heap.at);
	free(replay->in_order.at);
	hash_free(&replay->by_thread);
}
