// SPDX-License-Identifier: GPL-2.0
/*
 * The cs_etm event that is scheduled on a CPU. Everything here runs on that CPU, with interrupts off.
 *
 *             add, start             its path is enabled
 *     OFF  --------------->  WAITING  ------------------>  ENABLED
 *      ^                      |   ^                         |   |
 *      |   del, stop, or its  |   '-------------------------'   |
 *      |   AUX buffer is gone |    its sink is emptied, a       | del, stop
 *      |<---------------------'    device fails, or a suspend   |
 *      '--------------------------------------------------------'
 *
 * An event usually passes through WAITING without taking an interrupt. If it must stay, the timer
 * tries again. Meanwhile its task waits if it may, and otherwise the event marks a hole.
 *
 * While it is ENABLED, it has its AUX buffer open, and its source runs unless the event is paused,
 * the CPU is in deep idle, or a guest runs that must not be traced. A pause can come in an NMI, even
 * while the source is being started or stopped. It then leaves its work to the code that it
 * interrupted, which looks again before it returns.
 */
#include <kunit/visibility.h>
#include <linux/tracewell/multiplex.h>

#include "../core/guest.h"
#include "../core/turn.h"
#include "attr.h"
#include "aux.h"
#include "cpu.h"
#include "trigger.h"

#define RETRY_DELAY	     (2 * NSEC_PER_MSEC)
#define HARDWARE_RETRY_DELAY (20 * NSEC_PER_MSEC)

/* How often a task that may wait is checked, if its sink is not polled anyway. */
#define CHECK_DELAY NSEC_PER_MSEC

/*
 * Inherited events share a struct tw_event, so each keeps its own state in its struct hw_perf_event.
 * @idx is the cause of the hole that it is in, or 0; @config is the phase of its bursts; and @flags
 * has these bits.
 */
#define FILTER_STATE_SAVED BIT(0)
#define FILTER_STARTED	   BIT(1)

enum tw_cpu_state {
	TW_CPU_OFF,
	TW_CPU_WAITING,
	TW_CPU_ENABLED,
};

/**
 * struct tw_cpu - all that the PMU keeps for one CPU
 * @state: see the diagram above
 * @event: NULL exactly while it is OFF
 * @slot: the event's path from this CPU
 * @id_sent: it is ENABLED, and its reader knows its trace ID
 * @throttled: the perf core has throttled the event's group. May be written in an NMI.
 * @idle: the CPU is in deep idle
 * @in_guest: KVM runs a guest, and the source cannot tell
 * @source: its state, which may be written in an NMI
 * @source.on: the source runs
 * @source.changing: it is being started or stopped
 * @source.err: why it did not start
 * @holes: a bit for each cause for which kernel code has run untraced while the path was enabled
 * @recording: the event's, or NULL
 * @trigger: likewise. Other CPUs compare it, so it stays when the event goes.
 * @wait: what its task waits for. It has a reader exactly if the task may wait.
 * @conflict: why its path was last busy. On the stack, most kernels would clear it at each switch.
 * @config: what the source traces
 * @output: the event's AUX buffer
 * @window: the part of that to which the sink writes
 * @rotation: has the timer, which calls tw_cpu_tick()
 * @last_id: of the last event that traced the kernel here
 * @last_time_off: that event's tw_cpu_time_off() then
 */
struct tw_cpu {
	enum tw_cpu_state state;
	struct perf_event *event;
	struct tw_slot *slot;
	bool id_sent;
	bool throttled;
	bool idle;
	bool in_guest;
	struct {
		bool on;
		bool changing;
		int err;
	} source;
	unsigned long holes;
	struct tw_recording *recording;
	struct tw_trigger *trigger;
	struct tw_wait_for wait;
	struct tw_conflict conflict;
	struct tw_config config;
	struct tw_aux_output output;
	struct tw_buffer window;
	struct tw_rotation_cpu rotation;
	u64 last_id;
	u64 last_time_off;
};

static DEFINE_PER_CPU(struct tw_cpu, tw_cpus);

static void tw_cpu_set_state(struct tw_cpu *cpu, enum tw_cpu_state state)
{
	/* An NMI that sees the new state also sees what was written before it. */
	barrier();
	WRITE_ONCE(cpu->state, state);
	barrier();
}

bool tw_cpu_is_off(void)
{
	return this_cpu_ptr(&tw_cpus)->state == TW_CPU_OFF;
}

/* The source */

static __always_inline bool tw_cpu_should_trace(const struct tw_cpu *cpu)
{
	return READ_ONCE(cpu->state) == TW_CPU_ENABLED && !cpu->source.err &&
	       !READ_ONCE(cpu->idle) && !perf_aux_is_paused(cpu->event) &&
	       (!cpu->in_guest || tw_guest_is_traced_near(&cpu->config));
}

static __always_inline bool tw_cpu_source_is_right(const struct tw_cpu *cpu)
{
	if (!tw_cpu_should_trace(cpu))
		return !cpu->source.on;
	return cpu->source.on && cpu->config.in_guest == cpu->in_guest;
}

static void tw_cpu_switch_source(struct tw_cpu *cpu)
{
	if (cpu->source.on)
		tw_path_stop_source(cpu->slot->path, &cpu->config);
	cpu->source.on = tw_cpu_should_trace(cpu);
	if (!cpu->source.on)
		return;
	cpu->config.in_guest = cpu->in_guest;
	cpu->source.err = tw_path_start_source(cpu->slot->path, &cpu->config);
	cpu->source.on = !cpu->source.err;
	/* This may be an NMI, so the timer disables the path and marks the hole. */
	if (cpu->source.err)
		tw_cpu_timer_fire(&cpu->rotation.timer);
}

/* Starts or stops the source, so that it matches the CPU's state. */
static void tw_cpu_update_source(struct tw_cpu *cpu)
{
	while (!READ_ONCE(cpu->source.changing) && !tw_cpu_source_is_right(cpu)) {
		WRITE_ONCE(cpu->source.changing, true);
		barrier();
		tw_cpu_switch_source(cpu);
		barrier();
		WRITE_ONCE(cpu->source.changing, false);
		barrier();
	}
}

/* The source stops while the kernel runs on, which is a hole only in a trace of the kernel. */
static void tw_cpu_note_kernel_hole(struct tw_cpu *cpu, enum tw_hole cause)
{
	if (cpu->config.host.kernel && !perf_aux_is_paused(cpu->event))
		cpu->holes |= BIT(cause);
}

/* The state of filters and bursts, which outlives a context switch */

static void tw_cpu_load_config(struct perf_event *event, struct tw_config *config)
{
	struct perf_addr_filters_head *filters = perf_event_addr_filters(event);

	memcpy(config, &to_tw_event(event)->config, offsetof(struct tw_config, filters));
	config->burst_phase = event->hw.config;
	config->started = true;
	/* The perf core restarts an event whose filters change. */
	if (list_empty(&filters->list))
		return;
	raw_spin_lock(&filters->lock);
	tw_filters_to_config(&filters->list, event->addr_filter_ranges, config);
	/* New filters, or a new place for them, begin afresh. */
	if (event->hw.addr_filters_gen != event->addr_filters_gen) {
		event->hw.addr_filters_gen = event->addr_filters_gen;
		event->hw.flags = 0;
	}
	raw_spin_unlock(&filters->lock);
	if (event->hw.flags & FILTER_STATE_SAVED)
		config->started = event->hw.flags & FILTER_STARTED;
}

static void tw_cpu_save_config(struct perf_event *event, const struct tw_config *config)
{
	struct perf_event *other;

	event->hw.config = config->burst_phase;
	event->hw.flags = FILTER_STATE_SAVED | (config->started ? FILTER_STARTED : 0);
	if (!event->hw.target || !config->nr_filters || config->filters[0].kind == TW_FILTER_RANGE)
		return;
	/* perf gives a task an event for each CPU, and the task may run under any of them next. */
	rcu_read_lock();
	list_for_each_entry_rcu(other, &event->ctx->event_list, event_entry) {
		if (other == event || other->pmu != event->pmu ||
		    to_tw_event(other)->pid != to_tw_event(event)->pid)
			continue;
		other->hw.addr_filters_gen = other->addr_filters_gen;
		other->hw.flags = event->hw.flags;
	}
	rcu_read_unlock();
}

/* Waiting */

static bool tw_cpu_log_busy(const struct tw_event *tw, const struct tw_conflict *conflict)
{
	bool own_thread = !strcmp(conflict->holder, tw->name);

	return tw_log(
		"perf recording of %s has a hole on CPU %u: %s is held by %s; %s", tw->name,
		smp_processor_id(), conflict->device, conflict->holder,
		own_thread ? "for its threads to share a sink, add contextid or drop --per-thread" :
			     "end that, or name another sink with @");
}

/* Says each thing once, but tries again if the log had no room. */
static void tw_cpu_log_wait(struct tw_event *tw, const struct tw_path *path, int err,
			    const struct tw_conflict *conflict)
{
	if (err == -EBUSY && !READ_ONCE(to_perf_session(path->session)->logged_busy))
		WRITE_ONCE(to_perf_session(path->session)->logged_busy,
			   tw_cpu_log_busy(tw, conflict));
	else if (err == -ENXIO && !READ_ONCE(tw->logged_no_path))
		WRITE_ONCE(
			tw->logged_no_path,
			tw_log("perf recording of %s has a hole on CPU %u, which has no working ETM, reaches no sink, or was outside the task's affinity; set the CPUs with taskset before perf starts",
			       tw->name, smp_processor_id()));
	else if (err == -ENOBUFS && !READ_ONCE(tw->logged_no_path))
		WRITE_ONCE(
			tw->logged_no_path,
			tw_log("perf recording of %s has a hole on CPU %u: its ring was mapped for another sink or recording; map its own",
			       tw->name, smp_processor_id()));
}

static enum tw_hole tw_cpu_hole_for(int err)
{
	switch (err) {
	case -EBUSY:
		return TW_HOLE_BUSY;
	case -ENOSPC:
		return TW_HOLE_NO_ROOM;
	case -ESHUTDOWN:
		return TW_HOLE_IDLE;
	case -ECANCELED:
		return TW_HOLE_TRIGGER;
	case -ENXIO:
	case -ENOBUFS:
		return TW_HOLE_NO_PATH;
	default:
		return TW_HOLE_HARDWARE;
	}
}

/*
 * Between two tasks with the same inherited events, the perf core would switch without a word to the
 * PMU. The next task would then run on where the last one had to wait.
 */
static __always_inline void tw_cpu_set_wait(struct tw_cpu *cpu, enum tw_mark cause)
{
	if (unlikely(!cause != !cpu->wait.cause))
		perf_pin_context(cpu->event->ctx, cause);
	cpu->wait.cause = cause;
}

/* Returns true if the task will wait before it runs user code. */
static noinline bool tw_cpu_make_task_wait(struct tw_cpu *cpu, enum tw_mark cause)
{
	tw_cpu_set_wait(cpu, cause);
	cpu->wait.path = cpu->slot->path;
	if (!tw_wait_queue(cpu->recording, &cpu->wait))
		tw_cpu_set_wait(cpu, TW_MARK_NONE);
	return cpu->wait.cause;
}

static __always_inline bool tw_cpu_lacks_room(const struct tw_cpu *cpu)
{
	return tw_reader_is_behind(cpu->wait.reader, cpu->wait.backlog);
}

/* Writes what is left from earlier waits. Returns false if the AUX buffer has gone. */
static noinline bool tw_cpu_catch_up(struct tw_cpu *cpu)
{
	u64 mark = tw_wait_take_mark(cpu->recording);

	if (mark)
		tw_aux_commit(&cpu->output, 0, mark);
	if (tw_aux_reopen(&cpu->output) && !list_empty(&cpu->recording->backlogs))
		cpu->wait.backlog = tw_cs_aux_write_backlogs(&cpu->output, cpu->slot);
	return tw_aux_reopen(&cpu->output);
}

/* Opens the AUX buffer, or returns false. */
static __always_inline bool tw_cpu_begin_output(struct tw_cpu *cpu)
{
	const struct tw_recording *recording = cpu->recording;

	cpu->wait.reader = NULL;
	if (!tw_aux_begin(&cpu->output, cpu->event))
		return false;
	if (!recording || !cpu->slot->path)
		return true;
	cpu->wait.reader = tw_cs_aux_reader(&cpu->output, recording);
	cpu->wait.backlog = false;
	return !cpu->wait.reader ||
	       likely(!READ_ONCE(recording->nr_waiters) && list_empty(&recording->backlogs)) ||
	       tw_cpu_catch_up(cpu);
}

/* Returns the cause of the hole that @err makes, or 0 if the task waits and nothing is lost. */
static enum tw_hole tw_cpu_avoid_hole(struct tw_cpu *cpu, int err)
{
	bool waits = false;

	if (cpu->wait.reader && err == -EBUSY)
		tw_turn_request(cpu->slot->path);
	if (cpu->wait.reader && (err == -EBUSY || err == -ENOSPC))
		waits = tw_cpu_make_task_wait(cpu, err == -EBUSY ? TW_MARK_WAIT_TURN :
								   TW_MARK_WAIT_READER);
	else
		tw_cpu_set_wait(cpu, TW_MARK_NONE);
	if (!waits)
		return tw_cpu_hole_for(err);
	return cpu->config.host.kernel ? TW_HOLE_WAIT : 0;
}

/* Leaves the event WAITING. One hole stands for the whole wait, however many tries it takes. */
static noinline void tw_cpu_wait(struct tw_cpu *cpu, int err)
{
	const struct tw_path *path = cpu->slot->path;
	enum tw_hole cause = tw_cpu_avoid_hole(cpu, err);

	if (!cpu->wait.cause)
		tw_cpu_log_wait(to_tw_event(cpu->event), path, err, &cpu->conflict);
	/* User space is frozen while the system suspends. */
	if (cause && cpu->event->hw.idx != cause && (err != -ESHUTDOWN || cpu->config.host.kernel))
		tw_cs_aux_write_hole(&cpu->output, path, cause);
	cpu->event->hw.idx = cause;
	tw_aux_end(&cpu->output);
	if (!path || err == -ESHUTDOWN)
		return;
	cpu->rotation.polls = NULL;
	tw_cpu_timer_start(&cpu->rotation.timer,
			   cause == TW_HOLE_HARDWARE ? HARDWARE_RETRY_DELAY : RETRY_DELAY);
}

/* The transitions */

/* ENABLED to WAITING, first half. From here on, an NMI has no reason to start the source. */
static __always_inline void tw_cpu_stop_source(struct tw_cpu *cpu)
{
	WRITE_ONCE(cpu->source.changing, true);
	tw_cpu_set_state(cpu, TW_CPU_WAITING);
	if (cpu->source.on)
		tw_path_stop_source(cpu->slot->path, &cpu->config);
	cpu->source.on = false;
	barrier();
	WRITE_ONCE(cpu->source.changing, false);
}

/* The second half. It writes out the sink's trace, unless other CPUs still run into the sink. */
static void tw_cpu_disable_path(struct tw_cpu *cpu)
{
	struct tw_path *path = cpu->slot->path;
	struct tw_session *session = path->session;
	struct tw_buffer *buffer;

	if (unlikely(!cpu->id_sent))
		tw_cs_aux_write_id(&cpu->output, cpu->slot);
	cpu->id_sent = false;
	raw_spin_lock(&session->sink->run_lock);
	buffer = tw_path_disable(path);
	if (!tw_sink_has(session->sink, TW_SINK_PER_CPU))
		tw_rotate_leave(session, &cpu->rotation, buffer);
	raw_spin_unlock(&session->sink->run_lock);
	if (buffer)
		tw_cs_aux_write_trace(&cpu->output, session, buffer);
	if (cpu->source.err)
		cpu->holes |= BIT(TW_HOLE_HARDWARE);
	for (; cpu->holes; cpu->holes &= cpu->holes - 1)
		tw_cs_aux_write_hole(&cpu->output, path, __ffs(cpu->holes));
}

static __always_inline void tw_cpu_disable(struct tw_cpu *cpu)
{
	tw_cpu_stop_source(cpu);
	tw_cpu_disable_path(cpu);
	tw_aux_end(&cpu->output);
}

/* WAITING to ENABLED, with the AUX buffer open. On failure the event is still WAITING. */
static int tw_cpu_enable(struct tw_cpu *cpu)
{
	struct tw_path *path = cpu->slot->path;
	struct tw_session *session;
	struct tw_target target;
	int err;

	if (!path)
		return -ENXIO;
	if (unlikely(cpu->trigger) && tw_trigger_has_fired(cpu->trigger))
		return -ECANCELED;
	session = path->session;
	/* Trace of the kernel takes what room is left, on its way to the wait. */
	if (!cpu->wait.reader || likely(!tw_cpu_lacks_room(cpu) && !tw_rotate_was_missed(session)))
		tw_cpu_set_wait(cpu, TW_MARK_NONE);
	else if (tw_cpu_make_task_wait(cpu, TW_MARK_WAIT_READER) && !cpu->config.host.kernel)
		return -ENOSPC;
	err = tw_cs_aux_choose_target(&cpu->output, session, &cpu->window, &target);
	if (err)
		return err;
	target.takes_turns = cpu->wait.reader;
	raw_spin_lock(&session->sink->run_lock);
	err = tw_path_enable(path, &target, &cpu->conflict);
	if (!err && !tw_sink_has(session->sink, TW_SINK_PER_CPU))
		tw_rotate_join(session, &cpu->rotation);
	raw_spin_unlock(&session->sink->run_lock);
	if (err)
		return err;

	cpu->in_guest = false;
	cpu->source.err = 0;
	tw_cpu_set_state(cpu, TW_CPU_ENABLED);
	tw_cpu_update_source(cpu);
	err = cpu->source.err;
	if (unlikely(err)) {
		tw_cpu_stop_source(cpu);
		/* The wait marks this hole. */
		cpu->source.err = 0;
		tw_cpu_disable_path(cpu);
	}
	return err;
}

/* WAITING to OFF. */
static void tw_cpu_turn_off(struct tw_cpu *cpu)
{
	tw_cpu_set_wait(cpu, TW_MARK_NONE);
	tw_cpu_save_config(cpu->event, &cpu->config);
	cpu->event->hw.state = PERF_HES_STOPPED;
	tw_cpu_set_state(cpu, TW_CPU_OFF);
	WRITE_ONCE(cpu->event, NULL);
}

/* The data buffer can fill, or a turn end, while the AUX buffer has room. */
static __always_inline void tw_cpu_check_later(struct tw_cpu *cpu)
{
	if (!tw_cpu_timer_pending(&cpu->rotation.timer))
		tw_cpu_timer_start(&cpu->rotation.timer, CHECK_DELAY);
}

/* From WAITING to whichever state the event can reach. */
static void tw_cpu_try(struct tw_cpu *cpu)
{
	int err;

	if (!tw_cpu_begin_output(cpu)) {
		tw_cpu_turn_off(cpu);
		return;
	}
	err = tw_cpu_enable(cpu);
	if (err) {
		tw_cpu_wait(cpu, err);
		return;
	}
	cpu->event->hw.idx = 0;
	/* An AUX record would close the handle, which keeps the buffer while the source runs. */
	cpu->id_sent = TW_HAVE_HW_ID && tw_cs_aux_write_id(&cpu->output, cpu->slot);
	if (!cpu->wait.reader)
		return;
	if (unlikely(READ_ONCE(to_perf_session(cpu->slot->path->session)->turn_overdue)))
		WRITE_ONCE(to_perf_session(cpu->slot->path->session)->turn_overdue, false);
	tw_cpu_check_later(cpu);
}

/* Disables the path and enables it again, which empties the sink if its other CPUs do the same. */
static void tw_cpu_empty_sink(struct tw_cpu *cpu)
{
	const struct tw_path *path = cpu->slot->path;
	bool shared = !tw_sink_has(tw_path_sink(path), TW_SINK_PER_CPU), meets = false;

	tw_cpu_stop_source(cpu);
	tw_cpu_note_kernel_hole(cpu, TW_HOLE_DRAIN);
	if (shared) {
		tw_path_retain(path);
		meets = tw_rotate_wait_to_leave(path->session, &cpu->rotation);
	}
	tw_cpu_disable_path(cpu);
	tw_aux_end(&cpu->output);
	if (meets)
		tw_rotate_wait_to_join(path->session);
	tw_cpu_try(cpu);
	if (shared)
		tw_path_release(path);
}

/*
 * For a task in its wait: tries once more, and returns what it still has to wait for. If it took the CPU
 * from a task with the same events, its sleep is still @unmarked, and only a start writes that record.
 */
struct tw_wait_for tw_cpu_retry(const struct tw_recording *recording, bool unmarked)
{
	struct tw_cpu *cpu = this_cpu_ptr(&tw_cpus);

	if (cpu->state == TW_CPU_OFF || cpu->recording != recording ||
	    (!cpu->wait.cause && !unmarked))
		return (struct tw_wait_for){};
	if (cpu->state == TW_CPU_WAITING)
		tw_cpu_try(cpu);
	else if (unmarked)
		tw_cpu_empty_sink(cpu);
	else if (tw_cpu_lacks_room(cpu) || tw_rotate_was_missed(cpu->slot->path->session))
		tw_cpu_make_task_wait(cpu, TW_MARK_WAIT_READER);
	else
		tw_cpu_set_wait(cpu, TW_MARK_NONE);
	return cpu->wait;
}
EXPORT_SYMBOL_IF_KUNIT(tw_cpu_retry);

/* Interrupts and power */

/* The timer's function. It is not cancelled when its reason goes, so there may be nothing to do. */
void tw_cpu_tick(void)
{
	struct tw_cpu *cpu = this_cpu_ptr(&tw_cpus);
	struct tw_session *session;

	if (cpu->state == TW_CPU_OFF)
		return;
	if (cpu->state == TW_CPU_ENABLED && cpu->trigger && tw_trigger_has_fired(cpu->trigger))
		tw_cpu_disable(cpu);
	if (cpu->state == TW_CPU_WAITING) {
		tw_cpu_try(cpu);
		return;
	}
	session = cpu->slot->path->session;
	if (cpu->source.err || (!tw_sink_has(session->sink, TW_SINK_PER_CPU) &&
				(tw_rotate_poll(session, &cpu->rotation) ||
				 (cpu->wait.reader && tw_turn_is_over(cpu->slot->path))))) {
		tw_cpu_empty_sink(cpu);
	} else if (cpu->wait.reader) {
		if (tw_reader_lacks_data_room(cpu->wait.reader))
			tw_cpu_make_task_wait(cpu, TW_MARK_WAIT_READER);
		tw_cpu_check_later(cpu);
	}
}
EXPORT_SYMBOL_IF_KUNIT(tw_cpu_tick);

bool tw_cpu_sink_interrupt(struct tw_device *sink)
{
	struct tw_cpu *cpu = this_cpu_ptr(&tw_cpus);

	if (!tw_sink_has(sink, TW_SINK_PER_CPU))
		return tw_rotate_sink(sink);
	if (cpu->state != TW_CPU_ENABLED || tw_path_sink(cpu->slot->path) != sink)
		return false;
	tw_cpu_empty_sink(cpu);
	return true;
}

void tw_cpu_idle(bool entering)
{
	struct tw_cpu *cpu = this_cpu_ptr(&tw_cpus);

	if (cpu->state != TW_CPU_ENABLED)
		return;
	tw_cpu_note_kernel_hole(cpu, TW_HOLE_IDLE);
	if (!entering)
		tw_path_wake(cpu->slot->path);
	WRITE_ONCE(cpu->idle, entering);
	tw_cpu_update_source(cpu);
	if (entering)
		tw_path_sleep(cpu->slot->path);
}
EXPORT_SYMBOL_IF_KUNIT(tw_cpu_idle);

void tw_cpu_guest(bool entering)
{
	struct tw_cpu *cpu = this_cpu_ptr(&tw_cpus);

	if (cpu->state != TW_CPU_ENABLED || cpu->in_guest == entering ||
	    !tw_path_needs_guest_restart(cpu->slot->path, &cpu->config))
		return;
	tw_cpu_note_kernel_hole(cpu, TW_HOLE_GUEST);
	cpu->in_guest = entering;
	tw_cpu_update_source(cpu);
}
EXPORT_SYMBOL_IF_KUNIT(tw_cpu_guest);

static void tw_cpu_restart(void *unused)
{
	struct tw_cpu *cpu = this_cpu_ptr(&tw_cpus);

	if (cpu->state == TW_CPU_ENABLED)
		tw_cpu_disable(cpu);
	if (cpu->state == TW_CPU_WAITING)
		tw_cpu_try(cpu);
}

/* Has every event try its path afresh, which fails as a suspend begins and works once it is over. */
void tw_cpu_restart_all(void)
{
	on_each_cpu(tw_cpu_restart, NULL, true);
}

/* Triggers */

/* That of the current task, or NULL. */
struct tw_trigger *tw_cpu_trigger(void)
{
	const struct tw_cpu *cpu = get_cpu_ptr(&tw_cpus);
	struct tw_trigger *trigger = READ_ONCE(cpu->event) ? cpu->trigger : NULL;

	put_cpu_ptr(&tw_cpus);
	return trigger;
}

static bool tw_cpu_has_trigger(int cpu, void *trigger)
{
	return READ_ONCE(per_cpu(tw_cpus, cpu).trigger) == trigger;
}

static void tw_cpu_tick_here(void *trigger)
{
	tw_cpu_tick();
}

/* These have each CPU look at @trigger. The first returns at once, and the second when all have. */
void tw_cpu_interrupt_all(struct tw_trigger *trigger)
{
	unsigned int cpu;

	for_each_online_cpu(cpu)
		if (tw_cpu_has_trigger(cpu, trigger))
			tw_cpu_timer_fire(&per_cpu(tw_cpus, cpu).rotation.timer);
}

void tw_cpu_tick_all(struct tw_trigger *trigger)
{
	on_each_cpu_cond(tw_cpu_has_trigger, tw_cpu_tick_here, trigger, true);
}

/* The PMU's callbacks */

/* For a CPU that is not ENABLED. */
static void tw_cpu_mark_hole(struct tw_cpu *cpu, struct perf_event *event, enum tw_hole cause)
{
	if (!tw_aux_begin(&cpu->output, event))
		return;
	tw_cs_aux_write_hole(&cpu->output, tw_event_slot(event)->path, cause);
	tw_aux_end(&cpu->output);
}

/* How long the event's context has run without it. This stands still while the core reschedules. */
static u64 tw_cpu_time_off(const struct perf_event *event)
{
	return event->tstamp - event->total_time_running;
}

/*
 * The perf core stops an event and starts it at once to move its filters, or to fit in others. A
 * task that comes back to its CPU has the same times, which is why the caller must tell them apart.
 */
static void tw_cpu_mark_restart(struct tw_cpu *cpu, struct perf_event *event, bool may_be_switch)
{
	if (!may_be_switch && cpu->last_id == event->id &&
	    cpu->last_time_off == tw_cpu_time_off(event) && !perf_aux_is_paused(event))
		tw_cpu_mark_hole(cpu, event, TW_HOLE_RESTART);
	cpu->last_id = event->id;
	cpu->last_time_off = tw_cpu_time_off(event);
}

/* The trace goes on while its group is throttled, but the members that would end a pause do not. */
static bool tw_cpu_may_have_missed_resume(const struct tw_cpu *cpu)
{
	struct perf_event *sibling;

	if (likely(!READ_ONCE(cpu->throttled)) || !perf_aux_is_paused(cpu->event))
		return false;
	for_each_sibling_event(sibling, cpu->event->group_leader)
		if (perf_resumes_aux(sibling))
			return true;
	return false;
}

static __always_inline void tw_cpu_schedule_in(struct tw_cpu *cpu, struct perf_event *event)
{
	WRITE_ONCE(cpu->event, event);
	cpu->slot = tw_event_slot(event);
	cpu->recording = to_tw_event(event)->recording;
	WRITE_ONCE(cpu->trigger, to_tw_event(event)->trigger);
	event->hw.state = 0;
	tw_cpu_load_config(event, &cpu->config);
	tw_cpu_set_state(cpu, TW_CPU_WAITING);
	tw_cpu_try(cpu);
}

static __always_inline void tw_cpu_schedule_out(struct tw_cpu *cpu)
{
	if (cpu->state == TW_CPU_ENABLED)
		tw_cpu_disable(cpu);
	if (tw_cpu_may_have_missed_resume(cpu))
		tw_cpu_mark_hole(cpu, cpu->event, TW_HOLE_THROTTLED);
	/* The perf core takes a whole CPU's events off it for good. A task's go on when it returns. */
	if (unlikely(!cpu->event->hw.target && cpu_dying(smp_processor_id()))) {
		tw_log("perf recording of %s ends on CPU %u, which goes offline; start it again once that is back",
		       to_tw_event(cpu->event)->name, smp_processor_id());
		tw_cpu_mark_hole(cpu, cpu->event, TW_HOLE_OFFLINE);
	}
	tw_cpu_turn_off(cpu);
}

static bool tw_cpu_owns(const struct perf_event *event)
{
	return event->pmu->start == tw_cpu_start;
}

static void tw_cpu_mark_multiplexed(struct perf_event *event)
{
	struct tw_cpu *cpu = this_cpu_ptr(&tw_cpus);

	if (cpu->state == TW_CPU_OFF)
		tw_cpu_mark_hole(cpu, event, TW_HOLE_MULTIPLEXED);
}

static struct tw_multiplex_client tw_cpu_multiplex = {
	.owns = tw_cpu_owns,
	.mark = tw_cpu_mark_multiplexed,
};

/* This fails with no AUX buffer, or beside another event. The perf core tries again at its ticks. */
int tw_cpu_add(struct perf_event *event, int flags)
{
	struct tw_cpu *cpu = this_cpu_ptr(&tw_cpus);

	event->hw.state = PERF_HES_STOPPED;
	if (!(flags & PERF_EF_START))
		return 0;
	/* The perf core schedules one event of an exclusive PMU on a CPU, unless cgroups nest. */
	if (cpu->state != TW_CPU_OFF)
		return -EAGAIN;
	tw_multiplex_add(&tw_cpu_multiplex, event);
	if (to_tw_event(event)->config.host.kernel)
		tw_cpu_mark_restart(cpu, event, !in_hardirq() && !tw_is_cpu_wide(event));
	WRITE_ONCE(cpu->throttled, false);
	tw_cpu_schedule_in(cpu, event);
	return event->hw.state ? -EAGAIN : 0;
}

void tw_cpu_del(struct perf_event *event)
{
	struct tw_cpu *cpu = this_cpu_ptr(&tw_cpus);

	if (cpu->event == event)
		tw_cpu_schedule_out(cpu);
	tw_multiplex_del(event);
}

void tw_cpu_start(struct perf_event *event, int flags)
{
	struct tw_cpu *cpu = this_cpu_ptr(&tw_cpus);

	if (flags & PERF_EF_RESUME) {
		tw_cpu_update_source(cpu);
		return;
	}
	/* No stop in an NMI took effect, so there is nothing to undo in one. */
	if (in_nmi() || (cpu->event && cpu->event != event) ||
	    event->state != PERF_EVENT_STATE_ACTIVE)
		return;
	if (cpu->event && tw_cpu_may_have_missed_resume(cpu))
		tw_cpu_schedule_out(cpu);
	WRITE_ONCE(cpu->throttled, false);
	if (cpu->event)
		return;
	if (to_tw_event(event)->config.host.kernel)
		tw_cpu_mark_restart(cpu, event, false);
	tw_cpu_schedule_in(cpu, event);
}

void tw_cpu_stop(struct perf_event *event, int flags)
{
	struct tw_cpu *cpu = this_cpu_ptr(&tw_cpus);

	if (flags & PERF_EF_PAUSE)
		tw_cpu_update_source(cpu);
	else if (READ_ONCE(cpu->event) != event)
		return;
	else if (tw_aux_only_throttled(flags))
		WRITE_ONCE(cpu->throttled, true);
	else
		tw_cpu_schedule_out(cpu);
}

void __init tw_cpu_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		tw_cpu_timer_init(&per_cpu(tw_cpus, cpu).rotation.timer, cpu, tw_cpu_tick);
	tw_multiplex_register(&tw_cpu_multiplex);
}

void tw_cpu_exit(void)
{
	unsigned int cpu;

	tw_multiplex_unregister(&tw_cpu_multiplex);
	for_each_possible_cpu(cpu)
		tw_cpu_timer_destroy(&per_cpu(tw_cpus, cpu).rotation.timer);
}
