// SPDX-License-Identifier: GPL-2.0
/* tracewell info: what a recording holds, and why any of it does not decode. */
#include <stdio.h>

#include "cli/output.h"
#include "cmd/command.h"
#include "etm/switches.h"
#include "spe/encoding.h"

#define HOLES_FOR_PEOPLE 10 /* of each cause */

static const struct column columns[] = {
	{ "item", -26 }, { "value", -12 }, { "detail", -1 }, { "cpu" }, { "time" }, {},
};

struct listed_hole {
	struct hole hole;
	size_t sequence; /* within its worker */
};

struct holes {
	DECLARE_VEC(struct listed_hole) all;
};

static void end_row(struct cursor *cursor, const char *detail)
{
	cell_text(cursor, detail);
	cell_id(cursor, UNKNOWN);
	cell_time(cursor, 0);
}

static void info_say(struct cursor *cursor, const char *item, const char *value)
{
	if (!value)
		return;
	cell_text(cursor, item);
	cell_text(cursor, value);
	end_row(cursor, NULL);
}

static void info_count(struct cursor *cursor, const char *item, u64 value, const char *detail)
{
	cell_text(cursor, item);
	cell_number(cursor, true, value);
	end_row(cursor, detail);
}

static const char *source_of_threads(const struct recording *recording)
{
	if (!recording_lacks_thread_ids(recording))
		return recording->metadata.thread_register == THREAD_IN_VMID ? "CONTEXTIDR_EL2" :
									       "CONTEXTIDR_EL1";
	if (switches_name_threads(recording))
		return "perf's switch records";
	if (recording->aux.per_thread || recording->tasks.nr_threads == 1 ||
	    (recording->aux.follows_threads && !recording->scope.inherited))
		return "the recording's own thread";
	return "nowhere";
}

static void list_waits(struct cursor *cursor, const struct waits *waits)
{
	static const char *const texts[NR_WAIT_CAUSES][2] = {
		[WAIT_FOR_PERF] = { "waited for perf",
				    "a larger AUX buffer (perf record -m,SIZE) shortens them" },
		[WAIT_FOR_TURN] = { "waited for a turn", "another recording shared the sink" },
	};

	for (int cause = 0; cause < NR_WAIT_CAUSES; cause++) {
		char *detail;

		if (!waits->count[cause])
			continue;
		detail = xasprintf("seconds, in %" PRIu64 " wait%s in which no user code ran; %s",
				   waits->count[cause], waits->count[cause] == 1 ? "" : "s",
				   texts[cause][1]);
		cell_text(cursor, texts[cause][0]);
		cell_time(cursor, waits->duration[cause] ?: 1);
		end_row(cursor, detail);
		free(detail);
	}
}

static void describe_etm(struct cursor *cursor, const struct session *session)
{
	static const char *const protocols[] = { "ETMv3", "PTM", "ETMv4", "ETE" };
	const struct metadata *metadata = &session->recording.metadata;

	info_say(cursor, "trace", protocols[metadata->units.at->protocol]);
	info_say(cursor, "format", session->recording.aux.raw ? "raw" : "formatted");
	info_say(cursor, "trace IDs from",
		 metadata->ids_announced ? "the driver" : "perf's metadata");
	info_say(cursor, "bursts", session->recording.scope.bursts ? "autofdo" : NULL);
	info_say(cursor, "threads from", source_of_threads(&session->recording));
	info_count(cursor, "instructions", session->totals.decoded, NULL);
	if (session->totals.cycles)
		info_count(cursor, "cycles", session->totals.cycles, NULL);
	list_waits(cursor, &session->recording.waits);
}

static char *origin_of(const struct encoding *encoding)
{
	const struct pmu *pmu = encoding->pmu;

	if (encoding->origin == ENCODING_FROM_USER)
		return xstrdup("by --data-source");
	if (encoding->origin == ENCODING_FROM_CAPS)
		return concat("by the file's caps for ", pmu->name,
			      pmu->problem ? ", which are malformed at " : NULL, pmu->problem,
			      NULL);
	if (encoding->midr)
		return xasprintf("by the file's MIDR, 0x%" PRIx64, encoding->midr);
	return concat("the file has no MIDR", pmu ? " for " : NULL, pmu ? pmu->name : NULL, NULL);
}

static void say_bias(struct cursor *cursor, struct bias bias, const struct cpus *cpus)
{
	char *where = cpus->count ? cpus_name(cpus) : xstrdup("the thread's CPUs");
	char *detail = xasprintf("%s%s: some operations are sampled more often than others",
				 bias.unsure ? "perhaps on " : "on ", where);

	info_count(cursor, "biased by erratum", bias.erratum, detail);
	free(detail);
	free(where);
}

/* @sampled is indexed by 1 + the CPU. CPUs in a row that are biased alike share a line. */
static void list_biases(struct cursor *cursor, const struct recording *recording,
			const bool *sampled)
{
	struct cpus cpus = {};
	struct bias last = {};

	for (int cpu = UNKNOWN; cpu < MAX_CPUS; cpu++) {
		struct bias bias = sampled[1 + cpu] ? spe_bias(recording, cpu) : (struct bias){};

		if (!bias.erratum)
			continue;
		if (last.erratum && (bias.erratum != last.erratum || bias.unsure != last.unsure)) {
			say_bias(cursor, last, &cpus);
			cpus = (struct cpus){};
		}
		last = bias;
		cpus_add(&cpus, cpu);
	}
	if (last.erratum)
		say_bias(cursor, last, &cpus);
}

/* Each encoding that is used, in the order of the CPUs. */
static void describe_spe(struct cursor *cursor, const struct session *session)
{
	const struct recording *recording = &session->recording;
	bool sampled[1 + MAX_CPUS] = { !recording->aux.fragments.len };
	char *said = NULL;

	info_say(cursor, "trace", "SPE");
	vec_for_each(fragment, &recording->aux.fragments)
		if (fragment->cpu >= UNKNOWN && fragment->cpu < MAX_CPUS)
			sampled[1 + fragment->cpu] = true;
	for (int cpu = UNKNOWN; cpu < MAX_CPUS; cpu++) {
		struct encoding encoding;
		char *origin;

		if (!sampled[1 + cpu])
			continue;
		encoding = spe_encoding(recording, cpu);
		origin = origin_of(&encoding);
		if (!said || strcmp(said, origin) != 0) {
			cell_text(cursor, "data-source encoding");
			cell_text(cursor, encoding.name);
			end_row(cursor, origin);
		}
		free(said);
		said = origin;
	}
	free(said);
	list_biases(cursor, recording, sampled);
	info_count(cursor, "samples", session->totals.decoded, NULL);
}

static void list_guests(struct cursor *cursor, const struct session *session)
{
	const struct tasks *tasks = &session->recording.tasks;
	const struct window last = { tasks_now(tasks), tasks_now(tasks) };

	vec_for_each(tid, &session->totals.vcpus) {
		const struct thread *thread = tasks_thread(tasks, (int)*tid, last);
		char *detail = thread ? xasprintf("of process %d", thread->pid) : NULL;

		cell_text(cursor, "guest on thread");
		cell_id(cursor, (int)*tid);
		end_row(cursor, detail);
		free(detail);
	}
}

static void note_hole(struct worker *worker, const struct hole *hole)
{
	struct holes *holes = worker_local(worker, struct holes);
	struct listed_hole listed = { *hole, holes->all.len };

	listed.hole.time = clock_from_perf(&worker->recording->shown_clock, hole->time);
	*vec_push(&holes->all) = listed;
}

static void merge_holes(struct worker *worker)
{
	struct holes *own = worker->local, *holes = worker->visitor->shared;

	if (!own)
		return;
	vec_for_each(listed, &own->all)
		*vec_push(&holes->all) = *listed;
	free(own->all.at);
	free(own);
}

static void forget_holes(void *shared)
{
	((struct holes *)shared)->all.len = 0;
}

static int in_file_order(const void *left, const void *right)
{
	const struct listed_hole *a = left, *b = right;

	return compare(a->hole.job, b->hole.job) ?: compare(a->sequence, b->sequence);
}

static void show_hole(struct cursor *cursor, const struct hole *hole)
{
	char cpu[32] = "an unknown CPU", time[48] = "", *detail;

	if (hole->cpu != UNKNOWN)
		sprintf(cpu, "CPU %d", hole->cpu);
	if (hole->time)
		sprintf(time, " at %" PRIu64 ".%09" PRIu64, hole->time / NANOSECONDS,
			hole->time % NANOSECONDS);
	detail = concat("on ", cpu, time, hole->shared ? ", and maybe on others of its sink" : NULL,
			NULL);
	cell_text(cursor, "hole");
	cell_text(cursor, reason_texts[hole->reason].name);
	cell_text(cursor, detail);
	cell_id(cursor, hole->cpu);
	cell_time(cursor, hole->time);
	free(detail);
}

static void list_holes(struct cursor *cursor, const struct holes *holes, enum reason reason)
{
	u64 limit = cursor->table->csv ? UINT64_MAX : HOLES_FOR_PEOPLE, found = 0;

	vec_for_each(listed, &holes->all)
		if (listed->hole.reason == reason && found++ < limit)
			show_hole(cursor, &listed->hole);
	if (found > limit)
		info_count(cursor, "more such holes", found - limit, "--csv lists them all");
}

static void info_explain(struct cursor *cursor, const struct session *session,
			 const struct holes *holes)
{
	for (int i = 0; i < NR_REASONS; i++) {
		const struct reason_text *text = &reason_texts[i];
		char *detail = concat(text->counted, ". Remedy: ", text->remedy, NULL);

		if (session->totals.reasons[i])
			info_count(cursor, text->name, session->totals.reasons[i], detail);
		if (is_loss(i))
			list_holes(cursor, holes, i);
		free(detail);
	}
	vec_for_each(dso, &session->recording.dsos.all) {
		char *why, *detail;

		if (!(*dso)->missed)
			continue;
		why = dso_why_missing(*dso);
		detail = concat((*dso)->name, ": ", why, NULL);
		info_count(cursor, "missing binary", (*dso)->missed, detail);
		free(detail);
		free(why);
	}
}

int cmd_info(int argc, char **argv)
{
	struct session *session = session_open(argc, argv, TRACE_NONE);
	const struct recording *recording = &session->recording;
	const struct table table = { columns, session->csv };
	struct holes holes = {};
	struct visitor visitor = {
		.hole = note_hole,
		.finish = merge_holes,
		.reset = forget_holes,
		.shared = &holes,
	};
	struct text out = {};
	struct cursor cursor = { &table, &out };
	const char *failure;
	bool written;

	session_decode(session, &visitor);
	if (session->csv)
		table_header(&table, &out);
	info_say(&cursor, "file", session->input);
	info_say(&cursor, "perf", recording->perf_version);
	info_say(&cursor, "kernel", recording->os_release);
	if (recording->aux.bytes)
		info_say(&cursor, "buffers", recording->aux.per_thread ? "per-thread" : "per-CPU");
	info_say(&cursor, "mode", recording->aux.snapshot ? "snapshot" : NULL);
	if (recording->metadata.units.len)
		info_count(&cursor, "CPUs", recording->metadata.units.len, NULL);
	info_count(&cursor, "threads", recording->tasks.nr_threads, NULL);
	info_count(&cursor, "trace bytes", recording->aux.bytes, NULL);
	info_count(&cursor, "fragments", recording->aux.fragments.len, NULL);
	if (recording->metadata.kind == TRACE_ETM)
		describe_etm(&cursor, session);
	else if (recording->metadata.kind == TRACE_SPE)
		describe_spe(&cursor, session);
	list_guests(&cursor, session);
	vec_sort(&holes.all, in_file_order);
	info_explain(&cursor, session, &holes);
	free(holes.all.at);
	failure = session_failure(session);
	info_say(&cursor, "result", failure);
	table_print(&out);
	/* The list of reasons is this command's result, so keep it even if nothing decoded. */
	written = output_close(true);
	if (failure)
		complain("%s", failure);
	return written && !failure ? STATUS_DONE : STATUS_UNUSABLE;
}
