// SPDX-License-Identifier: GPL-2.0
/* Sorts jobs by their first timestamp, so that the CPUs' stories advance together. */
#include "etm/tree.h"

struct probe {
	u64 timestamp;
	bool found;
};

static void on_packet(void *context, u8 id, u32 index, const void *data, struct span bytes)
{
	const ocsd_etmv4_i_pkt *packet = data;
	struct probe *probe = context;

	if (packet->type == ETM4_PKT_I_TIMESTAMP && !probe->found)
		*probe = (struct probe){ packet->ts.timestamp, true };
}

static int by_start(const void *left, const void *right)
{
	const struct job *a = left, *b = right;

	return compare(a->timestamp, b->timestamp)			       ?:
		       compare((uintptr_t)a->fragment, (uintptr_t)b->fragment) ?:
		       compare((uintptr_t)a->data + a->start, (uintptr_t)b->data + b->start);
}

/* Raises @timestamp so that each unit's own jobs stay in order. @latest has one for each unit. */
static u64 keep_order(const struct metadata *metadata, const struct job *job, u64 *latest,
		      u64 timestamp)
{
	const struct trace_unit *units[NR_IDS + 1];
	__uint128_t ids = job->ids;
	size_t count = 0;
	u8 id;

	units[0] = metadata_unit(metadata, job->fragment->cpu);
	count += units[0] && !ids;
	while ((id = take_id(&ids))) {
		units[count] = tree_unit(metadata, job->fragment, id);
		count += !!units[count];
	}
	for (size_t i = 0; i < count; i++)
		timestamp = max(timestamp, latest[units[i] - metadata->units.at]);
	for (size_t i = 0; i < count; i++)
		latest[units[i] - metadata->units.at] = timestamp;
	return timestamp;
}

void etm_order(const struct recording *recording, struct plan *plan)
{
	const struct metadata *metadata = &recording->metadata;
	struct probe probe = {};
	struct forest forest = { { .packet = on_packet, .context = &probe } };
	u64 *latest;

	if (!metadata_has_timestamps(metadata))
		return;
	latest = XCNEWVEC(u64, metadata->units.len);
	vec_for_each(job, &plan->jobs) {
		struct job own = *job;

		/* A job with no timestamp stays behind the one that precedes it in the file. */
		own.size = job->end;
		probe.found = false;
		tree_feed(&forest, metadata, &own, job_etmv4_ids(metadata, job), &probe.found,
			  NULL);
		job->timestamp = keep_order(metadata, job, latest, probe.timestamp);
	}
	forest_free(&forest);
	free(latest);

	vec_sort(&plan->jobs, by_start);
	for (size_t i = 1; i < plan->jobs.len; i++)
		plan->jobs.at[i - 1].next_timestamp = plan->jobs.at[i].timestamp;
}

bool etm_has_perf_time(const struct recording *recording)
{
	const struct metadata *metadata = &recording->metadata;
	struct plan plan = {};
	bool agrees = false;

	if (!metadata_has_timestamps(metadata) || !metadata->clock.mult)
		return false;
	if (metadata->units.at->virtual_time)
		return true;
	etm_plan(recording, &plan);
	etm_order(recording, &plan);
	vec_for_each(job, &plan.jobs)
		agrees |= job->timestamp &&
			  recording_has_time(recording, job->fragment,
					     clock_time(&metadata->clock, job->timestamp));
	guests_free(&plan.guests);
	free(plan.jobs.at);
	return agrees;
}
