// SPDX-License-Identifier: GPL-2.0
/* Decodes one job: first by our walk, then by OpenCSD's decoder for whatever that left. */
#include "etm/etm.h"
#include "etm/full.h"
#include "etm/walk.h"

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
	struct tree_cache packets, elements, guest_scan;
	struct prescan prescan;
	struct block_cache block_cache;
	const struct job *job;
	__uint128_t open, left;
	bool done, watching;
	struct walk walks[NR_IDS];
	struct crossing crossings[NR_IDS];
	struct machine_ranges machine_ranges[NR_IDS];
};

/* Of ETMv3 and PTM, the first pass needs only what precedes the first sync, and the end. */
static void old_packet(struct walk *walk, const void *packet, struct span bytes)
{
	struct totals *totals = &walk->flow.worker->totals;
	const ocsd_etmv3_pkt *etmv3 = packet;
	const ocsd_ptm_pkt *ptm = packet;
	bool is_ptm = walk->flow.unit->protocol == PROTOCOL_PTM;
	bool unsynced = is_ptm ? ptm->type == PTM_PKT_NOTSYNC : etmv3->type == ETM3_PKT_NOTSYNC;

	/* OpenCSD's parser of ETMv3 does not tell of a packet that is cut. */
	if (is_ptm && ptm->type == PTM_PKT_INCOMPLETE_EOT)
		flow_cut(&walk->flow, bytes);
	totals->reasons[REASON_NO_SYNC] += unsynced ? bytes.size : 0;
	totals->synced |= !unsynced;
}

static void etm_on_packet(void *context, u8 id, u32 index, const void *packet, struct span bytes)
{
	struct etm *etm = context;
	struct walk *walk = &etm->walks[id];

	if (etm->done || !walk->block_cache)
		return;
	if (walk->flow.unit->protocol < PROTOCOL_ETMV4) {
		old_packet(walk, packet, bytes);
		return;
	}
	if (etm->watching)
		crossing_packet(&etm->crossings[id], index, packet);
	walk_packet(walk, index, packet, bytes);
	etm->done = walk->done;
}

static void etm_on_crossing(void *context, u8 id, u32 index, const void *packet, struct span bytes)
{
	struct etm *etm = context;

	if (etm->open & id_bit(id))
		crossing_packet(&etm->crossings[id], index, packet);
}

static struct walk *left_walk(const struct etm *etm, u8 channel)
{
	u8 id = etm->job->fragment->raw ? RAW_ID : channel % NR_IDS;

	return etm->left & id_bit(id) ? (struct walk *)&etm->walks[id] : NULL;
}

static ocsd_datapath_resp_t etm_on_element(const void *context, ocsd_trc_index_t index, u8 channel,
					   const ocsd_generic_trace_elem *element)
{
	struct etm *etm = (struct etm *)context;
	struct walk *walk = left_walk(etm, channel);

	if (!walk || index < walk->left_at)
		return OCSD_RESP_CONT;
	etm->done |= index > walk->owned_until;
	if (!etm->done) {
		flow_mute(&walk->flow, etm->job->start && index <= walk->owned_after);
		check_element(&walk->check, &walk->flow, element);
		full_element(&walk->flow, index, element);
	}
	return OCSD_RESP_CONT;
}

static u32 etm_on_read(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
		       u8 channel, u32 size, u8 *buffer)
{
	struct walk *walk = left_walk(context, channel);

	return walk ? full_read(&walk->flow, address, size, buffer) : 0;
}

static void etm_on_failure(void *context)
{
	struct etm *etm = context;
	__uint128_t ids = etm->left ?: etm->open;
	u8 id;

	while ((id = take_id(&ids))) {
		struct walk *walk = &etm->walks[id];
		bool is_sound = etm->left && walk->flow.unit->protocol >= PROTOCOL_ETMV4 &&
				!walk->saw_bad_packet;

		walk_break(walk);
		flow_gap(&walk->flow, is_sound ? REASON_UNSUPPORTED : REASON_BAD_PACKET);
		walk->synced = false;
		walk->has_pc = false;
	}
}

static struct etm *etm_of(struct worker *worker)
{
	struct etm *etm = worker->etm;

	if (etm)
		return etm;
	etm = XCNEW(struct etm);
	worker->etm = etm;
	etm->guest_scan.client = (struct tree_client){ .packet = etm_on_crossing, .context = etm };
	etm->packets.client = (struct tree_client){ .packet = etm_on_packet, .context = etm };
	etm->elements.client = (struct tree_client){ NULL, etm_on_element, etm_on_read, etm };
	return etm;
}

/* Scans a whole job ahead, since only the end of a range may show which machine ran it. */
static void etm_find_crossings(struct worker *worker, const struct job *job, bool keep_ranges)
{
	const struct metadata *metadata = &worker->recording->metadata;
	struct etm *etm = etm_of(worker);
	__uint128_t ids = job->ids;
	u8 id;

	etm->open = 0;
	while ((id = take_id(&ids))) {
		const struct trace_unit *unit = tree_unit(metadata, job->fragment, id);

		etm->machine_ranges[id].all.len = 0;
		if (!unit || unit->protocol < PROTOCOL_ETMV4)
			continue;
		crossing_open(&etm->crossings[id], worker, job, id,
			      keep_ranges ? &etm->machine_ranges[id] : NULL);
		etm->open |= id_bit(id);
	}
	tree_feed(&etm->guest_scan, metadata, job, etm->open, &(bool){ false }, NULL);
	while ((id = take_id(&etm->open)))
		crossing_close(&etm->crossings[id], job->lost_after);
}

void etm_scan_guests(struct worker *worker, const struct job *job)
{
	if (!job->start)
		etm_find_crossings(worker, job, false);
}

static void open_walks(struct etm *etm, struct worker *worker, const struct job *job)
{
	const struct metadata *metadata = &worker->recording->metadata;
	bool prescanned = job->remapped && job_is_own(metadata, job) &&
			  job->fragment->tid != UNKNOWN;
	__uint128_t ids = job->ids;
	u8 id;

	if (prescanned)
		prescan_job(&etm->prescan, metadata, job);
	while ((id = take_id(&ids))) {
		struct walk *walk = &etm->walks[id];

		if (!tree_unit(metadata, job->fragment, id)) {
			worker->totals.reasons[REASON_UNKNOWN_ID] += !job->start;
			continue;
		}
		flow_open(&walk->flow, worker, job, id, prescanned ? &etm->prescan : NULL,
			  &etm->machine_ranges[id]);
		if (etm->watching)
			crossing_open(&etm->crossings[id], worker, job, id, NULL);
		walk_open(walk, &etm->block_cache, worker->visitor->use_opencsd);
		etm->open |= id_bit(id);
	}
}

void etm_decode(struct worker *worker, const struct job *job)
{
	const struct metadata *metadata = &worker->recording->metadata;
	struct etm *etm = etm_of(worker);
	__uint128_t ids, refused;
	u8 id;

	if (worker->locator.guests->present)
		etm_find_crossings(worker, job, true);
	etm->watching = worker->watching;
	etm->job = job;
	etm->open = 0;
	etm->left = 0;
	etm->done = false;
	if (job->size)
		open_walks(etm, worker, job);
	if (!etm->open) {
		if (job->lost_after)
			hole_show(worker, job);
		return;
	}
	refused = tree_feed(&etm->packets, metadata, job, etm->open, &etm->done, etm_on_failure);

	for (ids = etm->open; (id = take_id(&ids));) {
		walk_break(&etm->walks[id]);
		if (etm->walks[id].left_at != NOWHERE && etm->walks[id].owned_after != NOWHERE)
			etm->left |= id_bit(id);
	}
	etm->done = false;
	if (etm->left)
		refused |= tree_feed(&etm->elements, metadata, job, etm->left, &etm->done,
				     etm_on_failure);

	for (ids = etm->open; (id = take_id(&ids));) {
		worker->totals.reasons[REASON_UNSUPPORTED] += !job->start && refused & id_bit(id);
		if (etm->watching)
			crossing_close(&etm->crossings[id], true);
		if (!etm->walks[id].done)
			flow_close(&etm->walks[id].flow);
		etm->walks[id].block_cache = NULL;
	}
}

void etm_finish(struct worker *worker)
{
	struct etm *etm = worker->etm;

	if (!etm)
		return;
	block_cache_flush(&etm->block_cache, worker);
	free(etm->block_cache.counted.at);
	hash_free(&etm->block_cache.blocks);
	tree_cache_free(&etm->packets);
	tree_cache_free(&etm->elements);
	tree_cache_free(&etm->guest_scan);
	tree_cache_free(&etm->prescan.tree_cache);
	for (int id = 0; id < NR_IDS; id++) {
		free(etm->machine_ranges[id].all.at);
		lookahead_free(&etm->walks[id].lookahead);
	}
	free(etm);
}
