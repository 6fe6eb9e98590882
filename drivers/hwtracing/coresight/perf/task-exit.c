// SPDX-License-Identifier: GPL-2.0
/*
 * Has the reader write the backlog that a task leaves as it exits.
 *
 * That task cannot write it: the perf core ends its events, and tells the reader so, before it can sleep.
 * perf then reads on until one pass over its buffers finds nothing new. So no timer would do, since
 * each part must be there before the next pass. The reader itself writes it, as task work at the end
 * of each of its system calls, for it makes one after every read.
 *
 * The tracepoint for that slows every system call on the machine a little. It is attached only from
 * such an exit until the backlog is gone.
 *
 * SIGCHLD ends perf even if its last pass came before the exit. So the task lingers meanwhile, where
 * the kernel still runs task work after it has ended a task's events.
 */
#include <linux/tracewell/compat.h>
#include <linux/tracewell/tracepoint.h>

#include "aux.h"
#include "cpu.h"
#include "task-exit.h"

#define MAX_LINGER HZ

static struct tracepoint *tw_sys_exit __ro_after_init;

static void tw_task_exit_sys_exit(void *data, struct pt_regs *regs, long result)
{
	struct tw_recording *recording = data;

	if (task_pid(current) == recording->owner.process)
		tw_task_exit_queue(recording);
}

static void tw_task_exit_attach(struct tw_recording *recording, bool attach)
{
	struct tw_task_exit *exit = &recording->exit;

	lockdep_assert_held(&exit->mutex);
	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !tw_sys_exit || attach == exit->attached)
		return;
	if (attach) {
		exit->attached = !tracepoint_probe_register(tw_sys_exit, tw_task_exit_sys_exit,
							    recording);
		return;
	}
	tracepoint_probe_unregister(tw_sys_exit, tw_task_exit_sys_exit, recording);
	tracepoint_synchronize_unregister();
	exit->attached = false;
}

/* A buffer bears one writer: the CPU that it belongs to, or anyone once its thread has gone. */
static bool tw_task_exit_may_write(const struct perf_event *event)
{
	/* A reader who is traced may have this very buffer open. */
	if (!tw_cpu_is_off())
		return false;
	if (event->cpu >= 0)
		return event->cpu == smp_processor_id();
	return READ_ONCE(event->state) == PERF_EVENT_STATE_EXIT &&
	       READ_ONCE(event->hw.target->flags) & PF_EXITING;
}

static void tw_task_exit_write(struct tw_event *tw)
{
	struct tw_aux_output output;

	local_irq_disable();
	if (tw_task_exit_may_write(tw->opened) && tw_aux_begin(&output, tw->opened)) {
		if (tw_cs_aux_reader(&output, tw->recording))
			tw_cs_aux_write_backlogs(&output, tw_event_slot(tw->opened));
		tw_aux_end(&output);
	}
	local_irq_enable();
	/* If another thread closes the event, the perf core is past waiting for this wake-up. */
	irq_work_sync(perf_wakeup_work(tw->opened));
}

static void tw_task_exit_work(struct callback_head *work)
{
	struct tw_recording *recording = container_of(work, struct tw_recording, exit.work);
	struct tw_task_exit *exit = &recording->exit;
	struct tw_event *tw;

	raw_spin_lock_irq(&recording->lock);
	exit->task = NULL;
	raw_spin_unlock_irq(&recording->lock);

	mutex_lock(&exit->mutex);
	list_for_each_entry(tw, &exit->events, exit_node)
		if (!list_empty(&recording->backlogs))
			tw_task_exit_write(tw);
	tw_task_exit_attach(recording,
			    !list_empty(&exit->events) && !list_empty(&recording->backlogs));
	mutex_unlock(&exit->mutex);
	tw_recording_put(recording);
}

/* Has the reader write backlogs before it next runs user code. This is safe inside the scheduler. */
void tw_task_exit_queue(struct tw_recording *recording)
{
	struct tw_task_exit *exit = &recording->exit;
	struct task_struct *reader;
	unsigned long flags;

	rcu_read_lock();
	reader = pid_task(recording->owner.process, PIDTYPE_PID);
	raw_spin_lock_irqsave(&recording->lock, flags);
	if (reader && !exit->task) {
		init_task_work(&exit->work, tw_task_exit_work);
		if (task_work_add_atomic(reader, &exit->work)) {
			exit->task = reader;
			kref_get(&recording->refs);
		}
	}
	raw_spin_unlock_irqrestore(&recording->lock, flags);
	rcu_read_unlock();
}

static void tw_task_exit_linger_work(struct callback_head *work)
{
	struct tw_recording *recording = container_of(work, struct tw_recording, exit.linger);
	unsigned long deadline = jiffies + MAX_LINGER;

	while (!list_empty(&recording->backlogs) && time_before(jiffies, deadline))
		schedule_timeout_idle(1);
	clear_bit_unlock(0, &recording->exit.lingers);
	tw_recording_put(recording);
}

/* For the task that exits. A process has not ended while any one of its threads lingers. */
void tw_task_exit_linger(struct tw_recording *recording)
{
	struct tw_task_exit *exit = &recording->exit;

	if (current->exit_code == SIGKILL || READ_ONCE(recording->reader_gone) ||
	    !tw_wait_may_stop_current(recording) || test_and_set_bit_lock(0, &exit->lingers))
		return;
	init_task_work(&exit->linger, tw_task_exit_linger_work);
	if (task_work_add_atomic(current, &exit->linger))
		kref_get(&recording->refs);
	else
		clear_bit_unlock(0, &exit->lingers);
}

void tw_task_exit_add_event(struct tw_event *tw)
{
	guard(mutex)(&tw->recording->exit.mutex);
	list_add(&tw->exit_node, &tw->recording->exit.events);
}

void tw_task_exit_remove_event(struct tw_event *tw)
{
	struct tw_task_exit *exit = &tw->recording->exit;

	guard(mutex)(&exit->mutex);
	list_del(&tw->exit_node);
	if (list_empty(&exit->events))
		tw_task_exit_attach(tw->recording, false);
}

void __init tw_task_exit_init(void)
{
	tw_sys_exit = tw_tracepoint_find("sys_exit");
}
