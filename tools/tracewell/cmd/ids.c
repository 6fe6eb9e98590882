// SPDX-License-Identifier: GPL-2.0
/* tracewell ids: each sink's trace IDs, with their CPUs and users. */
#include "live.h"
#include "live/bus.h"
#include "live/holders.h"
#include "out/output.h"

static const struct option_row options[] = {
	{ "csv", NULL, 'v', "print RFC 4180, not a table" },
	{ "watch", NULL, 'w', "show IDs, bytes and losses live, by sink and process" },
	{ "interval", "SECONDS", 'n', "between the rows of --watch (default: 1)" },
	{ "count", "N", 'c', "end --watch after N intervals" },
	HELP_OPTION,
	{},
};

static const struct column columns[] = {
	{ "sink", -10 }, { "id", 4 }, { "cpu", 4 }, { "users", 5 }, { "holders", -1 }, {},
};

static bool parse_number(const char *text, double least, double most, double *value)
{
	char *end;

	*value = strtod(text, &end);
	return !end[strspn(end, " \t")] && *value >= least && *value <= most;
}

static bool take(void *request, int key, const char *text)
{
	struct ids_options *chosen = request;

	switch (key) {
	case 'v':
		chosen->csv = true;
		return true;
	case 'w':
		chosen->watch = true;
		return true;
	case 'n':
		return parse_number(text, 0.01, 86400, &chosen->interval) ||
		       complain("--interval takes 0.01 to 86400 seconds, not '%s'", text);
	case 'c':
		return (parse_number(text, 1, UINT32_MAX, &chosen->count) &&
			chosen->count == (u32)chosen->count) ||
		       complain("--count takes a whole number from 1, not '%s'", text);
	default:
		return false;
	}
}

static void cell_holders(struct cursor *cursor, const struct holders *holders, const char *sink,
			 unsigned int id)
{
	char *names = NULL;

	vec_for_each(holder, &holders->all) {
		char pid[16] = "";

		if (holder->id != id || strcmp(holder->sink, sink) != 0)
			continue;
		if (holder->pid)
			sprintf(pid, "[%d]", holder->pid);
		names = reconcat(names, names ?: "", names ? " " : "", holder->name, pid, NULL);
	}
	cell_text(cursor, names);
	free(names);
}

static size_t list_sink(struct cursor *cursor, const struct holders *holders, const char *sink)
{
	FILE *ids = bus_open(sink, "trace_ids");
	unsigned int id, cpu, users;
	size_t count = 0;

	if (!ids)
		return 0; /* it has just been removed */
	for (; fscanf(ids, "%x %u %u", &id, &cpu, &users) == 3; count++) {
		cell_text(cursor, sink);
		cell_hex(cursor, true, id);
		cell_number(cursor, true, cpu);
		cell_number(cursor, true, users);
		cell_holders(cursor, holders, sink, id);
	}
	fclose(ids);
	return count;
}

static bool list(bool csv)
{
	const struct table table = { columns, csv };
	struct holders holders = holders_read();
	scoped_paths sinks = bus_find("trace_ids");
	struct text out = {};
	struct cursor cursor = { &table, &out };
	size_t count = 0;

	table_header(&table, &out);
	vec_for_each(sink, &sinks)
		count += list_sink(&cursor, &holders, *sink);
	table_print(&out);
	if (!count)
		complain("no trace ID is held on any sink");
	else if (holders.denied)
		complain("only root can see who holds them");
	free(holders.all.at);
	return output_close(true);
}

int cmd_ids(int argc, char **argv)
{
	struct ids_options chosen = {};

	usage_parse(&(struct usage){ options, "wn:c:h", .take = take }, &chosen, argc, argv);
	if (!chosen.watch && (chosen.interval || chosen.count)) {
		complain("--interval and --count need --watch");
		usage_refuse(argv[0]);
	}
	if (!chosen.interval)
		chosen.interval = 1;
	if (!bus_check() || !(chosen.watch ? ids_watch(&chosen) : list(chosen.csv)))
		return STATUS_UNUSABLE;
	return STATUS_DONE;
}
