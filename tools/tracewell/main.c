// SPDX-License-Identifier: GPL-2.0
#include <locale.h>
#include <stdio.h>

#include "cmd/command.h"
#include "live/live.h"

#define VERSION "0.1.0"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "info", cmd_info, "what a recording holds, and why any of it does not decode" },
	{ "report", cmd_report, "hot functions: instructions, or samples, latency and sources" },
	{ "branches", cmd_branches, "each taken branch, exception and gap of a CoreSight trace" },
	{ "samples", cmd_samples, "each record of an SPE recording" },
	{ "export", cmd_export, "profiles for compilers and viewers; timelines; coverage" },
	{ "bundle", cmd_bundle, "gathers a recording and its binaries, to read on any machine" },
	{ "catch", cmd_catch, "keeps tracing, and saves what led to a slow call or a crash" },
	{ "doctor", cmd_doctor, "whether this machine can trace, and if not, what to do" },
	{ "topology", cmd_topology, "how this machine's CoreSight devices connect" },
	{ "ids", cmd_ids, "who holds which trace ID on this machine; with --watch, live" },
	{ "pack", cmd_pack, "makes a recording of a kernel's crash, or of a capture without perf" },
};

static int main_usage(FILE *to, enum status status)
{
	fputs("Usage: tracewell COMMAND [OPTION]...\n\n", to);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(to, "  %-9s %s\n", commands[i].name, commands[i].summary);
	fputs("\ntracewell COMMAND --help lists its options, and tracewell --version the release.\n",
	      to);
	return status;
}

int main(int argc, char **argv)
{
	/* Output is UTF-8 in every locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	xmalloc_set_program_name("tracewell");
	if (argc < 2)
		return main_usage(stderr, STATUS_USAGE);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[1], commands[i].name))
			return commands[i].run(argc - 1, argv + 1);
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
		return main_usage(stdout, STATUS_DONE);
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-v") || !strcmp(argv[1], "version"))
		return puts("tracewell " VERSION) < 0 ? STATUS_UNUSABLE : STATUS_DONE;
	complain("there is no command '%s'", argv[1]);
	return main_usage(stderr, STATUS_USAGE);
}
