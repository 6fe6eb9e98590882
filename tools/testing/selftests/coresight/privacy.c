// SPDX-License-Identifier: GPL-2.0
/* No ring or capture holds a byte but its own trace, whatever the sink and memory held before. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/atoms.h"
#include "lib/claims.h"
#include "lib/files.h"
#include "lib/loops.h"
#include "lib/sysfs-capture.h"

#define PARANOID "/proc/sys/kernel/perf_event_paranoid"
#define NOBODY	 65534

/* More than an ETF holds. */
#define SECRET_LOOP (100 * 1000)

static const struct sink *sink;
static int cpu;

/* A CPU hands out first the pages that it freed last. These would pass for branches. */
static void soil_memory(void)
{
	void *memory = mmap(NULL, 4 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			    0);

	expect(memory != MAP_FAILED);
	memset(memory, 0xf7, 4 * MIB);
	munmap(memory, 4 * MIB);
}

/* Nobody reads its ring, so the sink is left with trace that found no room. */
static struct event record_secret(void)
{
	struct event event = prepare(sink, ANY_THREAD, cpu, LEAST_RING(sink));

	pin(cpu);
	event_enable(&event);
	loop_b(SECRET_LOOP);
	expect(event.control->aux_head);
	return event;
}

static void leave_secret(void)
{
	struct event event = record_secret();

	event_close(&event);
}

static void stranger_records(void)
{
	pin(cpu);
	become_user(NOBODY);
	for (int snapshot = 0; snapshot < 2; snapshot++) {
		soil_memory();
		expect_exact(sink, cpu, snapshot);
	}
}

static void ring_after_ring(void)
{
	leave_secret();
	stranger_records();
}

static size_t captured_branches(void)
{
	size_t size;
	const uint8_t *frames = read_bytes(text("/dev/%s", sink->name), &size);

	return branches_in_frames(frames, size, captured_id(sink, cpu));
}

static void capture(unsigned long turns)
{
	pin(cpu);
	capture_into(sink);
	soil_memory();
	expect_eq(capture_loop_a(cpu), 0);
	loop_a(turns);
	capture_stop(cpu);
}

static void capture_secret(void)
{
	capture(SECRET_LOOP);
}

static void ring_after_capture(void)
{
	expect(child_passed(spawn(capture_secret)));
	stranger_records();
}

static void capture_after_others(void)
{
	struct stat file;

	capture_secret();
	leave_secret();
	capture(SHORT_LOOP);
	leave_secret();
	expect_eq(captured_branches(), BRANCHES_OF_LOOP(SHORT_LOOP));

	expect(!stat(text("/dev/%s", sink->name), &file));
	expect_eq(file.st_mode & 0077, 0);
}

int main(void)
{
	begin_cases();
	begin_test();
	cpu = nth_cpu(&cpus, 0);
	write_for_now(PARANOID, "2");
	for (sink = sinks; sink < sinks + nr_sinks; sink++) {
		if (!CPU_ISSET(cpu, &sink->reached_by))
			continue;
		run_case(ring_after_ring, "a ring on %s has nothing of the last user's recording",
			 sink->name);
		if (sink->kind == TRBE)
			continue;
		run_case(ring_after_capture, "a ring on %s has nothing of the last capture",
			 sink->name);
		run_case(capture_after_others, "/dev/%s has its last capture alone, for root alone",
			 sink->name);
	}
	finish_cases();
}
