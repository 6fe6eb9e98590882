// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: drain-costs switches|delivery|interrupts|untraced per-thread|per-cpu
 *
 * Traces itself on the board, and prints lines of a name and a number. Under --icount a nanosecond
 * is an instruction. The drivers' share is what is left after the same work has been timed under an
 * event that does nothing.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "../selftests/lib/event.h"
#include "../selftests/lib/expect.h"
#include "../selftests/lib/task.h"
#include "drain-stations.h"

#define CPU 1

/* Other CPUs advance the clock too, so the quickest round counts for all. */
#define ROUNDS 3

#define SWITCHES 1000

/* A slice makes under half a ring, since the in-tree ETR driver keeps at most a ring of each. */
#define SLICES	    24
#define SLICE_JUMPS (100 * 1000)

/* These nearly fill the ring in one slice. */
#define HUGE_RING    (64 * MIB)
#define HUGE_STEPS   140
#define TIMER_NS     20000
#define TIMER_PHASES 200

static bool per_cpu, launched;
static long jumps;

static long nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static struct perf_event_attr software_attr(enum perf_sw_ids id)
{
	struct perf_event_attr attr = event_attr("software");

	attr.config = id;
	return attr;
}

static struct event open_dummy(void)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_DUMMY);
	struct event event;

	expect_eq(event_open(&event, &attr, THIS_THREAD, ANY_CPU), 0);
	return event;
}

/* A second ring, on a CPU where nothing runs, makes a recording like perf's default. */
static struct event open_trace(size_t ring)
{
	struct perf_event_attr attr = event_attr("cs_etm");
	struct event event, other;

	attr.enable_on_exec = launched;
	if (per_cpu) {
		expect_eq(event_open(&other, &attr, THIS_THREAD, CPU + 1), 0);
		event_map(&other, 0, ring, false);
	}
	expect_eq(event_open(&event, &attr, THIS_THREAD, per_cpu ? CPU : ANY_CPU), 0);
	event_map(&event, 2 * MIB, ring, false);
	return event;
}

/* With a reader that costs nothing. The records stay in their ring until the clock has stopped. */
static void work(const struct event *event, long count)
{
	stations(count);
	jumps += count;
	if (event->control)
		__atomic_store_n(&event->control->aux_tail, event->control->aux_head,
				 __ATOMIC_RELEASE);
}

static void print_delivered(const struct event *event)
{
	uint64_t head = event_head(event), bytes = 0, truncated = 0;
	union record record;

	while (event_next(event, head, &record)) {
		expect(record.header.type != PERF_RECORD_LOST);
		if (record.header.type == PERF_RECORD_AUX) {
			bytes += record.aux.size;
			truncated += !!(record.aux.flags & PERF_AUX_FLAG_TRUNCATED);
		}
	}
	printf("jumps %ld\nbytes %lu\ntruncated %lu\n", jumps, bytes, truncated);
}

/* It is not traced, and gives the CPU straight back. */
static void partner(void)
{
	for (;;)
		sched_yield();
}

static long time_slices(const struct event *event, int slices, long count)
{
	long least = LONG_MAX;

	event_enable(event);
	for (int round = 0; round < ROUNDS; round++) {
		long start = nanoseconds(), time;

		for (int slice = 0; slice < slices; slice++) {
			work(event, count);
			sched_yield();
		}
		time = nanoseconds() - start;
		if (time < least)
			least = time;
	}
	event_disable(event);
	return ROUNDS * least;
}

static void measure_slices(size_t ring, int slices, long count)
{
	struct event event = open_dummy();
	long untraced = time_slices(&event, slices, count);

	event_close(&event);

	jumps = 0;
	event = open_trace(ring);
	printf("instructions %ld\n", time_slices(&event, slices, count) - untraced);
	printf("switches %d\n", ROUNDS * slices);
	print_delivered(&event);
}

/* A sampling timer runs in its interrupt, so it needs no task and causes no switch. */
static struct event open_timer(void)
{
	struct perf_event_attr attr = software_attr(PERF_COUNT_SW_CPU_CLOCK);
	struct event timer;

	attr.sample_period = TIMER_NS;
	attr.sample_type = PERF_SAMPLE_TIME;
	attr.exclude_kernel = 0;
	attr.exclude_hv = 0;
	expect_eq(event_open(&timer, &attr, ANY_THREAD, CPU), 0);
	timer.control = mmap(NULL, getpagesize() + 2 * MIB, PROT_READ | PROT_WRITE, MAP_SHARED,
			     timer.fd, 0);
	expect(timer.control != MAP_FAILED);
	return timer;
}

static uint64_t longest_silence(const struct event *timer)
{
	uint64_t head = event_head(timer), last = 0, longest = 0, time;
	union record record;

	while (event_next(timer, head, &record)) {
		expect_eq(record.header.type, PERF_RECORD_SAMPLE);
		memcpy(&time, record.bytes + sizeof(record.header), sizeof(time));
		if (last && time - last > longest)
			longest = time - last;
		last = time;
	}
	return longest;
}

static void measure_interrupts(struct event event)
{
	struct event timer = open_timer();

	event_enable(&timer);
	event_enable(&event);
	for (int step = 0; step < HUGE_STEPS; step++)
		work(&event, SLICE_JUMPS);
	/* A short switch is seen in full only if the timer expires as it begins. */
	for (int phase = 1; phase <= TIMER_PHASES; phase++) {
		sched_yield();
		work(&event, 5 * phase);
	}
	event_disable(&event);
	/* A silence counts once a sample ends it. */
	stations(TIMER_NS);
	event_disable(&timer);
	printf("delay %lu\n", longest_silence(&timer) - TIMER_NS);
	if (event.control)
		print_delivered(&event);
}

int main(int argc, char **argv)
{
	expect_eq(argc, 3);
	per_cpu = !strcmp(argv[2], "per-cpu");
	/* A switch costs most for a task that may have to wait. */
	launched = !strcmp(argv[1], "switches");
	pin(CPU);
	/* In this class every yield is a switch, and nothing else is. */
	expect(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	spawn(partner);
	/* While a page is read from the host, the clock leaps. */
	expect(!mlockall(MCL_CURRENT));

	if (!strcmp(argv[1], "switches"))
		measure_slices(4 * MIB, SWITCHES, 1);
	else if (!strcmp(argv[1], "delivery"))
		measure_slices(MIB, SLICES, SLICE_JUMPS);
	else if (!strcmp(argv[1], "interrupts"))
		measure_interrupts(open_trace(HUGE_RING));
	else if (!strcmp(argv[1], "untraced"))
		measure_interrupts(open_dummy());
	else
		fail("there is no measure '%s'", argv[1]);
	return 0;
}
