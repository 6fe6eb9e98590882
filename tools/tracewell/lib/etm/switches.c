// SPDX-License-Identifier: GPL-2.0
#include "etm/switches.h"

struct scan {
	const struct recording *recording;
	const struct fragment *fragment;
	struct time_marks *marks;
};

/* Returns 0 unless the timestamp is in perf's clock. */
static u64 switches_time(const struct scan *scan, u8 id, u64 timestamp)
{
	const struct metadata *metadata = &scan->recording->metadata;
	const struct fragment *fragment = scan->fragment;
	u64 time = timestamp ? clock_time(&metadata->clock, timestamp) : 0;

	if (fragment_unit(metadata, fragment, id)->virtual_time)
		return fragment_ends_before(fragment, time) ? 0 : time;
	return recording_has_time(scan->recording, fragment, time) ? time : 0;
}

static void switches_on_packet(void *context, u8 id, const struct packet *packet)
{
	const struct scan *scan = context;
	struct time_mark mark = { packet->index };

	if (packet->type == PACKET_TIMESTAMP)
		mark.time = switches_time(scan, id, packet->timestamp);
	if (mark.time || packet->type == PACKET_TRACE_ON || packet->type == PACKET_OVERFLOW ||
	    packet->type == PACKET_BAD)
		*vec_push(&scan->marks[id].all) = mark;
}

void switches_scan(const struct recording *recording, const struct job *job,
		   struct time_marks *marks)
{
	struct scan scan = { recording, job->fragment, marks };
	struct job_reader reader = { job_parsable_ids(&recording->metadata, job), &scan,
				     .packet = switches_on_packet };
	u8 id;

	for (__uint128_t ids = job->ids; (id = take_id(&ids));)
		marks[id].all.len = 0;
	job_read_packets(&recording->metadata, job, &reader);
}

int switches_thread(const struct recording *recording, const struct fragment *fragment, int cpu,
		    const struct time_marks *marks, u32 index)
{
	size_t next = vec_count_up_to(&marks->all, index);
	const struct time_mark *at = marks->all.at;
	/* The CPUs of a shared sink trace on while one of them writes the record of the last piece. */
	struct slice span = { cpu, fragment->raw ? fragment->start_time : 0, fragment->end_time,
			      UNKNOWN };
	u64 time = 0;

	if (next && at[next - 1].index == index)
		time = at[next - 1].time;
	if (!time && next < marks->all.len)
		time = at[next].time;
	if (!time && next)
		time = at[next - 1].time;
	/* A stretch with no time has a thread only if no other ran between the times around it. */
	if (next > 1 && at[next - 2].time)
		span.from = at[next - 2].time;
	if (next + 1 < marks->all.len && at[next + 1].time)
		span.to = at[next + 1].time;
	return span.to || time ? schedule_find(&recording->schedule, span, time).tid : UNKNOWN;
}
