// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the AUX events that should run on a CPU, and whose group the perf core has left out.
 *
 * A PMU's del() looks the same for a context switch, for the end of a turn and for a group that does not
 * fit, and a group that waits behind another gets no call at all. So the events are inspected once
 * the core has finished: from an irq_work, after each del() and each context switch. A wait that
 * began at neither, as when the event was enabled, shows in the event's times when it ends.
 */
#include <linux/irq_work.h>
#include <linux/rculist.h>
#include <linux/tracewell/compat.h>
#include <linux/tracewell/multiplex.h>
#include <linux/tracewell/tracepoint.h>
#include <linux/workqueue.h>

#include "common.h"

/* An event's hw.prev_count holds how long it had waited when last seen, or this once it is marked. */
#define MARKED (-1)

static LIST_HEAD(clients);
static DEFINE_MUTEX(clients_lock);

static DEFINE_PER_CPU(struct irq_work, inspections);
/* The core does not export it, so it is taken from an event. */
static DEFINE_PER_CPU(struct perf_event_context *, cpu_context);

static struct tracepoint *sched_switch __ro_after_init;
static atomic_t watched_rings;

/* This is up to date unless the event is waiting now. */
static s64 tw_multiplex_time_waited(const struct perf_event *event)
{
	return event->total_time_enabled - event->total_time_running;
}

static void tw_multiplex_note_time(struct perf_event *event)
{
	local64_set(&event->hw.prev_count, tw_multiplex_time_waited(event));
}

static bool tw_multiplex_is_marked(struct perf_event *event)
{
	return local64_read(&event->hw.prev_count) == MARKED;
}

static void tw_multiplex_mark(struct tw_multiplex_client *client, struct perf_event *event)
{
	client->mark(event);
	local64_set(&event->hw.prev_count, MARKED);
}

/* A pinned group that does not fit stays in the error state. */
static bool tw_multiplex_is_left_out(const struct perf_event *event)
{
	return event->state == PERF_EVENT_STATE_INACTIVE || event->state == PERF_EVENT_STATE_ERROR;
}

static bool tw_multiplex_applies_here(const struct perf_event *event)
{
	if (!event->hw.target)
		return tw_is_cpu_wide(event);
	return event->cpu < 0 || event->cpu == smp_processor_id();
}

/*
 * Before the core frees a ring, it waits for each CPU that may be writing to it. For an event that
 * follows a task, that is the CPU in @oncpu alone.
 */
static void tw_multiplex_mark_waiting(struct tw_multiplex_client *client, struct perf_event *event)
{
	/* Pairs with the fall of the ring's count of mappings, after which the core reads this. */
	smp_store_mb(event->oncpu, smp_processor_id());
	tw_multiplex_mark(client, event);
	/* The ring is given up before the core may see that nobody has it. */
	smp_store_release(&event->oncpu, -1);
}

static void tw_multiplex_inspect_event(struct tw_multiplex_client *client, struct perf_event *event)
{
	if (!tw_multiplex_is_left_out(event) || !tw_multiplex_is_left_out(event->group_leader))
		tw_multiplex_note_time(event);
	/* Other threads may write to the ring between a task's slices, so each gets a mark. */
	else if (event->hw.target || !tw_multiplex_is_marked(event))
		tw_multiplex_mark_waiting(client, event);
}

static void tw_multiplex_inspect_context(struct perf_event_context *context)
{
	struct tw_multiplex_client *client;
	struct perf_event *event;

	if (!context || !context->is_active)
		return;
	list_for_each_entry_rcu(event, &context->event_list, event_entry) {
		if (!tw_is_grouped(event) || !tw_multiplex_applies_here(event))
			continue;
		list_for_each_entry_rcu(client, &clients, node)
			if (client->owns(event))
				tw_multiplex_inspect_event(client, event);
	}
}

static void tw_multiplex_inspect(struct irq_work *work)
{
	rcu_read_lock();
	tw_multiplex_inspect_context(__this_cpu_read(cpu_context));
	tw_multiplex_inspect_context(perf_task_context(current));
	tw_multiplex_inspect_context(perf_task_hw_context(current));
	rcu_read_unlock();
}

static void tw_multiplex_note_context(struct perf_event *event)
{
	if (!event->hw.target && perf_cpu_context_lasts(event->ctx))
		WRITE_ONCE(per_cpu(cpu_context, event->cpu), event->ctx);
}

void __tw_multiplex_add(struct tw_multiplex_client *client, struct perf_event *event)
{
	/*
	 * A task's event for one CPU also counts the task's time on the others as a wait. Its next
	 * turn comes in an interrupt, and by then the inspection after the switch has put that time aside.
	 */
	if (event->hw.target && event->cpu >= 0 && !in_hardirq())
		return;
	if (!tw_multiplex_is_marked(event) &&
	    local64_read(&event->hw.prev_count) != tw_multiplex_time_waited(event))
		tw_multiplex_mark(client, event);
}
EXPORT_SYMBOL_NS_GPL(__tw_multiplex_add, TRACEWELL);

void __tw_multiplex_del(struct perf_event *event)
{
	tw_multiplex_note_time(event);
	tw_multiplex_note_context(event);
	irq_work_queue(this_cpu_ptr(&inspections));
}
EXPORT_SYMBOL_NS_GPL(__tw_multiplex_del, TRACEWELL);

static void tw_multiplex_sched_switch(void *data, SCHED_SWITCH_ARGS)
{
	if (__this_cpu_read(cpu_context) || perf_task_context(next) || perf_task_hw_context(next))
		irq_work_queue(this_cpu_ptr(&inspections));
}

/* A ring is mapped under mmap_lock, inside which a probe cannot take the CPU hotplug lock. */
static void tw_multiplex_update_probe(struct work_struct *work)
{
	static bool attached;
	bool wanted = atomic_read(&watched_rings);

	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !sched_switch || wanted == attached)
		return;
	if (wanted)
		attached = !tracepoint_probe_register(sched_switch, tw_multiplex_sched_switch,
						      NULL);
	else
		attached = tracepoint_probe_unregister(sched_switch, tw_multiplex_sched_switch,
						       NULL);
}

static DECLARE_WORK(probe_work, tw_multiplex_update_probe);

bool tw_multiplex_watch(struct perf_event *event)
{
	if (!tw_is_grouped(event))
		return false;
	tw_multiplex_note_context(event);
	atomic_inc(&watched_rings);
	queue_work(system_highpri_wq, &probe_work);
	return true;
}

void tw_multiplex_unwatch(void)
{
	if (atomic_dec_and_test(&watched_rings))
		queue_work(system_highpri_wq, &probe_work);
}

void tw_multiplex_register(struct tw_multiplex_client *client)
{
	guard(mutex)(&clients_lock);
	list_add_rcu(&client->node, &clients);
}
EXPORT_SYMBOL_NS_GPL(tw_multiplex_register, TRACEWELL);

void tw_multiplex_unregister(struct tw_multiplex_client *client)
{
	scoped_guard(mutex, &clients_lock)
		list_del_rcu(&client->node);
	synchronize_rcu();
}
EXPORT_SYMBOL_NS_GPL(tw_multiplex_unregister, TRACEWELL);

void __init tw_multiplex_module_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(inspections, cpu) = IRQ_WORK_INIT_HARD(tw_multiplex_inspect);
	sched_switch = tw_tracepoint_find("sched_switch");
}

void tw_multiplex_module_exit(void)
{
	unsigned int cpu;

	flush_work(&probe_work);
	tracepoint_synchronize_unregister();
	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu(inspections, cpu));
}
