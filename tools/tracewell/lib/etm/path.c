// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "etm/path.h"

/* These bound the cache to some 70 MiB. It starts afresh when it reaches one. */
#define MAX_PATHS (1 << 18)
#define MAX_STEPS (1 << 22)
#define MAX_MAPS  (1 << 12)

#define MAX_PATH_STEPS	256
#define FIRST_SLOT_BITS 9

struct known_maps {
	struct maps_key key;
	u32 number;
};

static bool step_is_taken(struct path_step step)
{
	return (uintptr_t)step.tagged & 1;
}

static struct block *step_block(struct path_step step)
{
	return (struct block *)(step.tagged - step_is_taken(step));
}

static const struct path_step *path_steps(const struct code_cache *cache, const struct path *path)
{
	return cache->steps.at + path->first_step;
}

/* Shows each taken branch of @path as a copy of @row, and with @runs each block before it. */
static void path_visit(const struct code_cache *cache, const struct path_slot *slot,
		       struct branch *row, bool runs)
{
	const struct path *path = path_of(cache, slot);
	const struct path_step *step = path_steps(cache, path), *end = step + path->nr_steps;
	struct worker *worker = cache->worker;
	u64 pc = slot->key.start;

	for (; step < end; step++) {
		const struct block *block = step_block(*step);

		if (runs)
			worker_ran(worker, &row->context,
				   &(struct run){ block->dso, block->address, block->size, NULL,
						  1 });
		pc += block->size;
		if (!step_is_taken(*step))
			continue;
		row->kind = block->kind;
		row->indirect = block->end == END_INDIRECT;
		row->from = (struct place){ true, pc - 4, block->dso,
					    block->address + block->size - 4 };
		pc += block->jump;
		block = step + 1 < end ? step_block(step[1]) : NULL;
		row->to = block ? (struct place){ true, pc, block->dso, block->address } :
				  path->next;
		worker->visitor->branch(worker, row);
	}
}

/* A path that ends in an address has shown, each time it ran, that the code agrees with it. */
static void path_confirm(const struct code_cache *cache, const struct path_slot *slot, u64 count)
{
	const struct block *first = step_block(*path_steps(cache, path_of(cache, slot)));

	if (first->dso->fit && slot->key.end != PATH_OPEN_END)
		fit_agrees(first->dso->fit, first->address, count);
}

static void path_flush(struct code_cache *cache, struct path_slot *slot)
{
	const struct path *path = path_of(cache, slot);

	if (!slot->count)
		return;
	for (u32 i = 0; i < path->nr_steps; i++) {
		struct block *block = step_block(path_steps(cache, path)[i]);

		/* With a summary, the visitor has seen these runs already. */
		if (path->summary)
			cache->worker->totals.decoded += slot->count * (block->size / 4);
		else
			block_count(cache, block, slot->count);
	}
	if (cache->worker->visitor->sums_branches)
		path_visit(cache, slot, &(struct branch){ .count = slot->count }, false);
	path_confirm(cache, slot, slot->count);
	slot->count = 0;
}

static void code_cache_flush(struct code_cache *cache)
{
	vec_for_each(slot, &cache->counted_paths)
		path_flush(cache, *slot);
	cache->counted_paths.len = 0;
	cache->max_count = 0;
	vec_for_each(entry, &cache->counted_blocks) {
		struct block *block = *entry;
		struct run run = { block->dso, block->address, block->size, NULL, block->count };

		worker_ran(cache->worker, &cache->owner, &run);
		block->count = 0;
	}
	cache->counted_blocks.len = 0;
}

void code_cache_claim(struct code_cache *cache, const struct context *context)
{
	const struct context *owner = &cache->owner;

	if (cache->worker->visitor->runs_need_context &&
	    (owner->cpu != context->cpu || owner->tid != context->tid ||
	     owner->thread != context->thread || owner->comm != context->comm)) {
		code_cache_flush(cache);
		cache->owner = *context;
	} else if (cache->max_count > INT32_MAX) {
		code_cache_flush(cache);
	}
}

/* Returns the slot of @key, or the empty one where it belongs. */
static struct path_slot *path_probe(const struct code_cache *cache, const struct path_key *key)
{
	size_t index = path_first_slot(cache, path_hash(key)) - cache->slots;

	while (cache->slots[index].key.packets && !path_key_equal(&cache->slots[index].key, key))
		index = (index + 1) & (BIT(cache->slot_bits) - 1);
	return &cache->slots[index];
}

static void code_cache_resize(struct code_cache *cache, unsigned int slot_bits)
{
	size_t old_size = cache->slots ? BIT(cache->slot_bits) : 0;
	size_t bytes = BIT(slot_bits) * sizeof(struct path_slot);
	struct path_slot *old_slots = cache->slots;
	u32 *old_paths = cache->path_of_slot;

	/* Look-ups go all over the table, so huge pages spare most of their TLB misses. */
	cache->slots = aligned_alloc(min(bytes, MIB(2)), bytes);
	if (!cache->slots)
		xmalloc_failed(bytes);
	madvise(cache->slots, bytes, MADV_HUGEPAGE);
	memset(cache->slots, 0, bytes);
	cache->path_of_slot = XNEWVEC(u32, BIT(slot_bits));
	cache->slot_bits = slot_bits;
	cache->counted_paths.len = 0;
	for (size_t i = 0; i < old_size; i++) {
		struct path_slot *slot;

		if (!old_slots[i].key.packets)
			continue;
		slot = path_probe(cache, &old_slots[i].key);
		*slot = old_slots[i];
		cache->path_of_slot[slot - cache->slots] = old_paths[i];
		if (slot->count)
			*vec_push(&cache->counted_paths) = slot;
	}
	free(old_slots);
	free(old_paths);
}

void code_cache_init(struct code_cache *cache, struct worker *worker)
{
	*cache = (struct code_cache){ worker };
	code_cache_resize(cache, FIRST_SLOT_BITS);
}

static void code_cache_drop_paths(struct code_cache *cache)
{
	code_cache_flush(cache);
	vec_for_each(path, &cache->paths)
		free(path->summary);
	cache->paths.len = 0;
	cache->steps.len = 0;
}

void code_cache_free(struct code_cache *cache)
{
	code_cache_drop_paths(cache);
	hash_free(&cache->blocks);
	hash_free(&cache->maps);
	free(cache->slots);
	free(cache->path_of_slot);
	free(cache->paths.at);
	free(cache->steps.at);
	free(cache->counted_blocks.at);
	free(cache->counted_paths.at);
}

u32 code_cache_maps(struct code_cache *cache, struct flow *flow)
{
	struct known_maps *known;
	struct maps_key key;

	if (flow->maps)
		return flow->maps;
	if (cache->maps.len == MAX_MAPS)
		hash_free(&cache->maps);
	key = locate_maps_key(&flow->worker->locator, &flow->context, &flow->view);
	known = hash_add(&cache->maps, &key, sizeof(key), sizeof(*known));
	known->number = known->number ?: ++cache->nr_maps;
	flow->maps = known->number;
	return flow->maps;
}

bool block_may_be_patched(const struct flow *flow, const struct block *block)
{
	const struct patches *patches;
	size_t next;

	if (!flow->context.el && !block->dso->patched)
		return false;
	patches = dso_patches(block->dso);
	next = vec_count_up_to(&patches->all, block->address + block->size - 1);
	return flow->region.next_poke ||
	       (next && patches->all.at[next - 1].address >= block->address);
}

/* A path while it is being built. Its steps are the last of the cache. */
struct builder {
	struct code_cache *cache;
	struct flow *flow;
	size_t first_step;
	u64 pc, last;
	bool has_pc;
	struct block **link; /* to the next block */
};

static struct block *builder_next_block(struct builder *builder)
{
	const struct region *region = &builder->flow->region;
	struct block *block = builder->link ? *builder->link : NULL;

	if (builder->pc % 4 || !flow_locate(builder->flow, builder->pc))
		return NULL;
	if (!block || block->code != region->code + (builder->pc - region->start))
		block = block_get(&builder->cache->blocks, region, builder->pc);
	if (builder->link)
		*builder->link = block;
	return block->size && !block_may_be_patched(builder->flow, block) ? block : NULL;
}

/* Adds the blocks up to the next P0 instruction. Returns false if the path is not usable. */
static bool builder_add_atom(struct builder *builder, bool taken)
{
	struct code_cache *cache = builder->cache;
	struct block *block;

	do {
		block = builder->has_pc ? builder_next_block(builder) : NULL;
		if (!block || cache->steps.len - builder->first_step == MAX_PATH_STEPS)
			return false;
		*vec_push(&cache->steps) =
			(struct path_step){ (char *)block + (taken && block->kind) };
		builder->pc += block->size;
		builder->last = builder->pc - 4;
		builder->link = &block->next[taken && block->kind];
	} while (!block_takes_atom(block, builder->flow->unit));

	if (!taken || !block->kind)
		return !block_must_be_taken(block);
	builder->pc += block->jump;
	builder->has_pc = block->end == END_DIRECT;
	return block->end != END_UNLINKED && block->kind != BRANCH_ERET;
}

static bool builder_add_atoms(struct builder *builder, struct path_key key)
{
	for (u64 packets = key.packets; packets; packets >>= 8) {
		struct atoms atoms = atoms_of_header[(u8)packets - FIRST_ATOM_HEADER];
		bool leaves_last = key.end == PATH_OPEN_END && !(packets >> 8);

		for (int i = 0; i < atoms.count - leaves_last; i++)
			if (!builder_add_atom(builder, atoms.bits >> i & 1))
				return false;
	}
	if (key.end == PATH_OPEN_END || key.end == PATH_ANY_END)
		return builder->has_pc == (key.end == PATH_OPEN_END);
	if (builder->has_pc && builder->pc != key.end)
		return false;
	builder->pc = key.end;
	return true;
}

static bool path_is_same(const struct code_cache *cache, const struct path *old,
			 const struct path *new)
{
	const struct path_step *a = path_steps(cache, old), *b = path_steps(cache, new);

	if (old->nr_steps != new->nr_steps || old->next.dso != new->next.dso ||
	    old->next.offset != new->next.offset)
		return false;
	for (u32 i = 0; i < old->nr_steps; i++)
		if (a[i].tagged != b[i].tagged)
			return false;
	return true;
}

static void path_build(struct code_cache *cache, struct flow *flow, struct path_slot *slot,
		       u32 maps)
{
	struct builder builder = { cache, flow, cache->steps.len, slot->key.start, .has_pc = true };
	struct path built = { maps, builder.first_step }, *path = path_of(cache, slot);

	if (builder_add_atoms(&builder, slot->key)) {
		built.nr_steps = cache->steps.len - builder.first_step;
		built.last = builder.last;
		built.next.address = builder.pc;
		if (cache->worker->visitor->branch)
			built.next = flow_place(flow, builder.pc);
	}
	slot->maps = built.nr_steps ? maps : 0;
	/* Most changes of maps leave a path as it was, and then it keeps its count. */
	if (built.nr_steps && path_is_same(cache, path, &built)) {
		path->maps = maps;
		built.nr_steps = 0;
	} else {
		path_flush(cache, slot);
		free(path->summary);
		*path = built;
	}
	cache->steps.len = builder.first_step + built.nr_steps;
}

/* The table is at most half full, and mostly much less, so that few look-ups need a second slot. */
static void code_cache_make_room(struct code_cache *cache)
{
	if (cache->paths.len == MAX_PATHS || cache->steps.len >= MAX_STEPS) {
		code_cache_drop_paths(cache);
		memset(cache->slots, 0, BIT(cache->slot_bits) * sizeof(struct path_slot));
	} else if (2 * cache->paths.len >= BIT(cache->slot_bits)) {
		code_cache_resize(cache, cache->slot_bits + 2);
	}
}

struct path_slot *path_find_or_build(struct code_cache *cache, struct flow *flow,
				     const struct path_key *key, u32 maps)
{
	struct path_slot *slot = path_probe(cache, key);

	if (slot->maps == maps)
		return slot;
	if (slot->key.packets && path_of(cache, slot)->maps == maps)
		return NULL;
	code_cache_make_room(cache);
	slot = path_probe(cache, key);
	if (!slot->key.packets) {
		slot->key = *key;
		cache->path_of_slot[slot - cache->slots] = cache->paths.len;
		vec_push(&cache->paths);
	}
	path_build(cache, flow, slot, maps);
	return slot->maps ? slot : NULL;
}

static void *path_summarise(const struct code_cache *cache, const struct path *path)
{
	const struct path_step *steps = path_steps(cache, path);
	struct worker *worker = cache->worker;
	struct path_run runs[MAX_PATH_STEPS];

	for (u32 i = 0; i < path->nr_steps; i++) {
		const struct block *block = step_block(steps[i]);

		runs[i] = (struct path_run){ { block->dso, block->address, block->size, NULL, 1 },
					     step_is_taken(steps[i]) ? block->kind : BRANCH_NONE,
					     step_is_taken(steps[i]) &&
						     block->end == END_INDIRECT };
	}
	return worker->visitor->summarise_path(worker, runs, path->nr_steps, path->next);
}

void path_report(struct code_cache *cache, struct flow *flow, struct path_slot *slot)
{
	const struct visitor *visitor = cache->worker->visitor;
	struct path *path = path_of(cache, slot);
	struct branch row;

	if (!flow->wanted) {
		/* All guests share --guestvmlinux, so only those that the filter selects check it. */
		if (flow->context.machine != MACHINE_GUEST)
			path_confirm(cache, slot, 1);
		return;
	}
	/* A summary stands for all the runs, so it cannot be used if --dsos selects among them. */
	if (!path->summary && visitor->summarise_path && !cache->worker->filter->dsos.len)
		path->summary = path_summarise(cache, path);
	if (path->summary || !visitor->in_order)
		path_count(cache, slot);
	else
		path_confirm(cache, slot, 1);
	if (path->summary) {
		visitor->repeat_path(cache->worker, &flow->context, path->summary);
		return;
	}
	row.cause = NULL;
	row.time = flow->time;
	row.timestamp = flow->timestamp;
	row.context = flow->context;
	row.to_context = flow->context;
	row.count = 1;
	path_visit(cache, slot, &row, visitor->in_order);
}
