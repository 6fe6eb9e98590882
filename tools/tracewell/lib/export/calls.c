// SPDX-License-Identifier: GPL-2.0
/*
 * Turns each CPU's runs and branches into timed steps, and replays them on their threads' stacks.
 */
#include "etm/etm.h"
#include "export/calls.h"
#include "export/stack.h"
#include "visit/worker.h"

#define MAX_STEPS    (1 << 16) /* between two timestamps */
#define UNTIMED_HOLE 1000 /* the length of a hole, when instructions serve as the clock */

/* What one thread did on one CPU, between two timestamps at most. */
struct batch {
	struct stack *stack;
	const char *comm;
	int cpu;
	u64 end, number;
	bool arrives; /* it contains a STEP_RUN */
	size_t len;
	struct step steps[];
};

struct replay {
	const struct recording *recording;
	struct filter filter;
	struct stacks stacks;
	struct hash by_thread;
	DECLARE_VEC(struct stack *) in_order; /* in the order of their first steps */
	DECLARE_VEC(struct batch *) heap;
	u64 batches, held;
};

/*
 * How many steps are held back. CPUs reach a shared sink through FIFOs, so their order is inexact.
 */
#define SLACK	     (1 << 18)
#define BATCH_WEIGHT 2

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
	struct stack *stack = batch->stack;
	struct context context = stack->context;
	bool moved = stack->cpu != batch->cpu, followed, wanted;

	/* A CPU may report a thread's last steps long after the thread has moved to another CPU. */
	context.cpu = batch->cpu;
	context.comm = batch->comm;
	if (moved && batch->arrives && batch->end < stack->time) {
		context = (struct context){ batch->cpu, UNKNOWN, UNKNOWN,
					    .machine = context.machine };
		stack = replay_stack(replay, &context);
	}
	if (batch->arrives)
		stack_rename(stack, context.comm);
	followed = (batch->arrives || !moved) && filter_wants_thread(&replay->filter, &context);
	wanted = filter_wants_cpu(&replay->filter, batch->cpu);
	if (followed && moved) {
		struct step stop = { &replay->stacks.functions.unknown, .kind = STEP_STOP };

		stack_step(stack, &stop, stack->shown);
		stack->cpu = batch->cpu;
	}
	for (size_t i = 0; i < batch->len; i++) {
		note_loss(&replay->stacks, &batch->steps[i]);
		if (followed)
			stack_step(stack, &batch->steps[i], wanted);
	}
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

static void play_first(struct replay *replay)
{
	struct batch **heap = replay->heap.at, *first = heap[0];
	size_t len = --replay->heap.len, at = 0;

	for (size_t child = 1; child < len; child = 2 * at + 1) {
		child += child + 1 < len && is_before(heap[child + 1], heap[child]);
		heap[at] = heap[child];
		at = child;
	}
	sift_up(heap, at, heap[len]);
	replay->held -= first->len + BATCH_WEIGHT;
	replay_play(replay, first);
	free(first);
}

/* Takes over @batch. No later batch ends before @horizon, unless it shares this one's sink. */
static void replay_add(struct replay *replay, struct batch *batch, u64 horizon)
{
	batch->number = replay->batches++;
	replay->held += batch->len + BATCH_WEIGHT;
	vec_push(&replay->heap);
	sift_up(replay->heap.at, replay->heap.len - 1, batch);
	while (replay->held > SLACK && replay->heap.at[0]->end <= horizon)
		play_first(replay);
}

/* Replays the rest, and closes every stack. */
static void replay_finish(struct replay *replay)
{
	while (replay->heap.len)
		play_first(replay);
	vec_for_each(stack, &replay->in_order)
		stack_close(*stack);
	free(replay->heap.at);
	free(replay->in_order.at);
	hash_free(&replay->by_thread);
}

/* One CPU's steps since its last timestamp. */
struct cpu_steps {
	int cpu;
	struct stack *stack;
	const char *comm;
	DECLARE_VEC(struct step) steps;
	u64 instructions;
	u64 time;
	bool anchored; /* the trace has not stopped since @time */
	bool ran, stopped; /* whether the last event was a run, or a stop */
	struct place next;
	bool user;
};

struct calls {
	struct replay replay;
	bool timed;
	u64 clock; /* counts instructions, if there are no timestamps */
	struct cpu_steps *cpus[MAX_CPUS + 1]; /* the last is for an unknown CPU */
};

static struct calls *calls_of(const struct worker *worker)
{
	return worker->visitor->shared;
}

static u64 calls_time_of(const struct worker *worker, u64 timestamp)
{
	return timestamp ? clock_time(&worker->recording->metadata.clock, timestamp) ?: timestamp :
			   0;
}

/* Spreads the steps over the time up to @end, in proportion to instructions, and queues them. */
static void calls_commit(struct worker *worker, struct cpu_steps *cpu_steps, u64 end)
{
	struct calls *calls = calls_of(worker);
	u64 start = cpu_steps->anchored ? cpu_steps->time : end, before = 0;
	struct batch *batch;
	double pace;

	if (!calls->timed) {
		start = calls->clock;
		calls->clock += cpu_steps->instructions;
		end = calls->clock;
	}
	cpu_steps->time = end;
	if (!cpu_steps->steps.len)
		return;
	batch = xmalloc(sizeof(*batch) + cpu_steps->steps.len * sizeof(struct step));
	*batch = (struct batch){ cpu_steps->stack, cpu_steps->comm, cpu_steps->cpu, end };
	pace = (double)(end - start) / (double)max(cpu_steps->instructions, 1);
	vec_for_each(step, &cpu_steps->steps) {
		step->time = min(start + (u64)(int64_t)(pace * (double)before), end);
		before += step->instructions;
		batch->arrives |= step->kind == STEP_RUN;
		batch->steps[batch->len++] = *step;
	}
	cpu_steps->steps.len = 0;
	cpu_steps->instructions = 0;
	replay_add(&calls->replay, batch,
		   calls_time_of(worker, worker->job->next_timestamp) ?: UINT64_MAX);
}

static const struct function_slot *slot_of(struct worker *worker, struct dso *dso, u64 address)
{
	return functions_find(&calls_of(worker)->replay.stacks.functions, dso, address);
}

static struct step *calls_add(struct worker *worker, struct cpu_steps *cpu_steps,
			      enum step_kind kind, struct function *function, u64 address)
{
	struct step *step;

	if (cpu_steps->steps.len == MAX_STEPS)
		calls_commit(worker, cpu_steps, cpu_steps->time);
	step = vec_push(&cpu_steps->steps);
	*step = (struct step){ function, address, .kind = kind, .user = cpu_steps->user };
	return step;
}

static void add_at(struct worker *worker, struct cpu_steps *cpu_steps, enum step_kind kind,
		   struct place place)
{
	calls_add(worker, cpu_steps, kind, slot_of(worker, place.dso, place.offset)->function,
		  place.offset);
}

static void calls_stop(struct worker *worker, struct cpu_steps *cpu_steps)
{
	if (cpu_steps->stopped)
		return;
	if (!cpu_steps->ran && cpu_steps->next.known)
		add_at(worker, cpu_steps, STEP_RUN, cpu_steps->next);
	add_at(worker, cpu_steps, STEP_STOP, cpu_steps->next);
	calls_commit(worker, cpu_steps, cpu_steps->time);
	cpu_steps->stopped = true;
}

static struct cpu_steps *calls_cpu_steps(struct worker *worker, int cpu)
{
	struct calls *calls = calls_of(worker);
	struct cpu_steps **cpu_steps = &calls->cpus[min(cpu, MAX_CPUS)];
	struct stacks *stacks = &calls->replay.stacks;

	if (!*cpu_steps) {
		*cpu_steps = XCNEW(struct cpu_steps);
		**cpu_steps = (struct cpu_steps){ cpu, .stopped = true };
		stacks->start = stacks->start ?: calls_time_of(worker, worker->job->timestamp);
	}
	return *cpu_steps;
}

static void take_context(struct worker *worker, struct cpu_steps *cpu_steps,
			 const struct context *context, const struct dso *dso)
{
	const struct context *old = cpu_steps->stack ? &cpu_steps->stack->context : NULL;

	if (!old || old->tid != context->tid || old->thread != context->thread ||
	    old->machine != context->machine) {
		calls_stop(worker, cpu_steps);
		cpu_steps->stack = replay_stack(&calls_of(worker)->replay, context);
		cpu_steps->ran = false;
		cpu_steps->next = (struct place){};
	}
	/* Queue what the thread did under its old name first. */
	if (cpu_steps->comm != context->comm && cpu_steps->steps.len)
		calls_commit(worker, cpu_steps, cpu_steps->time);
	cpu_steps->comm = context->comm;
	cpu_steps->stopped = false;
	cpu_steps->user = context->el == UNKNOWN ? !dso || dso->owner == OWNER_USER : !context->el;
}

/* The last step, if it can take more instructions of @function; else a new one. */
static struct step *run_in(struct worker *worker, struct cpu_steps *cpu_steps,
			   struct function *function, u64 address)
{
	if (cpu_steps->steps.len) {
		struct step *last = &cpu_steps->steps.at[cpu_steps->steps.len - 1];

		if (last->kind == STEP_RUN && last->function == function &&
		    last->instructions <= INT32_MAX)
			return last;
	}
	return calls_add(worker, cpu_steps, STEP_RUN, function, address);
}

/* A run may fall through from one function into the next. */
static void calls_on_run(struct worker *worker, const struct context *context,
			 const struct run *run)
{
	struct cpu_steps *cpu_steps = calls_cpu_steps(worker, context->cpu);

	if (!run->count)
		return;
	take_context(worker, cpu_steps, context, run->dso);
	for (u32 at = 0; at < run->size;) {
		const struct function_slot *slot = slot_of(worker, run->dso, run->address + at);
		struct step *step = run_in(worker, cpu_steps, slot->function, run->address + at);
		u32 count;

		count = run_step(run, &at, max(min(slot->end - run->address, run->size), at + 1));
		step->instructions += count;
		cpu_steps->instructions += count;
	}
	cpu_steps->ran = true;
	cpu_steps->next = (struct place){ true, .dso = run->dso,
					  .offset = run->address + run->size };
}

/* Until a job's first timestamp is reached, that timestamp is the best estimate of the time. */
static void catch_up(struct worker *worker, struct cpu_steps *cpu_steps)
{
	cpu_steps->time = max(cpu_steps->time, calls_time_of(worker, worker->job->timestamp));
}

static void calls_on_gap(struct worker *worker, struct cpu_steps *cpu_steps,
			 const struct branch *gap)
{
	struct calls *calls = calls_of(worker);
	struct stacks *stacks = &calls->replay.stacks;

	calls_stop(worker, cpu_steps);
	/* A loss often names no thread. Attribute it to the one that ran last. */
	if (!cpu_steps->stack ||
	    (gap->context.tid != UNKNOWN && gap->context.machine != MACHINE_UNKNOWN))
		take_context(worker, cpu_steps, &gap->context, NULL);
	catch_up(worker, cpu_steps);
	calls->clock += is_loss(gap->reason) ? UNTIMED_HOLE : 0;
	calls_add(worker, cpu_steps, STEP_GAP, &stacks->functions.holes[gap->reason], 0)->reason =
		gap->reason;
	calls_commit(worker, cpu_steps,
		     max(cpu_steps->time, stacks->unit == CLOCK_PERF ? gap->time : 0));
	cpu_steps->stopped = true;
}

static void calls_on_branch(struct worker *worker, const struct branch *branch)
{
	struct cpu_steps *cpu_steps = calls_cpu_steps(worker, branch->context.cpu);

	if (branch->kind == BRANCH_END || branch->kind == BRANCH_GAP) {
		cpu_steps->anchored = false;
		if (branch->kind == BRANCH_GAP)
			calls_on_gap(worker, cpu_steps, branch);
		calls_stop(worker, cpu_steps);
		return;
	}
	take_context(worker, cpu_steps, &branch->context, branch->from.dso ?: branch->to.dso);
	if (branch->kind == BRANCH_BEGIN) {
		catch_up(worker, cpu_steps);
	} else if (branch->kind == BRANCH_CALL) {
		add_at(worker, cpu_steps, STEP_CALL, cpu_steps->next);
	} else if (branch->kind == BRANCH_EXCEPTION) {
		if (!cpu_steps->ran)
			add_at(worker, cpu_steps, STEP_RUN, branch->from);
		add_at(worker, cpu_steps, STEP_EXCEPTION, branch->from);
	} else if (branch->indirect) {
		calls_add(worker, cpu_steps,
			  branch->kind == BRANCH_RETURN ? STEP_RETURN :
			  branch->kind == BRANCH_ERET	? STEP_ERET :
							  STEP_JUMP,
			  NULL, 0);
	}
	cpu_steps->ran = false;
	cpu_steps->next = branch->to;
}

static void calls_on_timestamp(struct worker *worker, int cpu, u64 timestamp, bool is_perf_time)
{
	struct cpu_steps *cpu_steps = calls_cpu_steps(worker, cpu);

	if (!calls_of(worker)->timed)
		return;
	if (is_perf_time)
		calls_of(worker)->replay.stacks.unit = CLOCK_PERF;
	calls_commit(worker, cpu_steps, max(cpu_steps->time, calls_time_of(worker, timestamp)));
	cpu_steps->anchored = true;
}

struct calls *calls_open(const struct recording *recording, struct filter *filter,
			 const struct choice *choice, const struct stack_listener *listener,
			 struct visitor *visitor)
{
	static struct time_range always = { 0, UINT64_MAX };
	const struct metadata *metadata = &recording->metadata;
	struct calls *calls = XCNEW(struct calls);
	struct stacks *stacks = &calls->replay.stacks;
	struct filter rest = { .times = filter->times };

	calls->timed = metadata_has_timestamps(metadata);
	calls->replay.recording = recording;
	calls->replay.filter = *filter;
	stacks->listener = listener;
	stacks->bursts = recording->scope.bursts;
	stacks->unit = calls->timed ? CLOCK_TICKS : CLOCK_INSTRUCTIONS;
	stacks->times = (struct time_ranges){ &always, 1 };
	functions_init(&stacks->functions, choice);
	if (filter->times.len && etm_has_perf_time(recording)) {
		stacks->times = filter->times;
		rest.times = (struct time_ranges){};
	}
	*filter = rest;
	*visitor = (struct visitor){ calls_on_run, calls_on_branch, .timestamp = calls_on_timestamp,
				     .in_order = true, .shared = calls };
	return calls;
}

struct stack_totals calls_close(struct calls *calls)
{
	struct stack_totals totals;

	replay_finish(&calls->replay);
	totals = calls->replay.stacks.totals;
	functions_free(&calls->replay.stacks.functions);
	for (size_t i = 0; i < ARRAY_SIZE(calls->cpus); i++) {
		if (calls->cpus[i])
			free(calls->cpus[i]->steps.at);
		free(calls->cpus[i]);
	}
	free(calls);
	return totals;
}
