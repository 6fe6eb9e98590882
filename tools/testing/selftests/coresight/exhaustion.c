// SPDX-License-Identifier: GPL-2.0
/* A sink with more CPUs than trace IDs. */
#include <errno.h>

#include "lib/claims.h"
#include "lib/files.h"
#include "lib/klog.h"
#include "lib/loops.h"
#include "lib/sysfs-capture.h"

static const struct sink *sink;
static struct event events[CPU_SETSIZE];

/* NR_IDS of the sink's CPUs, and one that is not among them. */
static cpu_set_t chosen;
static int extra;

/* Leaves out neighbouring CPUs from the @gap'th on, and returns the first of those. */
static int choose(int gap)
{
	int spare = CPU_COUNT(&sink->default_of) - NR_IDS;

	chosen = sink->default_of;
	for (int n = gap; n < gap + spare; n++)
		CPU_CLR(nth_cpu(&sink->default_of, n), &chosen);
	return nth_cpu(&sink->default_of, gap);
}

static void prepare_chosen(pid_t thread)
{
	for_each_cpu(cpu, &chosen)
		events[cpu] = prepare(NULL, thread, cpu, SMALL_RING);
	expect_eq(ids_held(sink), NR_IDS);
}

static void expect_explained(void)
{
	expect_log("perf", text("%s has no trace ID left", sink->name), text("%d CPUs", NR_IDS),
		   "-C", "taskset with --per-thread");
}

static void any_cpus_but_no_more(void)
{
	struct haul haul = {};

	prepare_chosen(THIS_THREAD);
	klog_watch();
	expect_eq(try_open(NULL, THIS_THREAD, extra), -ENOSPC);
	expect_explained();
	expect_eq(ids_held(sink), NR_IDS);

	for_each_cpu(cpu, &chosen) {
		pin(cpu);
		event_enable(&events[cpu]);
		loop_a(SHORT_LOOP);
		event_disable(&events[cpu]);
		collect(&events[cpu], &haul);
	}
	expect_eq(haul.nr_carried, NR_IDS);
	for_each_cpu(cpu, &chosen)
		expect_traced(&haul, sink, cpu);
}

static void per_thread(void)
{
	klog_watch();
	allow_cpus(&sink->default_of);
	expect_eq(try_open(NULL, THIS_THREAD, ANY_CPU), -ENOSPC);
	expect_explained();
	expect_nothing_claimed();

	allow_cpus(&chosen);
	expect_eq(try_open(NULL, THIS_THREAD, ANY_CPU), 0);
	expect_eq(ids_held(sink), NR_IDS);
}

static void open_on_a_held_cpu(void)
{
	int cpu = nth_cpu(&chosen, 0);

	expect_eq(try_open(NULL, THIS_THREAD, cpu), 0);
	expect_eq(claim_of(sink, cpu).users, 2);
	klog_watch();
	expect_eq(try_open(NULL, THIS_THREAD, extra), -ENOSPC);
	expect_explained();
}

static void full_sink_is_shared(void)
{
	prepare_chosen(THIS_THREAD);
	expect(child_passed(spawn(open_on_a_held_cpu)));
}

/* The only free ID has trace in the sink, which another CPU keeps running. */
static void id_in_flight(void)
{
	int stays = nth_cpu(&chosen, 0), leaves = nth_cpu(&chosen, 1);
	struct haul before = {}, after = {};
	unsigned int id;

	prepare_chosen(ANY_THREAD);
	id = claim_of(sink, leaves).id;
	pin(leaves);
	event_enable(&events[stays]);
	event_enable(&events[leaves]);
	loop_a(SHORT_LOOP);
	event_close(&events[leaves]);
	expect_eq(ids_held(sink), NR_IDS - 1);
	collect(&events[stays], &before);
	expect(!before.carries[id]);

	expect_eq(try_open(NULL, ANY_THREAD, extra), 0);
	expect_eq(claim_of(sink, extra).id, id);
	collect(&events[stays], &before);
	expect(before.carries[id] && !before.holes);

	pin(stays);
	loop_a(SHORT_LOOP);
	event_disable(&events[stays]);
	collect(&events[stays], &after);
	expect(after.carries[claim_of(sink, stays).id] && !after.holes);
	expect(!after.carries[id]);
}

static void sysfs_capture(void)
{
	int first = nth_cpu(&chosen, 0);

	capture_into(sink);
	for_each_cpu(cpu, &chosen)
		expect_eq(capture_loop_a(cpu), 0);
	klog_watch();
	expect_eq(capture_loop_a(extra), -ENOSPC);
	expect_log(text("%s has no trace ID left", sink->name), text("%d CPUs", NR_IDS));

	/* The running capture has trace with this CPU's ID. */
	pin(first);
	loop_a(SHORT_LOOP);
	capture_stop(first);
	expect_eq(capture_loop_a(extra), -ENOSPC);
	expect_captured(&chosen);
	expect_eq(capture_loop_a(extra), 0);
}

int main(void)
{
	static const int gaps[] = { 0, NR_IDS / 2, NR_IDS };

	begin_cases();
	begin_test();
	sink = busiest_sink();
	require(CPU_COUNT(&sink->default_of) > NR_IDS, "a sink with over 111 CPUs");

	for (unsigned int i = 0; i < ARRAY_SIZE(gaps); i++) {
		extra = choose(gaps[i]);
		run_case(any_cpus_but_no_more, "%d CPUs record, and then CPU %d gets ENOSPC",
			 NR_IDS, extra);
	}
	extra = choose(0);
	run_case(per_thread, "a thread's event gets ENOSPC and no ID, until its affinity narrows");
	run_case(full_sink_is_shared, "another recording can share the IDs of a full sink");
	run_case(id_in_flight, "an ID passes to another CPU only after its trace was delivered");
	run_case(sysfs_capture, "a sysfs capture holds %d CPUs, and reuses no ID", NR_IDS);
	finish_cases();
}
