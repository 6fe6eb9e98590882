/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a command line by a table of options, which is also the command's help. */
#ifndef TRACEWELL_CMD_USAGE_H
#define TRACEWELL_CMD_USAGE_H

#include <getopt.h>

#include "base/text.h"

enum status {
	STATUS_DONE,
	STATUS_UNUSABLE,
	STATUS_USAGE,
};

struct option_row {
	const char *name, *argument;
	char key;
	const char *help;
	const char *commands; /* that take it, if not all that share the table */
};

#define HELP_OPTION { "help", NULL, 'h', "print this" }

struct usage {
	const struct option_row *rows; /* up to one with no name */
	const char *short_options; /* as getopt() takes them */
	/* For the help. With NULL they are refused; else they begin at optind. */
	const char *operands;
	/* Says why it returns false. */
	bool (*take)(void *request, int key, const char *argument);
};

/* Gives each option to @usage->take. Exits on --help and on wrong usage. */
void usage_parse(const struct usage *usage, void *request, int argc, char **argv);
/* For after a complaint. */
void usage_refuse(const char *command) ATTRIBUTE_NORETURN;

#endif
