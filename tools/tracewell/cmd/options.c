// SPDX-License-Identifier: GPL-2.0
/* The options of the commands that read a recording. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <strings.h>
#include <unistd.h>

#include "base/scan.h"
#include "cmd/command.h"
#include "file/input.h"
#include "report/profile.h"

#define MAX_THREADS	256
#define DEFAULT_THREADS 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SORT_KEYS	"symbol, dso, comm, tgid, thread, pid, cpu, line and address"
#define VIEWS		"calls, last, field, cacheline, address or latency"
#define ORDERS		"count, latency, l1_miss, llc_miss, tlb_walk or mispredict"
#define COMM_LENGTH	15
#define LIST_FILE	"file://"
#define LISTS		"info report branches samples"
#define READERS		LISTS " export"

static const struct option_row rows[] = {
	{ "format", "FORMAT", 'F', FORMAT_NAMES, "export" },
	{ "binary", "NAME", 'B', "only this one: a file, a name or a build ID", "export" },
	{ "allow-holes", NULL, 'H', "give coverage even if trace is missing", "export" },
	{ "input", "FILE", 'i', "the recording, or - for a pipe (default: perf.data)" },
	{ "output", "FILE", 'o', "write here, not to standard output; for bundle, a new folder" },
	{ "csv", NULL, 'V', "print RFC 4180, not a table", LISTS },
	{ "sort", "KEYS", 's', "group by " SORT_KEYS, "report" },
	{ "order", "KEY", 'R', "of SPE, by " ORDERS, "report" },
	{ "view", "VIEW", 'v', "calls or last; of SPE, field, cacheline, address or latency",
	  "report" },
	{ "function", "NAME", 'N', "only this one; with --view calls, its longest calls",
	  "report" },
	{ "data-source", "ENC", 'D', "what SPE's codes mean, as 0=l1d,8=l2, or a file", READERS },
	{ "cpu", "LIST", 'C', "only these CPUs, as 0,2-3", READERS },
	{ "pid", "LIST", 'p', "only these processes", READERS },
	{ "tid", "LIST", 'T', "only these threads", READERS },
	{ "comms", "LIST", 'c', "only the threads of these names", READERS },
	{ "dsos", "LIST", 'd', "only the code of these binaries, by path or base name", READERS },
	{ "event", "LIST", 'e', "only SPE's samples with all these events, as tlb-walk", READERS },
	{ "time", "RANGES", 't', "only these times, as 1.5,2 or '1,2 3,' or 10%-20% or 10%/2",
	  READERS },
	{ "clock", "CLOCK", 'K', "of all times: " CLOCK_NAMES, READERS },
	{ "symfs", "DIR", 'y', "look for binaries under this directory" },
	{ "buildid-dir", "DIR", 'b', "perf's build-ID cache (default: ~/.debug)" },
	{ "vmlinux", "FILE", 'k', "the host's kernel" },
	{ "guestvmlinux", "FILE", 'g', "the guest's kernel" },
	{ "jobs", "N", 'j', "decode on N threads (default: one a CPU, up to 8)" },
	{ "opencsd", NULL, 'O', "follow all code with OpenCSD's slower decoder", READERS },
	{ "stdio", NULL, 'I', "as for perf; there is no other interface" },
	{ "force", NULL, 'f', "as for perf; a file's owner is never checked" },
	HELP_OPTION,
	{},
};

static bool parse_ids(struct id_list *list, const char *text)
{
	u64 id;

	do {
		if (!scan_number(&text, INT_MAX, &id))
			return false;
		*vec_push(list) = (int)id;
	} while (scan_char(&text, ','));
	return scan_char(&text, '\0');
}

/* Names may have blanks within them, but not around them. */
static char *copy_name(const char *text, size_t len)
{
	size_t blanks = min(strspn(text, " \t"), len);

	while (len > blanks && strchr(" \t", text[len - 1]))
		len--;
	return xstrndup(text + blanks, len - blanks);
}

static void take_listed_name(void *context, char *line)
{
	struct name_list *list = context;

	if (starts_with(line, BYTE_ORDER_MARK))
		line += strlen(BYTE_ORDER_MARK);
	if (line[strspn(line, " \t")])
		*vec_push(list) = copy_name(line, strlen(line));
}

static bool read_names(struct name_list *list, const char *path)
{
	size_t before = list->len;

	if (!file_read_lines(path, take_listed_name, list))
		return complain("%s %s", path, file_problem(path) ?: "does not exist");
	return list->len > before || complain("%s lists no name", path);
}

static bool parse_names(struct name_list *list, const char *text)
{
	bool ok;

	do {
		size_t len = strcspn(text, ",");
		char *name = copy_name(text, len);

		if (starts_with(name, LIST_FILE)) {
			ok = read_names(list, name + strlen(LIST_FILE));
			free(name);
		} else {
			*vec_push(list) = name;
			ok = *name;
		}
		text += len;
	} while (ok && scan_char(&text, ','));
	return ok;
}

static bool parse_comms(struct name_list *list, const char *text)
{
	if (!parse_names(list, text))
		return false;
	/* The kernel cuts a program's name short. */
	vec_for_each(name, list)
		(*name)[strnlen(*name, COMM_LENGTH)] = '\0';
	return true;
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
		{ "pid", GROUP_THREAD }, /* as in perf */
		{ "tgid", GROUP_PROCESS },
		{ "comm", GROUP_COMM },
		{ "cpu", GROUP_CPU },
		{ "line", GROUP_LINE | GROUP_SYMBOL | GROUP_DSO },
		{ "srcline", GROUP_LINE | GROUP_SYMBOL | GROUP_DSO },
		{ "address", GROUP_ADDRESS | GROUP_SYMBOL | GROUP_DSO },
	};

	do {
		size_t len, i = 0;

		scan_spaces(&text);
		len = strcspn(text, ", \t");
		while (strlen(keys[i].name) != len || strncasecmp(text, keys[i].name, len))
			if (++i == ARRAY_SIZE(keys))
				return false;
		*groups |= keys[i].groups;
		text += len;
	} while (scan_char(&text, ','));
	return scan_char(&text, '\0');
}

static bool parse_view(enum report_view *view, const char *text)
{
	static const char *const names[] = {
		[VIEW_CACHE_LINE] = "cacheline", [VIEW_ADDRESS] = "address",
		[VIEW_LATENCY] = "latency",	 [VIEW_FIELD] = "field",
		[VIEW_CALLS] = "calls",		 [VIEW_LAST] = "last",
	};

	for (*view = VIEW_CACHE_LINE; *view < ARRAY_SIZE(names); ++*view)
		if (scan_is_word(text, names[*view]))
			return true;
	return false;
}

/* Whether @typed is @name, in any case, and with either of - and _ for the other. */
static bool is_spelled(const char *typed, const char *name)
{
	for (; *typed && name; typed++, name++)
		if (tolower((u8)*typed) != *name &&
		    !(strchr("-_", *typed) && *name && strchr("-_", *name)))
			return false;
	return name && !*name;
}

/* A rate goes by its event's name too. Returns NR_RATES for any other name. */
static enum rate rate_called(const char *name)
{
	enum rate rate = 0;

	while (rate < NR_RATES && !is_spelled(name, rate_names[rate]) &&
	       !is_spelled(name, spe_event_names[rate_events[rate]]))
		rate++;
	return rate;
}

static bool parse_order(unsigned int *order, const char *text)
{
	char *name = copy_name(text, strlen(text));

	*order = ORDER_RATE + rate_called(name);
	if (is_spelled(name, "count"))
		*order = ORDER_COUNT;
	else if (is_spelled(name, "latency") || is_spelled(name, "lat_sum"))
		*order = ORDER_LATENCY;
	free(name);
	return *order < ORDER_RATE + NR_RATES;
}

/* As the events column of samples has them, where one that has no name is eventN. */
static bool parse_event(u64 *events, const char *name)
{
	const char *number = name + strnlen(name, strlen("event"));
	u64 event = 0;

	while (event < NR_EVENTS && !is_spelled(name, spe_event_names[event]))
		event++;
	if (rate_called(name) < NR_RATES)
		event = rate_events[rate_called(name)];
	else if (event == NR_EVENTS &&
		 (!starts_with(name, "event") || !scan_number(&number, 63, &event) || *number))
		return false;
	*events |= BIT(event);
	return true;
}

static bool parse_events(u64 *events, const char *text)
{
	bool ok;

	do {
		size_t len = strcspn(text, ",+");
		char *name = copy_name(text, len);

		ok = parse_event(events, name);
		free(name);
		text += len;
	} while (ok && *text++);
	return ok;
}

static bool refuse_events(const char *text)
{
	char *names = NULL;

	for (int i = 0; i < NR_EVENTS; i++)
		if (spe_event_names[i])
			names = reconcat(names, names ?: "", names ? ", " : "", spe_event_names[i],
					 NULL);
	complain("--event takes %s, not '%s'", names, text);
	free(names);
	return false;
}

static bool parse_clock(enum clock_name *clock, const char *text)
{
	/* As clock_gettime() and perf record -k spell them. */
	scan_spaces(&text);
	text += strncasecmp(text, "CLOCK_", strlen("CLOCK_")) ? 0 : strlen("CLOCK_");
	for (*clock = 0; *clock < NR_CLOCK_NAMES; ++*clock)
		if (scan_is_word(text, clock_names[*clock]))
			return true;
	*clock = scan_is_word(text, "mono") ? NAMED_MONOTONIC : NAMED_REALTIME;
	return *clock == NAMED_MONOTONIC || scan_is_word(text, "real");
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
	problem = pmus_parse_description(encoding, (const char *)entries.data, entries.size);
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

static bool options_take(void *request, int key, const char *text)
{
	struct session *session = request;
	u64 threads = 0;

	switch (key) {
	case 'i':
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
	case 'V':
		session->csv = true;
		return true;
	case 'K':
		return parse_clock(&session->clock, text) ||
		       complain("--clock takes " CLOCK_NAMES ", not '%s'", text);
	case 'H':
		session->allow_holes = true;
		return true;
	case 'N':
		if (session->function)
			return complain("--function takes one function");
		session->function = copy_name(text, strlen(text));
		return *session->function || complain("--function takes the name of a function");
	case 'O':
		session->use_opencsd = true;
		return true;
	case 's':
		if (rate_called(text) < NR_RATES || scan_is_word(text, "latency"))
			return parse_order(&session->order, text);
		return parse_groups(&session->groups, text) ||
		       complain("--sort takes " SORT_KEYS ", not '%s'", text);
	case 'v':
		return parse_view(&session->view, text) ||
		       complain("--view takes " VIEWS ", not '%s'", text);
	case 'R':
		return parse_order(&session->order, text) ||
		       complain("--order takes " ORDERS ", not '%s'", text);
	case 'e':
		return parse_events(&session->filter.events, text) || refuse_events(text);
	case 'D':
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
		return times_parse(session, text) ||
		       complain("--time takes seconds, as 1.5,2.25, or 10%%-20%%, not '%s'", text);
	case 'c':
		return parse_comms(&session->filter.comms, text) ||
		       complain("--comms takes names of threads, as cc1,ld, not '%s'", text);
	case 'd':
		return parse_names(&session->filter.dsos, text) ||
		       complain("--dsos takes names of binaries, as app,libc.so.6, not '%s'", text);
	case 'I':
	case 'f':
		return true;
	case 'y':
		return parse_directory(&session->search.symfs, text, "--symfs");
	case 'b':
		return parse_directory(&session->search.buildid_dir, text, "--buildid-dir");
	case 'k':
		return parse_path(&session->search.vmlinux, text);
	case 'g':
		return parse_path(&session->search.guest_vmlinux, text);
	case 'j':
		if (!scan_number(&text, MAX_THREADS, &threads) || !scan_char(&text, '\0') ||
		    !threads)
			return complain("-j takes a number from 1 to %d", MAX_THREADS);
		session->threads = (int)threads;
		return true;
	default:
		return false;
	}
}

void options_parse(struct session *session, int argc, char **argv)
{
	static const struct usage usage = { rows, "i:o:s:C:c:d:k:j:fh", "", options_take };
	bool ok = true;

	session->threads = (int)min(sysconf(_SC_NPROCESSORS_ONLN), DEFAULT_THREADS);
	usage_parse(&usage, session, argc, argv);
	if (optind < argc)
		ok = complain("unexpected '%s'; name a recording with -i", argv[optind]);
	else if (session->groups && session->view != VIEW_CODE)
		ok = complain("--view has its own order, and takes no --sort");
	else if (session->order && session->view != VIEW_CODE && session->view != VIEW_FIELD)
		ok = complain("of the views, only field takes --order");
	else if (session->function && session->view != VIEW_CODE && session->view != VIEW_CALLS &&
		 session->view != VIEW_FIELD)
		ok = complain("of the views, only calls and field take --function");
	else if (session->function && session->view == VIEW_CALLS && session->inputs.len > 1)
		ok = complain("a call's span is of one recording; give -i once");
	else if (session->view == VIEW_LAST && session->inputs.len > 1)
		ok = complain("--view last is of one recording; give -i once");
	if (!ok)
		usage_refuse(argv[0]);
	if (!session->inputs.len)
		*vec_push(&session->inputs) = "perf.data";
}
