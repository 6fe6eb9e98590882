// SPDX-License-Identifier: GPL-2.0
/* Each allocation in a module's start and in its probes can fail. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/walk.h"

static const struct module *module;
static unsigned int failed_probes;

static size_t count_files(const char *pattern)
{
	return find_files(pattern).gl_pathc;
}

static const char *what_probes_made(void)
{
	const char *spe = PMUS "arm_spe_0/cpumask";

	return text("%zu devices, %zu connections, %zu in /dev, %zu PMUs, SPE on %s",
		    count_files(DEVICES "*"), count_files(DEVICES "*/connections/*"),
		    count_files("/dev/tmc_*"), count_files(PMUS "*"),
		    exists(spe) ? read_text(spe) : "none");
}

/* Those before it may need it. */
static void unload(void)
{
	int err = module_unload(module);

	for (const struct module *user = modules; err == -EWOULDBLOCK && user < module; user++) {
		expect_eq(module_unload(user), 0);
		err = module_unload(module);
	}
	expect_eq(err, 0);
}

static bool try_load(void)
{
	const char *whole = what_probes_made(), *without;
	bool lacks_device;
	int err;

	unload();
	without = what_probes_made();
	arm();
	err = module_load(module);
	disarm();
	if (err)
		expect_text(what_probes_made(), without);
	modules_restore();

	lacks_device = strcmp(what_probes_made(), whole);
	if (lacks_device) {
		failed_probes++;
		unload();
		expect_text(what_probes_made(), without);
		modules_restore();
		expect_text(what_probes_made(), whole);
	}
	return err || lacks_device;
}

static bool is_spe(void)
{
	return !strcmp(module->name, "tracewell_spe");
}

static void walk_in(pid_t victim)
{
	atexit(modules_restore);
	walk(&pmus[is_spe() ? nr_pmus - 1 : 0], victim, try_load);
	printf("# %u probes failed\n", failed_probes);
	/* Else they ran in another task, and were never tried. */
	expect(failed_probes || !strcmp(module->name, "tracewell_coresight") ||
	       !strcmp(module->name, "tracewell_common"));
}

static void in_loader(void)
{
	walk_in(getpid());
}

static pid_t hotplug_thread(int cpu)
{
	FILE *pgrep = popen(text("pgrep -x cpuhp/%d", cpu), "r");
	pid_t thread;

	expect(pgrep && fscanf(pgrep, "%d", &thread) == 1 && !pclose(pgrep));
	return thread;
}

static void in_hotplug_thread(void)
{
	walk_in(hotplug_thread(nth_cpu(&cpus, 0)));
}

/* Its units try again when the CPU next comes up. */
static bool try_late_cpu(void)
{
	const char *online = text("/sys/devices/system/cpu/cpu%d/online", nth_cpu(&cpus, 1));
	const char *whole = what_probes_made();
	bool harmed;

	write_text(online, "0");
	unload();
	modules_restore();
	arm();
	harmed = try_write(online, "1");
	disarm();
	harmed |= !!strcmp(what_probes_made(), whole);
	write_text(online, "0");
	write_text(online, "1");
	expect_text(what_probes_made(), whole);
	return harmed;
}

static void on_late_cpu(void)
{
	walk(pmus, hotplug_thread(nth_cpu(&cpus, 1)), try_late_cpu);
}

int main(void)
{
	const char *only = getenv("MODULE") ?: "";

	begin_cases();
	require_injection();
	require(exists(text("/sys/module/%s", only)), "the module that MODULE names");
	drivers_read();
	inject_only_for_modules();
	for (module = modules; module < modules + nr_modules; module++) {
		if (*only && strcmp(module->name, only))
			continue;
		run_case(in_loader, "loading %s", module->name);
		if (is_spe())
			run_case(in_hotplug_thread, "making SPE's PMU, as its first CPU does");
		if (!strcmp(module->name, "tracewell_etm4") && CPU_COUNT(&cpus) > 1)
			run_case(on_late_cpu, "a CPU that was offline brings its ETM");
	}
	finish_cases();
}
