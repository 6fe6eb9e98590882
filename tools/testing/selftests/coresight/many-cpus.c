// SPDX-License-Identifier: GPL-2.0
/* More CPUs than there are trace IDs, on sinks that each have enough. */
#include "lib/claims.h"
#include "lib/klog.h"
#include "lib/sysfs-capture.h"

static void expect_ids_for_all(void)
{
	for (const struct sink *sink = sinks; sink < sinks + nr_sinks; sink++)
		expect_eq(ids_held(sink), CPU_COUNT(&sink->default_of));
}

static void distinct_while_possible(void)
{
	bool seen[ID_END] = {};
	cpu_set_t set = {};

	for (int n = 1; n <= NR_IDS; n++)
		CPU_SET(nth_cpu(&cpus, CPU_COUNT(&cpus) - n), &set);
	allow_cpus(&set);
	klog_watch();
	expect_eq(try_open(NULL, THIS_THREAD, ANY_CPU), 0);
	for_each_cpu(cpu, &set) {
		unsigned int id = claim_of(default_sink(cpu), cpu).id;

		expect(id && !seen[id]);
		seen[id] = true;
	}
	expect_no_log();
}

static void repeated_ids(void)
{
	klog_watch();
	expect_eq(try_open(NULL, THIS_THREAD, ANY_CPU), 0);
	expect_ids_for_all();
	expect_log("perf", "trace IDs repeat across sinks", "taskset");
}

static void sysfs_capture(void)
{
	for (const struct sink *sink = sinks; sink < sinks + nr_sinks; sink++)
		if (CPU_COUNT(&sink->default_of))
			capture_into(sink);
	for_each_cpu(cpu, &cpus)
		expect_eq(capture_loop_a(cpu), 0);
	expect_ids_for_all();
	expect_captured(&cpus);
}

int main(void)
{
	begin_cases();
	begin_test();
	require(CPU_COUNT(&cpus) > NR_IDS && CPU_COUNT(&busiest_sink()->default_of) <= NR_IDS,
		"over 111 CPUs, with at most 111 on a sink");

	run_case(distinct_while_possible, "a thread on %d CPUs gets no ID twice", NR_IDS);
	run_case(repeated_ids, "a thread on all CPUs is warned that IDs repeat");
	run_case(sysfs_capture, "sysfs captures all %d CPUs at once", CPU_COUNT(&cpus));
	finish_cases();
}
