// SPDX-License-Identifier: GPL-2.0
/*
 * Names the CPUs that have no source. perf gives up on such a CPU before it opens any event, so no
 * refusal can.
 */
#include <linux/workqueue.h>

#include "graph.h"
#include "survey.h"

/* For probes that wait for a clock or a power domain. */
#define DEFERRAL_TIME HZ

static atomic_t loading;
static bool drivers_changed;

static void survey(struct work_struct *work)
{
	static cpumask_t traced, left_out, named;
	unsigned int cpu;

	guard(mutex)(&tw_mutex);
	cpumask_clear(&traced);
	cpumask_clear(&left_out);
	for_each_online_cpu(cpu)
		cpumask_set_cpu(cpu, tw_graph_source(cpu) ? &traced : &left_out);
	if (xchg(&drivers_changed, false))
		cpumask_clear(&named);
	if (atomic_read(&loading) || cpumask_empty(&traced) || cpumask_subset(&left_out, &named))
		return;
	if (tw_log("perf cannot trace CPU %*pbl, for want of a working ETM; use -C %*pbl",
		   cpumask_pr_args(&left_out), cpumask_pr_args(&traced)))
		cpumask_or(&named, &named, &left_out);
}

static DECLARE_DELAYED_WORK(work, survey);

void tw_survey_soon(void)
{
	mod_delayed_work(system_unbound_wq, &work, DEFERRAL_TIME);
}

void tw_survey_hold(void)
{
	atomic_inc(&loading);
}

void tw_survey_release(void)
{
	WRITE_ONCE(drivers_changed, true);
	atomic_dec(&loading);
	tw_survey_soon();
}

void tw_survey_exit(void)
{
	cancel_delayed_work_sync(&work);
}
