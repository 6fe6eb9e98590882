// SPDX-License-Identifier: GPL-2.0
/* The modules load by their devices' aliases, stay while in use, unload, and load again. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/claims.h"
#include "lib/files.h"
#include "lib/klog.h"
#include "lib/loops.h"
#include "lib/sysfs-capture.h"

/* In an order in which they can be unloaded. */
static const char *const with_tmc[] = { "tracewell_etm4", "tracewell_links", "tracewell_tmc",
					"tracewell_coresight", NULL };
static const char *const with_trbe[] = { "tracewell_etm4", "tracewell_trbe", "tracewell_coresight",
					 NULL };
static const char *const *modules;
static const char *sink_module;

static int cpu;

static int unload(const char *module)
{
	return syscall(SYS_delete_module, module, O_NONBLOCK) ? -errno : 0;
}

/* What udev does at boot. Most aliases have no module, so the status says nothing. */
static void load_by_alias(void)
{
	const char *aliases = "grep -h ^MODALIAS= /sys/bus/{amba,platform}/devices/*/uevent";

	expect(!system(
		text("bash -c 'modprobe -abq $(%s | cut -d= -f2- | sort -u); true'", aliases)));
}

static size_t count_files(const char *pattern)
{
	glob_t files;

	return glob(pattern, 0, NULL, &files) ? 0 : files.gl_pathc;
}

static void expect_records(void)
{
	struct haul haul = {};
	struct event event;

	/* Sinks are numbered as they come. */
	allow_cpus(&cpus);
	topology_read();
	pin(cpu);
	event = prepare(NULL, THIS_THREAD, cpu, SMALL_RING);
	event_enable(&event);
	loop_a(SHORT_LOOP);
	event_disable(&event);
	collect(&event, &haul);
	expect_traced(&haul, default_sink(cpu), cpu);
	event_close(&event);
}

static void expect_all_pinned(void)
{
	for (unsigned int i = 0; modules[i]; i++)
		expect_eq(unload(modules[i]), -EWOULDBLOCK);
}

static void pinned_by_perf(void)
{
	expect_eq(try_open(NULL, ANY_THREAD, cpu), 0);
	expect_all_pinned();
}

static void pinned_by_sysfs(void)
{
	capture_into(default_sink(cpu));
	expect_eq(capture_loop_a(cpu), 0);
	expect_all_pinned();
}

static void no_unbinding(void)
{
	expect_eq(count_files(DEVICES "*/../driver"), count_files(DEVICES "*"));
	expect_eq(count_files(DEVICES "*/../driver/unbind"), 0);
}

static void expect_refused_without(const char *module, const char *cause)
{
	size_t connections = count_files(DEVICES "*/connections/*");

	expect_eq(unload(module), 0);
	atexit(load_by_alias);
	klog_watch();
	expect_eq(try_open(NULL, ANY_THREAD, cpu), -ENXIO);
	expect_log("perf", text("CPU %d %s", cpu, cause), "load the modules");

	load_by_alias();
	expect_eq(count_files(DEVICES "*/connections/*"), connections);
	expect_records();
}

static void without_sinks(void)
{
	expect_refused_without(sink_module, "reaches no sink");
}

static void without_links(void)
{
	expect_refused_without("tracewell_links", "reaches no sink");
}

static void without_sources(void)
{
	expect_refused_without("tracewell_etm4", "has no ETM");
}

static void reload_all(void)
{
	size_t devices = count_files(DEVICES "*");

	atexit(load_by_alias);
	for (unsigned int i = 0; modules[i]; i++)
		expect_eq(unload(modules[i]), 0);
	expect(!exists(PMUS PMU) && !exists(DEVICES));
	expect_eq(count_files("/dev/tmc_*"), 0);

	load_by_alias();
	expect_eq(count_files(DEVICES "*"), devices);
	expect_records();
}

static int sockets[2];

static void receive_two_bytes(void)
{
	char bytes[2];

	pin(cpu);
	for (ssize_t got = 0; got < 2;)
		got += recv(sockets[0], bytes, 2 - got, MSG_WAITALL);
}

static long sleeps_of(pid_t task)
{
	const char *status = read_text(text("/proc/%d/status", task));

	return strstr(status, "State:\tS") ?
		       atol(strstr(status, "\nvoluntary_ctxt_switches:") + 25) :
		       0;
}

/* The first byte wakes the task, whose ring seems full. It sleeps again before it would wait. */
static void unload_with_a_wait_queued(void)
{
	struct perf_event_attr attr = etm_attr(NULL);
	struct event event;
	long sleeps;
	pid_t task;

	expect(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
	pin(cpu);
	task = spawn(receive_two_bytes);
	while (!(sleeps = sleeps_of(task)))
		nap();
	event_set(&attr, PMU, "wait", 1);
	expect_eq(event_open(&event, &attr, task, cpu), 0);
	event_map(&event, 0, SMALL_RING, false);
	event.control->aux_tail -= SMALL_RING / 4 * 3;
	event_enable(&event);
	expect_eq(write(sockets[1], "", 1), 1);
	while (sleeps_of(task) <= sleeps)
		nap();
	event_close(&event);

	reload_all();
	expect_eq(write(sockets[1], "", 1), 1);
	expect(child_passed(task));
}

int main(void)
{
	bool has_trbe;

	begin_cases();
	begin_test();
	require(exists("/sys/module/tracewell_coresight/refcnt"), "the drivers as modules");
	cpu = nth_cpu(&cpus, 0);
	has_trbe = default_sink(cpu)->kind == TRBE;
	modules = has_trbe ? with_trbe : with_tmc;
	sink_module = has_trbe ? "tracewell_trbe" : "tracewell_tmc";

	run_case(pinned_by_perf, "no module unloads under an event");
	run_case(no_unbinding, "no device can be unbound");
	run_case(without_sinks, "with the sinks unloaded, events get ENXIO until they are back");
	if (!has_trbe) {
		run_case(pinned_by_sysfs, "no module unloads under a sysfs capture");
		run_case(without_links,
			 "with the links unloaded, events get ENXIO until they are back");
	}
	run_case(without_sources, "with the ETMs unloaded, events get ENXIO until they are back");
	run_case(reload_all, "all modules unload, load by alias, and record again");
	run_case(unload_with_a_wait_queued, "they unload while a sleeping task has a wait queued");
	finish_cases();
}
