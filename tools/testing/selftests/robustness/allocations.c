// SPDX-License-Identifier: GPL-2.0
/* Each allocation for an event or a capture can fail. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/walk.h"

static const struct pmu *pmu;
static const char *sink;
static bool snapshot, any_cpu;
static bool (*operation)(void);
static int cpu;

static bool is_refusal(int err)
{
	if (err && err != -ENOMEM)
		fail("the error is not ENOMEM, but: %s", strerror(-err));
	return err;
}

static struct perf_event_attr attr_for_sink(void)
{
	struct perf_event_attr attr = plain_attr(pmu);

	if (sink)
		event_set(&attr, pmu->name, "sinkid",
			  read_number(text(PMUS "%s/sinks/%s", pmu->name, sink)));
	return attr;
}

static struct event open_event(void)
{
	struct perf_event_attr attr = attr_for_sink();
	struct event event;

	expect_eq(event_open(&event, &attr, THIS_THREAD, cpu), 0);
	return event;
}

/* Whatever was refused, the event is still good. */
static void expect_records(struct event *event)
{
	if (!event->control)
		event_map(event, 0, RING_SIZE, snapshot);
	event_enable(event);
	work(5000);
	event_disable(event);
	expect(event->control->aux_head);
	event_close(event);
}

static bool try_open(void)
{
	struct perf_event_attr attr = attr_for_sink();
	struct event event;
	int err;

	/* It then draws a path for each CPU. */
	allow_cpus(&cpus);
	arm();
	err = event_open(&event, &attr, THIS_THREAD, any_cpu ? ANY_CPU : cpu);
	disarm();
	pin(cpu);
	if (!err)
		expect_records(&event);
	return is_refusal(err);
}

static bool try_map(void)
{
	struct event event = open_event();
	size_t size = 8 * getpagesize(), offset = 2 * getpagesize();
	int both = PROT_READ | PROT_WRITE, err;
	struct perf_event_mmap_page *control = mmap(NULL, offset, both, MAP_SHARED, event.fd, 0);

	expect(control != MAP_FAILED);
	control->aux_offset = offset;
	control->aux_size = size;
	arm();
	event.aux = mmap(NULL, size, snapshot ? PROT_READ : both, MAP_SHARED, event.fd, offset);
	err = event.aux == MAP_FAILED ? -errno : 0;
	disarm();
	if (err)
		munmap(control, offset);
	else
		event.control = control;
	expect_records(&event);
	return is_refusal(err);
}

static bool try_filter(void)
{
	struct event event = open_event();
	const char *filter = code_filter();
	int err;

	arm();
	err = event_filter(&event, filter);
	disarm();
	expect_records(&event);
	return err;
}

static bool try_capture(void)
{
	const char *enable_sink = text(DEVICES "%s/enable_sink", sink);
	const char *enable_source = text(PMUS "%s/cpu%d/enable_source", pmu->name, cpu);
	const char *device = text("/dev/%s", sink);
	int source = open(enable_source, O_WRONLY), trace = -1, err = 0;
	char byte;

	write_text(enable_sink, "1");
	arm();
	if (write(source, "1", 1) < 0)
		err = -errno;
	if (!err)
		trace = open(device, O_RDONLY);
	if (!err && trace < 0)
		err = -errno;
	disarm();
	write_text(enable_source, "0");
	write_text(enable_sink, "0");
	expect(err || read(trace, &byte, 1) == 1);
	close(trace);
	close(source);
	return is_refusal(err);
}

static void walk_operation(void)
{
	/* The perf core loses its list of a ring's pages if it cannot get the first. */
	if (operation == try_map)
		inject_only_for_modules();
	walk(pmu, getpid(), operation);
}

static void add_walk(bool (*try)(void), const char *name)
{
	operation = try;
	run_case(walk_operation, "%s: %s", sink ?: pmu->name, name);
}

/* Only a buffer of over 1 MiB is made of single pages. */
static void walk_large_capture(void)
{
	write_for_now(text(DEVICES "%s/buffer_size", sink), text("%lu", MIB + getpagesize()));
	walk(pmu, getpid(), try_capture);
}

static void walk_rings(void)
{
	add_walk(try_map, "mapping a ring");
	snapshot = true;
	add_walk(try_map, "mapping a snapshot");
	snapshot = false;
}

int main(void)
{
	glob_t devices = find_files("/dev/tmc_*");

	begin_cases();
	require_injection();
	drivers_read();
	cpu = nth_cpu(&cpus, 0);
	for_each_pmu(pmu) {
		add_walk(try_open, "opening an event for one CPU");
		any_cpu = true;
		add_walk(try_open, "opening an event for any CPU");
		any_cpu = false;
		walk_rings();
		if (pmu->has_filters)
			add_walk(try_filter, "setting a filter");
	}
	pmu = pmus;
	for (size_t i = 0; i < devices.gl_pathc; i++) {
		struct perf_event_attr attr;
		struct event event;

		sink = basename(devices.gl_pathv[i]);
		attr = attr_for_sink();
		if (event_open(&event, &attr, THIS_THREAD, cpu) == -ENXIO)
			continue;
		event_close(&event);
		if (!strstr(sink, "etr"))
			walk_rings();
		add_walk(try_capture, "capturing through sysfs, and reading");
		if (strstr(sink, "etr"))
			run_case(walk_large_capture, "%s: the same, with a large buffer", sink);
	}
	finish_cases();
}
