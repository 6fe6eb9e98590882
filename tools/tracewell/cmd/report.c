// SPDX-License-Identifier: GPL-2.0
/* tracewell report: the hottest functions. */
#include "command.h"
#include "report/profile.h"

#define MAX_COLUMNS 32

static const int percentiles[] = { 50, 90, 99 };
static const char *const percentile_names[] = { "lat_p50", "lat_p90", "lat_p99" };

/* One function lays out both the header and the rows, so that they cannot disagree. */
struct layout {
	const struct session *session;
	unsigned int groups;
	bool has_source[TW_SPE_NR_SOURCES];
	int symbol_width;
	struct column columns[MAX_COLUMNS];
	int nr_columns;
	bool naming;
	struct cursor cursor;
};

/* Returns whether to write the cell. */
static bool column(struct layout *layout, const char *name, int width)
{
	if (layout->naming)
		layout->columns[layout->nr_columns++] = (struct column){ name, width };
	return !layout->naming;
}

static void lay_out_code(struct layout *layout, const struct profile_key *key)
{
	if (column(layout, "symbol", layout->groups & GROUP_SYMBOL ? -layout->symbol_width : 0))
		cell_text(&layout->cursor, key->symbol || layout->session->csv ?
						   symbol_name(key->symbol) :
						   "(no symbol)");
	if (column(layout, "dso", layout->groups & GROUP_DSO ? -1 : 0))
		cell_text(&layout->cursor, dso_name(key->dso));
}

static void lay_out_groups(struct layout *layout, const struct profile_key *key)
{
	struct cursor *cursor = &layout->cursor;

	if (layout->groups & GROUP_CPU && column(layout, "cpu", 4))
		cell_id(cursor, key->cpu);
	if (layout->groups & GROUP_THREAD) {
		if (column(layout, "pid", 7))
			cell_id(cursor, key->pid);
		if (column(layout, "tid", 7))
			cell_id(cursor, key->tid);
		if (column(layout, "thread", -15))
			cell_text(cursor, key->thread ? key->thread->name : NULL);
	}
	if (layout->groups & GROUP_LINE && column(layout, "line", -40)) {
		char *line = key->file ? xasprintf("%s:%d", key->file, key->line) : NULL;

		cell_text(cursor, line);
		free(line);
	}
}

static void lay_out_memory(struct layout *layout, const struct profile_row *row)
{
	u16 latencies[ARRAY_SIZE(percentiles)] = {};

	profile_latencies(row, percentiles, latencies, ARRAY_SIZE(percentiles));
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		if (column(layout, percentile_names[i], 7))
			cell_number(&layout->cursor, row->latencies.len, latencies[i]);
	for (int i = TW_SPE_L1D; i < TW_SPE_NR_SOURCES; i++) {
		const char *name = tw_spe_source_name(i);

		if (column(layout, name, layout->has_source[i] ? (int)max(strlen(name), 6) : 0))
			cell_percent(&layout->cursor, row->sources[i],
				     row->count - row->sources[TW_SPE_NO_SOURCE]);
	}
}

/* Names come first in the CSV, and last for people, where they may be long. */
static void lay_out(struct layout *layout, const struct profile_row *row)
{
	const struct session *session = layout->session;

	if (column(layout, "count", 12))
		cell_number(&layout->cursor, true, row->count);
	if (session->csv)
		lay_out_code(layout, &row->key);
	if (column(layout, "percent", 7))
		cell_percent(&layout->cursor, row->count, session->totals.decoded);
	if (session->recording.metadata.kind == TRACE_SPE)
		lay_out_memory(layout, row);
	else if (column(layout, "cycles", session->totals.cycles ? 12 : 0))
		cell_number(&layout->cursor, session->totals.cycles, row->cycles);
	lay_out_groups(layout, &row->key);
	if (!session->csv)
		lay_out_code(layout, &row->key);
}

static void print(const struct session *session, const struct profile *profile)
{
	struct layout layout = { session, profile->groups, .symbol_width = 12, .naming = true };
	const struct table table = { layout.columns, session->csv };
	struct text out = {};

	vec_for_each(row, &profile->rows) {
		layout.symbol_width = (int)max(layout.symbol_width,
					       min(strlen(symbol_name((*row)->key.symbol)), 40));
		for (int i = 0; i < TW_SPE_NR_SOURCES; i++)
			layout.has_source[i] |= !!(*row)->sources[i];
	}
	lay_out(&layout, &(struct profile_row){});
	layout.naming = false;
	layout.cursor = (struct cursor){ &table, &out };
	if (profile->rows.len || session->csv)
		table_header(&table, &out);
	vec_for_each(row, &profile->rows)
		lay_out(&layout, *row);
	table_print(&out);
}

int cmd_report(int argc, char **argv)
{
	struct session *session = session_open(argc, argv, TRACE_NONE);
	struct profile profile = { session->groups ?: GROUP_SYMBOL | GROUP_DSO };
	struct visitor visitor = {};

	if (session->view != VIEW_CODE) {
		(session->view == VIEW_LATENCY ? report_latency : report_data)(session);
		return session_close(session, true);
	}
	profile_visit(&profile, &visitor);
	session_decode(session, &visitor);
	profile_sort(&profile);
	print(session, &profile);
	profile_free(&profile);
	return session_close(session, true);
}
