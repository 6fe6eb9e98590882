// SPDX-License-Identifier: GPL-2.0
/* Finds why a part does not serve: another driver, a missing module, a refusal, or firmware. */
#include <stdio.h>
#include <unistd.h>

#include "doctor.h"

#define NAMED_DEVICES 4

#define for_each_part(part, doctor, first, last)                                                \
	for (const struct part *part = &(doctor)->parts[first]; part <= &(doctor)->parts[last]; \
	     part++)

static const char *unloaded_modules(const struct doctor *doctor, int first, int last)
{
	const char *list = NULL;

	for_each_part(part, doctor, first, last)
		if (part->described && !part->loaded)
			list = joined(list, " ", part->module);
	return list;
}

static bool is_installed(const struct doctor *doctor, const char *modules)
{
	const char *file = words("%.*s.ko", (int)strcspn(modules, " "), modules);

	return file_mentions(WORDS(file), "/lib/modules/%s/modules.dep", doctor->release);
}

static const char *how_to_install(const struct doctor *doctor)
{
	return words(
		"Install Tracewell's modules for Linux %s first: its DKMS package, or make install.",
		doctor->release);
}

/* The in-tree module that holds the name of the PMU, or NULL. */
static const char *rival_module(int first)
{
	if (first == PART_SPE)
		return file_exists("/sys/bus/platform/drivers/arm_spe_pmu") ? "arm_spe_pmu" : NULL;
	return file_exists("/sys/bus/coresight") &&
			       !file_exists("/sys/module/tracewell_coresight") &&
			       !file_exists("/sys/bus/amba/drivers/tracewell-etm4") ?
		       "coresight" :
		       NULL;
}

bool blame_rival(const struct doctor *doctor, int first, int last, struct finding *finding)
{
	const char *module = rival_module(first), *drivers = NULL, *unload = "modprobe -r";
	const char *ours = unloaded_modules(doctor, first, last);
	scoped_paths users = files_matching("/sys/module/%s/holders/*", module ?: "");

	if (!module || !ours)
		return false;
	for_each_part(part, doctor, first, last)
		if (part->rival)
			drivers = joined(drivers, ", ", part->rival);
	finding->cause = IN_TREE;
	finding->detail = words("the kernel's own %s is in use%s, so Tracewell's cannot load",
				module,
				drivers && first != PART_SPE ? words(" (%s)", drivers) : "");
	if (!file_exists("/sys/module/%s/initstate", module)) {
		finding->advice =
			words("It is built in. Record with it, or boot a kernel with %s=m.",
			      first == PART_SPE ? "CONFIG_ARM_SPE_PMU" : "CONFIG_CORESIGHT");
		return true;
	}
	vec_for_each(user, &users)
		unload = joined(unload, " ", lbasename(*user));
	finding->advice =
		is_installed(doctor, ours) ?
			"Swap them. Tracewell's file in modprobe.d does so at each boot." :
			how_to_install(doctor);
	finding->command = words("%s %s && %s", as_root(unload), module,
				 as_root(words("modprobe -a %s", ours)));
	return true;
}

bool blame_modules(const struct doctor *doctor, int first, int last, struct finding *finding)
{
	const char *modules = unloaded_modules(doctor, first, last);

	if (!modules)
		return false;
	finding->cause = NOT_LOADED;
	finding->detail = words("firmware describes hardware for %s", modules);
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
	finding->command = as_root(words("modprobe -a %s", modules));
	return true;
}

static const char *unbound_devices(const struct doctor *doctor, int first, int last)
{
	const char *list = NULL;
	int count = 0;

	for_each_part(part, doctor, first, last)
		vec_for_each(name, &part->unbound)
			if (count++ < NAMED_DEVICES)
				list = joined(list, ", ", *name);
	return count > NAMED_DEVICES ? words("%s and %d more", list, count - NAMED_DEVICES) : list;
}

/* What a driver read in the CPU's own registers. */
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
		finding->detail = words("the log has \"%s\"", line);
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
		finding->detail = words("it unmaps the buffer of %s while a program runs",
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
		finding->detail = words("no driver has %s", unbound);
		finding->advice = "See the parameter skip of tracewell-coresight.";
		return true;
	}
	/* A driver may take its device and yet leave out the CPU. */
	if (!unbound && !has_buffer && !has_all_units)
		return false;
	finding->cause = REFUSED;
	finding->detail = unbound ? words("no driver took %s", unbound) :
				    words("%s left out CPUs", part->module);
	finding->advice =
		"The kernel's log says why, unless a device waits for its clock or power.";
	if (doctor->log.fd < 0 && geteuid())
		finding->command = as_root("tracewell doctor");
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
	finding->detail = words("%s no %s", acpi ? "ACPI's tables have" : "the device tree has",
				what);
	if (disabled) {
		finding->advice = words(
			"Its status is disabled in %d node%s. If the board powers them, enable them with an overlay.",
			disabled, disabled > 1 ? "s" : "");
	} else if (doctor->host.hypervisor_sign) {
		finding->cause = HIDDEN;
		finding->detail = words("%s, and %s", doctor->host.hypervisor_sign,
					finding->detail);
		finding->advice = "Record on the host, or on a bare-metal instance.";
	} else {
		finding->advice =
			words("Whether the chip has it cannot be seen from here. If it does, %s.",
			      acpi ? "look for a setting or an update of the firmware" :
				     "add it to the device tree with an overlay");
	}
}
