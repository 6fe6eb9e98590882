// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "cli/output.h"
#include "cmd/command.h"
#include "export/calls.h"

#define BRIEF_BINARIES 5

/* Begins a message, where it must say which recording it is about. */
static char *prefix_of(const struct session *session)
{
	return concat("", session->inputs.len > 1 ? session->input : NULL, ": ", NULL);
}

static bool is_of_kind(const struct session *session, enum trace_kind kind)
{
	enum trace_kind found = session->recording.metadata.kind;
	const char *name = session->inputs.len > 1 ? session->input : "this recording";

	if (session->filter.events && found == TRACE_ETM)
		return complain("%s holds branch trace, and --event is for SPE samples", name);
	if (kind == TRACE_ETM && found == TRACE_SPE)
		return complain("%s holds SPE samples, not branch trace; use tracewell samples",
				name);
	if (kind == TRACE_SPE && found == TRACE_ETM)
		return complain("%s holds branch trace, not SPE samples; use tracewell branches",
				name);
	return true;
}

void sessions_open(struct sessions *sessions, const struct session *options, enum trace_kind kind)
{
	vec_for_each(input, &options->inputs) {
		struct session *session = xmemdup(options, sizeof(*options), sizeof(*options));

		*vec_push(&sessions->all) = session;
		session->input = *input;
		session->search.found = &sessions->found;
		if (!output_is_not_input(options->output, *input) ||
		    !recording_open(&session->recording, *input, &session->search) ||
		    !is_of_kind(session, kind))
			exit(STATUS_UNUSABLE);
		if (options->inputs.len > 1)
			dsos_share(&session->recording.dsos);
	}
	vec_for_each(session, &sessions->all) {
		if (!times_resolve(*session))
			exit(STATUS_UNUSABLE);
		session_unload(*session);
	}
	if (!output_open(options->output, options->inputs.at[0], 0666))
		exit(STATUS_UNUSABLE);
}

struct session *session_open(int argc, char **argv, enum trace_kind kind)
{
	/* They last until the process exits, which frees them faster than we could. */
	static struct session options;
	static struct sessions sessions;

	options_parse(&options, argc, argv);
	if (options.inputs.len > 1) {
		complain("%s reads one recording; report and export sum several", argv[0]);
		usage_refuse(argv[0]);
	}
	sessions_open(&sessions, &options, kind);
	return sessions.all.at[0];
}

void session_unload(struct session *session)
{
	if (session->inputs.len > 1)
		dsos_unload(&session->recording.dsos);
}

void session_decode(struct session *session, struct visitor *visitor)
{
	visitor->use_opencsd = session->use_opencsd;
	free(session->totals.vcpus.at); /* of an earlier pass */
	decode(&session->recording, &session->filter, visitor, session->threads, &session->totals);
}

u64 session_follow(struct session *session, const struct choice *choice,
		   const struct stack_listener *listener)
{
	const struct filter asked = session->filter;
	struct visitor visitor;
	struct calls *calls = calls_open(&session->recording, &session->filter, choice, listener,
					 session->threads, &visitor);
	struct stack_totals totals;

	session_decode(session, &visitor);
	totals = calls_close(calls);
	session->filter = asked;
	if (totals.too_deep)
		complain("deep stack (%" PRIu64 "): beyond %d frames, the callers are [unknown]",
			 totals.too_deep, MAX_DEPTH);
	return totals.instructions;
}

int session_list(struct session *session, struct visitor *visitor, const struct column *columns)
{
	struct table table = { columns, session->csv };
	struct text header = {};

	table_header(&table, &header);
	table_print(&header);
	visitor->shared = &table;
	visitor->prints = true;
	session_decode(session, visitor);
	visitor->shared = NULL;
	return sessions_close(&(struct sessions){ { &session, 1 } });
}

const char *session_failure(const struct session *session)
{
	const struct recording *recording = &session->recording;
	const struct totals *totals = &session->totals;
	const u64 *reasons = totals->reasons;

	if (totals->decoded)
		return NULL;
	if (recording->injected)
		return "no trace: perf inject --itrace has replaced it with samples; "
		       "give the file that it read, or use perf report";
	if (recording->branch_list && !recording->aux.bytes)
		return "no trace: simpleperf kept only its own decode; record without --decode-etm";
	if (recording->metadata.kind == TRACE_FOREIGN)
		return "no Arm trace: the recording is of another kind of hardware";
	if (!recording->aux.bytes && (reasons[REASON_FILE_CUT] || reasons[REASON_BAD_RECORD]))
		return "no trace could be read: the file is cut short or corrupt";
	if (recording->metadata.kind == TRACE_NONE)
		return "no trace: record with perf record -e cs_etm// or -e arm_spe//";
	if (!recording->aux.bytes && reasons[REASON_NO_PAYLOAD])
		return "no trace: the file has AUX records but not their payload";
	if (!recording->aux.bytes && recording->aux.snapshot)
		return "no trace: with -S, perf saves only snapshots, and none was taken; "
		       "send it SIGUSR2, or record with -Se for one at the end";
	if (!recording->aux.bytes)
		return "no trace: the hardware delivered none; check the sink, the filter and dmesg";
	if (!totals->synced && reasons[REASON_NO_SYNC])
		return "no sync packet: the trace has no point at which decoding can start";
	if (reasons[REASON_NO_IMAGE])
		return "missing binaries: none of the code that ran was found";
	if (totals->filtered)
		return NOTHING_MATCHES;
	return "nothing decoded: the trace holds no instruction or sample that can be read";
}

bool session_summarise(const struct session *session)
{
	const char *failure = session_failure(session);
	char *prefix = prefix_of(session);
	int missing = 0;

	for (int i = 0; i < NR_REASONS; i++)
		if (session->totals.reasons[i])
			complain("%s%s (%" PRIu64 "): %s", prefix, reason_texts[i].name,
				 session->totals.reasons[i], reason_texts[i].remedy);
	vec_for_each(dso, &session->recording.dsos.all) {
		if ((*dso)->missed && (++missing <= BRIEF_BINARIES || (*dso)->rejected)) {
			char *why = dso_why_missing(*dso);

			complain("%s%s: %s", prefix, (*dso)->name, why);
			free(why);
		}
	}
	if (missing > BRIEF_BINARIES)
		complain("%s%d binaries are missing; tracewell info lists them all", prefix,
			 missing);
	if (failure)
		complain("%s%s", prefix, failure);
	free(prefix);
	return !failure;
}

int sessions_close(const struct sessions *sessions)
{
	bool decoded = false, written;

	vec_for_each(session, &sessions->all)
		decoded |= !session_failure(*session);
	written = output_close(decoded);
	vec_for_each(session, &sessions->all)
		session_summarise(*session);
	return written && decoded ? STATUS_DONE : STATUS_UNUSABLE;
}
