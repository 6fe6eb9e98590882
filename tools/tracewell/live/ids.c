// SPDX-License-Identifier: GPL-2.0
/*
 * tracewell ids: each sink's trace IDs, with their CPUs and users. With --watch, the counts of each
 * interval come from BPF, and the IDs held at its end from sysfs, which also knows those that were
 * taken before the watch began.
 */
#include <errno.h>
#include <time.h>

#include "base/hash.h"
#include "base/util.h"
#include "cli/output.h"
#include "live/bpf/meter.h"
#include "live/live.h"
#include "live/sysfs.h"

struct ids_options {
	bool csv, watch;
	double interval; /* seconds */
	double count; /* of intervals; 0 for no end */
};

struct holder {
	char sink[32];
	unsigned int id;
	int pid; /* 0 for a sysfs capture */
	char name[32];
};

struct holders {
	DECLARE_VEC(struct holder) all; /* by sink, ID and process, with no repeats */
	bool denied;
};

static int holders_by_place(const void *left, const void *right)
{
	const struct holder *a = left, *b = right;
	int order = strcmp(a->sink, b->sink) ?: compare(a->id, b->id);

	return order ?: compare(a->pid, b->pid);
}

static void read_users(struct holders *holders, FILE *users)
{
	struct holder holder = {};

	/* Only one space comes before the name, which may begin with more. */
	while (fscanf(users, "%31s %x%*c%31[^\n]", holder.sink, &holder.id, holder.name) == 3) {
		char *pid = strrchr(holder.name, '[');

		holder.pid = pid ? (int)strtol(pid + 1, NULL, 10) : 0;
		if (pid)
			*pid = '\0';
		*vec_push(&holders->all) = holder;
	}
}

/* The caller frees all.at. */
static struct holders holders_read(void)
{
	scoped_paths sources = bus_find("users");
	struct holders holders = {};
	size_t kept = 0;

	vec_for_each(source, &sources) {
		FILE *users = bus_open(*source, "users");

		holders.denied |= !users && errno == EACCES;
		if (!users)
			continue;
		read_users(&holders, users);
		fclose(users);
	}

	vec_sort(&holders.all, holders_by_place);
	vec_for_each(holder, &holders.all)
		if (!kept || holders_by_place(&holders.all.at[kept - 1], holder))
			holders.all.at[kept++] = *holder;
	holders.all.len = kept;
	return holders;
}

static const struct column watch_columns[] = {
	{ "time", 14 }, { "sink", -10 },      { "pid", 7 },	 { "process", -15 },
	{ "ids", 3 },	{ "taken", 5 },	      { "released", 8 }, { "bytes_per_s", 11 },
	{ "holes", 5 }, { "lost_bytes", 10 }, { "bytes" },	 {},
};

struct row {
	struct meter_key key;
	struct meter_counts counts;
	u64 ids;
};

struct rows {
	struct hash by_key;
	DECLARE_VEC(struct row *) all;
};

static struct row *watch_row_of(struct rows *rows, const struct meter_key *key)
{
	struct row *row = hash_add(&rows->by_key, key, sizeof(*key), sizeof(*row));

	if (rows->by_key.len > rows->all.len)
		*vec_push(&rows->all) = row;
	return row;
}

static void watch_add_counts(void *rows, const struct meter_key *key,
			     const struct meter_counts *counts)
{
	watch_row_of(rows, key)->counts = *counts;
}

static void add_holder(struct rows *rows, const struct holder *holder)
{
	struct meter_key key = { .pid = holder->pid };
	struct row *row;

	memcpy(key.sink, holder->sink, strnlen(holder->sink, sizeof(key.sink) - 1));
	row = watch_row_of(rows, &key);
	row->ids++;
	memcpy(row->counts.process, holder->name, sizeof(row->counts.process) - 1);
}

static int watch_by_sink(const void *left, const void *right)
{
	const struct row *a = *(void *const *)left, *b = *(void *const *)right;

	return strverscmp(a->key.sink, b->key.sink) ?: compare(a->key.pid, b->key.pid);
}

static void watch_print_row(struct cursor *cursor, const struct row *row, bool knows_ids, u64 time,
			    u64 length)
{
	const __u64 *count = row->counts.of;

	cell_time(cursor, time);
	cell_text(cursor, row->key.sink);
	cell_number(cursor, row->key.pid > 0, row->key.pid);
	cell_text(cursor, row->key.pid ? row->counts.process : "sysfs");
	cell_number(cursor, knows_ids, row->ids);
	cell_number(cursor, true, count[METER_TAKEN]);
	cell_number(cursor, true, count[METER_RELEASED]);
	cell_number(cursor, true, (__uint128_t)count[METER_BYTES] * NANOSECONDS / length);
	cell_number(cursor, true, count[METER_HOLES]);
	cell_number(cursor, true, count[METER_LOST_BYTES]);
	cell_number(cursor, true, count[METER_BYTES]);
}

static void print_interval(struct cursor *cursor, struct meter *meter, u64 time, u64 length)
{
	struct holders holders = holders_read();
	struct rows rows = {};

	meter_read(meter, watch_add_counts, &rows);
	vec_for_each(holder, &holders.all)
		add_holder(&rows, holder);
	vec_sort(&rows.all, watch_by_sink);
	vec_for_each(row, &rows.all)
		watch_print_row(cursor, *row, !holders.denied, time, length);
	free(holders.all.at);
	free(rows.all.at);
	hash_free(&rows.by_key);
}

static u64 watch_now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (u64)time.tv_sec * NANOSECONDS + time.tv_nsec;
}

static bool watch_flush(struct text *out)
{
	table_print(out);
	return output_close(true);
}

static bool ids_watch(const struct ids_options *options)
{
	const struct table table = { watch_columns, options->csv };
	const long interval = (long)(options->interval * NANOSECONDS);
	const struct timespec pause = { interval / NANOSECONDS, interval % NANOSECONDS };
	struct meter *meter = meter_open();
	struct text out = {};
	struct cursor cursor = { &table, &out };
	u64 start = watch_now(), last = start;
	bool ok;

	if (!meter)
		return false;
	table_header(&table, &out);
	for (u64 done = 0;
	     (ok = watch_flush(&out)) && (!options->count || done < (u64)options->count); done++) {
		u64 before = last;

		nanosleep(&pause, NULL);
		last = watch_now();
		print_interval(&cursor, meter, last - start, max(last - before, 1));
	}
	meter_close(meter);
	return ok;
}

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

static bool ids_take(void *request, int key, const char *text)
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

static bool ids_list(bool csv)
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

	usage_parse(&(struct usage){ options, "wn:c:h", .take = ids_take }, &chosen, argc, argv);
	if (!chosen.watch && (chosen.interval || chosen.count)) {
		complain("--interval and --count need --watch");
		usage_refuse(argv[0]);
	}
	if (!chosen.interval)
		chosen.interval = 1;
	if (!bus_check() || !(chosen.watch ? ids_watch(&chosen) : ids_list(chosen.csv)))
		return STATUS_UNUSABLE;
	return STATUS_DONE;
}
