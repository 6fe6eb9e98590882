// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "base/scan.h"
#include "command.h"
#include "file/input.h"
#include "profile.h"

#define MAX_THREADS	256
#define DEFAULT_THREADS 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SHORT_OPTIONS	"i:o:s:C:k:j:h"
#define HELP_COLUMN	18
#define LISTS		"info report branches samples"

static const struct option_row {
	const char *name, *argument;
	char key;
	const char *commands; /* that take it; NULL for all */
	const char *help;
} rows[] = {
	{ "format", "FORMAT", 'F', "export", "autofdo, llvm, bolt, folded or chrome" },
	{ "binary", "NAME", 'B', "export", "only this one: a file, a name or a build ID" },
	{ "input", "FILE", 'i', NULL, "the recording, or - for a pipe (default: perf.data)" },
	{ "output", "FILE", 'o', NULL, "write here, not to standard output" },
	{ "csv", NULL, 'c', LISTS, "print RFC 4180, not a table" },
	{ "sort", "KEYS", 's', "report", "group by symbol, dso, thread, cpu, line" },
	{ "view", "VIEW", 'v', "report", "of SPE: cacheline, address or latency" },
	{ "data-source", "ENC", 'd', NULL, "what SPE's codes mean, as 0=l1d,8=l2, or a file" },
	{ "cpu", "LIST", 'C', NULL, "only these CPUs, as 0,2-3" },
	{ "pid", "LIST", 'p', NULL, "only these processes" },
	{ "tid", "LIST", 'T', NULL, "only these threads" },
	{ "time", "FROM,TO", 't', NULL, "only this span, in seconds; either end may be empty" },
	{ "symfs", "DIR", 'f', NULL, "look for binaries under this directory" },
	{ "buildid-dir", "DIR", 'b', NULL, "perf's build-ID cache (default: ~/.debug)" },
	{ "vmlinux", "FILE", 'k', NULL, "the host's kernel" },
	{ "guestvmlinux", "FILE", 'g', NULL, "the guest's kernel" },
	{ "jobs", "N", 'j', NULL, "decode on N threads (default: one a CPU, up to 8)" },
	{ "opencsd", NULL, 'O', NULL, "follow all code with OpenCSD's slower decoder" },
	{ "help", NULL, 'h', NULL, "print this" },
};

static bool is_for(const struct option_row *row, const char *command)
{
	return !row->commands || strstr(row->commands, command);
}

static void print_help(const char *command)
{
	printf("Usage: tracewell %s [OPTION]...\n\n", command);
	for (const struct option_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		char brief[] = { '-', row->key, ',', '\0' };

		if (is_for(row, command))
			printf("  %3s --%s %-*s%s\n", strchr(SHORT_OPTIONS, row->key) ? brief : "",
			       row->name, HELP_COLUMN - (int)strlen(row->name), row->argument ?: "",
			       row->help);
	}
}

static bool check_command(int key, const char *command)
{
	for (const struct option_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		if (row->key != key || is_for(row, command))
			continue;
		if (strchr(row->commands, ' '))
			return complain("%s takes no --%s", command, row->name);
		return complain("only %s takes --%s", row->commands, row->name);
	}
	return true;
}

static bool parse_ids(struct id_list *list, const char *text)
{
	u64 id;

	do {
		if (!take_number(&text, INT_MAX, &id))
			return false;
		*vec_push(list) = (int)id;
	} while (take_char(&text, ','));
	return take_char(&text, '\0');
}

static bool parse_times(struct filter *filter, const char *text)
{
	filter->by_time = true;
	filter->to = UINT64_MAX;
	take_time(&text, &filter->from);
	if (take_char(&text, ','))
		take_time(&text, &filter->to);
	return take_char(&text, '\0') && filter->from <= filter->to;
}

static bool parse_groups(unsigned int *groups, const char *text)
{
	static const struct {
		const char *name;
		unsigned int groups;
	} keys[] = {
		{ "symbol", GROUP_SYMBOL | GROUP_DSO },
		{ "sym", GROUP_SYMBOL | GROUP_DSO },
		{ "dso", GROUP_DSO },
		{ "library", GROUP_DSO },
		{ "thread", GROUP_THREAD },
		{ "tid", GROUP_THREAD },
		{ "cpu", GROUP_CPU },
		{ "line", GROUP_LINE | GROUP_SYMBOL | GROUP_DSO },
		{ "srcline", GROUP_LINE | GROUP_SYMBOL | GROUP_DSO },
	};

	do {
		size_t len, i = 0;

		skip_spaces(&text);
		len = strcspn(text, ", \t");
		while (strlen(keys[i].name) != len || strncasecmp(text, keys[i].name, len))
			if (++i == ARRAY_SIZE(keys))
				return false;
		*groups |= keys[i].groups;
		text += len;
	} while (take_char(&text, ','));
	return take_char(&text, '\0');
}

static bool parse_view(enum report_view *view, const char *text)
{
	static const char *const names[] = {
		[VIEW_CACHE_LINE] = "cacheline",
		[VIEW_ADDRESS] = "address",
		[VIEW_LATENCY] = "latency",
	};

	for (*view = VIEW_CACHE_LINE; *view < ARRAY_SIZE(names); ++*view)
		if (is_word(text, names[*view]))
			return true;
	return false;
}

static bool parse_encoding(struct tw_spe_description *encoding, const char *text)
{
	struct span entries = { (const u8 *)text, strlen(text) };
	char *problem;

	if (!access(text, F_OK)) {
		if (!input_map(text, &entries))
			return false;
	} else if (!strchr(text, '=')) {
		return complain("cannot read %s; --data-source takes a file, or 0=l1d,8=l2", text);
	}
	if (span_starts_with(entries, BYTE_ORDER_MARK))
		span_take(&entries, strlen(BYTE_ORDER_MARK));
	problem = description_parse(encoding, (const char *)entries.data, entries.size);
	if (!problem)
		return encoding->count || complain("--data-source has no entries");
	complain("--data-source is malformed at %s", problem);
	free(problem);
	return false;
}

static bool parse_path(const char **path, const char *text)
{
	*path = text;
	if (access(text, R_OK)) {
		complain("cannot read %s: %s", text, strerror(errno));
		exit(STATUS_UNUSABLE);
	}
	return true;
}

/* The binaries may yet be found elsewhere, so this is no error. */
static bool parse_directory(const char **path, const char *text, const char *option)
{
	char *inside = concat(text, "/.", NULL);

	*path = text;
	if (access(inside, X_OK))
		complain("%s: cannot search %s: %s", option, text, strerror(errno));
	free(inside);
	return true;
}

static bool parse_one(struct session *session, int option, const char *text, const char *command)
{
	u64 threads = 0;

	switch (option) {
	case 'i':
		session->input = text;
		*vec_push(&session->inputs) = text;
		return true;
	case 'F':
		session->format = text;
		return true;
	case 'B':
		if (session->search.binary)
			return complain("--binary takes one binary");
		session->search.binary = text;
		return true;
	case 'o':
		session->output = text;
		return true;
	case 'c':
		session->csv = true;
		return true;
	case 'O':
		session->use_opencsd = true;
		return true;
	case 's':
		return parse_groups(&session->groups, text) ||
		       complain("--sort takes symbol, dso, thread, cpu and line, not '%s'", text);
	case 'v':
		return parse_view(&session->view, text) ||
		       complain("--view takes cacheline, address or latency, not '%s'", text);
	case 'd':
		return parse_encoding(&session->recording.given_encoding, text);
	case 'C':
		return cpus_parse(&session->filter.cpus, text) ||
		       complain("--cpu takes CPUs below %d, as 0,2-3, not '%s'", MAX_CPUS, text);
	case 'p':
		return parse_ids(&session->filter.pids, text) ||
		       complain("--pid takes process IDs, as 12,34, not '%s'", text);
	case 'T':
		return parse_ids(&session->filter.tids, text) ||
		       complain("--tid takes thread IDs, as 12,34, not '%s'", text);
	case 't':
		return parse_times(&session->filter, text) ||
		       complain("--time takes seconds, as 1.5,2.25, not '%s'", text);
	case 'f':
		return parse_directory(&session->search.symfs, text, "--symfs");
	case 'b':
		return parse_directory(&session->search.buildid_dir, text, "--buildid-dir");
	case 'k':
		return parse_path(&session->search.vmlinux, text);
	case 'g':
		return parse_path(&session->search.guest_vmlinux, text);
	case 'j':
		if (!take_number(&text, MAX_THREADS, &threads) || !take_char(&text, '\0') ||
		    !threads)
			return complain("-j takes a number from 1 to %d", MAX_THREADS);
		session->threads = (int)threads;
		return true;
	case 'h':
		print_help(command);
		exit(STATUS_DONE);
	default:
		return false;
	}
}

void options_refuse(const char *command)
{
	complain("see tracewell %s --help", command);
	exit(STATUS_USAGE);
}

void options_parse(struct session *session, int argc, char **argv)
{
	struct option options[ARRAY_SIZE(rows) + 1] = {};
	bool ok = true;
	int option;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		options[i] = (struct option){ rows[i].name, !!rows[i].argument, NULL, rows[i].key };
	session->input = "perf.data";
	session->threads = (int)min(sysconf(_SC_NPROCESSORS_ONLN), DEFAULT_THREADS);
	while (ok && (option = getopt_long(argc, argv, SHORT_OPTIONS, options, NULL)) != -1)
		ok = check_command(option, argv[0]) && parse_one(session, option, optarg, argv[0]);
	if (ok && optind < argc)
		ok = complain("unexpected '%s'; name a recording with -i", argv[optind]);
	if (ok && session->groups && session->view != VIEW_CODE)
		ok = complain("--view has its own order, and takes no --sort");
	if (!ok)
		options_refuse(argv[0]);
	if (!session->inputs.len)
		*vec_push(&session->inputs) = session->input;
}
