// SPDX-License-Identifier: GPL-2.0
/* A user gets no more memory than perf allows, and no more of the log than a few lines a second. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "lib/drivers.h"
#include "lib/klog.h"
#include "lib/memory.h"

#define BURST		 20
#define INTERVAL_SECONDS 5

#define LARGE_RING (64 * MIB)

static const struct pmu *pmu;
static int cpu;

/* To cs_etm each is another unknown sink, and to SPE other unknown bits. */
static void be_refused(void)
{
	struct perf_event_attr attr = plain_attr(pmu);
	struct event event;

	become_user(NOBODY);
	for (int i = 1; i <= 50 * BURST; i++) {
		attr.config2 = i << 12;
		expect(event_open(&event, &attr, THIS_THREAD, cpu));
	}
}

static void log_is_limited(void)
{
	unsigned int lines;
	time_t began;

	klog_watch();
	began = time(NULL);
	expect(child_passed(spawn(be_refused)));
	lines = occurrences(klog_lines(true), "\n");
	expect_that(lines, <=, BURST * ((time(NULL) - began + 1) / INTERVAL_SECONDS + 2));
}

static void ring_is_locked_memory(void)
{
	size_t allowance = read_number("/proc/sys/kernel/perf_event_mlock_kb") * KIB;
	struct perf_event_attr attr = plain_attr(pmu);
	size_t size = RING_SIZE;
	struct event event;

	expect(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){}));
	become_user(NOBODY);
	expect_eq(event_open(&event, &attr, THIS_THREAD, cpu), 0);
	while (size <= allowance * sysconf(_SC_NPROCESSORS_ONLN))
		size *= 2;
	expect_eq(event_try_map(&event, 0, size, false), -EPERM);
	expect_eq(event_try_map(&event, 0, RING_SIZE, false), 0);
}

/* A snapshot makes a sink use buffers of its own, which are 2 MiB at most. */
static void sink_adds_little(void)
{
	struct perf_event_attr attr = plain_attr(pmu);
	struct event event;
	long before;

	expect_eq(event_open(&event, &attr, THIS_THREAD, cpu), 0);
	before = shadow_memory() + free_memory();
	event_map(&event, 0, LARGE_RING, true);
	expect_that(before - shadow_memory() - free_memory(), <, LARGE_RING + LARGE_RING / 8);
}

static void capture_size_is_limited(void)
{
	const char *file = find_files(DEVICES "*/buffer_size").gl_pathv[0];

	expect_eq(try_write(file, text("%lu", 256 * MIB + getpagesize())), -EINVAL);
	write_for_now(file, text("%lu", 256 * MIB));
}

int main(void)
{
	begin_cases();
	drivers_read();
	cpu = nth_cpu(&cpus, 0);
	for_each_pmu(pmu) {
		run_case(ring_is_locked_memory, "%s: a ring counts as locked memory", pmu->name);
		run_case(sink_adds_little, "%s: the driver adds little to a large ring", pmu->name);
		run_case(log_is_limited, "%s: a user's refusals cannot flood the log", pmu->name);
	}
	if (find_files(DEVICES "*/buffer_size").gl_pathc)
		run_case(capture_size_is_limited, "a capture takes up to 256 MiB");
	finish_cases();
}
