// SPDX-License-Identifier: GPL-2.0
/* tracewell samples: each SPE record. */
#include <stdio.h>

#include "cmd/command.h"
#include "spe/sample.h"

static const struct column columns[] = {
	{ "time", 16 },
	{ "cpu", 3 },
	{ "pid", 7 },
	{ "tid", 7 },
	{ "el", 2 },
	{ "pc", 18 },
	{ "symbol", -24 },
	{ "op", -20 },
	{ "events", -40 },
	{ "total_lat", 9 },
	{ "issue_lat" },
	{ "xlat_lat" },
	{ "vaddr", 18 },
	{ "paddr" },
	{ "target", 18 },
	{ "source_code" },
	{ "source", -1 },
	{ "data_src" },
	{ "dso" },
	{ "previous_target" },
	{ "timestamp" },
	{ "machine" },
	{},
};

static void cell_words(struct cursor *cursor, u64 set, const char *const *names, int nr_names)
{
	char words[1024] = "", *end = words;

	for (; set; set &= set - 1) {
		int bit = __builtin_ctzll(set);

		if (end > words)
			*end++ = '+';
		if (bit < nr_names && names[bit])
			end = stpcpy(end, names[bit]);
		else
			end += sprintf(end, "event%d", bit);
	}
	cell_text(cursor, words);
}

static void cell_field(struct cursor *cursor, const struct spe_record *record, enum spe_field field)
{
	bool is_hex = field <= SPE_PREVIOUS_TARGET || field == SPE_SOURCE;

	(is_hex ? cell_hex : cell_number)(cursor, spe_has(record, field), spe_get(record, field));
}

static void print_sample(struct worker *worker, const struct sample *sample)
{
	struct cursor cursor = { worker->visitor->shared, &worker->out };
	const struct spe_record *record = &sample->record;
	char source[32];

	stpcpy(stpcpy(source, tw_spe_source_name(sample->source.source)),
	       sample->source.flags & TW_SPE_MODIFIED ? "+modified" : "");
	cell_time(&cursor, clock_from_perf(&worker->recording->shown_clock, sample->time));
	cell_id(&cursor, sample->context.cpu);
	cell_id(&cursor, sample->context.pid);
	cell_id(&cursor, sample->context.tid);
	cell_id(&cursor, sample->context.el);
	cell_field(&cursor, record, SPE_PC);
	cell_text(&cursor, symbol_name(dso_symbol(sample->dso, sample->offset)));
	cell_words(&cursor, record->ops, spe_op_names, NR_OPS);
	cell_words(&cursor, record->events, spe_event_names, NR_EVENTS);
	cell_field(&cursor, record, SPE_TOTAL_LATENCY);
	cell_field(&cursor, record, SPE_ISSUE_LATENCY);
	cell_field(&cursor, record, SPE_TRANSLATION_LATENCY);
	cell_field(&cursor, record, SPE_VADDR);
	cell_field(&cursor, record, SPE_PADDR);
	cell_field(&cursor, record, SPE_TARGET);
	cell_field(&cursor, record, SPE_SOURCE);
	cell_text(&cursor, source);
	cell_hex(&cursor, true, sample_data_src(sample));
	cell_text(&cursor, dso_name(sample->dso));
	cell_field(&cursor, record, SPE_PREVIOUS_TARGET);
	cell_field(&cursor, record, SPE_TIMESTAMP);
	cell_text(&cursor, machine_name(sample->context.machine));
	worker_wrote(worker);
}

int cmd_samples(int argc, char **argv)
{
	struct visitor visitor = { .sample = print_sample };

	return session_list(session_open(argc, argv, TRACE_SPE), &visitor, columns);
}
