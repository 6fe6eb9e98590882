// SPDX-License-Identifier: GPL-2.0
/*
 * Stops a snapshot's trace on every CPU at a trigger, since a CPU laps its ring before the reader can
 * react. linux/tracewell/coresight.h describes what the reader sees.
 *
 * The reader opens the breakpoints, so the perf core checks its rights, steps over them, and removes
 * them when the reader dies. They are members of the trace's group and ask for AUX samples, which is
 * the one way in which every kernel calls a PMU at another event's hit. One of them is ours to aim: at
 * the return address while a call is timed, or else at the function's second instruction, so that the
 * first is in the trace.
 */
#include <linux/hw_breakpoint.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/tracewell/compat.h>
#include <linux/tracewell/tracepoint.h>
#include <trace/events/signal.h>

#include "cpu.h"
#include "trigger.h"

/* The reader may have a large library's symbols to read. */
#define MAX_HOLD (5 * HZ)

/* A call that is this long over its limit is taken to hang. */
#define OVERDUE	    NSEC_PER_SEC
#define SCAN_PERIOD (HZ / 4)

/**
 * struct tw_caller - what a task's events share, one on each CPU. Only that task writes the call.
 * @node: among the trigger's callers
 * @trigger: of which it has a reference
 * @target: the task that the events were made for; only ever compared
 * @refs: those events, and a queued @hold
 * @address: where the call's breakpoint is, or 0 outside a call
 * @sp: the stack pointer at the call's entry
 * @start: when the call began, or 0
 * @tid: of the task that is in the call
 * @pinned: the events' context, while it must stay with this task
 * @code: changes when the task maps code, or execs
 * @hold: task work
 * @held: @hold is queued or runs
 * @has_new_code: why
 */
struct tw_caller {
	struct hlist_node node;
	struct tw_trigger *trigger;
	const struct task_struct *target;
	refcount_t refs;
	unsigned long address, sp;
	u64 start;
	pid_t tid;
	struct perf_event_context *pinned;
	u64 code;
	struct callback_head hold;
	bool held;
	bool has_new_code;
};

static DEFINE_MUTEX(tw_trigger_mutex);

static struct tw_caller *tw_caller_of(const struct perf_event *event)
{
	return (struct tw_caller *)event->hw.config_base;
}

static pid_t tw_trigger_tid(const struct tw_trigger *trigger)
{
	return task_pid_nr_ns(current, ns_of_pid(trigger->recording->owner.process));
}

/* Firing */

/* Returns false if the reader has yet to answer about new code, and might erase @count with that. */
static bool tw_trigger_set_count(struct tw_trigger *trigger, u64 count)
{
	lockdep_assert_held(&trigger->lock);
	if (TW_TRIGGER_CAUSE(local64_read(&trigger->event->count)) == TW_TRIGGER_NEW_CODE)
		return false;
	local64_set(&trigger->event->count, count);
	trigger->asked = jiffies;
	return true;
}

/* Returns false if the trace has stopped already. */
static bool tw_trigger_fire(struct tw_trigger *trigger, enum tw_trigger_cause cause, pid_t tid,
			    u64 value)
{
	unsigned long flags;
	bool fires;

	raw_spin_lock_irqsave(&trigger->lock, flags);
	tw_trigger_update(trigger);
	fires = trigger->event && !trigger->cause;
	if (fires) {
		WRITE_ONCE(trigger->cause, TW_TRIGGER(cause, tid, min_t(u64, value, U32_MAX)));
		tw_trigger_set_count(trigger, trigger->cause);
	}
	raw_spin_unlock(&trigger->lock);
	if (fires) {
		tw_cpu_interrupt_all(trigger);
		mod_delayed_work(system_highpri_wq, &trigger->work, 0);
	}
	local_irq_restore(flags);
	return fires;
}

static void tw_trigger_find_overdue(struct tw_trigger *trigger)
{
	u64 now = ktime_get_ns();
	struct tw_caller *caller;
	unsigned int bucket;

	hash_for_each(trigger->callers, bucket, caller, node) {
		u64 start = READ_ONCE(caller->start);

		/* The call then has no start, and so is no trigger again when it returns. */
		if (start && now > start + trigger->limit + OVERDUE &&
		    tw_trigger_fire(trigger, TW_TRIGGER_OVERDUE, READ_ONCE(caller->tid),
				    (now - start) / NSEC_PER_USEC))
			cmpxchg64(&caller->start, start, 0);
	}
}

/* Returns false if that has to be tried again. */
static bool tw_trigger_report(struct tw_trigger *trigger)
{
	bool reported;

	raw_spin_lock_irq(&trigger->lock);
	reported = trigger->reported || !trigger->cause;
	raw_spin_unlock_irq(&trigger->lock);
	if (reported)
		return true;

	tw_cpu_tick_all(trigger);
	raw_spin_lock_irq(&trigger->lock);
	reported = tw_trigger_set_count(trigger, trigger->cause | TW_TRIGGER_READY);
	trigger->reported = reported;
	raw_spin_unlock_irq(&trigger->lock);
	if (reported)
		kill_fasync(&trigger->event->fasync, SIGIO, POLL_IN);
	return reported;
}

static void tw_trigger_work(struct work_struct *work)
{
	struct tw_trigger *trigger = container_of(to_delayed_work(work), struct tw_trigger, work);

	guard(mutex)(&tw_trigger_mutex);
	if (!trigger->event)
		return;
	if (trigger->limit)
		tw_trigger_find_overdue(trigger);
	if (!tw_trigger_report(trigger))
		queue_delayed_work(system_highpri_wq, &trigger->work, 1);
	else if (trigger->limit)
		queue_delayed_work(system_highpri_wq, &trigger->work, SCAN_PERIOD);
}

/* Signals */

static void tw_trigger_signal_deliver(void *data, int signal, struct kernel_siginfo *info,
				      struct k_sigaction *action)
{
	struct tw_trigger *trigger = data;

	if (sig_kernel_coredump(signal) && action->sa.sa_handler == SIG_DFL &&
	    tw_cpu_trigger() == trigger)
		tw_trigger_fire(trigger, TW_TRIGGER_SIGNAL, tw_trigger_tid(trigger), signal);
}

/* A task that has faulted may be preempted before its signal is delivered. */
static void tw_trigger_signal_generate(void *data, int signal, struct kernel_siginfo *info,
				       struct task_struct *task, int group, int result)
{
	struct sighand_struct *handlers;

	if (task != current || group || result != TRACE_SIGNAL_DELIVERED || task->ptrace ||
	    sigismember(&task->blocked, signal))
		return;
	handlers = rcu_dereference_protected(task->sighand, task == current);
	tw_trigger_signal_deliver(data, signal, info, &handlers->action[signal - 1]);
}

static void tw_trigger_probe(struct tw_trigger *trigger, const char *name, void *probe, bool attach)
{
	struct tracepoint *tracepoint = tw_tracepoint_find(name);

	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !tracepoint)
		return;
	if (attach)
		tracepoint_probe_register(tracepoint, probe, trigger);
	else
		tracepoint_probe_unregister(tracepoint, probe, trigger);
}

/* Without the tracepoints, the trace of a crash ends a little later, as its threads exit. */
static void tw_trigger_watch_signals(struct tw_trigger *trigger, bool attach)
{
	tw_trigger_probe(trigger, "signal_generate", tw_trigger_signal_generate, attach);
	tw_trigger_probe(trigger, "signal_deliver", tw_trigger_signal_deliver, attach);
	if (!attach)
		tracepoint_synchronize_unregister();
}

/* Lifetimes */

/* Drops tw_trigger_mutex too. */
static void tw_trigger_put_and_unlock(struct tw_trigger *trigger)
{
	bool is_last = !--trigger->refs;

	if (is_last)
		trigger->recording->trigger = NULL;
	mutex_unlock(&tw_trigger_mutex);
	if (!is_last)
		return;
	cancel_delayed_work_sync(&trigger->work);
	tw_recording_put(trigger->recording);
	kfree(trigger);
}

static struct tw_trigger *tw_trigger_create(struct tw_recording *recording, u64 config1)
{
	struct tw_trigger *trigger = kzalloc(sizeof(*trigger), GFP_KERNEL_ACCOUNT);

	if (!trigger)
		return NULL;
	kref_get(&recording->refs);
	trigger->recording = recording;
	trigger->limit = (config1 >> TW_CONFIG1_LIMIT_SHIFT) * NSEC_PER_USEC;
	trigger->holds = config1 & BIT(TW_BIT1_HOLD);
	INIT_DELAYED_WORK(&trigger->work, tw_trigger_work);
	raw_spin_lock_init(&trigger->lock);
	return trigger;
}

static void tw_trigger_set_event(struct tw_trigger *trigger, struct perf_event *event)
{
	lockdep_assert_held(&tw_trigger_mutex);
	raw_spin_lock_irq(&trigger->lock);
	trigger->event = event;
	raw_spin_unlock_irq(&trigger->lock);
}

int tw_trigger_open(struct tw_event *tw, struct tw_recording *recording)
{
	scoped_guard(mutex, &tw_trigger_mutex) {
		tw->trigger = recording->trigger;
		if (tw->trigger) {
			tw->trigger->refs++;
			return 0;
		}
		tw->trigger = tw_trigger_create(recording, tw->opened->attr.config1);
		if (!tw->trigger)
			return -ENOMEM;
		recording->trigger = tw->trigger;
		tw->trigger->refs = 1;
		tw_trigger_set_event(tw->trigger, tw->opened);
	}
	tw_trigger_watch_signals(tw->trigger, true);
	queue_delayed_work(system_highpri_wq, &tw->trigger->work, SCAN_PERIOD);
	return 0;
}

void tw_trigger_close(struct tw_event *tw)
{
	bool is_first = READ_ONCE(tw->trigger->event) == tw->opened;

	if (is_first)
		tw_trigger_watch_signals(tw->trigger, false);
	mutex_lock(&tw_trigger_mutex);
	if (is_first)
		tw_trigger_set_event(tw->trigger, NULL);
	tw_trigger_put_and_unlock(tw->trigger);
}

static u64 tw_caller_code(void)
{
	return current->self_exec_id << 40 | READ_ONCE(current->mm->exec_vm);
}

static struct tw_caller *tw_caller_get(struct tw_trigger *trigger, const struct perf_event *event)
{
	const struct task_struct *target = event->hw.target;
	struct tw_caller *caller;

	guard(mutex)(&tw_trigger_mutex);
	hash_for_each_possible(trigger->callers, caller, node, (unsigned long)target) {
		if (caller->target == target) {
			refcount_inc(&caller->refs);
			return caller;
		}
	}
	caller = kzalloc(sizeof(*caller), GFP_KERNEL_ACCOUNT);
	if (!caller)
		return NULL;
	caller->trigger = trigger;
	caller->target = target;
	caller->code = event->parent && current->mm ? tw_caller_code() : 0;
	refcount_set(&caller->refs, 1);
	trigger->refs++;
	hash_add(trigger->callers, &caller->node, (unsigned long)target);
	return caller;
}

static void tw_caller_put(struct tw_caller *caller)
{
	if (!refcount_dec_and_mutex_lock(&caller->refs, &tw_trigger_mutex))
		return;
	hash_del(&caller->node);
	tw_trigger_put_and_unlock(caller->trigger);
	kfree(caller);
}

static void tw_caller_end_call(struct tw_caller *caller)
{
	struct perf_event_context *pinned = xchg(&caller->pinned, NULL);

	if (pinned)
		perf_pin_context(pinned, false);
	WRITE_ONCE(caller->start, 0);
	WRITE_ONCE(caller->address, 0);
}

/* Tracing must not make fork() fail. With no memory, the task's calls are not watched. */
void tw_trigger_add_event(struct perf_event *event)
{
	event->hw.config_base = (unsigned long)tw_caller_get(to_tw_event(event)->trigger, event);
}

void tw_trigger_remove_event(struct perf_event *event)
{
	struct tw_caller *caller = tw_caller_of(event);

	if (!caller)
		return;
	tw_caller_end_call(caller);
	tw_caller_put(caller);
}

/* Holding a task until the reader has answered */

/* Asks about new code once the count is free. Returns false when the task may run on. */
static bool tw_caller_must_wait(struct tw_caller *caller)
{
	struct tw_trigger *trigger = caller->trigger;
	bool waits, asks;

	guard(mutex)(&tw_trigger_mutex);
	if (!trigger->event)
		return false;
	raw_spin_lock_irq(&trigger->lock);
	tw_trigger_update(trigger);
	waits = trigger->cause || local64_read(&trigger->event->count);
	asks = !waits && caller->has_new_code;
	if (asks)
		tw_trigger_set_count(trigger, TW_TRIGGER(TW_TRIGGER_NEW_CODE, 0, 0));
	waits = (waits || asks) && time_before(jiffies, trigger->asked + MAX_HOLD);
	raw_spin_unlock_irq(&trigger->lock);
	if (asks) {
		caller->has_new_code = false;
		kill_fasync(&trigger->event->fasync, SIGIO, POLL_IN);
	}
	return waits;
}

static void tw_caller_wait(struct callback_head *work)
{
	struct tw_caller *caller = container_of(work, struct tw_caller, hold);
	unsigned long deadline = jiffies + MAX_HOLD;

	while (tw_caller_must_wait(caller) && time_before(jiffies, deadline) &&
	       !fatal_signal_pending(current)) {
		set_current_state(TASK_KILLABLE | TASK_NOLOAD | TASK_FREEZABLE);
		schedule_freezable(1);
	}
	/* The CPUs would notice only at their next try. */
	tw_cpu_tick_all(caller->trigger);
	/* The task that queues the work next may be another one, which has swapped events. */
	smp_store_release(&caller->held, false);
	tw_caller_put(caller);
}

static bool tw_caller_hold(struct tw_caller *caller, bool has_new_code)
{
	if (!tw_wait_may_stop_current(caller->trigger->recording) || xchg(&caller->held, true))
		return false;
	caller->has_new_code = has_new_code;
	init_task_work(&caller->hold, tw_caller_wait);
	if (!task_work_add_atomic(current, &caller->hold))
		return false;
	refcount_inc(&caller->refs);
	return true;
}

/* Calls */

static bool tw_trigger_may_aim(const struct perf_event *member)
{
	return member->attr.type == PERF_TYPE_BREAKPOINT &&
	       member->attr.bp_type == HW_BREAKPOINT_X && !member->attr.bp_addr;
}

static struct perf_event *tw_trigger_breakpoint(struct perf_event *leader)
{
	struct perf_event *member;

	for_each_sibling_event(member, leader)
		if (tw_trigger_may_aim(member) && member->state >= PERF_EVENT_STATE_INACTIVE)
			return member;
	return NULL;
}

/* modify_user_hw_breakpoint() sleeps, and would stop the trace. Address 0 made it one for EL0. */
static void tw_trigger_aim(struct perf_event *breakpoint, unsigned long address)
{
	bool is_installed = breakpoint->state == PERF_EVENT_STATE_ACTIVE;

	if (is_installed)
		breakpoint->pmu->del(breakpoint, 0);
	counter_arch_bp(breakpoint)->address = address;
	if (is_installed)
		breakpoint->pmu->add(breakpoint, PERF_EF_START);
}

/* The perf core adds a group's members after its leader. */
void tw_trigger_schedule_in(struct perf_event *event)
{
	struct perf_event *breakpoint = tw_trigger_breakpoint(event);

	if (breakpoint && tw_caller_of(event))
		tw_trigger_aim(breakpoint, READ_ONCE(tw_caller_of(event)->address));
}

/* longjmp() or an exception may have left the call, which would otherwise seem to hang. */
void tw_trigger_schedule_out(struct perf_event *event)
{
	struct tw_caller *caller = tw_caller_of(event);

	if (caller && (current_user_stack_pointer() > caller->sp || current->flags & PF_EXITING))
		tw_caller_end_call(caller);
}

static void tw_caller_fire(struct tw_caller *caller, enum tw_trigger_cause cause, u64 nanoseconds)
{
	struct tw_trigger *trigger = caller->trigger;

	if (tw_trigger_fire(trigger, cause, tw_trigger_tid(trigger), nanoseconds / NSEC_PER_USEC) &&
	    trigger->holds)
		tw_caller_hold(caller, false);
}

/* Of recursive calls, only the outermost is timed, since it is the longest. */
static void tw_caller_enter(struct tw_caller *caller, struct perf_event *leader,
			    const struct pt_regs *regs)
{
	u64 limit = caller->trigger->limit;
	unsigned long address = limit ? regs->regs[30] : regs->pc + AARCH64_INSN_SIZE;

	if (limit && caller->start && regs->sp < caller->sp)
		return;
	tw_caller_end_call(caller);
	if (address >= TASK_SIZE || !IS_ALIGNED(address, AARCH64_INSN_SIZE))
		return;
	/* The perf core would otherwise hand these events to the next task that has the same. */
	perf_pin_context(leader->ctx, true);
	WRITE_ONCE(caller->pinned, leader->ctx);
	caller->sp = regs->sp;
	WRITE_ONCE(caller->address, address);
	WRITE_ONCE(caller->tid, tw_trigger_tid(caller->trigger));
	WRITE_ONCE(caller->start, ktime_get_ns());
}

static void tw_caller_return(struct tw_caller *caller, const struct pt_regs *regs)
{
	u64 limit = caller->trigger->limit, start = READ_ONCE(caller->start);
	u64 duration = ktime_get_ns() - start;

	if (limit && regs->sp < caller->sp)
		return;
	tw_caller_end_call(caller);
	if (start && !limit)
		tw_caller_fire(caller, TW_TRIGGER_ENTRY, 0);
	else if (start && regs->sp == caller->sp && duration > limit)
		tw_caller_fire(caller, TW_TRIGGER_SLOW_CALL, duration);
}

static void tw_caller_hit(struct tw_caller *caller, struct perf_event *leader, bool is_ours)
{
	struct perf_event *breakpoint = tw_trigger_breakpoint(leader);
	const struct pt_regs *regs = current_pt_regs();

	if (!breakpoint) {
		tw_caller_fire(caller, TW_TRIGGER_ENTRY, 0);
		return;
	}
	if (is_ours)
		tw_caller_return(caller, regs);
	else
		tw_caller_enter(caller, leader, regs);
	tw_trigger_aim(breakpoint, caller->address);
}

/*
 * The PMU's snapshot_aux(). It copies no trace, and leaves the sample's @size bytes as they were.
 * The members that count are exceptions from user space, and so interrupt none of this driver.
 */
long tw_trigger_sample(struct perf_event *event, struct perf_output_handle *handle,
		       unsigned long size)
{
	const struct perf_event_attr *member = &handle->event->attr;
	struct tw_caller *caller = to_tw_event(event)->trigger ? tw_caller_of(event) : NULL;

	if (!caller || !member->exclude_kernel || is_compat_task())
		return size;
	if (member->type == PERF_TYPE_BREAKPOINT)
		tw_caller_hit(caller, event, tw_trigger_may_aim(handle->event));
	else if (member->type == PERF_TYPE_SOFTWARE &&
		 member->config == PERF_COUNT_SW_PAGE_FAULTS && caller->code != tw_caller_code() &&
		 tw_caller_hold(caller, true))
		caller->code = tw_caller_code();
	return size;
}
