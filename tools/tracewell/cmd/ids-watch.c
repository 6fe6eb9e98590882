// SPDX-License-Identifier: GPL-2.0
/*
 * tracewell ids --watch. What happened in an interval comes from BPF. What is held at its end comes
 * from sysfs, which also knows the IDs that were taken before the watch began.
 */
#include <time.h>

#include "../bpf/meter.h"
#include "base/hash.h"
#include "live.h"
#include "live/holders.h"
#include "out/output.h"

static const struct column columns[] = {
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

static struct row *row_of(struct rows *rows, const struct meter_key *key)
{
	struct row *row = hash_add(&rows->by_key, key, sizeof(*key), sizeof(*row));

	if (rows->by_key.len > rows->all.len)
		*vec_push(&rows->all) = row;
	return row;
}

static void add_counts(void *rows, const struct meter_key *key, const struct meter_counts *counts)
{
	row_of(rows, key)->counts = *counts;
}

static void add_holder(struct rows *rows, const struct holder *holder)
{
	struct meter_key key = { .pid = holder->pid };
	struct row *row;

	memcpy(key.sink, holder->sink, strnlen(holder->sink, sizeof(key.sink) - 1));
	row = row_of(rows, &key);
	row->ids++;
	memcpy(row->counts.process, holder->name, sizeof(row->counts.process) - 1);
}

static int by_sink(const void *left, const void *right)
{
	const struct row *a = *(void *const *)left, *b = *(void *const *)right;

	return strverscmp(a->key.sink, b->key.sink) ?: compare(a->key.pid, b->key.pid);
}

static void print_row(struct cursor *cursor, const struct row *row, bool knows_ids, u64 time,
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

	meter_read(meter, add_counts, &rows);
	vec_for_each(holder, &holders.all)
		add_holder(&rows, holder);
	vec_sort(&rows.all, by_sink);
	vec_for_each(row, &rows.all)
		print_row(cursor, *row, !holders.denied, time, length);
	free(holders.all.at);
	free(rows.all.at);
	hash_free(&rows.by_key);
}

static u64 now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (u64)time.tv_sec * NANOSECONDS + time.tv_nsec;
}

static bool flush(struct text *out)
{
	table_print(out);
	return output_close(true);
}

bool ids_watch(const struct ids_options *options)
{
	const struct table table = { columns, options->csv };
	const long interval = (long)(options->interval * NANOSECONDS);
	const struct timespec pause = { interval / NANOSECONDS, interval % NANOSECONDS };
	struct meter *meter = meter_open();
	struct text out = {};
	struct cursor cursor = { &table, &out };
	u64 start = now(), last = start;
	bool ok;

	if (!meter)
		return false;
	table_header(&table, &out);
	for (u64 done = 0; (ok = flush(&out)) && (!options->count || done < (u64)options->count);
	     done++) {
		u64 before = last;

		nanosleep(&pause, NULL);
		last = now();
		print_interval(&cursor, meter, last - start, max(last - before, 1));
	}
	meter_close(meter);
	return ok;
}
