// SPDX-License-Identifier: GPL-2.0
/* Turns each CPU's runs and branches into steps, and gives those a time. */
#include "etm/etm.h"
#include "export/calls.h"
#include "export/replay.h"

#define MAX_STEPS     (1 << 16) /* between two timestamps */
#define UNTIMED_STEPS 512 /* in a batch without timestamps, which then stays in the CPU's cache */
#define UNTIMED_HOLE  1000 /* the length of a hole, when instructions serve as the clock */

/* One CPU's steps since its last timestamp. */
struct cpu_steps {
	struct context context; /* only its CPU is known until @has_context */
	bool has_context;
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
	size_t max_steps;
	struct function_slot recent;
	struct cpu_steps scratch; /* for summaries */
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
	u64 start = cpu_steps->anchored ? cpu_steps->time : end;
	int64_t before = 0;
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
	*batch = (struct batch){ cpu_steps->context, end, .len = cpu_steps->steps.len };
	memcpy(batch->steps, cpu_steps->steps.at, batch->len * sizeof(struct step));
	pace = (double)(end - start) / (double)max(cpu_steps->instructions, 1);
	for (size_t i = 0; i < cpu_steps->steps.len && !batch->arrives; i++)
		batch->arrives = batch->steps[i].kind == STEP_RUN;
	for (struct step *step = batch->steps, *last = step + batch->len; step < last; step++) {
		step->time = min(start + (u64)(int64_t)(pace * (double)before), end);
		before += step->instructions;
	}
	cpu_steps->steps.len = 0;
	cpu_steps->instructions = 0;
	replay_add(&calls->replay, batch,
		   calls_time_of(worker, worker->job->next_timestamp) ?: UINT64_MAX);
}

static inline const struct function_slot *slot_of(struct worker *worker, struct dso *dso,
						  u64 address)
{
	struct calls *calls = calls_of(worker);
	struct function_slot *slot = &calls->recent;

	if (address < slot->start || address >= slot->end || slot->function->dso != dso)
		*slot = *functions_find(&calls->replay.stacks.functions, dso, address);
	return slot;
}

static inline struct step *calls_add(struct worker *worker, struct cpu_steps *cpu_steps,
				     enum step_kind kind, struct function *function, u64 address)
{
	struct step *step;

	if (cpu_steps->steps.len == calls_of(worker)->max_steps && cpu_steps->has_context)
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

static inline struct cpu_steps *calls_cpu_steps(struct worker *worker, int cpu)
{
	struct calls *calls = calls_of(worker);
	struct cpu_steps **cpu_steps = &calls->cpus[min(cpu, MAX_CPUS)];

	if (!*cpu_steps) {
		*cpu_steps = XCNEW(struct cpu_steps);
		**cpu_steps = (struct cpu_steps){ .context.cpu = cpu, .stopped = true };
		calls->replay.start = calls->replay.start ?:
					      calls_time_of(worker, worker->job->timestamp);
	}
	return *cpu_steps;
}

static inline void take_context(struct worker *worker, struct cpu_steps *cpu_steps,
				const struct context *context, const struct dso *dso)
{
	const struct context *old = &cpu_steps->context;

	if (!cpu_steps->has_context || old->tid != context->tid || old->thread != context->thread ||
	    old->machine != context->machine) {
		calls_stop(worker, cpu_steps);
		cpu_steps->context = *context;
		cpu_steps->has_context = true;
		cpu_steps->ran = false;
		cpu_steps->next = (struct place){};
	}
	/* Queue what the thread did under its old name first. */
	if (cpu_steps->context.comm != context->comm && cpu_steps->steps.len)
		calls_commit(worker, cpu_steps, cpu_steps->time);
	cpu_steps->context.comm = context->comm;
	cpu_steps->stopped = false;
	cpu_steps->user = context->el == UNKNOWN ? !dso || dso->owner == OWNER_USER : !context->el;
}

/* The last step, if it can take more instructions of @function; else a new one. */
static inline struct step *run_in(struct worker *worker, struct cpu_steps *cpu_steps,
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
static void add_run(struct worker *worker, struct cpu_steps *cpu_steps, const struct run *run)
{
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

/* A direct jump needs no step: the next run shows where it led. */
static void add_transfer(struct worker *worker, struct cpu_steps *cpu_steps, enum branch_kind kind,
			 bool indirect)
{
	if (kind == BRANCH_CALL)
		add_at(worker, cpu_steps, STEP_CALL, cpu_steps->next);
	else if (indirect && kind == BRANCH_RETURN)
		calls_add(worker, cpu_steps, STEP_RETURN, NULL, 0);
	else if (indirect)
		calls_add(worker, cpu_steps, kind == BRANCH_ERET ? STEP_ERET : STEP_JUMP, NULL, 0);
}

static void calls_on_run(struct worker *worker, const struct context *context,
			 const struct run *run)
{
	struct cpu_steps *cpu_steps = calls_cpu_steps(worker, context->cpu);

	if (!run->count)
		return;
	take_context(worker, cpu_steps, context, run->dso);
	add_run(worker, cpu_steps, run);
}

/* The steps of a path, and the state in which they leave a CPU. The first step is a run. */
struct path_summary {
	struct dso *next_dso;
	u64 next_offset;
	u32 instructions;
	u16 len;
	bool ran;
	const struct dso *dso; /* in which it starts */
	struct step steps[];
};

static void *calls_summarise_path(struct worker *worker, const struct path_run *runs, size_t count,
				  struct place next)
{
	struct cpu_steps *made = &calls_of(worker)->scratch;
	bool ran = !runs[count - 1].taken;
	struct path_summary *summary;

	made->steps.len = 0;
	made->instructions = 0;
	for (size_t i = 0; i < count; i++) {
		add_run(worker, made, &runs[i].run);
		add_transfer(worker, made, runs[i].taken, runs[i].indirect);
	}
	/* Code that falls through many functions is rare, and not worth the memory. */
	if (!made->steps.len || made->steps.len > 4 * count)
		return NULL;
	if (ran)
		next = made->next;
	summary = xmalloc(sizeof(*summary) + made->steps.len * sizeof(struct step));
	*summary = (struct path_summary){ next.dso,	   next.offset, made->instructions,
					  made->steps.len, ran,		runs->run.dso };
	memcpy(summary->steps, made->steps.at, made->steps.len * sizeof(struct step));
	return summary;
}

static void calls_repeat_path(struct worker *worker, const struct context *context,
			      const void *data)
{
	struct cpu_steps *cpu_steps = calls_cpu_steps(worker, context->cpu);
	const struct path_summary *summary = data;
	const struct step *from = summary->steps, *end = from + summary->len;

	take_context(worker, cpu_steps, context, summary->dso);
	run_in(worker, cpu_steps, from->function, from->address)->instructions +=
		from->instructions;
	if (cpu_steps->steps.len + summary->len <= calls_of(worker)->max_steps) {
		struct step *to = vec_reserve(&cpu_steps->steps, summary->len);
		bool user = cpu_steps->user;

		for (from++; from < end; to++) {
			*to = *from++;
			to->user = user;
		}
		cpu_steps->steps.len += summary->len - 1;
		cpu_steps->instructions += summary->instructions;
	} else {
		cpu_steps->instructions += from->instructions;
		while (++from < end) {
			calls_add(worker, cpu_steps, from->kind, from->function, from->address)
				->instructions = from->instructions;
			cpu_steps->instructions += from->instructions;
		}
	}
	cpu_steps->ran = summary->ran;
	cpu_steps->next = (struct place){ true, .dso = summary->next_dso,
					  .offset = summary->next_offset };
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
	if (!cpu_steps->has_context ||
	    (gap->context.tid != UNKNOWN && gap->context.machine != MACHINE_UNKNOWN))
		take_context(worker, cpu_steps, &gap->context, NULL);
	catch_up(worker, cpu_steps);
	calls->clock += is_loss(gap->reason) ? UNTIMED_HOLE : 0;
	calls_add(worker, cpu_steps, STEP_GAP, &stacks->functions.holes[gap->reason], 0)->reason =
		gap->reason;
	calls_commit(worker, cpu_steps,
		     max(cpu_steps->time, calls->replay.unit == CLOCK_PERF ? gap->time : 0));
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
	} else if (branch->kind == BRANCH_EXCEPTION) {
		if (!cpu_steps->ran)
			add_at(worker, cpu_steps, STEP_RUN, branch->from);
		add_at(worker, cpu_steps, STEP_EXCEPTION, branch->from);
	} else {
		add_transfer(worker, cpu_steps, branch->kind, branch->indirect);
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
		calls_of(worker)->replay.unit = CLOCK_PERF;
	calls_commit(worker, cpu_steps, max(cpu_steps->time, calls_time_of(worker, timestamp)));
	cpu_steps->anchored = true;
}

struct calls *calls_open(const struct recording *recording, struct filter *filter,
			 const struct choice *choice, const struct stack_listener *listener,
			 int threads, struct visitor *visitor)
{
	static struct time_range always = { 0, UINT64_MAX };
	const struct metadata *metadata = &recording->metadata;
	struct calls *calls = XCNEW(struct calls);
	struct stacks *stacks = &calls->replay.stacks;
	struct filter rest = { .times = filter->times };

	calls->timed = metadata_has_timestamps(metadata);
	calls->max_steps = calls->timed ? MAX_STEPS : UNTIMED_STEPS;
	calls->replay.recording = recording;
	calls->replay.filter = *filter;
	stacks->listener = listener;
	stacks->waits = &recording->waits;
	stacks->shown_clock = &recording->shown_clock;
	stacks->shown_clock_name = clock_names[recording->shown_clock_name];
	stacks->bursts = recording->scope.bursts;
	calls->replay.unit = calls->timed ? CLOCK_TICKS : CLOCK_INSTRUCTIONS;
	stacks->times = (struct time_ranges){ &always, 1 };
	functions_init(&stacks->functions, choice);
	if (filter->times.len && etm_has_perf_time(recording)) {
		stacks->times = filter->times;
		rest.times = (struct time_ranges){};
	}
	*filter = rest;
	*visitor = (struct visitor){ calls_on_run,
				     calls_on_branch,
				     .timestamp = calls_on_timestamp,
				     .summarise_path = calls_summarise_path,
				     .repeat_path = calls_repeat_path,
				     .in_order = true,
				     .shared = calls };
	if (threads > 1)
		replay_start_thread(&calls->replay);
	return calls;
}

struct stack_totals calls_close(struct calls *calls)
{
	struct stack_totals totals;

	replay_finish(&calls->replay);
	totals = calls->replay.stacks.totals;
	if (calls->replay.stacks.listener->end)
		calls->replay.stacks.listener->end(&calls->replay.stacks);
	functions_free(&calls->replay.stacks.functions);
	for (size_t i = 0; i < ARRAY_SIZE(calls->cpus); i++) {
		if (calls->cpus[i])
			free(calls->cpus[i]->steps.at);
		free(calls->cpus[i]);
	}
	free(calls->scratch.steps.at);
	free(calls);
	return totals;
}
