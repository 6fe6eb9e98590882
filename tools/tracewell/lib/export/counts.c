// SPDX-License-Identifier: GPL-2.0
#include "etm/block.h"
#include "export/counts.h"
#include "spe/sample.h"

/* A count as the decoder sees it: its ends may lie in two binaries. */
struct edge {
	struct edge_key {
		struct dso *from_dso, *to_dso;
		u64 kind, from, to;
	} key;
	u64 times, mispredicted;
};

/* One worker's counts. */
struct worker_sums {
	struct hash edges, blocks;
	u64 branch_samples;
};

static inline struct edge *edge_of(struct hash *edges, struct edge_key key)
{
	return hash_add(edges, &key, sizeof(key), sizeof(struct edge));
}

static void add_range(struct worker *worker, struct dso *dso, u64 first, u64 last, u64 times)
{
	struct edge_key key = { dso, dso, COUNT_RANGE, first, last };

	edge_of(&worker_local(worker, struct worker_sums)->edges, key)->times += times;
}

static void counts_on_run(struct worker *worker, const struct context *context,
			  const struct run *run)
{
	u32 last = run->thumb ? 0 : run->size - 4;

	for (u32 at = 0; run->thumb && at < run->size; run_step(run, &at, at + 1))
		last = at;
	if (run->count && last < run->size)
		add_range(worker, run->dso, run->address, run->address + last, run->count);
}

static void counts_on_branch(struct worker *worker, const struct branch *branch)
{
	struct edge_key key = { branch->from.dso, NULL, COUNT_BRANCH, branch->from.offset };

	if (branch->kind > BRANCH_ERET)
		return;
	if (branch->kind == BRANCH_RETURN)
		key.kind = COUNT_RETURN;
	/* Where an exception returns to says nothing of the program. */
	if (branch->kind != BRANCH_ERET && branch->to.dso) {
		key.to_dso = branch->to.dso;
		key.to = branch->to.offset;
	}
	edge_of(&worker_local(worker, struct worker_sums)->edges, key)->times += branch->count;
}

static void add_sampled_branch(struct worker *worker, const struct sample *sample, u64 events)
{
	const struct spe_record *record = &sample->record;
	struct edge_key key = { sample->dso, NULL, COUNT_BRANCH, sample->offset };
	struct edge *edge;

	if (record->ops & BIT(OP_RETURN))
		key.kind = COUNT_RETURN;
	if (spe_has(record, SPE_TARGET)) {
		u64 target = spe_get(record, SPE_TARGET);
		const struct region *region = locate(&worker->locator, &sample->context,
						     &sample->view, target);

		key.to_dso = region->dso;
		key.to = region->dso ? target - region->bias : 0;
	}
	edge = edge_of(&worker_local(worker, struct worker_sums)->edges, key);
	edge->times++;
	edge->mispredicted += !!(events & BIT(EVENT_MISPREDICTED));
}

/*
 * Returns where the straight-line code before a sample began, or OUTSIDE if unknown or implausible.
 */
static u64 range_start(const struct sample *sample)
{
	const struct spe_record *record = &sample->record;
	u64 length = record->pc - spe_get(record, SPE_PREVIOUS_TARGET);
	u64 start = sample->offset - length;

	if (!spe_has(record, SPE_PREVIOUS_TARGET) || length > sample->offset ||
	    dso_symbol(sample->dso, start) != dso_symbol(sample->dso, sample->offset))
		return OUTSIDE;
	return start;
}

/*
 * Each branch, taken or not, is followed by the code from where it led up to the next branch. So those
 * ranges cover all that ran just once, which the code before each branch would not tell.
 */
static void add_range_after(struct worker *worker, const struct sample *sample, bool taken)
{
	struct hash *blocks = &worker_local(worker, struct worker_sums)->blocks;
	u64 start = taken ? spe_get(&sample->record, SPE_TARGET) : sample->record.pc + 4;
	const struct region *region;
	const struct block *block;

	if (start % 4 || (taken && !spe_has(&sample->record, SPE_TARGET)))
		return;
	region = locate(&worker->locator, &sample->context, &sample->view, start);
	for (u64 pc = start; region->code && region_has(region, pc); pc += block->size) {
		block = block_get(blocks, region, pc);
		if (block->kind)
			add_range(worker, region->dso, start - region->bias,
				  block->address + block->size - 4, 1);
		if (block->kind || !block->size)
			return;
	}
}

static void counts_on_sample(struct worker *worker, const struct sample *sample)
{
	const struct counts *counts = worker->visitor->shared;
	const struct spe_record *record = &sample->record;
	u64 events = spe_has(record, SPE_EVENTS) ? record->events : BIT(EVENT_RETIRED);
	struct worker_sums *worker_sums = worker_local(worker, struct worker_sums);
	bool taken = !(events & BIT(EVENT_NOT_TAKEN));
	u64 start;

	if (!(record->ops & BIT(OP_BRANCH)) || !(events & BIT(EVENT_RETIRED)))
		return;
	worker_sums->branch_samples++;
	if (counts->needs_ranges && !spe_has(record, SPE_PREVIOUS_TARGET)) {
		add_range_after(worker, sample, taken);
		if (taken && sample->dso)
			add_sampled_branch(worker, sample, events);
		return;
	}
	if (!sample->dso)
		return;
	start = range_start(sample);
	/* The ranges of taken branches already cover those that were not. */
	if (start == OUTSIDE ? counts->needs_ranges : !taken)
		return;
	add_range(worker, sample->dso, min(start, sample->offset), sample->offset, 1);
	if (taken)
		add_sampled_branch(worker, sample, events);
}

static void counts_merge(struct worker *worker)
{
	struct counts *counts = worker->visitor->shared;
	struct worker_sums *worker_sums = worker_local(worker, struct worker_sums);
	struct edge *edge, *sum;

	if (!counts->edges.slots) {
		counts->edges = worker_sums->edges;
		worker_sums->edges = (struct hash){};
	}
	hash_for_each(edge, &worker_sums->edges) {
		sum = edge_of(&counts->edges, edge->key);
		sum->times += edge->times;
		sum->mispredicted += edge->mispredicted;
	}
	counts->branch_samples += worker_sums->branch_samples;
	hash_free(&worker_sums->blocks);
	hash_free(&worker_sums->edges);
	free(worker_sums);
}

static void counts_reset(void *shared)
{
	hash_free(&((struct counts *)shared)->edges);
}

void counts_visit(struct counts *counts, struct visitor *visitor)
{
	visitor->run = counts_on_run;
	visitor->branch = counts_on_branch;
	visitor->sample = counts_on_sample;
	visitor->finish = counts_merge;
	visitor->reset = counts_reset;
	visitor->sums_branches = true;
	visitor->shared = counts;
}

static bool same_build(struct dso *a, struct dso *b)
{
	return a->owner == b->owner && build_id_equal(dso_build_id(a), dso_build_id(b)) &&
	       (build_id_is_set(dso_build_id(a)) || !strcmp(a->name, b->name));
}

static struct binary *binary_of(struct counts *counts, struct dso *dso)
{
	struct binary *added;

	vec_for_each(binary, &counts->binaries) {
		if (!same_build((*binary)->dso, dso))
			continue;
		if (!dso_image((*binary)->dso))
			(*binary)->dso = dso;
		return *binary;
	}
	added = XCNEW(struct binary);
	added->dso = dso;
	*vec_push(&counts->binaries) = added;
	return added;
}

/* Where the counts of one of a recording's binaries go. */
struct destination {
	struct dso *dso;
	struct binary *binary; /* NULL if it was not chosen */
	const struct image *image;
	u64 shift;
};

static const struct destination *destination_of(struct counts *counts, const struct choice *choice,
						struct hash *destinations, struct dso *dso)
{
	struct destination *destination = hash_find(destinations, &dso, sizeof(dso));
	struct dso *linked;

	if (destination)
		return destination;
	destination = hash_add(destinations, &dso, sizeof(dso), sizeof(*destination));
	if (!dso || dso->kind == DSO_GENERATED || !choice_takes(choice, dso))
		return destination;
	linked = dso_as_linked(dso);
	destination->binary = binary_of(counts, linked);
	destination->image = dso_image(linked);
	if (linked != dso)
		destination->shift = dso_bias(dso, NULL, 0, 0) - dso_bias(linked, NULL, 0, 0);
	return destination;
}

static u64 linked_address(const struct destination *destination, u64 address)
{
	address += destination->shift;
	return destination->image && image_segment(destination->image, address) ? address : OUTSIDE;
}

static void add_count(struct binary *binary, const struct edge *edge, u64 from, u64 to)
{
	struct count key = { edge->key.kind, from, to }, *count;

	if (key.kind == COUNT_RANGE ? max(from, to) == OUTSIDE : min(from, to) == OUTSIDE)
		return;
	count = hash_add(&binary->counts, &key, offsetof(struct count, times), sizeof(key));
	count->times += edge->times;
	count->mispredicted += edge->mispredicted;
	if (key.kind == COUNT_RANGE)
		binary->instructions += edge->times * ((to - from) / 4 + 1);
}

static u64 sum_instructions(const struct counts *counts)
{
	u64 sum = 0;

	vec_for_each(binary, &counts->binaries)
		sum += (*binary)->instructions;
	return sum;
}

u64 counts_end_recording(struct counts *counts, const struct choice *choice)
{
	u64 before = sum_instructions(counts);
	struct hash destinations = {};
	struct edge *edge;

	hash_for_each(edge, &counts->edges) {
		const struct destination *source = destination_of(counts, choice, &destinations,
								  edge->key.from_dso);
		const struct destination *target = destination_of(counts, choice, &destinations,
								  edge->key.to_dso);
		u64 from = linked_address(source, edge->key.from);
		u64 to = linked_address(target, edge->key.to);

		if (source->binary == target->binary) {
			add_count(source->binary, edge, from, to);
		} else {
			add_count(source->binary, edge, from, OUTSIDE);
			add_count(target->binary, edge, OUTSIDE, to);
		}
	}
	hash_free(&destinations);
	counts_reset(counts);
	return sum_instructions(counts) - before;
}
