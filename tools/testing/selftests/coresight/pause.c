// SPDX-License-Identifier: GPL-2.0
/* Other events of the group pause and resume the trace, as perf's aux-action asks. */
#include <linux/hw_breakpoint.h>

#include "lib/atoms.h"
#include "lib/claims.h"
#include "lib/group.h"
#include "lib/loops.h"
#include "lib/recording.h"

/* The bits of aux_action. Older headers call that word reserved, so it is found by its place. */
#define AUX_ACTION(attr) ((&(attr)->aux_sample_size)[1])
#define START_PAUSED	 1
#define PAUSE		 2
#define RESUME		 4

static int cpu;

static void act_at(void (*place)(void), unsigned int action, const struct event *leader)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(attr),
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = (uintptr_t)place,
		.bp_len = HW_BREAKPOINT_LEN_4,
		.sample_period = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	AUX_ACTION(&attr) = action;
	open_member(attr, THIS_THREAD, cpu, leader);
}

/* Runs the loop, and returns the trace that has come since the last call. */
static size_t bytes_of_loop(const struct event *event)
{
	struct haul haul = {};

	loop_a(10 * SHORT_LOOP);
	nap();
	collect(event, &haul);
	expect_eq(haul.holes, 0);
	return haul.bytes;
}

static struct event open_paused(void)
{
	struct perf_event_attr attr = etm_attr(NULL);
	struct event event;

	pin(cpu);
	AUX_ACTION(&attr) = START_PAUSED;
	expect_eq(event_open(&event, &attr, THIS_THREAD, cpu), 0);
	event_map(&event, 32 * KIB, MIB, false);
	expect_eq(event_filter(&event, filter_on("filter", loop_a, LOOP_SIZE)), 0);
	return event;
}

static void pauses(void)
{
	struct event event = open_paused();

	act_at(start_mark, RESUME, &event);
	act_at(stop_mark, PAUSE, &event);
	event_enable(&event);

	for (int round = 0; round < 3; round++) {
		/* Twice, since the state must outlast a sleep. */
		for (int i = 0; i < 2; i++)
			expect_that(bytes_of_loop(&event), <, SHORT_LOOP);
		start_mark();
		for (int i = 0; i < 2; i++)
			expect_that(bytes_of_loop(&event), >=, 10 * SHORT_LOOP);
		stop_mark();
	}
}

/* A kernel that throttles the whole group takes the breakpoint away too. */
static void resumes_while_throttled(void)
{
	struct event event = open_paused(), sampler;
	struct haul haul = {};

	throttle_early();
	sampler = open_member(clock_attr(FAST_PERIOD), THIS_THREAD, cpu, &event);
	share_ring(&sampler, &event);
	act_at(start_mark, RESUME, &event);
	event_enable(&event);
	while (!haul.throttles)
		collect(&event, &haul);
	start_mark();
	loop_a(SHORT_LOOP);
	event_disable(&event);
	collect(&event, &haul);
	if (branches_in_ring(&event, default_sink(cpu), cpu) != BRANCHES_OF_LOOP(SHORT_LOOP))
		expect_eq(haul.causes, 1 << TW_HOLE_THROTTLED);
}

/* With pseudo-NMIs, these come in the middle of the driver's own work. */
static void cycles_take_turns(void)
{
	struct perf_event_attr attr = cycles_attr(0);
	struct event event = open_paused();
	struct haul haul = {};
	size_t branches = 0;

	attr.exclude_kernel = 0;
	attr.sample_period = 7 * FAST_PERIOD;
	AUX_ACTION(&attr) = RESUME;
	open_member(attr, THIS_THREAD, cpu, &event);
	attr.sample_period = 11 * FAST_PERIOD;
	AUX_ACTION(&attr) = PAUSE;
	open_member(attr, THIS_THREAD, cpu, &event);
	event_enable(&event);
	for (int round = 0; round < 200; round++) {
		loop_a(SHORT_LOOP);
		branches += BRANCHES_OF_LOOP(SHORT_LOOP);
		spin_microseconds(500);
		nap();
		collect(&event, &haul);
	}
	event_disable(&event);
	expect_eq(haul.causes & ~(1 << TW_HOLE_THROTTLED), 0);
	expect_that(branches_in_ring(&event, default_sink(cpu), cpu), >, 0);
	expect_that(branches_in_ring(&event, default_sink(cpu), cpu), <, branches);
}

int main(void)
{
	begin_cases();
	begin_test();
	require_counters();
	cpu = nth_cpu(&cpus, 0);
	run_case(pauses, "an event traces from each resume to the next pause, with no hole");
	run_case(resumes_while_throttled, "a resume in a throttled group works, or leaves a mark");
	run_case(cycles_take_turns, "overflows of cycles pause and resume the trace");
	finish_cases();
}
