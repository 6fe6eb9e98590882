// SPDX-License-Identifier: GPL-2.0
/* CPUs that have different sinks, and cannot reach each other's. */
#include <errno.h>
#include <unistd.h>

#include "lib/claims.h"
#include "lib/duel.h"
#include "lib/files.h"
#include "lib/klog.h"
#include "lib/loops.h"
#include "lib/sysfs-capture.h"

static int near, far;

static void unreachable(void)
{
	const struct sink *sink = default_sink(near);

	klog_watch();
	expect_eq(try_open(sink, ANY_THREAD, far), -ENXIO);
	expect_log("perf", text("CPU %d reaches no %s", far, sink->name), text("use -C %d", near));
	pin(far);
	expect_eq(try_open(sink, THIS_THREAD, ANY_CPU), -ENXIO);
	expect_log("perf", text("the task's CPUs reach no %s", sink->name), "taskset");
	expect_nothing_claimed();
}

static void wander(const struct event *event, struct haul *haul)
{
	pin(near);
	event_enable(event);
	for (int i = 0; i < 3; i++) {
		pin(i % 2 ? far : near);
		loop_a(SHORT_LOOP);
	}
	event_disable(event);
	collect(event, haul);
}

static void migration(void)
{
	struct haul haul = {};
	struct event event;

	klog_watch();
	allow_two_cpus(near, far);
	event = prepare(NULL, THIS_THREAD, ANY_CPU, SMALL_RING);
	expect_eq(ids_held(default_sink(near)), 1);
	expect_eq(ids_held(default_sink(far)), 1);
	wander(&event, &haul);
	expect_traced(&haul, default_sink(near), near);
	expect_traced(&haul, default_sink(far), far);
	expect_eq(haul.nr_carried, 2);
	expect_no_log();
}

static void migration_from_a_named_sink(void)
{
	struct haul haul = {};
	struct event event;

	klog_watch();
	allow_two_cpus(near, far);
	event = prepare(default_sink(near), THIS_THREAD, ANY_CPU, SMALL_RING);
	expect_eq(ids_held(default_sink(far)), 0);
	wander(&event, &haul);
	expect_eq(haul.holes, 1);
	expect_eq(haul.nr_carried, 1);
	expect_that(haul.bytes, >=, 2 * SHORT_LOOP);
	expect_log(text("perf recording of %s has a hole on CPU %d", klog_name(getpid()), far));
}

static void side_by_side(void)
{
	struct party parties[] = { { near, default_sink(near) }, { far, default_sink(far) } };

	klog_watch();
	duel(parties);
	expect(!parties[0].holes && !parties[1].holes);
	expect_no_log();
}

static void sysfs_beside_perf(void)
{
	struct event event = prepare(NULL, ANY_THREAD, far, MIB);
	struct haul haul = {};
	cpu_set_t set = {};

	capture_into(default_sink(near));
	expect_eq(capture_loop_a(near), 0);
	pin(far);
	event_enable(&event);
	loop_a(SHORT_LOOP);
	event_disable(&event);
	collect(&event, &haul);
	expect_traced(&haul, default_sink(far), far);
	CPU_SET(near, &set);
	expect_captured(&set);
}

int main(void)
{
	begin_cases();
	begin_test();
	near = nth_cpu(&cpus, 0);
	far = nth_cpu(&cpus, CPU_COUNT(&cpus) - 1);
	require(!CPU_ISSET(far, &default_sink(near)->reached_by) &&
			default_sink(near)->kind != TRBE,
		"CPUs with separate TMCs");

	run_case(unreachable, "a sink that the CPUs do not reach gets ENXIO");
	run_case(migration, "a thread's event follows it between sinks, with distinct IDs");
	run_case(migration_from_a_named_sink, "a run out of reach of the named sink is a hole");
	run_case(side_by_side, "two users record tasks side by side, with no hole");
	run_case(sysfs_beside_perf, "sysfs captures on one sink while perf records on another");
	finish_cases();
}
