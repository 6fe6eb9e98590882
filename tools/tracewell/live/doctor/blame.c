// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "live/doctor/blame.h"

#define NAMED_DEVICES 4

#define for_each_part(part, doctor, first, last)                                                \
	for (const struct part *part = &(doctor)->parts[first]; part <= &(doctor)->parts[last]; \
	     part++)

static const char *unloaded_modules(const struct doctor *doctor, int first, int last)
{
	const char *list = NULL;

	for_each_part(part, doctor, first, last)
		if (part->described && !part->loaded)
			list = doctor_join(list, " ", part->module);
	return list;
}

static bool is_installed(const struct doctor *doctor, const char *modules)
{
	const char *file = doctor_format("%.*s.ko", (int)strcspn(modules, " "), modules);

	return file_mentions(WORDS(file), "/lib/modules/%s/modules.dep", doctor->release);
}

static const char *how_to_install(const struct doctor *doctor)
{
	return doctor_format(
		"Install Tracewell's modules for Linux %s first: its DKMS package, or make install.",
		doctor->release);
}

/* The in-tree module that holds the name of the PMU, or NULL. */
static const char *in_tree_module(int first)
{
	if (first == PART_SPE)
		return file_exists("/sys/bus/platform/drivers/arm_spe_pmu") ? "arm_spe_pmu" : NULL;
	return file_exists("/sys/bus/coresight") &&
			       !file_exists("/sys/module/tracewell_coresight") &&
			       !file_exists("/sys/bus/amba/drivers/tracewell-etm4") ?
		       "coresight" :
		       NULL;
}

bool doctor_is_built_in(int first)
{
	return in_tree_module(first) &&
	       !file_exists("/sys/module/%s/initstate", in_tree_module(first));
}

/* Nothing can take the place of such a driver, so the tests that follow are of that. */
bool doctor_note_built_in(struct doctor *doctor, int first)
{
	if (!doctor_is_built_in(first))
		return false;
	if (first == PART_SPE)
		doctor_report(
			doctor, "spe", WARNED, IN_TREE,
			"the kernel's own arm_spe_pmu is built in, so it is tested in place of Tracewell's",
			"tracewell reads its recordings, and names data sources by the CPU's model. Lost samples are not always marked. For Tracewell's driver, boot a kernel with CONFIG_ARM_SPE_PMU=m.");
	else
		doctor_report(
			doctor, "coresight", WARNED, IN_TREE,
			"the kernel's own coresight is built in, so it is tested in place of Tracewell's",
			"tracewell reads its recordings. No program waits for perf, and catch, ids, pack and the flight recorder do not work. For Tracewell's drivers, boot a kernel with CONFIG_CORESIGHT=m.");
	return true;
}

bool blame_other_driver(const struct doctor *doctor, int first, int last, struct finding *finding)
{
	const char *module = in_tree_module(first), *drivers = NULL, *unload = "modprobe -r";
	const char *ours = unloaded_modules(doctor, first, last);
	scoped_paths users = files_matching("/sys/module/%s/holders/*", module ?: "");

	if (!module || !ours)
		return false;
	for_each_part(part, doctor, first, last)
		if (part->other_driver)
			drivers = doctor_join(drivers, ", ", part->other_driver);
	finding->cause = IN_TREE;
	finding->detail =
		doctor_format("the kernel's own %s is in use%s, so Tracewell's cannot load", module,
			      drivers && first != PART_SPE ? doctor_format(" (%s)", drivers) : "");
	vec_for_each(user, &users)
		unload = doctor_join(unload, " ", lbasename(*user));
	finding->advice =
		is_installed(doctor, ours) ?
			"Swap them. Tracewell's file in modprobe.d does so at each boot." :
			how_to_install(doctor);
	finding->command = doctor_format("%s %s && %s", doctor_as_root(unload), module,
					 doctor_as_root(doctor_format("modprobe -a %s", ours)));
	return true;
}

bool blame_modules(const struct doctor *doctor, int first, int last, struct finding *finding)
{
	const char *modules = unloaded_modules(doctor, first, last);

	if (!modules || doctor_is_built_in(first))
		return false;
	finding->cause = NOT_LOADED;
	finding->detail = doctor_format("firmware describes hardware for %s", modules);
	if (!file_exists("/proc/modules") || file_number(0, "/proc/sys/kernel/modules_disabled")) {
		finding->advice =
			"This kernel loads no modules. Boot one that does, or build them in.";
		return true;
	}
	if (!is_installed(doctor, modules))
		finding->advice = how_to_install(doctor);
	else if (file_mentions(WORDS("Y"), "/sys/module/module/parameters/sig_enforce") ||
		 file_mentions(WORDS("[integrity]", "[confidentiality]"),
			       "/sys/kernel/security/lockdown"))
		finding->advice =
			"This kernel loads only signed modules. With Secure Boot, enrol the key that signs them, by mokutil --import, and reboot.";
	finding->command = doctor_as_root(doctor_format("modprobe -a %s", modules));
	return true;
}

static const char *unbound_devices(const struct doctor *doctor, int first, int last)
{
	const char *list = NULL;
	int count = 0;

	for_each_part(part, doctor, first, last)
		vec_for_each(name, &part->unbound)
			if (count++ < NAMED_DEVICES)
				list = doctor_join(list, ", ", *name);
	return count > NAMED_DEVICES ?
		       doctor_format("%s and %d more", list, count - NAMED_DEVICES) :
		       list;
}

/* Looks in the kernel's log for what a driver found in the CPU's registers. */
static bool blame_by_log(const struct doctor *doctor, int kind, struct finding *finding)
{
	static const struct {
		int kind;
		const char *pattern, *cause;
	} refusals[] = {
		{ PART_UNIT, "tracewell*ETM*though firmware says so", NO_HARDWARE },
		{ PART_UNIT, "tracewell*shows no ETM*", NO_HARDWARE },
		{ PART_TRBE, "tracewell*TRBE*it has none*", NO_HARDWARE },
		{ PART_TRBE, "tracewell*TRBE*hypervisor keeps*", HIDDEN },
		{ PART_TRBE, "tracewell*TRBE*erratum*", REFUSED },
		{ PART_SPE, "tracewell*SPE*has none*", NO_HARDWARE },
		{ PART_SPE, "tracewell*hypervisor keeps SPE*", HIDDEN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		const char *line = klog_find(&doctor->log, refusals[i].pattern);

		if (refusals[i].kind != kind || !line)
			continue;
		finding->cause = refusals[i].cause;
		/* A hypervisor hides a feature by saying that the CPU lacks it. */
		if (doctor->host.hypervisor_sign && !strcmp(finding->cause, NO_HARDWARE))
			finding->cause = HIDDEN;
		finding->detail = doctor_format("the log has \"%s\"", line);
		return true;
	}
	return false;
}

static bool is_skipped(const struct doctor *doctor, int first, int last)
{
	scoped_string list = file_first_line("/sys/module/tracewell_coresight/parameters/skip");

	for_each_part(part, doctor, first, last)
		vec_for_each(name, &part->unbound)
			if (list && strcasestr(list, *name))
				return true;
	return false;
}

bool blame_drivers(const struct doctor *doctor, int first, int last, struct finding *finding)
{
	const char *unbound = unbound_devices(doctor, first, last);
	const struct part *part = &doctor->parts[last];
	bool has_buffer = last >= PART_TRBE && part->described;
	bool has_all_units = last == PART_UNIT && part->devices >= doctor->host.online.count;

	if (has_buffer && doctor->host.kpti) {
		finding->cause = KPTI_IS_ON;
		finding->detail = doctor_format("it unmaps the buffer of %s while a program runs",
						part->noun);
		finding->advice =
			"Add kpti=off to the kernel's command line, and reboot. That weakens KASLR, and leaves a CPU that has Meltdown open to it.";
		return true;
	}
	for (int kind = first; kind <= last; kind++)
		if (doctor->parts[kind].described && blame_by_log(doctor, kind, finding))
			return true;
	if (is_skipped(doctor, first, last)) {
		finding->cause = SKIPPED;
		finding->detail = doctor_format("no driver has %s", unbound);
		finding->advice = "See the parameter skip of tracewell-coresight.";
		return true;
	}
	/* A driver may take its device and yet leave out the CPU. */
	if (!unbound && !has_buffer && !has_all_units)
		return false;
	finding->cause = REFUSED;
	finding->detail = unbound ? doctor_format("no driver took %s", unbound) :
				    doctor_format("%s left out CPUs", part->module);
	finding->advice =
		"The kernel's log says why, unless a device waits for its clock or power.";
	if (doctor->log.fd < 0 && geteuid())
		finding->command = doctor_as_root("tracewell doctor");
	return true;
}

static void mark_reached(const struct graph *graph, const struct device *device, bool *reached)
{
	if (reached[device - graph->devices.at])
		return;
	reached[device - graph->devices.at] = true;
	vec_for_each(wire, &device->outputs)
		mark_reached(graph, wire->to, reached);
}

bool blame_undriven(const struct doctor *doctor, const struct cpus *cpus, struct finding *finding)
{
	const struct graph *graph = &doctor->graph;
	bool *reached = xcalloc(graph->devices.len, sizeof(*reached));
	const char *list = NULL;
	int count = 0;

	vec_for_each(device, &graph->devices)
		if (device->cpu != UNKNOWN && cpus_have(cpus, device->cpu))
			mark_reached(graph, device, reached);
	vec_for_each(device, &graph->devices)
		if (*device->undriven && reached[device - graph->devices.at] &&
		    count++ < NAMED_DEVICES)
			list = doctor_join(list, ", ",
					   doctor_format("%s after %s", device->undriven,
							 device->name));
	free(reached);
	if (!list)
		return false;
	finding->cause = NO_DRIVER;
	finding->detail = doctor_format("no driver has %s", list);
	finding->advice =
		"If firmware has not disabled that block, please report it, with this output.";
	return true;
}

/* What the CPUs' ID registers say of a unit that firmware does not describe. */
static bool blame_by_registers(const struct doctor *doctor, int kind, struct finding *finding)
{
	const struct cpu_units *units = &doctor->host.units;
	const struct cpus *present = &units->present[kind], *withheld = &units->withheld[kind];
	const char *noun = doctor->parts[kind].noun;
	bool lacks_sink = kind == PART_UNIT && !units->present[PART_TRBE].count;

	if (present->count) {
		finding->outcome = FAILED;
		finding->detail = doctor_format("%s, but the ID registers show %s on %s",
						finding->detail,
						kind != PART_UNIT ? noun :
						lacks_sink	  ? "a trace unit" :
								    "ETE and TRBE",
						doctor_keep(cpus_name(present)));
		finding->advice =
			lacks_sink ?
				"They show no TRBE that Linux may use, so firmware must describe a way to a sink." :
				"To use that anyway, add tracewell_common.undescribed=1 to the kernel's command line, and reboot. Firmware may trap the access, which can hang the machine.";
	} else if (withheld->count) {
		finding->cause = HIDDEN;
		finding->detail = doctor_format(
			"the ID registers show %s on %s, and that firmware or a hypervisor keeps it",
			noun, doctor_keep(cpus_name(withheld)));
		finding->advice = "Look for a setting or an update of the firmware.";
	} else if (units->known && kind == PART_SPE && !doctor->host.hypervisor_sign) {
		finding->cause = NO_HARDWARE;
		finding->detail = "the ID registers show no SPE";
	} else {
		return false;
	}
	return true;
}

void blame_firmware(const struct doctor *doctor, int first, int last, const char *what,
		    struct finding *finding)
{
	bool acpi = file_exists(ACPI_TABLES);
	int disabled = 0;

	for_each_part(part, doctor, first, last)
		disabled += part->disabled;
	finding->cause = NOT_DESCRIBED;
	finding->detail = doctor_format("%s no %s",
					acpi ? "ACPI's tables have" : "the device tree has", what);
	if (disabled) {
		finding->advice = doctor_format(
			"Its status is disabled in %d node%s. If the board powers them, enable them with an overlay.",
			disabled, disabled > 1 ? "s" : "");
	} else if (!doctor->parts[last].described && blame_by_registers(doctor, last, finding)) {
		return;
	} else if (doctor->host.hypervisor_sign) {
		finding->cause = HIDDEN;
		finding->detail = doctor_format("%s, and %s", doctor->host.hypervisor_sign,
						finding->detail);
		finding->advice = "Record on the host, or on a bare-metal instance.";
	} else if (!doctor->host.units.known) {
		finding->advice =
			"The CPUs' ID registers may show it. Load the module that reads them, and ask again:";
		finding->command = doctor_as_root("modprobe tracewell-common");
	} else {
		finding->advice = doctor_format(
			"No ID register shows trace hardware that is mapped in memory. If the chip has it, %s.",
			acpi ? "look for a setting or an update of the firmware" :
			       "add it to the device tree with an overlay");
	}
}
