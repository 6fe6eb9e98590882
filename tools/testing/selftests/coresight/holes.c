// SPDX-License-Identifier: GPL-2.0
/* Lost trace is marked, and the event goes on with no help from its reader. */
#include <sys/prctl.h>
#include <unistd.h>

#include "lib/claims.h"
#include "lib/files.h"
#include "lib/klog.h"
#include "lib/loops.h"
#include "lib/recording.h"

#define TINY_RING (32 * KIB)

static const struct sink *sink;
static int cpu;

static struct event start(size_t aux_size)
{
	struct event event;

	pin(cpu);
	event = prepare(sink, THIS_THREAD, ANY_CPU, aux_size);
	/* Only loop a then fills the buffers. */
	expect_eq(event_filter(&event, filter_on("filter", loop_a, LOOP_SIZE)), 0);
	event_enable(&event);
	return event;
}

static void expect_goes_on(const struct event *event)
{
	struct haul haul = {};

	/* What stood in the sink while the ring was full may bring one more mark. */
	nap();
	collect(event, &haul);

	haul = (struct haul){};
	loop_a(SHORT_LOOP);
	nap();
	collect(event, &haul);
	expect_eq(haul.holes, 0);
	expect_that(haul.bytes, >=, SHORT_LOOP);
}

static void ring_fills(void)
{
	struct event event = start(TINY_RING);
	long marked = read_number(sink_file(sink, "holes"));
	size_t size = event.control->aux_size;
	struct haul haul = {};

	for (size_t sent = 0; sent < 2 * size; sent += SHORT_LOOP) {
		loop_a(SHORT_LOOP);
		nap();
	}
	collect(&event, &haul);
	expect_eq(haul.causes, 1 << TW_HOLE_NO_ROOM);
	expect_eq(haul.holes, 1);
	expect_eq(read_number(sink_file(sink, "holes")), marked + 1);
	/* A TRBE takes whole granules. */
	expect_that(haul.bytes, >, size - (sink->kind == TRBE ? 12 * KIB : 256));
	expect_that(haul.bytes, <, size);
	expect_goes_on(&event);
}

/* The thread never leaves its CPU, so nothing but the driver can restart the recording. */
static void busy_thread_resumes(void)
{
	struct event event = start(TINY_RING);
	struct haul haul = {};

	loop_a(LONG_LOOP);
	collect(&event, &haul);
	expect(haul.causes & 1 << TW_HOLE_NO_ROOM);
	haul = (struct haul){};
	for (int tries = 0; tries < 1000 && haul.bytes < 4 * event.control->aux_size; tries++) {
		loop_a(SHORT_LOOP);
		collect(&event, &haul);
	}
	expect_that(haul.bytes, >=, 4 * event.control->aux_size);
}

/* The mark itself finds no room at first. */
static void records_overflow(void)
{
	struct perf_event_attr attr = etm_attr(sink);
	struct haul haul = {};
	struct event event;

	pin(cpu);
	attr.comm = 1;
	expect_eq(event_open(&event, &attr, THIS_THREAD, cpu), 0);
	event_map(&event, 0, MIB, false);
	event_enable(&event);
	for (size_t i = 0; i < event.control->data_size / 16; i++)
		prctl(PR_SET_NAME, "filler");
	nap();
	collect(&event, &haul);
	nap();
	collect(&event, &haul);
	expect(haul.causes & 1 << TW_HOLE_NO_ROOM);
}

static void outside_affinity(void)
{
	struct event event = start(SMALL_RING);
	int other = next_cpu(&cpus, cpu);
	struct haul haul = {};

	klog_watch();
	expect_eq(ids_held(sink), 1);
	pin(other);
	loop_a(10 * SHORT_LOOP);
	nap();
	pin(cpu);
	collect(&event, &haul);
	expect_eq(haul.holes, 1);
	expect_eq(haul.causes, 1 << TW_HOLE_NO_PATH);
	expect_that(haul.bytes, <, 10 * SHORT_LOOP);
	expect_eq(haul.announced[other].count, 0);
	expect_log(text("perf recording of %s has a hole on CPU %d", klog_name(getpid()), other),
		   "taskset");
	expect_goes_on(&event);
}

int main(void)
{
	begin_cases();
	begin_test();
	require(CPU_COUNT(&cpus) > 1, "two CPUs");

	/* The perf core treats a full ring on CPU 0 unlike one elsewhere. */
	for (int n = 0; n < 2; n++) {
		cpu = nth_cpu(&cpus, n);
		for (sink = sinks; sink < sinks + nr_sinks; sink++) {
			if (!CPU_ISSET(cpu, &sink->reached_by))
				continue;
			run_case(busy_thread_resumes, "%s on CPU %d resumes when the reader does",
				 sink->name, cpu);
			run_case(ring_fills, "a full ring behind %s on CPU %d is marked",
				 sink->name, cpu);
		}
	}
	cpu = nth_cpu(&cpus, 0);
	sink = default_sink(cpu);
	run_case(records_overflow, "trace whose record was dropped is marked when there is room");
	run_case(outside_affinity, "a thread's run outside its first affinity is one marked hole");
	finish_cases();
}
