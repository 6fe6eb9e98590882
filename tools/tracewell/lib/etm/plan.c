// SPDX-License-Identifier: GPL-2.0
/* Cuts fragments into jobs, at each barrier and at intervals; and sorts jobs by time. */
#include "base/sort.h"
#include "etm/prescan.h"
#include "etm/opencsd.h"
#include "etm/switches.h"

#define ETE_IGNORE   0x70
#define CHUNK	     KIB(256)
#define LARGEST_PART MIB(1024) /* indexes have 32 bits */

/* Plans the trace up to the next barrier, and takes it from @rest. Returns its IDs. */
static __uint128_t plan_part(struct plan *plan, struct job job, struct span *rest, bool divisible)
{
	u32 limit = min(rest->size, LARGEST_PART), chunks = 0, step;
	u8 first_ids[LARGEST_PART / CHUNK], id = 0;

	job.data = rest->data;
	job.ids = job.fragment->raw ? id_bit(RAW_ID) : 0;
	do {
		struct span chunk = span_slice(*rest, job.size, min(limit - job.size, CHUNK));

		first_ids[chunks++] = id;
		job.size += job.fragment->raw ? chunk.size : frames_scan(chunk, &job.ids, &id);
	} while (job.size == chunks * CHUNK && job.size < limit);
	span_take(rest, job.size);

	job.lost_after |= rest->size >= FRAME_SIZE;
	divisible &= job_has_one_id(&job);
	step = divisible ? CHUNK : job.size;
	for (u32 i = 0; i < (divisible ? chunks : 1); i++) {
		job.start = job.end;
		job.end = min(job.start + step, job.size);
		job.first_id = first_ids[i];
		jobs_add(&plan->jobs, &job);
	}
	return job.ids;
}

/* A driver pads raw trace with Ignore packets. Some stay, since a packet's last bytes may look so. */
static struct span trim_padding(struct span trace)
{
	size_t end;

	while (trace.size && *trace.data == ETE_IGNORE)
		span_take(&trace, 1);
	for (end = trace.size; end && trace.data[end - 1] == ETE_IGNORE;)
		end--;
	trace.size = min(trace.size, end + LONGEST_PACKET);
	return trace;
}

static void plan_fragment(const struct recording *recording, struct plan *plan,
			  const struct fragment *fragment)
{
	struct span rest = { fragment->data, fragment->size };
	struct job job = {
		.fragment = fragment,
		.lost_before = fragment->lost_before ? ALL_IDS : 0,
		.lost_after = fragment->lost_after,
		.remapped = tasks_reuse_within(&recording->tasks, fragment->window),
	};
	bool divisible = !job.remapped && !plan->guests.present &&
			 !switches_name_threads(recording) &&
			 recording->metadata.units.at->protocol >= PROTOCOL_ETMV4;

	if (fragment->raw)
		rest = trim_padding(rest);
	do {
		if (!fragment->raw && rest.size >= FRAME_SIZE && frame_is_barrier(rest.data)) {
			/*
			 * The AUX record's flag only says that trace was lost. A barrier says
			 * where.
			 */
			if (rest.data == fragment->data)
				job.lost_before = ALL_IDS;
			job.lost_after = false;
			span_take(&rest, FRAME_SIZE);
			continue;
		}
		job.lost_before = ~plan_part(plan, job, &rest, divisible);
	} while (rest.size >= FRAME_SIZE);
}

void etm_plan(const struct recording *recording, struct plan *plan)
{
	opencsd_init();
	jobs_reset(&plan->jobs, recording->aux.fragments.len);
	vec_for_each(fragment, &recording->aux.fragments)
		plan_fragment(recording, plan, fragment);
	if (!plan->guests.present)
		prescan_host(recording, plan);
}

struct probe {
	struct job_reader reader;
	u64 timestamp;
};

static void order_on_packet(void *context, u8 id, const struct packet *packet)
{
	struct probe *probe = context;

	if (packet->type == PACKET_TIMESTAMP) {
		probe->timestamp = packet->timestamp;
		probe->reader.done = true;
	}
}

static int order_by_start(const void *left, const void *right)
{
	const struct timed_job *a = left, *b = right;

	return compare(a->timestamp, b->timestamp) ?: compare(a->number, b->number);
}

/* Raises @timestamp so that each unit's jobs stay in order. @latest has an entry for each unit. */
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
		units[count] = fragment_unit(metadata, job->fragment, id);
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
	struct probe probe = { { .context = &probe, .packet = order_on_packet } };
	struct jobs *jobs = &plan->jobs;
	u64 *latest;

	if (!metadata_has_timestamps(metadata) || jobs->by_time.at)
		return;
	latest = XCNEWVEC(u64, metadata->units.len);
	jobs->by_time.at = XNEWVEC(struct timed_job, jobs->all.len);
	for (size_t i = 0; i < jobs->all.len; i++) {
		struct job job = jobs_get(jobs, i);

		/* A job with no timestamp stays behind the one that precedes it in the file. */
		job.size = job.end;
		probe.reader.ids = job_parsable_ids(metadata, &job);
		probe.reader.done = false;
		job_read_packets(metadata, &job, &probe.reader);
		jobs->by_time.at[i] = (struct timed_job){
			keep_order(metadata, &job, latest, probe.timestamp), i
		};
	}
	free(latest);
	jobs->by_time.len = jobs->all.len;
	vec_sort_by_key(&jobs->by_time, order_by_start);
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
	for (size_t i = 0; i < plan.jobs.all.len && !agrees; i++) {
		struct job job = jobs_get(&plan.jobs, i);

		agrees = job.timestamp &&
			 recording_has_time(recording, job.fragment,
					    clock_time(&metadata->clock, job.timestamp));
	}
	guests_free(&plan.guests);
	jobs_free(&plan.jobs);
	return agrees;
}
