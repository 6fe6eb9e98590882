// SPDX-License-Identifier: GPL-2.0
/* tracewell doctor: runs the checks in order, and concludes. */
#include <fnmatch.h>
#include <unistd.h>

#include "cli/output.h"
#include "live/doctor/doctor.h"
#include "live/live.h"

#define QUOTED_LINES 20

static const struct option_row options[] = {
	{ "csv", NULL, 'c', "print RFC 4180, with a row for each finding" },
	HELP_OPTION,
	{},
};

static bool is_of_tracing(const struct klog_line *line)
{
	return !fnmatch("*@(tracewell|coresight|arm_spe|trbe)*", line->text, FNM_EXTMATCH);
}

static void quote_log(struct doctor *doctor)
{
	int left = 0;

	klog_update(&doctor->log);
	if (doctor->log.fd < 0)
		doctor_report(doctor, "log", UNDETERMINED, NULL, "the kernel's log may not be read",
			      "The drivers say there why they refuse something.",
			      geteuid() ? doctor_as_root("tracewell doctor") : NULL);
	vec_for_each(line, &doctor->log.lines)
		left += is_of_tracing(line);
	vec_for_each(line, &doctor->log.lines)
		if (is_of_tracing(line) && left-- <= QUOTED_LINES)
			doctor_report(doctor, "log", NOTED, NULL,
				      doctor_format("[%.3f] %s", (double)line->microseconds / 1e6,
						    line->text));
}

static void doctor_examine(struct doctor *doctor)
{
	if (!doctor_check_machine(doctor) || !doctor_check_kernel(doctor))
		return;
	doctor_check_perf(doctor);
	doctor_check_rights(doctor);
	doctor_check_kcore(doctor);
	doctor_check_recorder(doctor);
	parts_read(doctor->parts);
	doctor->graph = graph_read();
	doctor_check_coresight(doctor);
	doctor_check_spe(doctor);
	quote_log(doctor);
}

static void doctor_conclude(struct doctor *doctor)
{
	const char *verdict = doctor->failed ? "tracing does not work; see each FAIL above" :
					       "this machine shows no tracing hardware";

	if (doctor->working)
		verdict = doctor_format("this machine records %s%s", doctor->working,
					doctor->failed ? ", but see each FAIL above" : "");
	doctor_report(doctor, "result", doctor->working && !doctor->failed ? PASSED : FAILED, NULL,
		      verdict);
}

static bool doctor_take(void *doctor, int key, const char *text)
{
	((struct doctor *)doctor)->csv = true;
	return true;
}

int cmd_doctor(int argc, char **argv)
{
	static struct doctor doctor;

	usage_parse(&(struct usage){ options, "h", .take = doctor_take }, &doctor, argc, argv);
	doctor_begin(&doctor);
	doctor_examine(&doctor);
	doctor_conclude(&doctor);
	return output_close(true) && !doctor.failed ? STATUS_DONE : STATUS_UNUSABLE;
}
