// SPDX-License-Identifier: GPL-2.0
/* The tracepoints tell the same story as sysfs and the rings. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/claims.h"
#include "lib/files.h"
#include "lib/ftrace.h"
#include "lib/loops.h"
#include "lib/recording.h"

static const struct sink *sink;
static int cpu;

static char *line_start(const char *event)
{
	return text("tracewell_%s: sink=%s owner=%d ", event, sink->name, getpid());
}

static char *path_line(const char *event, unsigned int id, unsigned int users)
{
	return text("%scpu=%d id=0x%02x users=%u\n", line_start(event), cpu, id, users);
}

static size_t sum_of_bytes(const char *trace, const char *event)
{
	const char *start = text("%sbytes=", line_start(event));
	size_t sum = 0;

	for (; (trace = strstr(trace, start)); trace++)
		sum += strtoul(trace + strlen(start), NULL, 10);
	return sum;
}

static const char *record(size_t aux_size, unsigned int runs, struct haul *haul)
{
	struct event event;

	pin(cpu);
	ftrace_start("tracewell:*");
	event = prepare(sink, THIS_THREAD, cpu, aux_size);
	while (runs--) {
		event_enable(&event);
		loop_a(SHORT_LOOP);
		event_disable(&event);
	}
	collect(&event, haul);
	event_close(&event);
	return ftrace_stop();
}

static void ids_and_paths(void)
{
	struct haul haul = {};
	const char *trace = record(SMALL_RING, 3, &haul);
	unsigned int id = haul.announced[cpu].id;
	const char *take = path_line("id_take", id, 1), *release = path_line("id_release", id, 0);
	const char *enable = path_line("path_enable", id, 1);
	const char *disable = path_line("path_disable", id, 0);

	expect_eq(occurrences(trace, take), 1);
	expect_eq(occurrences(trace, release), 1);
	expect_that(occurrences(trace, enable), >=, 3);
	expect_eq(occurrences(trace, disable), occurrences(trace, enable));
	expect(strstr(trace, take) < strstr(trace, enable));
	expect(strstr(trace, enable) < strstr(trace, disable));
	expect(!strstr(strstr(trace, release), disable));
}

static void delivered(void)
{
	long counted = read_number(sink_file(sink, "bytes_delivered"));
	struct haul haul = {};
	const char *trace = record(SMALL_RING, 3, &haul);

	expect_eq(read_number(sink_file(sink, "bytes_delivered")), counted + haul.bytes);
	expect_that(haul.bytes, >=, 3 * SHORT_LOOP);
	expect_eq(sum_of_bytes(trace, "delivered"), haul.bytes);
	expect_eq(occurrences(trace, line_start("lost")), 0);
}

static void lost(void)
{
	long counted = read_number(sink_file(sink, "holes"));
	unsigned int runs = 2 * LEAST_RING(sink) / SHORT_LOOP;
	struct haul haul = {};
	const char *trace = record(LEAST_RING(sink), runs, &haul);

	expect(haul.holes);
	expect_eq(counted + occurrences(trace, line_start("hole")),
		  read_number(sink_file(sink, "holes")));
	expect_that(occurrences(trace, line_start("lost")), >=, haul.holes);
	expect_eq(sum_of_bytes(trace, "delivered"), haul.bytes);
	/* A TRBE that has no room does not run, so it cannot count what is lost. */
	if (sink->kind != TRBE)
		expect_that(sum_of_bytes(trace, "lost") + haul.bytes, >=, runs * SHORT_LOOP);
}

int main(void)
{
	begin_cases();
	begin_test();
	cpu = nth_cpu(&cpus, CPU_COUNT(&cpus) - 1);
	sink = default_sink(cpu);

	run_case(ids_and_paths,
		 "an ID is taken, its path enabled and disabled, and the ID released");
	run_case(delivered, "the bytes delivered are those in the ring");
	run_case(lost, "each hole is reported, with the bytes dropped");
	finish_cases();
}
