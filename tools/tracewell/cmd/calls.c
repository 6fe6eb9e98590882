// SPDX-License-Identifier: GPL-2.0
/* tracewell report --view calls: each function's calls, or the longest calls of one. */
#include <stdio.h>

#include "cli/output.h"
#include "cmd/command.h"
#include "export/durations.h"

#define SIMILAR_NAMES 5

struct calls_view {
	const struct session *session;
	struct durations durations;
};

/* Names come first in the CSV, and last for people, where they may be long. */
static void print_function_rows(struct cursor *cursor, const void *context)
{
	const struct durations *durations = &((const struct calls_view *)context)->durations;

	vec_for_each(each, &durations->rows) {
		const struct function_row *row = *each;

		if (cursor->table->csv) {
			cell_text(cursor, row->name);
			cell_text(cursor, row->build->key.name);
		}
		cell_number(cursor, true, row->calls);
		cell_number(cursor, true, row->own);
		cell_number(cursor, true, row->inclusive);
		cell_percent(cursor, row->inclusive, durations->instructions);
		cell_number(cursor, row->timed, row->timed ? durations_percentile(row, 50) : 0);
		cell_number(cursor, row->timed, row->timed ? durations_percentile(row, 99) : 0);
		cell_number(cursor, row->timed, row->longest);
		if (!cursor->table->csv) {
			cell_name(cursor, row->name);
			cell_path(cursor, row->build->key.name);
		}
	}
}

static void list_functions(const struct calls_view *view)
{
	struct column columns[] = {
		{ "symbol" },	     { "dso" },		{ "calls", 9 },	 { "own", 10 },
		{ "inclusive", 10 }, { "percent" },	{ "p50_ns", 9 }, { "p99_ns", 9 },
		{ "max_ns", 10 },    { "symbol", -32 }, { "dso", -1 },	 {},
	};
	bool csv = view->session->csv;

	if (csv)
		columns[9] = (struct column){};
	table_show(csv ? columns : columns + 2, csv, print_function_rows, view);
}

static void print_call_rows(struct cursor *cursor, const void *context)
{
	const struct calls_view *view = context;
	const struct clock_link *clock = &view->session->recording.shown_clock;
	bool timed = view->durations.unit == CLOCK_PERF;

	vec_for_each(call, &view->durations.longest) {
		u64 from = clock_from_perf(clock, call->start),
		    to = clock_from_perf(clock, call->end);
		char span[64];

		sprintf(span, "%" PRIu64 ".%09" PRIu64 ",%" PRIu64 ".%09" PRIu64,
			from / NANOSECONDS, from % NANOSECONDS, to / NANOSECONDS, to % NANOSECONDS);
		cell_number(cursor, timed, call->duration);
		cell_number(cursor, true, call->instructions);
		cell_id(cursor, call->pid);
		cell_id(cursor, call->tid);
		cell_text(cursor, timed ? span : NULL);
		cell_name(cursor, call->thread);
		cell_name(cursor, call->caller);
		cell_text(cursor, call->row->name);
		cell_text(cursor, call->row->build->key.name);
	}
}

/* Returns false. */
static bool explain_no_calls(const struct durations *durations)
{
	int similar = 0;

	vec_for_each(row, &durations->rows)
		if ((*row)->is_chosen)
			return complain("no call of %s both began and returned in the trace",
					(*row)->name);
	vec_for_each(row, &durations->rows)
		if (strcasestr((*row)->name, durations->chosen) && similar++ < SIMILAR_NAMES)
			complain("there is %s", (*row)->name);
	return complain("no function '%s' ran; if it was inlined, choose its caller",
			durations->chosen);
}

static bool list_longest(const struct calls_view *view)
{
	struct column columns[] = {
		{ "duration_ns", 11 },
		{ "inclusive", 10 },
		{ "pid" },
		{ "tid", 7 },
		{ "span", -25 },
		{ "thread", -15 },
		{ "caller", -1 },
		{ "symbol" },
		{ "dso" },
		{},
	};

	if (!view->durations.longest.len)
		return explain_no_calls(&view->durations);
	table_show(columns, view->session->csv, print_call_rows, view);
	return true;
}

static bool calls_print(const struct calls_view *view)
{
	const struct durations *durations = &view->durations;

	if (!durations->rows.len)
		return complain(NOTHING_MATCHES);
	if (durations->unit == CLOCK_INSTRUCTIONS)
		complain("no timestamps, so no durations; record with perf record -T");
	else if (durations->unit == CLOCK_TICKS)
		complain("the timestamps are not known to be perf's clock, so no durations");
	if (durations->chosen)
		return list_longest(view);
	list_functions(view);
	return true;
}

int report_calls(const struct sessions *sessions)
{
	/* It lasts until the process exits. */
	static struct calls_view view;
	const struct filter filter = sessions->all.at[0]->filter;
	struct stack_listener listener;
	bool decoded = false, printed;

	view.session = sessions->all.at[0];
	view.durations = (struct durations){ .filter = &filter, .chosen = view.session->function };
	listener = durations_open(&view.durations);
	vec_for_each(session, &sessions->all) {
		session_follow(*session, &(struct choice){}, &listener);
		session_unload(*session);
		decoded |= !session_failure(*session);
	}
	durations_sort(&view.durations);
	printed = decoded && calls_print(&view);
	view.durations.filter = NULL;
	printed &= output_close(printed);
	vec_for_each(session, &sessions->all)
		session_summarise(*session);
	return printed ? STATUS_DONE : STATUS_UNUSABLE;
}
