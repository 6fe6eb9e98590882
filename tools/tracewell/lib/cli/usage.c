// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "cli/usage.h"

#define for_each_row(row, usage) \
	for (const struct option_row *row = (usage)->rows; row->name; row++)

static bool is_for(const struct option_row *row, const char *command)
{
	return !row->commands || strstr(row->commands, command);
}

static void print_help(const struct usage *usage, const char *command)
{
	size_t width = 0;

	for_each_row(row, usage)
		width = max(width,
			    strlen(row->name) + (row->argument ? strlen(row->argument) + 2 : 1));
	printf("Usage: tracewell %s %s[OPTION]...\n\n", command, usage->operands ?: "");
	for_each_row(row, usage) {
		char brief[] = { '-', row->key, ',', '\0' };

		if (is_for(row, command))
			printf("  %3s --%s %-*s%s\n",
			       strchr(usage->short_options, row->key) ? brief : "", row->name,
			       (int)(width - strlen(row->name)), row->argument ?: "", row->help);
	}
}

static bool check_command(const struct usage *usage, int key, const char *command)
{
	for_each_row(row, usage) {
		if (row->key != key || is_for(row, command))
			continue;
		if (strchr(row->commands, ' '))
			return complain("%s takes no --%s", command, row->name);
		return complain("only %s takes --%s", row->commands, row->name);
	}
	return true;
}

void usage_refuse(const char *command)
{
	complain("see tracewell %s --help", command);
	exit(STATUS_USAGE);
}

void usage_parse(const struct usage *usage, void *request, int argc, char **argv)
{
	DECLARE_VEC(struct option) options = {};
	bool ok = true;
	int key = 0;

	for_each_row(row, usage)
		*vec_push(&options) = (struct option){ row->name, !!row->argument, NULL, row->key };
	vec_push(&options);
	while (ok && (key = getopt_long(argc, argv, usage->short_options, options.at, NULL)) != -1)
		ok = key != '?' && key != 'h' && check_command(usage, key, argv[0]) &&
		     usage->take(request, key, optarg);
	free(options.at);
	if (key == 'h') {
		print_help(usage, argv[0]);
		exit(STATUS_DONE);
	}
	if (ok && !usage->operands && optind < argc)
		ok = complain("unexpected '%s'", argv[optind]);
	if (!ok)
		usage_refuse(argv[0]);
}
