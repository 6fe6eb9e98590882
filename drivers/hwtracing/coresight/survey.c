// SPDX-License-Identifier: GPL-2.0
/*
 * Names the CPUs that have no source. perf gives up on such a CPU before it opens any event, so no
 * refusal can. Devices arrive one by one, and this waits until they have stopped coming.
 */
#include <linux/workqueue.h>

#include "graph.h"
#include "survey.h"

#define QUIET_TIME HZ

static void survey(struct work_struct *work)
{
	static cpumask_t traced, left_out;
	unsigned int cpu;

	guard(mutex)(&tw_mutex);
	cpumask_clear(&traced);
	cpumask_clear(&left_out);
	for_each_online_cpu(cpu)
		cpumask_set_cpu(cpu, tw_graph_source(cpu) ? &traced : &left_out);
	if (!cpumask_empty(&traced) && !cpumask_empty(&left_out))
		tw_log("perf cannot trace CPU %*pbl, for want of a working ETM; use -C %*pbl",
		       cpumask_pr_args(&left_out), cpumask_pr_args(&traced));
}

static DECLARE_DELAYED_WORK(work, survey);

int tw_survey_later(struct tw_device *device)
{
	if (device->component.source)
		mod_delayed_work(system_unbound_wq, &work, QUIET_TIME);
	return 0;
}

void tw_survey_exit(void)
{
	cancel_delayed_work_sync(&work);
}
