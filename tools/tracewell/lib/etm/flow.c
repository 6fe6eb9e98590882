// SPDX-License-Identifier: GPL-2.0
#include "etm/flow.h"

static const char *const exception_names[] = {
	[0] = "reset",	     [1] = "debug halt",   [2] = "call",
	[3] = "trap",	     [4] = "system error", [6] = "instruction debug",
	[7] = "data debug",  [10] = "alignment",   [11] = "instruction fault",
	[12] = "data fault", [14] = "irq",	   [15] = "fiq",
};

static void flow_forget_maps(struct flow *flow)
{
	flow->region.size = 0;
	flow->maps = 0;
}

static void flow_refilter(struct flow *flow)
{
	flow->verdict = worker_wants(flow->worker, &flow->context, flow->job->fragment, flow->time);
	flow->wanted = !flow->muted && flow->verdict == WANTED;
}

static void set_thread(struct flow *flow, int tid)
{
	locate_thread(&flow->worker->locator, tid, &flow->context, &flow->view);
	flow_forget_maps(flow);
	flow_refilter(flow);
}

void flow_set_moment(struct flow *flow, u32 moment)
{
	flow->view.window.from = moment;
	set_thread(flow, flow->context.tid);
}

static void flow_advance(struct flow *flow, u32 moment)
{
	moment = min(moment, flow->view.window.to);
	if (moment > flow->view.window.from)
		flow_set_moment(flow, moment);
}

struct place flow_place(struct flow *flow, u64 address)
{
	flow_locate(flow, address);
	return (struct place){ true, address, flow->region.dso, address - flow->region.bias };
}

static struct branch new_row(const struct flow *flow, enum branch_kind kind)
{
	return (struct branch){ kind, NULL, flow->time, flow->timestamp, flow->context };
}

/* The filter applies to a branch's source, and the caller has already checked that. */
static void flow_emit(struct flow *flow, struct branch *row)
{
	if (flow->muted || !flow->worker->visitor->branch)
		return;
	if (row->to.known)
		row->to = flow_place(flow, row->to.address);
	row->to_context = flow->context;
	row->count = 1;
	flow->worker->visitor->branch(flow->worker, row);
}

static void flow_emit_pending(struct flow *flow)
{
	if (flow->pending.kind)
		flow_emit(flow, &flow->pending);
	flow->pending.kind = BRANCH_NONE;
}

/*
 * After a change of level this CPU may trace nothing for long, while the thread runs on another. An
 * ordered visitor therefore gets the branch at once, without its target.
 */
static void flow_emit_if_ordered(struct flow *flow)
{
	if (flow->worker->visitor->in_order)
		flow_emit_pending(flow);
}

static void flow_emit_stop(struct flow *flow, struct branch row)
{
	flow_emit_pending(flow);
	/* An end is attributed to what ran last, and a gap to what should have run next. */
	if (flow->state == FLOW_RUNNING && !flow->changed_level) {
		row.from = flow_place(flow, flow->last);
	} else if (row.kind == BRANCH_END) {
		row.from = flow->left_at;
		row.context = flow->left;
	}
	flow->changed_level = false;
	if (flow->wanted)
		flow_emit(flow, &row);
}

void flow_open(struct flow *flow, struct worker *worker, const struct job *job, u8 id,
	       const struct prescan *prescan, const struct machine_ranges *machine_ranges,
	       const struct time_marks *time_marks)
{
	const struct recording *recording = worker->recording;
	const struct fragment *fragment = job->fragment;
	bool own_cpu = job_is_own(&recording->metadata, job);
	/* Threads that inherit an event may take turns without ending its fragment. */
	bool mixed = recording->scope.inherited && recording_lacks_thread_ids(recording);
	bool own = fragment->per_thread || (own_cpu && !mixed) || recording->tasks.nr_threads == 1;

	*flow = (struct flow){
		.worker = worker,
		.job = job,
		.unit = fragment_unit(&recording->metadata, fragment, id),
		.traced_tid = UNKNOWN,
		.machine_ranges = machine_ranges,
		.time_marks = time_marks,
		.view = { .window = fragment->window, .early = prescan, .same_program = prescan },
		.muted = job->start,
		.prescan = prescan,
		.resuming = prescan,
	};
	flow->context.cpu = fragment->raw ? fragment->cpu : flow->unit->cpu;
	locate_level(&worker->locator, UNKNOWN, (struct evidence){}, &flow->context);
	set_thread(flow, own ? fragment->tid : UNKNOWN);
	if (fragment->tid != UNKNOWN && own_cpu)
		flow_advance(flow, fragment->thread_since);
	if (prescan && !prescan->system_calls)
		flow_advance(flow, fragment->window.to);
	if (job->lost_before & id_bit(id))
		flow_gap(flow, fragment->loss);
}

void flow_close(struct flow *flow)
{
	if (flow->job->lost_after)
		flow_gap(flow, flow->job->fragment->loss);
	else if (flow->cut)
		flow_gap(flow, REASON_CUT);
	else
		flow_trace_off(flow);
}

void flow_mute(struct flow *flow, bool muted)
{
	if (flow->muted != muted) {
		flow->muted = muted;
		flow_refilter(flow);
	}
}

static int flow_thread_at(const struct flow *flow, u32 index)
{
	if (!flow->time_marks)
		return flow->context.tid;
	return switches_thread(flow->worker->recording, flow->job->fragment, flow->context.cpu,
			       flow->time_marks, index);
}

void flow_context(struct flow *flow, u32 index, int el, int context_id, int vmid)
{
	enum thread_register from = flow->worker->recording->metadata.thread_register;
	int tid = from == THREAD_IN_VMID ? vmid : from == THREAD_UNTRACED ? UNKNOWN : context_id;
	struct evidence evidence = machine_ranges_find(flow->machine_ranges, index);

	if (!flow->changed_level && el != flow->context.el) {
		flow->changed_level = true;
		flow->left = flow->context;
		if (flow->state == FLOW_RUNNING && flow->worker->visitor->branch)
			flow->left_at = flow_place(flow, flow->last);
	}
	if (tid != UNKNOWN)
		flow->traced_tid = tid;
	tid = flow->traced_tid == UNKNOWN ? flow_thread_at(flow, index) : flow->traced_tid;
	locate_level(&flow->worker->locator, el, evidence, &flow->context);
	/* A guest has its own use for CONTEXTIDR_EL1. */
	if (from == THREAD_IN_CONTEXT_ID && flow->context.machine != MACHINE_HOST)
		tid = evidence.tid;
	flow_forget_maps(flow);
	if (tid != flow->context.tid)
		set_thread(flow, tid);
}

void flow_timestamp(struct flow *flow, u32 index, u64 timestamp)
{
	const struct recording *recording = flow->worker->recording;
	const struct visitor *visitor = flow->worker->visitor;
	u64 time = timestamp ? clock_time(&recording->metadata.clock, timestamp) : 0;
	bool is_perf_time = time && (flow->unit->virtual_time ||
				     recording_has_time(recording, flow->job->fragment, time));

	if (is_perf_time && fragment_ends_before(flow->job->fragment, time)) {
		is_perf_time = false;
		flow->time = 0;
		flow_refilter(flow);
		flow->worker->totals.reasons[REASON_OTHER_CLOCK] += !flow->muted;
	}
	flow->timestamp = timestamp;
	if (timestamp && !flow->muted && visitor->timestamp)
		visitor->timestamp(flow->worker, flow->context.cpu, timestamp, is_perf_time);
	if (!is_perf_time)
		return;
	/* User code gets its thread with its context, but the kernel has none at a switch. */
	if (flow->context.el > 0 && flow_thread_at(flow, index) != flow->context.tid)
		set_thread(flow, flow_thread_at(flow, index));
	flow->view.early = true;
	/* The first timestamp overrides the estimate from counting system calls. */
	if (!flow->time) {
		flow->view.window = flow->job->fragment->window;
		set_thread(flow, flow->context.tid);
	}
	flow->time = time;
	flow_advance(flow, tasks_moment(&recording->tasks, time));
	if (flow->worker->filter->times.len)
		flow_refilter(flow);
}

/* An exec shows as a system call that comes back at the next program's entry point. */
static void notice_exec(struct flow *flow, u64 address)
{
	const struct space *now = flow->view.space, *next = now ? now->after : NULL;

	flow->resuming = false;
	if (!next || next->forked || next->born > flow->view.window.to ||
	    address == flow->call_returns_to ||
	    (!flow->has_run && flow->prescan && flow->prescan->restarts))
		return;
	if (locate_is_entry(next, address))
		flow_advance(flow, next->born);
}

void flow_look_up(struct flow *flow, u64 address)
{
	flow->region = *locate(&flow->worker->locator, &flow->context, &flow->view, address);
}

void flow_no_code(struct flow *flow, u64 address)
{
	const struct region *region = &flow->region;

	if (flow_locate(flow, address) || region->problem == REASON_NO_IMAGE)
		flow_lacks(flow,
			   (struct place){ .dso = locate_missing(&flow->worker->locator,
								 &flow->context, region, address),
					   .offset = region->dso ? address - region->bias :
								   UINT64_MAX });
	else
		flow_gap(flow, region->problem);
}

void flow_arrive(struct flow *flow, u64 address)
{
	struct branch row;

	flow->has_run = true;
	flow->changed_level = false;
	if (!flow->pending.to.known)
		flow->pending.to = (struct place){ true, address };
	flow_emit_pending(flow);
	if (flow->state == FLOW_RUNNING)
		return;
	flow->state = FLOW_RUNNING;
	flow->last = address;
	flow->worker->totals.reasons[REASON_UNTIMED] += !flow->muted && flow->verdict == UNTIMED;
	row = new_row(flow, BRANCH_BEGIN);
	row.to = (struct place){ true, address };
	if (flow->wanted)
		flow_emit(flow, &row);
}

/* A run may cross from one map into the next. Its cycles belong to its last part. */
void flow_run(struct flow *flow, u64 address, struct run run)
{
	const struct region *region = &flow->region;

	while (flow->wanted && run.size && flow_locate(flow, address)) {
		u64 into = address - region->start;
		struct run part = { region->dso, address - region->bias,
				    min(run.size, region->size - into),
				    run.thumb ? region->code + into : NULL, run.count };

		address += part.size;
		run.size -= part.size;
		part.cycles = run.size ? 0 : run.cycles;
		worker_ran(flow->worker, &flow->context, &part);
	}
}

void flow_branch(struct flow *flow, enum branch_kind kind, bool indirect)
{
	struct branch *row = &flow->pending;

	/* Keep the branch even while muted: this job may take over before it is reported. */
	if (flow->verdict != WANTED)
		return;
	/* Update in place: clearing and copying a new row took an eighth of an export's time. */
	row->kind = kind;
	row->cause = NULL;
	row->time = flow->time;
	row->timestamp = flow->timestamp;
	row->context = flow->context;
	row->from = flow_place(flow, flow->last);
	row->to = (struct place){};
	row->indirect = indirect;
	if (kind == BRANCH_ERET)
		flow_emit_if_ordered(flow);
}

void flow_target(struct flow *flow, u64 address)
{
	if (flow->resuming && !is_kernel_address(address))
		notice_exec(flow, address);
	if (!flow->pending.to.known)
		flow->pending.to = (struct place){ true, address };
}

void flow_exception(struct flow *flow, u64 return_address, u32 type, bool has_types)
{
	bool is_call = has_types && type == EXCEPTION_CALL;

	flow_arrive(flow, return_address);
	flow_branch(flow, BRANCH_EXCEPTION, false);
	if (!is_call)
		flow->pending.from = flow_place(flow, return_address);
	if (has_types && type < ARRAY_SIZE(exception_names))
		flow->pending.cause = exception_names[type];
	flow_emit_if_ordered(flow);
	if (!is_call || !flow->job->remapped)
		return;

	flow->resuming = true;
	flow->call_returns_to = return_address;
	flow->view.early = flow->time;
	flow_forget_maps(flow);
	if (flow->prescan && !flow->time && ++flow->system_calls == flow->prescan->system_calls)
		flow_advance(flow, flow->view.window.to);
}

void flow_trace_off(struct flow *flow)
{
	if (flow->state == FLOW_RUNNING)
		flow_emit_stop(flow, new_row(flow, BRANCH_END));
	flow->state = FLOW_OFF;
}

static void open_gap(struct flow *flow, enum reason reason, struct place missing)
{
	struct branch row = new_row(flow, BRANCH_GAP);

	if (flow->state == FLOW_HOLE && flow->hole == reason &&
	    (is_loss(reason) || !flow->changed_level))
		return;
	row.cause = reason_texts[reason].name;
	row.reason = reason;
	row.to = missing;
	flow_emit_stop(flow, row);
	if (flow->wanted && is_loss(reason))
		worker_lost(flow->worker, flow->job,
			    (struct hole){ reason, flow->context.cpu,
					   flow->time ?: flow->job->fragment->end_time });
	else
		flow->worker->totals.reasons[reason] += flow->wanted;
	flow->state = FLOW_HOLE;
	flow->hole = reason;
	flow->missing = NULL;
}

void flow_gap(struct flow *flow, enum reason reason)
{
	open_gap(flow, reason, (struct place){});
}

void flow_lacks(struct flow *flow, struct place missing)
{
	if (flow->wanted && (flow->state != FLOW_HOLE || flow->missing != missing.dso))
		missing.dso->missed++;
	if (flow->wanted && missing.dso->kind == DSO_GENERATED && flow->worker->visitor->entry)
		flow->worker->visitor->entry(flow->worker, &flow->context, missing.dso,
					     missing.offset);
	open_gap(flow, REASON_NO_IMAGE, missing);
	flow->missing = missing.dso;
}
