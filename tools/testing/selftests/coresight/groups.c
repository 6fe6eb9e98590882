// SPDX-License-Identifier: GPL-2.0
/* Whatever the perf core does to an event or its group, the trace is whole or its holes marked. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/atoms.h"
#include "lib/claims.h"
#include "lib/group.h"
#include "lib/loops.h"

#define RING	    (4 * MIB)
#define MULTIPLEXED (1 << TW_HOLE_MULTIPLEXED)

static const struct sink *sink;
static int cpu;

static struct haul haul;
static size_t branches;

/* Only loop a is traced. */
static struct event open_trace(struct perf_event_attr attr, pid_t thread, int on,
			       const struct event *leader)
{
	struct event trace = open_member(attr, thread, on, leader);

	event_map(&trace, 256 * KIB, RING, false);
	if (thread == THIS_THREAD)
		expect_eq(event_filter(&trace, filter_on("filter", loop_a, LOOP_SIZE)), 0);
	return trace;
}

static struct event lead(void)
{
	pin(cpu);
	return open_trace(etm_attr(sink), THIS_THREAD, cpu, NULL);
}

/* Slowly enough for any sink. */
static void work(const struct event *trace)
{
	loop_a(SHORT_LOOP);
	branches += BRANCHES_OF_LOOP(SHORT_LOOP);
	spin_microseconds(1000);
	collect(trace, &haul);
}

static void expect_whole(const struct event *trace)
{
	event_disable(trace);
	collect(trace, &haul);
	expect_eq(haul.holes, 0);
	expect_eq(branches_in_ring(trace, sink, cpu), branches);
}

static void throttled_by(struct perf_event_attr attr)
{
	struct event trace = lead(), sampler = open_member(attr, THIS_THREAD, cpu, &trace);

	throttle_early();
	share_ring(&sampler, &trace);
	event_enable(&trace);
	/* The loop runs once after each throttle, so that its trace fits however rare those are. */
	for (unsigned int seen = 0; seen < 10; seen++) {
		while (haul.throttles <= seen)
			collect(&trace, &haul);
		work(&trace);
	}
	expect_whole(&trace);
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
	struct event trace = lead(), cycles = open_member(cycles_attr(0), THIS_THREAD, cpu, &trace);
	size_t before;

	event_enable(&trace);
	work(&trace);
	expect_eq(haul.holes, 0);

	take_counters(cpu);
	before = branches;
	work(&trace);
	expect_eq(haul.causes, MULTIPLEXED);

	return_counters();
	await_counting(&cycles);
	branches = before;
	collect(&trace, &haul);
	haul.holes = 0;
	work(&trace);
	expect_whole(&trace);
}

/* The cycles lead and fail, so the driver is not even asked to start. */
static struct event follow_cycles(struct event *cycles, pid_t thread)
{
	struct perf_event_attr attr = cycles_attr(0);

	pin(cpu);
	attr.disabled = 1;
	*cycles = open_member(attr, thread, cpu, NULL);
	return open_trace(etm_attr(sink), thread, cpu, cycles);
}

static void never_runs_for(pid_t thread)
{
	struct event cycles, trace = follow_cycles(&cycles, thread);

	take_counters(cpu);
	event_enable(&cycles);
	while (!haul.holes) {
		nap();
		work(&trace);
	}
	expect_eq(haul.causes, MULTIPLEXED);
	expect_eq(haul.bytes, 0);
}

static void never_runs(void)
{
	never_runs_for(THIS_THREAD);
}

static void never_runs_on_cpu(void)
{
	never_runs_for(ANY_THREAD);
}

static void starts_late(void)
{
	struct event cycles, trace = follow_cycles(&cycles, THIS_THREAD);

	take_counters(cpu);
	event_enable(&cycles);
	return_counters();
	await_counting(&cycles);
	collect(&trace, &haul);
	expect_eq(haul.causes, MULTIPLEXED);
}

static void pinned_fails(void)
{
	struct perf_event_attr attr = etm_attr(sink);
	struct event trace;

	pin(cpu);
	attr.pinned = 1;
	trace = open_trace(attr, THIS_THREAD, cpu, NULL);
	open_member(cycles_attr(0), THIS_THREAD, cpu, &trace);
	event_enable(&trace);
	take_counters(cpu);
	work(&trace);
	expect_eq(haul.causes, MULTIPLEXED);
}

static uint64_t time_waited(const struct event *event)
{
	struct {
		uint64_t count, enabled, running;
	} times;

	expect_eq(read(event->fd, &times, sizeof(times)), sizeof(times));
	return times.enabled - times.running;
}

/* A wait has begun where a round with none is followed by a round with some. */
static void takes_turns(void)
{
	struct perf_event_attr attr = cycles_attr(0);
	struct event trace = lead(), cycles;
	unsigned int waits = 0;
	bool was_whole = false;
	uint64_t waited = 0;

	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	cycles = open_member(attr, THIS_THREAD, cpu, &trace);
	attr.exclusive = 1;
	open_member(attr, THIS_THREAD, cpu, NULL);
	event_enable(&trace);
	while (waits < 10) {
		uint64_t before = waited;

		work(&trace);
		waited = time_waited(&cycles);
		waits += was_whole && waited > before;
		was_whole = waited == before;
	}
	collect(&trace, &haul);
	expect_that(haul.holes, >=, waits);
	expect_eq(haul.causes, MULTIPLEXED);
}

/* The perf core counts the thread's time on other CPUs as time that the event did not run. */
static void fits(void)
{
	struct event trace = lead();
	int other = next_cpu(&cpus, cpu);

	open_member(cycles_attr(0), THIS_THREAD, cpu, &trace);
	for (int round = 0; round < 5; round++) {
		event_enable(&trace);
		work(&trace);
		nap();
		/* This reschedules the group, from an interrupt. */
		if (!fork()) {
			pin(other);
			open_member(cycles_attr(0), getppid(), ANY_CPU, NULL);
			_exit(0);
		}
		work(&trace);
		expect(child_passed(-1));
		pin(other);
		spin_microseconds(1000);
		if (round % 2)
			event_disable(&trace);
		pin(cpu);
	}
	expect_whole(&trace);
}

static void limit_samples(const struct event *event)
{
	uint64_t before, after = 0;

	expect(!ioctl(event->fd, PERF_EVENT_IOC_REFRESH, 3));
	do {
		before = after;
		spin_microseconds(20000);
		expect_eq(read(event->fd, &after, sizeof(after)), sizeof(after));
	} while (!after || before != after);
}

static void member_reaches_limit(void)
{
	struct event trace = lead(), sampler;

	sampler = open_member(cycles_attr(FAST_PERIOD), THIS_THREAD, cpu, &trace);
	event_disable(&sampler);
	event_enable(&trace);
	limit_samples(&sampler);
	work(&trace);
	expect_whole(&trace);
}

/* That disables the leader, and so the group, as the user asked. */
static void leader_reaches_limit(void)
{
	struct perf_event_attr attr = cycles_attr(FAST_PERIOD);
	struct event sampler, trace;

	pin(cpu);
	attr.disabled = 1;
	sampler = open_member(attr, THIS_THREAD, cpu, NULL);
	trace = open_trace(etm_attr(sink), THIS_THREAD, cpu, &sampler);
	limit_samples(&sampler);
	loop_a(SHORT_LOOP);
	nap();
	expect_whole(&trace);
}

static struct event trace_kernel(bool with_frequency)
{
	struct perf_event_attr attr = etm_attr(sink);
	struct event trace;

	pin(cpu);
	attr.exclude_kernel = 0;
	attr.freq = with_frequency;
	trace = open_trace(attr, THIS_THREAD, cpu, NULL);
	event_enable(&trace);
	return trace;
}

static void restarts(void)
{
	struct event trace = trace_kernel(false);
	uint64_t period = 1;

	nap();
	event_disable(&trace);
	event_enable(&trace);
	work(&trace);
	expect_eq(haul.holes, 0);

	expect(!ioctl(trace.fd, PERF_EVENT_IOC_PERIOD, &period));
	work(&trace);
	expect_eq(haul.holes, 1);
	expect_eq(haul.causes, 1 << TW_HOLE_RESTART);
}

static void has_frequency(void)
{
	struct event trace = trace_kernel(true);

	for (int i = 0; i < 50; i++)
		work(&trace);
	expect_whole(&trace);
}

int main(void)
{
	begin_cases();
	begin_test();
	require_counters();
	require(CPU_COUNT(&cpus) > 1, "two CPUs");
	cpu = nth_cpu(&cpus, 0);

	for (sink = sinks; sink < sinks + nr_sinks; sink++) {
		if (!CPU_ISSET(cpu, &sink->reached_by))
			continue;
		run_case(throttled_by_clock, "%s is exact while a timer is throttled", sink->name);
		run_case(throttled_by_cycles, "%s is exact while cycles are throttled", sink->name);
		run_case(loses_counter, "%s marks a wait for a counter, and goes on", sink->name);
	}
	sink = default_sink(cpu);
	run_case(takes_turns, "each rotation that leaves the group out is marked");
	run_case(never_runs, "a thread's group that never fits is marked");
	run_case(never_runs_on_cpu, "a CPU's group that never fits is marked");
	run_case(starts_late, "a group that does not fit when it is enabled is marked");
	run_case(pinned_fails, "a pinned group that fails is marked");
	run_case(fits, "a group that fits has no hole, wherever its thread goes");
	run_case(member_reaches_limit, "the trace goes on when a member has had its last sample");
	run_case(leader_reaches_limit, "the trace ends with no hole at its leader's last sample");
	run_case(restarts, "the kernel's trace has a hole for a restart, and none for a sleep");
	run_case(has_frequency, "an event with a frequency is not restarted at each tick");
	finish_cases();
}
