// SPDX-License-Identifier: GPL-2.0
/*
 * While it is loaded, overflows of the cycle counter stop and start the running task's AUX events in
 * turn. That is what a newer perf core does to a throttled group, so the tests of exact trace can
 * meet it on any kernel. With pseudo-NMIs it also strikes inside the drivers, and with every flag.
 */
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/tracewell/compat.h>

#define PERIOD 1000003

static DEFINE_PER_CPU(struct perf_event *, counters);
static DEFINE_PER_CPU(unsigned int, overflows);

static bool stopped_in_nmi;
module_param(stopped_in_nmi, bool, 0444);
MODULE_PARM_DESC(stopped_in_nmi, "whether it has stopped an event from an NMI");

static void throttle(struct perf_event *event, unsigned int turn)
{
	if (turn % 2) {
		event->pmu->start(event, 0);
		return;
	}
	event->pmu->stop(event, in_nmi() && turn % 4 ? PERF_EF_UPDATE : 0);
	if (in_nmi())
		WRITE_ONCE(stopped_in_nmi, true);
}

static void overflow(struct perf_event *counter, struct perf_sample_data *data,
		     struct pt_regs *regs)
{
	unsigned int turn = this_cpu_inc_return(overflows);
	struct perf_event_context *context;
	struct perf_event *event;

	guard(rcu)();
	context = perf_task_context(current);
	if (!context)
		return;
	list_for_each_entry_rcu(event, &context->event_list, event_entry)
		if (has_aux(event) && event->state == PERF_EVENT_STATE_ACTIVE)
			throttle(event, turn);
}

static void release_counters(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		if (per_cpu(counters, cpu))
			perf_event_release_kernel(per_cpu(counters, cpu));
}

static int __init throttler_init(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = PERIOD,
		.pinned = 1,
	};
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		struct perf_event *counter = perf_event_create_kernel_counter(&attr, cpu, NULL,
									      overflow, NULL);

		if (IS_ERR(counter)) {
			release_counters();
			return PTR_ERR(counter);
		}
		per_cpu(counters, cpu) = counter;
	}
	return 0;
}
module_init(throttler_init);

static void __exit throttler_exit(void)
{
	release_counters();
}
module_exit(throttler_exit);

MODULE_DESCRIPTION("Throttles AUX events, for Tracewell's tests");
MODULE_LICENSE("GPL");
