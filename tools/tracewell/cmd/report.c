// SPDX-License-Identifier: GPL-2.0
/* tracewell report: the hottest functions, and the views of SPE samples by latency and address. */
#include <stdio.h>

#include "cmd/command.h"
#include "code/variables.h"
#include "report/profile.h"
#include "report/sharing.h"
#include "spe/sample.h"

#define NAMED_BINARIES 5
#define EARLY_ENTRIES  10 /* functions that did not decode, and so would come last */

/* Bucket N has the latencies of N bits. */
#define NR_BUCKETS 17
#define BAR	   "##############################"
#define BAR_WIDTH  ((int)sizeof(BAR) - 1)

#define COUNT_WIDTH 12

struct missing {
	const char *name;
	u64 holes;
};

struct missing_list {
	struct missing *at;
	size_t len, cap;
};

/* The unit in which a reason is counted, or NULL if the reason hides no code. */
static const char *unit_of(enum reason reason)
{
	switch (reason) {
	case REASON_NO_PAYLOAD:
	case REASON_NO_SYNC:
		return "byte";
	case REASON_FILE_CUT:
	case REASON_BAD_RECORD:
	case REASON_UNKNOWN_ID:
	case REASON_UNSUPPORTED:
		return "hole";
	default:
		return reason >= REASON_WRAPPED && reason <= REASON_NO_PATH ? "hole" : NULL;
	}
}

/* An SPE sample in unknown code still has a row, so it is not a hole. */
static bool is_hole_in(const struct session *session, enum reason reason)
{
	return session->recording.metadata.kind != TRACE_SPE || reason <= REASON_CUT;
}

static void add_line(struct text *out, int indent, u64 count, enum reason reason,
		     const char *binary)
{
	char *line = xasprintf("%*s  %7s  not decoded: %" PRIu64 " %s%s, %s%s", indent, "?", "?",
			       count, unit_of(reason), count == 1 ? "" : "s",
			       reason_texts[reason].name, *binary ? " of " : "");

	text_add_string(out, line);
	text_add_escaped(out, binary);
	text_add_string(out, "\n");
	free(line);
}

static int missing_by_name(const void *left, const void *right)
{
	return strcmp(((const struct missing *)left)->name, ((const struct missing *)right)->name);
}

static int missing_by_holes(const void *left, const void *right)
{
	const struct missing *a = left, *b = right;

	return compare(b->holes, a->holes) ?: missing_by_name(a, b);
}

/* Those with the most holes come first, and any that have none last. */
static struct missing_list list_missing(const struct sessions *sessions)
{
	struct missing_list list = {};

	vec_for_each(session, &sessions->all)
		vec_for_each(dso, &(*session)->recording.dsos.all)
			if ((*dso)->missed && is_hole_in(*session, REASON_NO_IMAGE))
				*vec_push(&list) = (struct missing){ (*dso)->name, (*dso)->missed };
	vec_sort(&list, missing_by_name);
	for (size_t i = 1; i < list.len; i++) {
		if (!missing_by_name(&list.at[i - 1], &list.at[i])) {
			list.at[i].holes += list.at[i - 1].holes;
			list.at[i - 1].holes = 0;
		}
	}
	vec_sort(&list, missing_by_holes);
	return list;
}

/* Adds a line to the table for each kind of code that did not decode, indented by @indent. */
static void report_holes(const struct sessions *sessions, struct text *out, int indent)
{
	struct missing_list missing = list_missing(sessions);
	u64 counts[NR_REASONS] = {}, unnamed = 0;

	vec_for_each(session, &sessions->all)
		for (int i = 0; i < NR_REASONS; i++)
			counts[i] += is_hole_in(*session, i) ? (*session)->totals.reasons[i] : 0;
	/* A hole that runs through several binaries counts in each. */
	for (size_t i = 0; i < missing.len && missing.at[i].holes; i++) {
		if (i >= NAMED_BINARIES) {
			unnamed += missing.at[i].holes;
			continue;
		}
		add_line(out, indent, missing.at[i].holes, REASON_NO_IMAGE, missing.at[i].name);
		counts[REASON_NO_IMAGE] -= min(counts[REASON_NO_IMAGE], missing.at[i].holes);
	}
	counts[REASON_NO_IMAGE] = max(counts[REASON_NO_IMAGE], unnamed);
	for (int i = 0; i < NR_REASONS; i++)
		if (counts[i] && unit_of(i))
			add_line(out, indent, counts[i], i, "");
	free(missing.at);
}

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

static void report_latency(const struct sessions *sessions)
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
	{ "count", 8 },
	{ "percent", 7 },
	{ "loads" },
	{ "stores", 6 },
	{ "peer", 6 },
	{ "lat_mean", 8 },
	{ "sharing", -7 },
	{ "line", 14 },
	{ "paddr" },
	{ "pid" },
	{ "threads", 7 },
	{ "cpus" },
	{ "offsets" },
	{ "variable", -16 },
	{ "symbol", -1 },
	{ "dso" },
	{},
};

static const struct column address_columns[] = {
	{ "count", 8 },	     { "percent", 7 },	{ "loads" },	   { "stores", 6 },
	{ "peer", 6 },	     { "lat_mean", 8 }, { "sharing", -7 }, { "address", 14 },
	{ "paddr" },	     { "pid" },		{ "tid", 7 },	   { "cpu", 3 },
	{ "variable", -16 }, { "symbol", -1 },	{ "dso" },	   {},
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

static void print_cache_line(struct printer *printer, const struct cache_line *line)
{
	struct cursor *cursor = &printer->cursor;

	cell_counts(printer, line, &line->counts);
	cell_place(cursor, &line->hottest->key, CACHE_LINE);
	cell_number(cursor, line->threads, line->threads);
	cell_number(cursor, line->cpus, line->cpus);
	cell_offsets(cursor, line->offsets);
	cell_names(printer, &line->hottest->key, false);
}

static void print_addresses(struct printer *printer, const struct cache_line *line)
{
	for (size_t i = 0; i < line->nr_accesses; i++) {
		const struct access *access = line->accesses[i];

		cell_counts(printer, line, &access->counts);
		cell_place(&printer->cursor, &access->key, 1);
		cell_id(&printer->cursor, (int)access->key.tid);
		cell_id(&printer->cursor, (int)access->key.cpu);
		cell_names(printer, &access->key, true);
	}
}

static void report_data(const struct sessions *sessions)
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

static const int percentiles[] = { 50, 90, 99 };
static const char *const percentile_names[] = { "lat_p50", "lat_p90", "lat_p99" };

/* One function lays out both the header and the rows, so that they cannot disagree. */
struct layout {
	const struct sessions *sessions;
	const struct profile *profile;
	unsigned int groups;
	bool csv, sampled, has_inlined, has_entries;
	bool has_source[TW_SPE_NR_SOURCES];
	int symbol_width, dso_width, address_width;
	struct column columns[MAX_COLUMNS];
	int nr_columns;
	bool naming;
	struct cursor cursor;
};

/* Returns whether to write the cell. */
static bool report_column(struct layout *layout, const char *name, int width)
{
	if (layout->naming)
		layout->columns[layout->nr_columns++] = (struct column){ name, width };
	return !layout->naming;
}

static void lay_out_code(struct layout *layout, const struct profile_row *row)
{
	if (report_column(layout, "symbol",
			  layout->groups & GROUP_SYMBOL ? -layout->symbol_width : 0))
		cell_name(&layout->cursor,
			  row->key.linked_name || layout->csv ? row->symbol : "(no symbol)");
	if (report_column(layout, "dso", layout->groups & GROUP_DSO ? -layout->dso_width : 0))
		cell_path(&layout->cursor, row->dso);
}

static void lay_out_groups(struct layout *layout, const struct profile_key *key)
{
	struct cursor *cursor = &layout->cursor;

	if (layout->groups & GROUP_CPU && report_column(layout, "cpu", 4))
		cell_id(cursor, key->cpu);
	if (layout->groups & (GROUP_PROCESS | GROUP_THREAD) && report_column(layout, "pid", 7))
		cell_id(cursor, key->pid);
	if (layout->groups & GROUP_THREAD) {
		if (report_column(layout, "tid", 7))
			cell_id(cursor, key->tid);
		if (report_column(layout, "thread", layout->groups & GROUP_COMM ? 0 : -15))
			cell_text(cursor, key->thread);
	}
	if (layout->groups & GROUP_COMM && report_column(layout, "comm", -15))
		cell_text(cursor, key->comm);
	if (layout->groups & GROUP_LINE && report_column(layout, "line", -40)) {
		char *line = key->file ? xasprintf("%s:%d", key->file, key->line) : NULL;

		cell_path(cursor, line);
		free(line);
	}
	if (layout->groups & GROUP_ADDRESS &&
	    report_column(layout, "address", -layout->address_width))
		cell_hex(cursor, key->build, key->instruction);
}

static void lay_out_memory(struct layout *layout, const struct profile_sums *row)
{
	const struct sample_sums *sums = row->samples ?: &(struct sample_sums){};
	u16 latencies[ARRAY_SIZE(percentiles)] = {};

	sample_sums_percentiles(sums, percentiles, latencies, ARRAY_SIZE(percentiles));
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		if (report_column(layout, percentile_names[i], 7))
			cell_number(&layout->cursor, sums->timed, latencies[i]);
	for (int i = TW_SPE_L1D; i < TW_SPE_NR_SOURCES; i++) {
		const char *name = tw_spe_source_name(i);

		if (report_column(layout, name,
				  layout->has_source[i] ? (int)max(strlen(name), 6) : 0))
			cell_percent(&layout->cursor, sums->sources[i],
				     row->count - sums->sources[TW_SPE_NO_SOURCE]);
	}
}

/* Names come first in the CSV, and last for people, where they may be long. */
static void lay_out(struct layout *layout, const struct profile_row *row)
{
	const struct profile *profile = layout->profile;

	if (report_column(layout, "count", COUNT_WIDTH))
		cell_number(&layout->cursor, true, row->sums.count);
	if (layout->csv)
		lay_out_code(layout, row);
	if (report_column(layout, "percent", 7))
		cell_percent(&layout->cursor, row->sums.count, profile->count);
	if (layout->sampled)
		lay_out_memory(layout, &row->sums);
	else if (report_column(layout, "cycles", profile->cycles ? 12 : 0))
		cell_number(&layout->cursor, profile->cycles, row->sums.cycles);
	lay_out_groups(layout, &row->key);
	if (layout->has_entries && report_column(layout, "entries", 8))
		cell_number(&layout->cursor, row->sums.entries, row->sums.entries);
	if (!layout->csv)
		lay_out_code(layout, row);
	if (layout->groups & GROUP_LINE && report_column(layout, "inlined", -layout->has_inlined))
		cell_name(&layout->cursor, layout->csv ? row->key.inlined : row->inlined_briefly);
}

static void lay_out_rows(struct cursor *cursor, const void *context)
{
	struct layout layout = *(const struct layout *)context;
	size_t early = 0;

	layout.cursor = *cursor;
	/* These come first, since few people read a long table to its end. */
	if (!layout.csv)
		report_holes(layout.sessions, cursor->out, cursor->table->columns->width);
	vec_for_each(row, &layout.profile->rows)
		if (!layout.csv && !(*row)->sums.count && (*row)->sums.entries &&
		    early++ < EARLY_ENTRIES)
			lay_out(&layout, *row);
	early = layout.csv ? EARLY_ENTRIES : 0;
	vec_for_each(row, &layout.profile->rows)
		if ((*row)->sums.count || !(*row)->sums.entries || early++ >= EARLY_ENTRIES)
			lay_out(&layout, *row);
}

static const struct session *first_of_kind(const struct sessions *sessions, enum trace_kind kind)
{
	vec_for_each(session, &sessions->all)
		if ((*session)->recording.metadata.kind == kind)
			return *session;
	return NULL;
}

static void report_print(const struct sessions *sessions, const struct profile *profile)
{
	struct layout layout = {
		.sessions = sessions,
		.profile = profile,
		.groups = profile->groups,
		.csv = sessions->all.at[0]->csv,
		.sampled = first_of_kind(sessions, TRACE_SPE),
		.symbol_width = 12,
		.dso_width = 1,
		.address_width = 8,
		.naming = true,
	};
	size_t longest_dso = 0;

	vec_for_each(row, &profile->rows) {
		layout.has_entries |= !!(*row)->sums.entries;
		layout.has_inlined |= !!(*row)->key.inlined;
		longest_dso = max(longest_dso, strlen((*row)->dso));
		while (layout.address_width < 18 &&
		       (*row)->key.instruction >> 4 * (layout.address_width - 2))
			layout.address_width++;
		layout.symbol_width = (int)max(layout.symbol_width,
					       min(strlen((*row)->symbol), 40));
		for (int i = 0; (*row)->sums.samples && i < TW_SPE_NR_SOURCES; i++)
			layout.has_source[i] |= !!(*row)->sums.samples->sources[i];
	}
	if (layout.has_inlined)
		layout.dso_width = (int)min(longest_dso, 40);
	lay_out(&layout, &(struct profile_row){});
	layout.naming = false;
	if (profile->rows.len || layout.csv)
		table_show(layout.columns, layout.csv, lay_out_rows, &layout);
}

/* Returns false if the function of --function never ran. */
static bool report_code(const struct sessions *sessions)
{
	const struct session *traced = first_of_kind(sessions, TRACE_ETM);
	const struct session *sampled = first_of_kind(sessions, TRACE_SPE);
	struct profile profile = {
		.groups = sessions->all.at[0]->groups ?: GROUP_SYMBOL | GROUP_DSO,
		.function = sessions->all.at[0]->function,
		.several = sessions->all.len > 1,
	};
	struct visitor visitor = {};
	bool found;

	if (profile.function)
		profile.groups |= GROUP_SYMBOL | GROUP_DSO;
	if (traced && sampled) {
		complain("%s holds branch trace and %s holds SPE samples, which have no sum",
			 traced->input, sampled->input);
		exit(STATUS_UNUSABLE);
	}
	profile_visit(&profile, &visitor);
	vec_for_each(session, &sessions->all) {
		session_decode(*session, &visitor);
		profile_end_recording(&profile);
		session_unload(*session);
	}
	profile_sort(&profile);
	found = profile.rows.len || !profile.function;
	if (found)
		report_print(sessions, &profile);
	profile_free(&profile);
	return found;
}

int cmd_report(int argc, char **argv)
{
	/* They last until the process exits. */
	static struct session options;
	static struct sessions sessions;

	options_parse(&options, argc, argv);
	sessions_open(&sessions, &options,
		      options.view == VIEW_CODE	 ? TRACE_NONE :
		      options.view >= VIEW_CALLS ? TRACE_ETM :
						   TRACE_SPE);
	if (options.view == VIEW_CALLS)
		return report_calls(&sessions);
	if (options.view == VIEW_LAST)
		return report_last(&sessions);
	if (options.view == VIEW_LATENCY) {
		report_latency(&sessions);
	} else if (options.view != VIEW_CODE) {
		report_data(&sessions);
	} else if (!report_code(&sessions)) {
		vec_for_each(session, &sessions.all)
			session_summarise(*session);
		complain("no function '%s' ran; if it was inlined, choose its caller",
			 options.function);
		return STATUS_UNUSABLE;
	}
	return sessions_close(&sessions);
}
