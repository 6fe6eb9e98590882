// SPDX-License-Identifier: GPL-2.0
/* doctor's checks of CoreSight and SPE: which CPUs have each, and why the others do not. */
#include <linux/tracewell/spe-bias.h>
#include <stdio.h>
#include <unistd.h>

#include "live/doctor/doctor.h"

#define NAMED_DEVICES 4

#define IDS_PER_SINK 111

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

/*
 * Each blame_ function tests one reason why the parts from @first to @last cannot be used. If the
 * reason applies, it fills in @finding and returns true.
 */
static bool blame_other_driver(const struct doctor *doctor, int first, int last,
			       struct finding *finding)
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
	if (!file_exists("/sys/module/%s/initstate", module)) {
		finding->advice = doctor_format(
			"It is built in. Record with it, or boot a kernel with %s=m.",
			first == PART_SPE ? "CONFIG_ARM_SPE_PMU" : "CONFIG_CORESIGHT");
		return true;
	}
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

static bool blame_modules(const struct doctor *doctor, int first, int last, struct finding *finding)
{
	const char *modules = unloaded_modules(doctor, first, last);

	if (!modules)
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

static bool blame_drivers(const struct doctor *doctor, int first, int last, struct finding *finding)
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

/* The last resort: firmware does not describe @what. */
static void blame_firmware(const struct doctor *doctor, int first, int last, const char *what,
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
	} else if (doctor->host.hypervisor_sign) {
		finding->cause = HIDDEN;
		finding->detail = doctor_format("%s, and %s", doctor->host.hypervisor_sign,
						finding->detail);
		finding->advice = "Record on the host, or on a bare-metal instance.";
	} else {
		finding->advice = doctor_format(
			"Whether the chip has it cannot be seen from here. If it does, %s.",
			acpi ? "look for a setting or an update of the firmware" :
			       "add it to the device tree with an overlay");
	}
}

static struct cpus online_except(const struct doctor *doctor, const struct cpus *cpus)
{
	struct cpus rest = {};

	cpus_for_each(cpu, &doctor->host.online)
		if (!cpus_have(cpus, cpu))
			cpus_add(&rest, cpu);
	return rest;
}

static bool means_absence(const struct finding *finding)
{
	return !strcmp(finding->cause, NO_HARDWARE) || !strcmp(finding->cause, HIDDEN);
}

static void doctor_report_cpus(struct doctor *doctor, struct finding *finding,
			       const struct cpus *cpus, const char *lack)
{
	finding->detail = doctor_format("%s for %s; %s", lack, doctor_keep(cpus_name(cpus)),
					finding->detail);
	doctor_report_finding(doctor, *finding);
}

static void explain_no_unit(struct doctor *doctor, const struct cpus *cpus)
{
	struct finding finding = { "coresight", FAILED };
	bool all = cpus->count == doctor->host.online.count;

	if (!blame_drivers(doctor, PART_UNIT, PART_UNIT, &finding))
		blame_firmware(doctor, PART_UNIT, PART_UNIT, "such ETMv4 or ETE", &finding);
	if (all && means_absence(&finding))
		finding.outcome = ABSENT;
	if (!all)
		finding.advice = doctor_join(finding.advice, " ",
					     "Until then, perf needs -C with the other CPUs.");
	doctor_report_cpus(doctor, &finding, cpus, "no trace unit");
}

static void explain_no_sink(struct doctor *doctor, const struct cpus *cpus)
{
	struct finding finding = { "coresight", FAILED };

	if (!blame_drivers(doctor, PART_LINK, PART_TRBE, &finding)) {
		blame_firmware(doctor, PART_LINK, PART_TRBE, "way to a TMC or TRBE", &finding);
		finding.command = "tracewell topology";
	}
	doctor_report_cpus(doctor, &finding, cpus, "no sink");
}

/* Returns whether a sink has more CPUs than IDs. */
static bool list_sinks(struct doctor *doctor, const struct cpus *usable)
{
	const char *list = NULL, *crowded = NULL;
	struct cpus with_trbe = {};

	vec_for_each(sink, &doctor->graph.devices) {
		struct cpus users = {}, *set = sink->rank == SINK_OF_CPU ? &with_trbe : &users;

		vec_for_each(source, &doctor->graph.devices)
			if (source->default_sink == sink && cpus_have(usable, source->cpu))
				cpus_add(set, source->cpu);
		if (users.count)
			list = doctor_join(list, "; ",
					   doctor_format("%s to %s", doctor_keep(cpus_name(&users)),
							 sink->name));
		if (users.count > IDS_PER_SINK)
			crowded = doctor_format("%s has %d IDs for %d CPUs", sink->name,
						IDS_PER_SINK, users.count);
	}
	if (with_trbe.count)
		list = doctor_join(list, "; ",
				   doctor_format("%s to TRBE", doctor_keep(cpus_name(&with_trbe))));
	doctor_report(doctor, "coresight", PASSED, NULL, list);
	if (crowded)
		doctor_report(
			doctor, "coresight", WARNED, TOO_FEW_IDS, crowded,
			"Record fewer at a time: with perf record -C, or with taskset and --per-thread.");
	return crowded;
}

static void check_paths(struct doctor *doctor)
{
	struct cpus traced = {}, without_sink = {}, usable = {}, untraced;
	struct finding unloaded = { "coresight", FAILED };
	bool ids_are_short = false;

	vec_for_each(source, &doctor->graph.devices) {
		if (!cpus_have(&doctor->host.online, source->cpu))
			continue;
		cpus_add(&traced, source->cpu);
		cpus_add(source->default_sink ? &usable : &without_sink, source->cpu);
	}
	untraced = online_except(doctor, &traced);
	if (usable.count)
		ids_are_short = list_sinks(doctor, &usable);
	/* A module that no CPU needs may have been left out on purpose. */
	if (usable.count == doctor->host.online.count)
		unloaded.outcome = WARNED;
	if (blame_modules(doctor, PART_UNIT, PART_TRBE, &unloaded)) {
		doctor_report_finding(doctor, unloaded);
	} else {
		if (untraced.count)
			explain_no_unit(doctor, &untraced);
		if (without_sink.count)
			explain_no_sink(doctor, &without_sink);
	}
	if (usable.count)
		doctor_try_coresight(doctor, &usable, ids_are_short ? IDS_PER_SINK : 0);
}

/*
 * Kernels before 6.6 make AMBA devices of ACPI's trace units, and drop those without MMIO
 * registers.
 */
static bool blame_old_acpi(struct finding *finding)
{
	if (!file_exists("/sys/bus/acpi/devices/ARMHC500:00") ||
	    !file_number(1, "/sys/bus/acpi/devices/ARMHC500:00/status"))
		return false;
	finding->cause = UNFIT_KERNEL;
	finding->detail = "ACPI's tables have trace units, and this kernel makes no device of them";
	finding->advice = "Boot Linux 6.6 or later.";
	return true;
}

void doctor_check_coresight(struct doctor *doctor)
{
	struct finding finding = { "coresight", FAILED };

	if (!doctor->parts[PART_UNIT].described) {
		if (!blame_old_acpi(&finding))
			blame_firmware(doctor, PART_UNIT, PART_UNIT, "ETMv4 or ETE", &finding);
		finding.outcome = ABSENT;
	} else if (!blame_other_driver(doctor, PART_UNIT, PART_TRBE, &finding)) {
		check_paths(doctor);
		return;
	}
	doctor_report_finding(doctor, finding);
}

static bool all_lack_spe(const struct doctor *doctor, const struct cpus *cpus,
			 struct finding *finding)
{
	const char *names = NULL;

	vec_for_each(model, &doctor->host.models) {
		bool concerned = false;

		cpus_for_each(cpu, &model->cpus)
			concerned |= cpus_have(cpus, cpu);
		if (concerned && !model->lacks_spe)
			return false;
		if (concerned)
			names = doctor_join(names, " or ", model->name);
	}
	finding->cause = NO_HARDWARE;
	finding->detail = doctor_format("no %s has SPE", names);
	return true;
}

/* perf re-enables only its first AUX event after a read, and gives up on a CPU that lacks that. */
static bool spe_pmus_clash(struct doctor *doctor, const struct paths *pmus)
{
	if (pmus->len < 2 || !doctor->working || !strstr(doctor->working, "SPE"))
		return false;
	vec_for_each(pmu, pmus) {
		struct cpus cpus = file_cpus(doctor_format("%s/cpumask", *pmu));

		if (doctor_spe_fails_as_one(doctor, &cpus))
			return true;
	}
	return false;
}

static void give_commands_by_pmu(struct doctor *doctor, const struct paths *pmus)
{
	vec_for_each(pmu, pmus) {
		struct cpus cpus = file_cpus(doctor_format("%s/cpumask", *pmu));

		doctor_report(
			doctor, "spe test", WARNED, SEVERAL_PMUS,
			doctor_format(
				"this perf exits when it records arm_spe// on more than one, such as %s",
				lbasename(*pmu)),
			doctor_format("Name the PMU, and keep the program on %s.",
				      doctor_keep(cpus_name(&cpus))),
			doctor_format(
				"perf record -e %s/load_filter=1,jitter=1/u -- taskset -c %s ./program",
				lbasename(*pmu), doctor_keep(cpus_list(&cpus))));
	}
}

static void warn_of_bias(struct doctor *doctor, const struct cpus *sampled)
{
	vec_for_each(model, &doctor->host.models) {
		u32 erratum = tw_spe_bias_erratum(model->midr);
		struct cpus biased = {};

		cpus_for_each(cpu, &model->cpus)
			if (erratum && cpus_have(sampled, cpu))
				cpus_add(&biased, cpu);
		if (biased.count)
			doctor_report(
				doctor, "spe", WARNED, BIASED,
				doctor_format("erratum %u on %s", erratum,
					      doctor_keep(cpus_name(&biased))),
				"Some operations are sampled more often than others, so do not trust their shares of a profile.");
	}
}

/* Returns the CPUs that have a PMU. */
static struct cpus try_spe_pmus(struct doctor *doctor)
{
	scoped_paths pmus = files_matching(PMUS "/arm_spe_*");
	struct cpus sampled = {};

	vec_for_each(pmu, &pmus) {
		struct cpus cpus = file_cpus(doctor_format("%s/cpumask", *pmu));

		doctor_report(doctor, "spe", PASSED, NULL,
			      doctor_format("%s on %s", lbasename(*pmu),
					    doctor_keep(cpus_name(&cpus))));
		doctor_try_spe(doctor, lbasename(*pmu), &cpus);
		cpus_for_each(cpu, &cpus)
			cpus_add(&sampled, cpu);
	}
	if (spe_pmus_clash(doctor, &pmus))
		give_commands_by_pmu(doctor, &pmus);
	warn_of_bias(doctor, &sampled);
	return sampled;
}

static void check_spe_cpus(struct doctor *doctor)
{
	struct cpus sampled = try_spe_pmus(doctor), rest = online_except(doctor, &sampled);
	struct finding finding = { "spe", FAILED };

	if (!rest.count)
		return;
	if (!all_lack_spe(doctor, &rest, &finding))
		blame_drivers(doctor, PART_SPE, PART_SPE, &finding);
	/* perf records on the CPUs that have it, and many chips give it to only some. */
	if (sampled.count || means_absence(&finding))
		finding.outcome = ABSENT;
	doctor_report_cpus(doctor, &finding, &rest, "no PMU");
}

void doctor_check_spe(struct doctor *doctor)
{
	const struct part *spe = &doctor->parts[PART_SPE];
	struct finding finding = { "spe", spe->described ? FAILED : ABSENT };

	if (spe->described) {
		if (!blame_other_driver(doctor, PART_SPE, PART_SPE, &finding) &&
		    !blame_modules(doctor, PART_SPE, PART_SPE, &finding)) {
			check_spe_cpus(doctor);
			return;
		}
	} else if (all_lack_spe(doctor, &doctor->host.online, &finding)) {
		finding.outcome = ABSENT;
	} else if (spe->unsure && !doctor->host.hypervisor_sign) {
		finding.outcome = UNDETERMINED;
		finding.detail =
			"the kernel has no device for it, and only root may read ACPI's MADT";
		finding.command = doctor_as_root("tracewell doctor");
	} else {
		blame_firmware(doctor, PART_SPE, PART_SPE, "SPE", &finding);
	}
	doctor_report_finding(doctor, finding);
}
