/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a command line by a table of options, which is also the command's help. */
#ifndef TRACEWELL_CLI_USAGE_H
#define TRACEWELL_CLI_USAGE_H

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
	const char *commands; /* the commands that take the option, or NULL for all */
};

#define HELP_OPTION { "help", NULL, 'h', "print this" }

struct usage {
	const struct option_row *rows; /* up to one with no name */
	const char *short_options; /* as getopt() takes them */
	/*
	 * Describes the operands in the help. If NULL, operands are refused; else they start at
	 * optind.
	 */
	const char *operands;
	/* Handles one option. It prints an error before it returns false. */
	bool (*take)(void *request, int key, const char *argument);
};

/* Gives each option to @usage->take. Exits on --help and on wrong usage. */
void usage_parse(const struct usage *usage, void *request, int argc, char **argv);
/* Points to --help and exits. Call it after printing the error. */
void usage_refuse(const char *command) ATTRIBUTE_NORETURN;

#endif
