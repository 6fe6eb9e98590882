// SPDX-License-Identifier: GPL-2.0
/* Whatever the perf core does to an event's group, sampling goes on or its holes are marked. */
#include <linux/tracewell/hole.h>

#include "lib/group.h"
#include "lib/profile.h"
#include "lib/work.h"

#define BATCH 70
#define MULTIPLEXED                                        \
	(PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION | \
	 (uint64_t)TW_HOLE_MULTIPLEXED << TW_HOLE_SHIFT)

static uint64_t cell;
static int cpu;

static struct event lead(void)
{
	struct perf_event_attr attr = attr_with();

	pin(cpu);
	return open_ring(&attr, THIS_THREAD, cpu, 16 * MIB);
}

static void work(void)
{
	spin(&cell, BATCH * PERIOD / SPIN_OPERATIONS);
}

/* Two of the loop's operations touch the cell. */
static void expect_sampled(struct profile profile, size_t batches)
{
	size_t count = 0;

	for_each_sample(sample, profile)
		count += sample->virtual == (uintptr_t)&cell;
	expect_that(count, >=, batches * BATCH * 2 / SPIN_OPERATIONS * 9 / 10);
	expect(!(profile.flags & PERF_AUX_FLAG_PARTIAL));
}

static void throttled_by(struct perf_event_attr attr)
{
	struct event event = lead(), sampler = open_member(attr, THIS_THREAD, cpu, &event);
	unsigned int throttles = 0, batches;
	union record record;

	throttle_early();
	share_ring(&sampler, &event);
	event_enable(&event);
	for (batches = 0; throttles < 10 || batches < 100; batches++) {
		work();
		for (uint64_t head = event_head(&event); event_next(&event, head, &record);) {
			throttles += record.header.type == PERF_RECORD_THROTTLE;
			if (record.header.type == PERF_RECORD_AUX)
				expect(!(record.aux.flags & PERF_AUX_FLAG_PARTIAL));
		}
	}
	event_disable(&event);
	expect_sampled(collect(&event), batches);
}

static void throttled_by_clock(void)
{
	throttled_by(clock_attr(FAST_PERIOD));
}

static void throttled_by_cycles(void)
{
	throttled_by(cycles_attr(FAST_PERIOD));
}

static void loses_counter(void)
{
	struct event event = lead(), cycles = open_member(cycles_attr(0), THIS_THREAD, cpu, &event);

	event_enable(&event);
	work();
	nap();
	expect(!(collect(&event).flags & PERF_AUX_FLAG_PARTIAL));

	take_counters(cpu);
	work();
	expect_eq(collect(&event).flags, MULTIPLEXED);

	return_counters();
	await_counting(&cycles);
	collect(&event);
	for (int i = 0; i < 100; i++)
		work();
	event_disable(&event);
	expect_sampled(collect(&event), 100);
}

int main(void)
{
	cpu_set_t cpus;

	begin_cases();
	require_spe();
	require_counters();
	cpus = allowed_cpus();
	cpu = nth_cpu(&cpus, 0);
	run_case(throttled_by_clock, "sampling goes on while a timer is throttled");
	run_case(throttled_by_cycles, "sampling goes on while cycles are throttled");
	run_case(loses_counter, "a wait for a counter is marked, and sampling goes on");
	finish_cases();
}
