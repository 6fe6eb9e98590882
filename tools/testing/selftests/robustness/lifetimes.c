// SPDX-License-Identifier: GPL-2.0
/* A recorder can be killed at any point, and no module unloads under what a user still holds. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/drivers.h"

static const char *const stages[] = {
	"opened", "mapped", "filtered", "enabled", "filled its ring", "forked", "unmapped",
};

static const struct pmu *pmu;
static unsigned int last_stage;
static bool whole_cpu;
static int cpu;

static void reach_stage(void)
{
	static unsigned int stage;

	if (stage++ == last_stage)
		kill(0, SIGKILL);
}

static void work_for_ever(void)
{
	for (;;)
		work(1000);
}

static void record(void)
{
	struct perf_event_attr attr = plain_attr(pmu);
	struct event event;

	expect(!setpgid(0, 0));
	attr.inherit = !whole_cpu;
	expect_eq(event_open(&event, &attr, whole_cpu ? ANY_THREAD : THIS_THREAD, cpu), 0);
	reach_stage();
	event_map(&event, 0, 8 * getpagesize(), false);
	reach_stage();
	if (pmu->has_filters && !whole_cpu)
		expect_eq(event_filter(&event, code_filter()), 0);
	reach_stage();
	event_enable(&event);
	work(1000);
	reach_stage();
	work(400 * 1000);
	expect(event.control->aux_head);
	reach_stage();
	spawn(work_for_ever);
	nap();
	reach_stage();
	event_unmap(&event);
	nap();
	reach_stage();
}

static void killed(void)
{
	int status;

	pin(cpu);
	/* Its child holds the event too, and must be waited for. */
	expect(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	for (int kind = 0; kind < 2; kind++) {
		whole_cpu = kind;
		spawn(record);
		while (wait(&status) > 0)
			expect_eq(status, SIGKILL);
	}
	expect_sound(pmu);
}

/* Returns how many stay. */
static unsigned int unload_all(void)
{
	unsigned int refused = 0;

	for (unsigned int i = 0; i < nr_modules; i++) {
		int err = module_unload(&modules[i]);

		expect(!err || err == -EWOULDBLOCK || err == -ENOENT);
		refused += err == -EWOULDBLOCK;
	}
	return refused;
}

static void expect_free_to_go(void)
{
	expect_eq(unload_all(), 0);
	modules_restore();
	expect_sound(pmu);
}

static struct event open_mapped(void)
{
	struct perf_event_attr attr = plain_attr(pmu);
	struct event event;

	pin(cpu);
	atexit(modules_restore);
	expect_eq(event_open(&event, &attr, THIS_THREAD, cpu), 0);
	event_map(&event, 0, RING_SIZE, false);
	return event;
}

static void mapping_pins(void)
{
	struct event event = open_mapped();

	event_enable(&event);
	expect(!close(event.fd));
	expect(unload_all());
	work(100 * 1000);
	nap();
	expect(event.control->aux_head);
	event_unmap(&event);
	expect_free_to_go();
}

/* Any event can share a ring, and so keep it after the driver's last event has gone. */
static void shared_ring_pins(void)
{
	struct perf_event_attr attr = event_attr("software");
	struct event event = open_mapped(), sharer;

	attr.config = PERF_COUNT_SW_DUMMY;
	expect_eq(event_open(&sharer, &attr, THIS_THREAD, cpu), 0);
	expect(!ioctl(sharer.fd, PERF_EVENT_IOC_SET_OUTPUT, event.fd));
	event_map(&sharer, 0, RING_SIZE, false);
	event_close(&event);
	unload_all();
	expect(exists(text(PMUS "%s", pmu->name)));
	event_close(&sharer);
	expect_free_to_go();
}

/* The perf core compares the PMUs only of two events that both have AUX data. */
static void foreign_ring_is_left_alone(void)
{
	struct perf_event_attr dummy = event_attr("software");
	struct perf_event_attr attr = plain_attr(&pmus[pmu == pmus]);
	struct event event = open_mapped(), between, stranger;

	dummy.config = PERF_COUNT_SW_DUMMY;
	expect_eq(event_open(&between, &dummy, THIS_THREAD, cpu), 0);
	expect_eq(event_open(&stranger, &attr, THIS_THREAD, cpu), 0);
	expect(!ioctl(between.fd, PERF_EVENT_IOC_SET_OUTPUT, event.fd));
	ioctl(stranger.fd, PERF_EVENT_IOC_SET_OUTPUT, between.fd);
	event_enable(&stranger);
	work(100 * 1000);
	event_disable(&stranger);
	expect_eq(event.control->aux_head, 0);
	event_expect_rest_blank(&event);
	expect(!close(stranger.fd) && !close(between.fd));
	event_close(&event);
	expect_sound(pmu);
}

/* The file has its own copy of the capture, so only the framework must stay. */
static void open_file_pins(void)
{
	const char *device = find_files("/dev/tmc_*").gl_pathv[0];
	const char *sink = text(DEVICES "%s/enable_sink", basename(device));
	const char *source = text(PMUS "%s/cpu%d/enable_source", pmu->name, cpu);
	char *before, *after;
	size_t size;
	int fd;

	pin(cpu);
	atexit(modules_restore);
	write_text(sink, "1");
	write_text(source, "1");
	write_text(source, "0");
	write_text(sink, "0");
	before = read_bytes(device, &size);
	after = malloc(size + 1);
	fd = open(device, O_RDONLY);
	expect(size && fd >= 0);

	expect(unload_all());
	expect_eq(read(fd, after, size + 1), size);
	expect(!memcmp(before, after, size));
	close(fd);
	expect_free_to_go();
}

int main(void)
{
	begin_cases();
	drivers_read();
	cpu = nth_cpu(&cpus, 0);
	for_each_pmu(pmu) {
		for (last_stage = 0; last_stage < ARRAY_SIZE(stages); last_stage++)
			run_case(killed, "%s: a recorder is killed when it has %s", pmu->name,
				 stages[last_stage]);
		run_case(mapping_pins, "%s: a mapping alone keeps the modules", pmu->name);
		run_case(shared_ring_pins, "%s: so does a ring that outlives its event", pmu->name);
		if (nr_pmus > 1)
			run_case(foreign_ring_is_left_alone, "%s: no other PMU writes to its ring",
				 pmu->name);
	}
	pmu = pmus;
	if (find_files("/dev/tmc_*").gl_pathc)
		run_case(open_file_pins, "a sink's open file outlasts the modules that can unload");
	finish_cases();
}
