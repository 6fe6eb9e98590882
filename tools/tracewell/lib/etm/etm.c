// SPDX-License-Identifier: GPL-2.0
/* Decodes one job: first by our walk, then by OpenCSD's decoder for whatever that left. */
#include "etm/etm.h"
#include "etm/opencsd.h"
#include "etm/shortcut.h"

/* Returns whether the gap passes the filter. A gap with no known thread may hide any process. */
static bool show_gap(struct worker *worker, const struct fragment *fragment, int cpu, int tid)
{
	struct branch row = { BRANCH_GAP, reason_texts[fragment->loss].name, fragment->end_time };
	bool in_kernel = !loses_any_code(fragment->loss);
	struct context asked;

	row.reason = fragment->loss;
	row.context.cpu = cpu;
	locate_level(&worker->locator, in_kernel ? worker->locator.guests->host_el : UNKNOWN,
		     (struct evidence){ .hints = HINT_HOST }, &row.context);
	locate_thread(&worker->locator, tid, &row.context,
		      &(struct view){ .window = fragment->window });
	asked = row.context;
	if (tid == UNKNOWN || fragment->sink_lost) {
		asked.pid = worker->filter->pids.len ? worker->filter->pids.at[0] : UNKNOWN;
		asked.tid = worker->filter->tids.len ? worker->filter->tids.at[0] : UNKNOWN;
		asked.comm = worker->filter->comms.len ? worker->filter->comms.at[0] : NULL;
	}
	if (worker_wants(worker, &asked, fragment, row.time) == UNWANTED)
		return false;
	if (worker->visitor->branch)
		worker->visitor->branch(worker, &row);
	return true;
}

/* Whether @unit may have had trace in the sink when that of @own lost it. */
static bool shares_loss(const struct fragment *fragment, const struct trace_unit *own,
			const struct trace_unit *unit)
{
	return unit != own && unit->announced && unit->sink == own->sink &&
	       unit->first_record < fragment->order;
}

/*
 * Reports a loss that has an AUX record but no trace: one hole, and a gap on each CPU it may have
 * hit.
 */
static void hole_show(struct worker *worker, const struct job *job)
{
	const struct recording *recording = worker->recording;
	const struct fragment *fragment = job->fragment;
	const struct trace_unit *own = metadata_unit(&recording->metadata, fragment->cpu);
	struct hole hole = { fragment->loss, fragment->cpu, fragment->end_time };
	bool wanted = show_gap(worker, fragment, fragment->cpu, fragment->tid);
	bool alone = fragment->raw ||
		     (recording->aux.follows_threads && recording->tasks.nr_threads == 1);

	if (fragment->sink_lost && own && own->announced && !alone) {
		vec_for_each(unit, &recording->metadata.units) {
			if (shares_loss(fragment, own, unit)) {
				hole.shared = true;
				wanted |= show_gap(worker, fragment, unit->cpu, UNKNOWN);
			}
		}
	}
	if (wanted)
		worker_lost(worker, job, hole);
}

struct etm {
	struct job_reader reader;
	struct opencsd opencsd;
	struct prescan prescan;
	struct code_cache cache;
	bool watching;
	struct walk walks[NR_IDS];
	struct crossing crossings[NR_IDS];
	struct machine_ranges machine_ranges[NR_IDS];
	struct time_marks time_marks[NR_IDS];
};

static void etm_on_packet(void *context, u8 id, const struct packet *packet)
{
	struct etm *etm = context;

	if (etm->watching)
		crossing_packet(&etm->crossings[id], packet);
	walk_packet(&etm->walks[id], packet);
	etm->reader.done = etm->walks[id].done;
}

static void etm_on_atoms(void *context, u8 id, struct parser *parser, struct span *data)
{
	struct etm *etm = context;

	if (!etm->watching || !etm->crossings[id].in_transition)
		shortcut_take(&etm->walks[id], parser, data);
}

static void etm_on_crossing(void *context, u8 id, const struct packet *packet)
{
	crossing_packet(&((struct etm *)context)->crossings[id], packet);
}

static struct etm *etm_of(struct worker *worker)
{
	if (!worker->etm) {
		worker->etm = XCNEW(struct etm);
		worker->etm->cache.worker = worker;
	}
	return worker->etm;
}

/* Scans a whole job ahead, since only the end of a range may show which machine ran it. */
static void etm_find_crossings(struct worker *worker, const struct job *job, bool keep_ranges)
{
	const struct metadata *metadata = &worker->recording->metadata;
	struct etm *etm = etm_of(worker);
	struct job_reader reader = { job_parsable_ids(metadata, job), etm,
				     .packet = etm_on_crossing };
	__uint128_t ids;
	u8 id;

	for (ids = job->ids; (id = take_id(&ids));)
		etm->machine_ranges[id].all.len = 0;
	for (ids = reader.ids; (id = take_id(&ids));)
		crossing_open(&etm->crossings[id], worker, job, id,
			      keep_ranges ? &etm->machine_ranges[id] : NULL);
	job_read_packets(metadata, job, &reader);
	for (ids = reader.ids; (id = take_id(&ids));)
		crossing_close(&etm->crossings[id], job->lost_after);
}

void etm_scan_guests(struct worker *worker, const struct job *job)
{
	if (!job->start)
		etm_find_crossings(worker, job, false);
}

/* Returns the IDs for which it opened one. */
static __uint128_t open_walks(struct etm *etm, struct worker *worker, const struct job *job)
{
	const struct metadata *metadata = &worker->recording->metadata;
	bool prescanned = job->remapped && job_is_own(metadata, job) &&
			  job->fragment->tid != UNKNOWN;
	bool by_switches = switches_name_threads(worker->recording);
	__uint128_t ids = job->ids, open = 0;
	u8 id;

	if (prescanned)
		prescan_job(&etm->prescan, metadata, job);
	if (by_switches)
		switches_scan(worker->recording, job, etm->time_marks);
	while ((id = take_id(&ids))) {
		struct walk *walk = &etm->walks[id];

		if (!fragment_unit(metadata, job->fragment, id)) {
			worker->totals.reasons[REASON_UNKNOWN_ID] += !job->start;
			continue;
		}
		flow_open(&walk->flow, worker, job, id, prescanned ? &etm->prescan : NULL,
			  &etm->machine_ranges[id], by_switches ? &etm->time_marks[id] : NULL);
		if (etm->watching)
			crossing_open(&etm->crossings[id], worker, job, id, NULL);
		walk_open(walk, &etm->cache, worker->visitor->use_opencsd);
		open |= id_bit(id);
	}
	return open;
}

void etm_decode(struct worker *worker, const struct job *job)
{
	const struct metadata *metadata = &worker->recording->metadata;
	__uint128_t open, ids, left = 0, refused = 0;
	struct etm *etm = etm_of(worker);
	u8 id;

	if (worker->locator.guests->present)
		etm_find_crossings(worker, job, true);
	etm->watching = worker->watching;
	open = job->size ? open_walks(etm, worker, job) : 0;
	if (!open) {
		if (job->lost_after)
			hole_show(worker, job);
		return;
	}
	etm->reader = (struct job_reader){ job_parsable_ids(metadata, job), etm,
					   .packet = etm_on_packet, .shortcut = etm_on_atoms };
	job_read_packets(metadata, job, &etm->reader);

	for (ids = open; (id = take_id(&ids));) {
		struct walk *walk = &etm->walks[id];

		walk_finish(walk);
		if (walk->flow.unit->protocol >= PROTOCOL_ETMV4 &&
		    !parser_supports(walk->flow.unit))
			refused |= id_bit(id);
		else if (walk->left_at != NOWHERE && walk->owned_after != NOWHERE)
			left |= id_bit(id);
	}
	if (left)
		refused |= opencsd_decode(&etm->opencsd, job, etm->walks, left);

	for (ids = open; (id = take_id(&ids));) {
		worker->totals.reasons[REASON_UNSUPPORTED] += !job->start && refused & id_bit(id);
		if (etm->watching)
			crossing_close(&etm->crossings[id], true);
		if (!etm->walks[id].done)
			flow_close(&etm->walks[id].flow);
	}
}

void etm_finish(struct worker *worker)
{
	struct etm *etm = worker->etm;

	if (!etm)
		return;
	code_cache_free(&etm->cache);
	opencsd_free(&etm->opencsd);
	for (int id = 0; id < NR_IDS; id++) {
		free(etm->machine_ranges[id].all.at);
		free(etm->time_marks[id].all.at);
		lookahead_free(&etm->walks[id].lookahead);
	}
	free(etm);
}
