// SPDX-License-Identifier: GPL-2.0
/* doctor's checks of CoreSight and SPE: which CPUs have each, and why the others do not. */
#include <linux/tracewell/spe-bias.h>
#include <stdio.h>
#include <unistd.h>

#include "live/doctor/blame.h"

#define IDS_PER_SINK 111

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
		finding.advice = doctor_join(
			finding.advice, " ",
			doctor_is_built_in(PART_UNIT) ?
				"Until then, perf needs -C with the other CPUs." :
				"Until then, a recording has a hole wherever it runs there.");
	doctor_report_cpus(doctor, &finding, cpus, "no trace unit");
}

static void explain_no_sink(struct doctor *doctor, const struct cpus *cpus)
{
	struct finding finding = { "coresight", FAILED };

	if (!blame_drivers(doctor, PART_LINK, PART_TRBE, &finding) &&
	    !blame_undriven(doctor, cpus, &finding)) {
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

void doctor_check_coresight(struct doctor *doctor)
{
	struct finding finding = { "coresight", FAILED };

	if (!doctor->parts[PART_UNIT].described) {
		finding.outcome = ABSENT;
		blame_firmware(doctor, PART_UNIT, PART_UNIT, "ETMv4 or ETE", &finding);
	} else if (doctor_note_built_in(doctor, PART_UNIT) ||
		   !blame_other_driver(doctor, PART_UNIT, PART_TRBE, &finding)) {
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
		if (doctor_note_built_in(doctor, PART_SPE) ||
		    (!blame_other_driver(doctor, PART_SPE, PART_SPE, &finding) &&
		     !blame_modules(doctor, PART_SPE, PART_SPE, &finding))) {
			check_spe_cpus(doctor);
			return;
		}
	} else if (all_lack_spe(doctor, &doctor->host.online, &finding)) {
		finding.outcome = ABSENT;
	} else if (spe->unsure && !doctor->host.hypervisor_sign &&
		   (!doctor->host.units.known || doctor->host.units.present[PART_SPE].count)) {
		finding.outcome = UNDETERMINED;
		finding.detail =
			"the kernel has no device for it, and only root may read ACPI's MADT";
		finding.command = doctor_as_root("tracewell doctor");
	} else {
		blame_firmware(doctor, PART_SPE, PART_SPE, "SPE", &finding);
	}
	doctor_report_finding(doctor, finding);
}
