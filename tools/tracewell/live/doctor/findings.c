// SPDX-License-Identifier: GPL-2.0
/* Wording and printing what doctor's checks find. */
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/table.h"
#include "live/doctor/doctor.h"

#define MARGIN	   25
#define LINE_WIDTH 100

static const struct column columns[] = {
	{ "check" }, { "status" }, { "cause" }, { "detail" }, { "advice" }, { "command" }, {},
};

static const struct table table = { columns, true };

static const char *const statuses[] = {
	[PASSED] = "ok",   [NOTED] = "info",	       [WARNED] = "warn",
	[ABSENT] = "none", [UNDETERMINED] = "unknown", [FAILED] = "FAIL",
};

const char *doctor_keep(char *text)
{
	static DECLARE_VEC(char *) kept;

	return *vec_push(&kept) = text;
}

const char *doctor_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	return doctor_keep(text);
}

const char *doctor_join(const char *list, const char *separator, const char *item)
{
	return list ? doctor_format("%s%s%s", list, separator, item) : item;
}

const char *doctor_as_root(const char *command)
{
	return geteuid() ? doctor_format("sudo %s", command) : command;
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
	print_paragraph(doctor_join(finding->cause, ": ", finding->detail),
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

static void doctor_print_row(const struct finding *finding)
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

void doctor_begin(const struct doctor *doctor)
{
	struct text header = {};

	if (doctor->csv)
		table_header(&table, &header);
	table_print(&header);
}

/* Print at once, so that the output shows how far doctor came if the hardware hangs the machine. */
void doctor_report_finding(struct doctor *doctor, struct finding finding)
{
	doctor->failed |= finding.outcome == FAILED;
	(doctor->csv ? doctor_print_row : print_finding)(&finding);
	fflush(stdout);
}
