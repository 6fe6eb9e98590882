// SPDX-License-Identifier: GPL-2.0
/* tracewell report --view latency, cacheline and address, which are of SPE's samples. */
#include <stdio.h>

#include "cmd/command.h"
#include "code/variables.h"
#include "report/sharing.h"

/* Bucket N has the latencies of N bits. */
#define NR_BUCKETS 17
#define BAR	   "##############################"
#define BAR_WIDTH  ((int)sizeof(BAR) - 1)

#define NAMED_THREADS 4 /* for each field of a line */

struct histogram {
	u64 counts[NR_BUCKETS][TW_SPE_NR_SOURCES];
};

static void histogram_on_sample(struct worker *worker, const struct sample *sample)
{
	struct histogram *own = worker_local(worker, struct histogram);
	u16 latency;

	if (!spe_has(&sample->record, SPE_TOTAL_LATENCY))
		return;
	latency = min(spe_get(&sample->record, SPE_TOTAL_LATENCY), UINT16_MAX);
	own->counts[latency ? 32 - __builtin_clz(latency) : 0][sample->source.source]++;
}

static void histogram_add(struct histogram *sum, const struct histogram *more)
{
	for (int bucket = 0; bucket < NR_BUCKETS; bucket++)
		for (int source = 0; source < TW_SPE_NR_SOURCES; source++)
			sum->counts[bucket][source] += more->counts[bucket][source];
}

static void histogram_merge(struct worker *worker)
{
	histogram_add(worker->visitor->shared, worker_local(worker, struct histogram));
	free(worker->local);
}

static void histogram_reset(void *histogram)
{
	*(struct histogram *)histogram = (struct histogram){};
}

struct margins {
	u64 by_bucket[NR_BUCKETS], by_source[TW_SPE_NR_SOURCES];
	u64 total, tallest;
};

static struct margins margins_of(const struct histogram *histogram)
{
	struct margins margins = {};

	for (int bucket = 0; bucket < NR_BUCKETS; bucket++) {
		for (int source = 0; source < TW_SPE_NR_SOURCES; source++) {
			margins.by_bucket[bucket] += histogram->counts[bucket][source];
			margins.by_source[source] += histogram->counts[bucket][source];
		}
		margins.total += margins.by_bucket[bucket];
		margins.tallest = max(margins.tallest, margins.by_bucket[bucket]);
	}
	return margins;
}

static void print_buckets(struct cursor *cursor, const struct histogram *histogram,
			  const struct margins *margins)
{
	u64 below = 0;

	for (int bucket = 0; bucket < NR_BUCKETS && below < margins->total; bucket++) {
		u64 count = margins->by_bucket[bucket];

		below += count;
		if (!below)
			continue;
		cell_number(cursor, true, BIT(bucket) / 2);
		cell_number(cursor, true, BIT(bucket) - 1);
		cell_number(cursor, true, count);
		cell_percent(cursor, count, margins->total);
		cell_text(cursor, &BAR[BAR_WIDTH * (margins->tallest - count) / margins->tallest]);
		for (int source = TW_SPE_L1D; source < TW_SPE_NR_SOURCES; source++)
			cell_number(cursor, true, histogram->counts[bucket][source]);
	}
}

void report_latency(const struct sessions *sessions)
{
	struct column columns[5 + TW_SPE_NR_SOURCES] = {
		{ "from", 5 }, { "to", 5 }, { "count", 9 }, { "percent", 7 }, { "bar", -BAR_WIDTH },
	};
	const struct table table = { columns, sessions->all.at[0]->csv };
	struct histogram histogram = {}, own = {};
	struct visitor visitor = {
		.sample = histogram_on_sample,
		.finish = histogram_merge,
		.reset = histogram_reset,
		.shared = &own,
	};
	struct margins margins;
	struct text out = {};
	u64 decoded = 0;

	vec_for_each(session, &sessions->all) {
		session_decode(*session, &visitor);
		session_unload(*session);
		histogram_add(&histogram, &own);
		histogram_reset(&own);
		decoded += (*session)->totals.decoded;
	}
	margins = margins_of(&histogram);
	for (int source = TW_SPE_L1D; source < TW_SPE_NR_SOURCES; source++) {
		const char *name = tw_spe_source_name(source);

		columns[5 + source - TW_SPE_L1D] = (struct column){
			name, margins.by_source[source] ? (int)max(strlen(name), 7) : 0
		};
	}
	table_header(&table, &out);
	print_buckets(&(struct cursor){ &table, &out }, &histogram, &margins);
	table_print(&out);
	if (decoded && !margins.total)
		complain("no sample has a latency");
}

static const struct column line_columns[] = {
	{ "count", 8 },	   { "percent", 7 },	{ "loads" },
	{ "stores", 6 },   { "peer", 6 },	{ "lat_mean", 8 },
	{ "sharing", -7 }, { "line", 14 },	{ "paddr" },
	{ "pid" },	   { "threads", 7 },	{ "cpus" },
	{ "offsets" },	   { "variable", -16 }, { "symbol", -24 },
	{ "dso" },	   { "fields", -1 },	{},
};

static const struct column address_columns[] = {
	{ "count", 8 },
	{ "percent", 7 },
	{ "loads" },
	{ "stores", 6 },
	{ "peer", 6 },
	{ "lat_mean", 8 },
	{ "sharing", -7 },
	{ "address", 14 },
	{ "paddr" },
	{ "pid" },
	{ "tid", 7 },
	{ "cpu", 3 },
	{ "variable", -16 },
	{ "symbol", -24 },
	{ "dso" },
	{ "field", -1 },
	{},
};

struct printer {
	struct cursor cursor;
	struct variables variables;
	u64 samples;
};

static void cell_counts(struct printer *printer, const struct cache_line *line,
			const struct access_counts *counts)
{
	static const char *const verdicts[] = { "", "false", "true", "both" };
	struct cursor *cursor = &printer->cursor;

	cell_number(cursor, true, counts->samples);
	cell_percent(cursor, counts->samples, printer->samples);
	cell_number(cursor, true, counts->loads);
	cell_number(cursor, true, counts->stores);
	cell_number(cursor, counts->from_peer || counts->sourced || !counts->loads,
		    counts->from_peer);
	cell_number(cursor, counts->timed,
		    (counts->latency + counts->timed / 2) / max(counts->timed, 1));
	cell_text(cursor, verdicts[line->falsely_shared + 2 * line->truly_shared]);
}

static void cell_place(struct cursor *cursor, const struct access_key *key, u64 alignment)
{
	cell_hex(cursor, true, key->vaddr & -alignment);
	cell_hex(cursor, key->space == SPACE_PHYSICAL, key->place & -alignment);
	cell_id(cursor, (int)key->pid);
}

static void cell_offsets(struct cursor *cursor, u64 offsets)
{
	char text[CACHE_LINE * sizeof(" 0x3f")] = " ", *end = text;

	for (; offsets; offsets &= offsets - 1)
		end += sprintf(end, " 0x%x", __builtin_ctzll(offsets));
	cell_text(cursor, text + 1);
}

/* Data is relocated by the same bias as code, so the accessing code's bias locates the variable. */
static void cell_names(struct printer *printer, const struct access_key *key, bool with_offset)
{
	u64 address = key->vaddr - key->bias;
	struct symbol *variable = variables_find(&printer->variables, key->dso, address);
	char *name = NULL;

	if (variable && with_offset && address > variable->start)
		name = xasprintf("%s+0x%" PRIx64, symbol_name(variable), address - variable->start);
	cell_text(&printer->cursor, name ?: symbol_name(variable));
	cell_text(&printer->cursor, symbol_name(key->symbol));
	cell_text(&printer->cursor, dso_name(key->dso));
	free(name);
}

/* The threads that use one field of a line. */
struct field_users {
	const struct field *field;
	struct user_list {
		size_t count; /* one more than are named, if there are more */
		int64_t tids[NAMED_THREADS];
	} writers, readers;
};

static bool user_list_has(const struct user_list *list, int64_t tid)
{
	for (size_t i = 0; i < min(list->count, NAMED_THREADS); i++)
		if (list->tids[i] == tid)
			return true;
	return false;
}

static void user_list_add(struct user_list *list, int64_t tid)
{
	if (tid == UNKNOWN || list->count > NAMED_THREADS || user_list_has(list, tid))
		return;
	if (list->count++ < NAMED_THREADS)
		list->tids[list->count - 1] = tid;
}

static void user_list_describe(struct text *text, const char *verb, const struct user_list *list)
{
	char number[24];

	text_add_string(text, list->count ? verb : "");
	for (size_t i = 0; i < min(list->count, NAMED_THREADS); i++)
		text_add(text, number, sprintf(number, " %" PRId64, list->tids[i]));
	text_add_string(text, list->count > NAMED_THREADS ? " and more" : "");
}

static struct field_users *users_of(struct hash *all, const struct field *field)
{
	return hash_add(all, &field, sizeof(field), sizeof(struct field_users));
}

/* As "stats.hits written by 101; stats.limit read by 101 102". */
static void cell_fields(struct cursor *cursor, const struct cache_line *line)
{
	struct field_users *users;
	struct text text = {};
	struct hash all = {};

	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < line->nr_accesses; i++) {
			const struct access *access = line->accesses[i];

			users = access->by.field ? users_of(&all, access->by.field) : NULL;
			if (users && !pass && access->counts.stores)
				user_list_add(&users->writers, access->key.tid);
			else if (users && pass && !access->counts.stores &&
				 !user_list_has(&users->writers, access->key.tid))
				user_list_add(&users->readers, access->key.tid);
		}
	}
	hash_for_each(users, &all) {
		char *label = field_label(users->field);

		text_add_string(&text, text.len ? "; " : "");
		text_add_string(&text, label);
		user_list_describe(&text, " written by", &users->writers);
		user_list_describe(&text, users->writers.count ? " and read by" : " read by",
				   &users->readers);
		free(label);
	}
	text_add(&text, "", 1);
	cell_text(cursor, text.data);
	hash_free(&all);
	free(text.data);
}

static void print_cache_line(struct printer *printer, const struct cache_line *line)
{
	struct cursor *cursor = &printer->cursor;

	cell_counts(printer, line, &line->counts);
	cell_place(cursor, &line->hottest->key, CACHE_LINE);
	cell_number(cursor, line->threads, line->threads);
	cell_number(cursor, line->cpus, line->cpus);
	cell_offsets(cursor, line->offsets);
	cell_names(printer, &line->hottest->key, false);
	cell_fields(cursor, line);
}

static void print_addresses(struct printer *printer, const struct cache_line *line)
{
	for (size_t i = 0; i < line->nr_accesses; i++) {
		const struct access *access = line->accesses[i];
		char *label = access->by.field ? field_label(access->by.field) : NULL;

		cell_counts(printer, line, &access->counts);
		cell_place(&printer->cursor, &access->key, 1);
		cell_id(&printer->cursor, (int)access->key.tid);
		cell_id(&printer->cursor, (int)access->key.cpu);
		cell_names(printer, &access->key, true);
		cell_text(&printer->cursor, label);
		free(label);
	}
}

void report_data(const struct sessions *sessions)
{
	const struct session *options = sessions->all.at[0];
	bool by_line = options->view == VIEW_CACHE_LINE;
	const struct table table = { by_line ? line_columns : address_columns, options->csv };
	struct text out = {};
	struct printer printer = { { &table, &out } };
	struct sharing sharing = {};
	struct visitor visitor = {};
	u64 decoded = 0;

	sharing_visit(&sharing, &visitor);
	vec_for_each(session, &sessions->all) {
		session_decode(*session, &visitor);
		decoded += (*session)->totals.decoded;
		sharing_end_recording(&sharing);
	}
	sharing_sort(&sharing);
	printer.samples = sharing.samples;
	table_header(&table, &out);
	table_print(&out);
	vec_for_each(line, &sharing.lines) {
		(by_line ? print_cache_line : print_addresses)(&printer, line);
		table_print(&out);
	}
	if (decoded && !sharing.samples)
		complain("no sample has a data address; record loads and stores");
	variables_free(&printer.variables);
	sharing_free(&sharing);
}
