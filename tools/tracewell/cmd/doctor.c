// SPDX-License-Identifier: GPL-2.0
/* tracewell doctor: runs the checks in order, and prints what they find. */
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "doctor.h"
#include "live.h"
#include "out/output.h"

#define MARGIN	     25
#define LINE_WIDTH   100
#define QUOTED_LINES 20

static const struct option_row options[] = {
	{ "csv", NULL, 'c', "print RFC 4180, with a row for each finding" },
	HELP_OPTION,
	{},
};

static const struct column columns[] = {
	{ "check" }, { "status" }, { "cause" }, { "detail" }, { "advice" }, { "command" }, {},
};

static const struct table table = { columns, true };

static const char *const statuses[] = {
	[PASSED] = "ok",   [NOTED] = "info",	 [WARNED] = "warn",
	[ABSENT] = "none", [UNTOLD] = "unknown", [FAILED] = "FAIL",
};

const char *keep(char *text)
{
	static DECLARE_VEC(char *) kept;

	return *vec_push(&kept) = text;
}

const char *words(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	return keep(text);
}

const char *joined(const char *list, const char *separator, const char *item)
{
	return list ? words("%s%s%s", list, separator, item) : item;
}

const char *as_root(const char *command)
{
	return geteuid() ? words("sudo %s", command) : command;
}

/* Begins at the margin, and breaks lines between words where they would pass @width. */
static void print_paragraph(const char *text, size_t width)
{
	struct text safe = {};
	const char *rest;

	text_add_escaped(&safe, text);
	text_add(&safe, "", 1);
	for (rest = safe.data; strlen(rest) > width - MARGIN;) {
		const char *space = memrchr(rest, ' ', width - MARGIN + 1) ?: strchr(rest, ' ');

		if (!space)
			break;
		printf("%.*s\n%*s", (int)(space - rest), rest, MARGIN, "");
		rest = space + 1;
	}
	puts(rest);
	free(safe.data);
}

static void print_finding(const struct finding *finding)
{
	printf("%-8s%-*s", statuses[finding->outcome], MARGIN - 8, finding->check);
	/* The log's lines and a command stay whole, for search and for pasting. */
	print_paragraph(joined(finding->cause, ": ", finding->detail),
			strcmp(finding->check, "log") ? LINE_WIDTH : SIZE_MAX);
	if (finding->advice) {
		printf("%*s", MARGIN, "");
		print_paragraph(finding->advice, LINE_WIDTH);
	}
	if (finding->command) {
		printf("%*s$ ", MARGIN, "");
		print_paragraph(finding->command, SIZE_MAX);
	}
}

static void print_row(const struct finding *finding)
{
	const char *const cells[] = { finding->check,  statuses[finding->outcome],
				      finding->cause,  finding->detail,
				      finding->advice, finding->command };
	struct text out = {};
	struct cursor cursor = { &table, &out };

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		cell_text(&cursor, cells[i]);
	table_print(&out);
}

/* At once, so that the output shows how far it came if the hardware hangs the machine. */
void doctor_tell(struct doctor *doctor, struct finding finding)
{
	doctor->failed |= finding.outcome == FAILED;
	(doctor->csv ? print_row : print_finding)(&finding);
	fflush(stdout);
}

static bool is_of_tracing(const struct klog_line *line)
{
	return !fnmatch("*@(tracewell|coresight|arm_spe|trbe)*", line->text, FNM_EXTMATCH);
}

static void quote_log(struct doctor *doctor)
{
	int left = 0;

	klog_update(&doctor->log);
	if (doctor->log.fd < 0)
		tell(doctor, "log", UNTOLD, NULL, "the kernel's log may not be read",
		     "The drivers say there why they refuse something.",
		     geteuid() ? as_root("tracewell doctor") : NULL);
	vec_for_each(line, &doctor->log.lines)
		left += is_of_tracing(line);
	vec_for_each(line, &doctor->log.lines)
		if (is_of_tracing(line) && left-- <= QUOTED_LINES)
			tell(doctor, "log", NOTED, NULL,
			     words("[%.3f] %s", (double)line->microseconds / 1e6, line->text));
}

static void examine(struct doctor *doctor)
{
	if (!check_machine(doctor) || !check_kernel(doctor))
		return;
	check_perf(doctor);
	check_rights(doctor);
	parts_read(doctor->parts);
	doctor->graph = graph_read();
	check_coresight(doctor);
	check_spe(doctor);
	quote_log(doctor);
}

static void conclude(struct doctor *doctor)
{
	const char *verdict = doctor->failed ? "tracing does not work; see each FAIL above" :
					       "this machine shows no tracing hardware";

	if (doctor->working)
		verdict = words("this machine records %s%s", doctor->working,
				doctor->failed ? ", but see each FAIL above" : "");
	tell(doctor, "result", doctor->working && !doctor->failed ? PASSED : FAILED, NULL, verdict);
}

static bool take(void *doctor, int key, const char *text)
{
	((struct doctor *)doctor)->csv = true;
	return true;
}

int cmd_doctor(int argc, char **argv)
{
	static struct doctor doctor;
	struct text header = {};

	usage_parse(&(struct usage){ options, "h", .take = take }, &doctor, argc, argv);
	if (doctor.csv)
		table_header(&table, &header);
	table_print(&header);
	examine(&doctor);
	conclude(&doctor);
	return output_close(true) && !doctor.failed ? STATUS_DONE : STATUS_UNUSABLE;
}
