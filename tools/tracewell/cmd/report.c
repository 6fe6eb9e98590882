// SPDX-License-Identifier: GPL-2.0
/* tracewell report: the hottest functions, lines or fields. */
#include <stdio.h>

#include "cmd/command.h"
#include "report/profile.h"

#define NAMED_BINARIES 5
#define EARLY_ENTRIES  10 /* functions that did not decode, and so would come last */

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

static const int percentiles[] = { 50, 90, 99 };
static const char *const percentile_names[] = { "lat_p50", "lat_p90", "lat_p99" };

/* One function lays out both the header and the rows, so that they cannot disagree. */
struct layout {
	const struct sessions *sessions;
	const struct profile *profile;
	unsigned int groups;
	bool csv, sampled, has_inlined, has_entries;
	bool has_source[TW_SPE_NR_SOURCES], has_rate[NR_RATES];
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

static void lay_out_field(struct layout *layout, const struct profile_key *key)
{
	if (report_column(layout, "type", -layout->symbol_width))
		cell_name(&layout->cursor, key->type || layout->csv ? key->type : "(not known)");
	if (report_column(layout, "field", -24))
		cell_name(&layout->cursor, key->field);
	if (report_column(layout, "offset", 6))
		cell_number(&layout->cursor, key->type, key->offset);
}

static void lay_out_code(struct layout *layout, const struct profile_row *row)
{
	if (layout->groups & GROUP_FIELD)
		return;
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

	if (layout->groups & GROUP_FIELD && report_column(layout, "loads", 8))
		cell_number(&layout->cursor, true, sums->loads);
	if (layout->groups & GROUP_FIELD && report_column(layout, "stores", 8))
		cell_number(&layout->cursor, true, sums->stores);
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

static void lay_out_rates(struct layout *layout, const struct sample_sums *sums)
{
	if (report_column(layout, "lat_sum", layout->profile->order == ORDER_LATENCY ? 10 : 0))
		cell_number(&layout->cursor, sums && sums->timed, sums ? sums->latency : 0);
	for (int i = 0; i < NR_RATES; i++) {
		struct share share = rate_of(sums, i, layout->profile->events);

		if (report_column(layout, rate_names[i],
				  layout->has_rate[i] ? (int)strlen(rate_names[i]) : 0))
			cell_percent(&layout->cursor, share.part, share.whole);
	}
}

/* Names come first in the CSV, and last for people, where they may be long. */
static void lay_out(struct layout *layout, const struct profile_row *row)
{
	const struct profile *profile = layout->profile;

	if (layout->csv && layout->groups & GROUP_FIELD)
		lay_out_field(layout, &row->key);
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
	if (layout->sampled && !layout->csv)
		lay_out_rates(layout, row->sums.samples);
	lay_out_groups(layout, &row->key);
	if (layout->has_entries && report_column(layout, "entries", 8))
		cell_number(&layout->cursor, row->sums.entries, row->sums.entries);
	if (!layout->csv)
		lay_out_code(layout, row);
	if (layout->groups & GROUP_LINE && report_column(layout, "inlined", -layout->has_inlined))
		cell_name(&layout->cursor, layout->csv ? row->key.inlined : row->inlined_briefly);
	if (layout->sampled && layout->csv)
		lay_out_rates(layout, row->sums.samples);
	if (!layout->csv && layout->groups & GROUP_FIELD)
		lay_out_field(layout, &row->key);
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

static void report_bias(const struct sessions *sessions)
{
	vec_for_each(session, &sessions->all) {
		char *filters = rates_bias(&(*session)->recording.scope, &(*session)->filter);

		if (filters && sessions->all.len > 1)
			complain("%s: the rates are biased by %s", (*session)->input, filters);
		else if (filters)
			complain("the rates are biased by %s", filters);
		free(filters);
	}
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
	bool has_rates = false;

	vec_for_each(row, &profile->rows) {
		layout.has_entries |= !!(*row)->sums.entries;
		layout.has_inlined |= profile->groups & GROUP_LINE && (*row)->key.inlined;
		longest_dso = max(longest_dso, strlen((*row)->dso));
		while (layout.address_width < 18 &&
		       (*row)->key.instruction >> 4 * (layout.address_width - 2))
			layout.address_width++;
		layout.symbol_width = (int)max(layout.symbol_width,
					       min(strlen((*row)->symbol), 40));
		for (int i = 0; (*row)->sums.samples && i < TW_SPE_NR_SOURCES; i++)
			layout.has_source[i] |= !!(*row)->sums.samples->sources[i];
		for (int i = 0; i < NR_RATES; i++) {
			layout.has_rate[i] |=
				!!rate_of((*row)->sums.samples, i, profile->events).whole;
			has_rates |= layout.has_rate[i];
		}
	}
	if (layout.has_inlined)
		layout.dso_width = (int)min(longest_dso, 40);
	lay_out(&layout, &(struct profile_row){});
	layout.naming = false;
	if (profile->rows.len || layout.csv)
		table_show(layout.columns, layout.csv, lay_out_rows, &layout);
	if (has_rates)
		report_bias(sessions);
}

static void explain_fields(const struct profile *profile, const struct session *session)
{
	if (!profile->rows.len && session && session->totals.decoded)
		complain(session->filter.events ?
				 "no sample with those events has a data address" :
				 "no sample has a data address; record loads and stores");
	else if (profile->rows.len == 1 && !(*profile->rows.at)->key.type)
		complain(
			"no field could be told; if the code has no debug information, build with -g or install its debug files");
}

/* Returns false if the function of --function never ran. */
static bool report_code(const struct sessions *sessions)
{
	const struct session *traced = first_of_kind(sessions, TRACE_ETM);
	const struct session *sampled = first_of_kind(sessions, TRACE_SPE);
	struct profile profile = {
		.groups = sessions->all.at[0]->groups ?: GROUP_SYMBOL | GROUP_DSO,
		.order = sessions->all.at[0]->order,
		.function = sessions->all.at[0]->function,
		.several = sessions->all.len > 1,
	};
	struct visitor visitor = {};
	bool found;

	if (sessions->all.at[0]->view == VIEW_FIELD)
		profile.groups = GROUP_FIELD;
	else if (profile.function)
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
	if (found && profile.groups & GROUP_FIELD)
		explain_fields(&profile, sampled);
	profile_free(&profile);
	return found;
}

int cmd_report(int argc, char **argv)
{
	/* They last until the process exits. */
	static struct session options;
	static struct sessions sessions;
	enum trace_kind kind = TRACE_SPE;

	options_parse(&options, argc, argv);
	if (options.view >= VIEW_CALLS)
		kind = TRACE_ETM;
	else if (options.view == VIEW_CODE && !options.order)
		kind = TRACE_NONE;
	sessions_open(&sessions, &options, kind);
	if (options.view == VIEW_CALLS)
		return report_calls(&sessions);
	if (options.view == VIEW_LAST)
		return report_last(&sessions);
	if (options.view == VIEW_LATENCY) {
		report_latency(&sessions);
	} else if (options.view != VIEW_CODE && options.view != VIEW_FIELD) {
		report_data(&sessions);
	} else if (!report_code(&sessions)) {
		vec_for_each(session, &sessions.all)
			session_summarise(*session);
		complain("no function '%s' %s; if it was inlined, choose its caller",
			 options.function,
			 options.view == VIEW_FIELD ? "has a sample of a load or store" : "ran");
		return STATUS_UNUSABLE;
	}
	return sessions_close(&sessions);
}
