// SPDX-License-Identifier: GPL-2.0
/* --time, in each of perf's forms, and --clock. */
#include "base/scan.h"
#include "cmd/command.h"
#include "spe/sample.h"

/* 100%, in the fixed-point format that scan_time() returns. */
#define WHOLE (100ULL * NANOSECONDS)

#define NOTABLE_ERROR 1000000 /* nanoseconds */

static bool take_percent(const char **text, u64 *share)
{
	*share = UINT64_MAX;
	scan_time(text, share);
	return *share <= WHOLE && scan_char(text, '%');
}

/* Takes "10%-20%", "10%/2" (the second tenth) or "10%" (the first tenth). */
static bool take_share(const char **text, struct time_range *share)
{
	u64 slice = 1, size;

	if (!take_percent(text, &size))
		return false;
	if (scan_char(text, '-')) {
		share->from = size;
		return take_percent(text, &share->to) && share->from < share->to;
	}
	if (!size || (scan_char(text, '/') && (!scan_number(text, WHOLE / size, &slice) || !slice)))
		return false;
	*share = (struct time_range){ (slice - 1) * size, slice * size };
	return true;
}

static bool parse_shares(struct time_ranges *shares, const char *text)
{
	do {
		if (!take_share(&text, vec_push(shares)))
			return false;
	} while (scan_char(&text, ',') || *text);
	return true;
}

/* Takes FROM,TO, or several such ranges separated by blanks. A single one may omit the comma. */
static bool parse_seconds(struct time_ranges *times, const char *text)
{
	for (bool is_first = true; is_first || *text; is_first = false) {
		struct time_range range = { 0, UINT64_MAX };

		scan_time(&text, &range.from);
		if (scan_char(&text, ','))
			scan_time(&text, &range.to);
		else if (!is_first || *text)
			return false;
		if (range.from > range.to || *text == ',')
			return false;
		*vec_push(times) = range;
		scan_spaces(&text);
	}
	return true;
}

bool times_parse(struct session *session, const char *text)
{
	return strchr(text, '%') ? parse_shares(&session->time_shares, text) :
				   parse_seconds(&session->time_seconds, text);
}

/* Extends @extent to include @time. A time of 0 means unknown, and is ignored. */
static void times_widen(struct time_range *extent, u64 time)
{
	if (time)
		*extent = (struct time_range){ min(extent->from ?: time, time),
					       max(extent->to, time) };
}

static void times_on_timestamp(struct worker *worker, int cpu, u64 timestamp, bool is_perf_time)
{
	if (is_perf_time)
		times_widen(worker_local(worker, struct time_range),
			    clock_time(&worker->recording->metadata.clock, timestamp));
}

static void times_on_sample(struct worker *worker, const struct sample *sample)
{
	times_widen(worker_local(worker, struct time_range), sample->time);
}

static void times_merge(struct worker *worker)
{
	struct time_range *own = worker_local(worker, struct time_range);

	times_widen(worker->visitor->shared, own->from);
	times_widen(worker->visitor->shared, own->to);
	free(own);
}

static void times_forget(void *extent)
{
	*(struct time_range *)extent = (struct time_range){};
}

/* The range from the first timestamp to the last. Without timestamps, the AUX records give it. */
static struct time_range extent_of(struct session *session)
{
	struct recording *recording = &session->recording;
	struct time_range extent = {};
	const struct visitor visitor = {
		.sample = times_on_sample,
		.timestamp = times_on_timestamp,
		.finish = times_merge,
		.reset = times_forget,
		.shared = &extent,
	};
	struct totals totals;

	decode(recording, &(struct filter){}, &visitor, session->threads, &totals);
	free(totals.vcpus.at);
	if (extent.to)
		return extent;
	times_widen(&extent, recording->start_time);
	vec_for_each(fragment, &recording->aux.fragments)
		times_widen(&extent, fragment->end_time);
	return extent;
}

static u64 time_at(struct time_range extent, u64 share)
{
	return extent.from + (u64)((__uint128_t)(extent.to - extent.from) * share / WHOLE);
}

/* Adjacent percentages must not overlap, and 0%-100% must leave nothing out. */
static bool add_shares(struct session *session, struct time_ranges *times)
{
	struct time_range extent = extent_of(session);

	if (!extent.to && session->recording.aux.bytes)
		return complain(
			"%s has no times to take a percentage of; record with perf record -T",
			session->input);
	vec_for_each(share, &session->time_shares)
		*vec_push(times) = (struct time_range){
			share->from ? time_at(extent, share->from) : 0,
			share->to < WHOLE ? time_at(extent, share->to) - 1 : UINT64_MAX,
		};
	return true;
}

static int times_by_start(const void *left, const void *right)
{
	return compare(((const struct time_range *)left)->from,
		       ((const struct time_range *)right)->from);
}

static bool choose_clock(struct session *session)
{
	struct recording *recording = &session->recording;
	const struct clock_link *link = &recording_clocks(recording)->links[session->clock];
	u64 error = clock_error(link, recording->start_time ?: link->perf);

	if (!link->is_known)
		return complain(
			"%s has no offset to the %s clock. Only the traced machine has it, as root and until it reboots or suspends; tracewell bundle saves it there",
			session->input, clock_names[session->clock]);
	if (error > NOTABLE_ERROR)
		complain(
			"the offset to the %s clock was read long after the recording, and may be off by %" PRIu64
			" us",
			clock_names[session->clock], error / 1000);
	recording->shown_clock = *link;
	recording->shown_clock_name = session->clock;
	return true;
}

bool times_resolve(struct session *session)
{
	struct time_ranges *times = &session->filter.times;
	const struct clock_link *link = &session->recording.shown_clock;
	struct time_range *last = NULL;

	if (session->clock != NAMED_PERF && !choose_clock(session))
		return false;
	vec_for_each(range, &session->time_seconds)
		*vec_push(times) = (struct time_range){ clock_to_perf(link, range->from),
							clock_to_perf(link, range->to) };
	if (session->time_shares.len && !add_shares(session, times))
		return false;
	vec_sort(times, times_by_start);
	vec_for_each(range, times) {
		if (last && max(range->from, 1) - 1 <= last->to) {
			last->to = max(last->to, range->to);
			continue;
		}
		last = last ? last + 1 : times->at;
		*last = *range;
	}
	times->len = last ? last + 1 - times->at : 0;
	return true;
}
