// SPDX-License-Identifier: GPL-2.0
#include "etm/path.h"

/* These bound the paths to some 100 MiB. The cache starts afresh when it reaches one. */
#define MAX_PATHS ((1 << 19) - 1024)
#define MAX_STEPS (1 << 23)
#define MAX_MAPS  (1 << 12)

#define MAX_PATH_STEPS 256
#define STEPS_AHEAD    16 /* how far ahead a flush prefetches blocks */

/* How a path leaves a block. */
enum step_exit {
	EXIT_NOT_TAKEN,
	EXIT_ELSEWHERE, /* by a branch that is indirect, or leads into another binary */
	EXIT_TO_TARGET, /* by a branch that block->taken counts */
	EXIT_MASK,
};

struct known_maps {
	struct maps_key key;
	u32 number;
};

static enum step_exit step_exit_of(struct path_step step)
{
	return (uintptr_t)step.tagged & EXIT_MASK;
}

static struct block *step_block(struct path_step step)
{
	return (struct block *)(step.tagged - step_exit_of(step));
}

static const struct path_step *path_steps(const struct code_cache *cache, const struct path *path)
{
	return cache->steps.at + path->first_step;
}

static struct run block_run(const struct block *block, u64 count)
{
	return (struct run){ block->dso, block->address, block->size, NULL, count };
}

static struct place block_place(const struct block *block, u64 address)
{
	return (struct place){ true, address, block->dso, block->address };
}

/* Makes @row the branch that ends @block. @address is where that branch ran. */
static void block_describe_branch(const struct block *block, u64 address, struct branch *row)
{
	row->kind = block->kind;
	row->indirect = block->end == END_INDIRECT;
	row->from = (struct place){ true, address, block->dso, block->address + block->size - 4 };
}

static void block_sum_branch(struct worker *worker, const struct block *block, struct place to,
			     u64 count)
{
	struct branch row = { .to = to, .count = count };

	block_describe_branch(block, 0, &row);
	worker->visitor->branch(worker, &row);
}

static void block_flush(struct code_cache *cache, struct block *block)
{
	struct place target = { true, 0, block->dso, block->address + block->size + block->jump };
	struct run run = block_run(block, block->count);

	worker_ran(cache->worker, &cache->owner, &run);
	if (block->taken && cache->worker->visitor->sums_branches)
		block_sum_branch(cache->worker, block, target, block->taken);
	block->count = 0;
	block->taken = 0;
}

static void path_confirm(const struct code_cache *cache, const struct path *path, u64 count)
{
	const struct block *first = step_block(*path_steps(cache, path));

	if (path->key.maps & PATH_CONFIRMS && first->dso->fit)
		fit_agrees(first->dso->fit, first->address, count);
}

static void path_count_blocks(struct code_cache *cache, const struct path *path)
{
	const struct path_step *step = path_steps(cache, path), *end = step + path->nr_steps;
	bool sums_branches = cache->worker->visitor->sums_branches;

	for (; step < end; step++) {
		struct block *block = step_block(*step);

		/* Paths are mostly flushed in the order in which their steps were stored. */
		if (step + STEPS_AHEAD < cache->steps.at + cache->steps.len)
			__builtin_prefetch(step[STEPS_AHEAD].tagged);
		block_count(cache, block, path->count);
		block->taken += path->count * (step_exit_of(*step) / EXIT_TO_TARGET);
		if (sums_branches && step_exit_of(*step) == EXIT_ELSEWHERE)
			block_sum_branch(cache->worker, block, block_place(step_block(step[1]), 0),
					 path->count);
	}
}

static void path_flush(struct code_cache *cache, struct path *path)
{
	struct worker *worker = cache->worker;
	const struct visitor *visitor = worker->visitor;

	/* With a summary, the visitor has seen these runs already. */
	if (path->summary || !(visitor->run || visitor->sums_branches || worker->filter->dsos.len))
		worker->totals.decoded += path->count * path->instructions;
	else
		path_count_blocks(cache, path);
	path_confirm(cache, path, path->count);
	path->count = 0;
}

static void code_cache_flush_paths(struct code_cache *cache)
{
	vec_for_each(path, &cache->counted_paths)
		path_flush(cache, *path);
	cache->counted_paths.len = 0;
}

static void code_cache_flush(struct code_cache *cache)
{
	code_cache_flush_paths(cache);
	vec_for_each(block, &cache->counted_blocks)
		block_flush(cache, *block);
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
	}
}

static void code_cache_free_summaries(struct code_cache *cache)
{
	struct path *path;

	if (cache->worker->visitor->summarise_path)
		hash_for_each(path, &cache->paths)
			free(path->summary);
}

void code_cache_make_room(struct code_cache *cache)
{
	if (cache->paths.len < MAX_PATHS && cache->steps.len < MAX_STEPS)
		return;
	code_cache_flush_paths(cache);
	code_cache_free_summaries(cache);
	hash_clear(&cache->paths);
	cache->steps.len = 0;
}

void code_cache_free(struct code_cache *cache)
{
	code_cache_flush(cache);
	code_cache_free_summaries(cache);
	hash_free(&cache->blocks);
	hash_free(&cache->paths);
	hash_free(&cache->maps);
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

/* A path while it is being built. */
struct builder {
	struct code_cache *cache;
	struct flow *flow;
	u64 pc, last;
	bool has_pc;
	struct block **link; /* to the next block */
	struct path_step *step; /* the next to be filled in */
	u32 nr_steps, size;
};

/* Returns the block at builder->pc, or NULL if there is no code. */
static inline struct block *builder_find_block(struct builder *builder)
{
	const struct region *region = &builder->flow->region;
	struct block *block = *builder->link;

	if (builder->pc % 4 || !flow_locate(builder->flow, builder->pc))
		return NULL;
	if (block && block->code == region->code + (builder->pc - region->start) &&
	    block->dso == region->dso)
		return block;
	*builder->link = block_get(&builder->cache->blocks, region, builder->pc);
	return *builder->link;
}

/* Adds the blocks up to the next P0 instruction. Returns false if the path is not usable. */
static inline bool builder_add_atom(struct builder *builder, bool taken)
{
	struct block *block;

	do {
		block = builder->has_pc ? builder_find_block(builder) : NULL;
		if (!block || !block->size || builder->nr_steps++ == MAX_PATH_STEPS ||
		    block_may_be_patched(builder->flow, block))
			return false;
		*builder->step++ = (struct path_step){ (char *)block };
		builder->size += block->size;
		builder->pc += block->size;
		builder->link = &block->next[false];
	} while (!block_takes_atom(block, builder->flow->unit));

	builder->last = builder->pc - 4;
	/* Atoms are as good as random, so no branch here depends on one. */
	taken &= block->kind != BRANCH_NONE;
	builder->link += taken;
	builder->pc += block->jump * taken;
	builder->has_pc = !taken | (block->end == END_DIRECT);
	builder->step[-1].tagged += taken * (builder->has_pc ? EXIT_TO_TARGET : EXIT_ELSEWHERE);
	return (taken | !block_must_be_taken(block)) && block->end != END_UNLINKED &&
	       block->kind != BRANCH_ERET;
}

static inline bool builder_add_packets(struct builder *builder, u64 packets)
{
	for (; packets; packets >>= 8) {
		struct atoms atoms = atoms_of_header[(u8)packets - FIRST_ATOM_HEADER];

		for (int i = 0; i < atoms.count; i++)
			if (!builder_add_atom(builder, atoms.bits >> i & 1))
				return false;
	}
	return true;
}

/* Adds the block that the path leads to, and so learns which branches leave their binary. */
static inline bool builder_add_target(struct builder *builder, u64 target)
{
	struct block *block;

	if (!builder->has_pc)
		builder->pc = target;
	block = builder_find_block(builder);
	if (!block)
		return false;
	*builder->step++ = (struct path_step){ (char *)block };
	for (struct path_step *to = builder->step - builder->nr_steps; to < builder->step; to++) {
		const struct block *from = step_block(to[-1]);

		block = step_block(*to);
		if ((block->dso != from->dso ||
		     block->address != from->address + from->size + from->jump) &
		    (step_exit_of(to[-1]) == EXIT_TO_TARGET))
			to[-1].tagged += EXIT_ELSEWHERE - EXIT_TO_TARGET;
	}
	return true;
}

static struct path *path_build(struct code_cache *cache, struct flow *flow, struct path_key key)
{
	struct path *path = hash_insert(&cache->paths, &key, sizeof(key), sizeof(*path));
	struct builder builder = { cache, flow, key.start, .has_pc = true,
				   .link = &(struct block *){ NULL } };

	builder.step = vec_reserve(&cache->steps, MAX_PATH_STEPS + 1);
	if (!builder_add_packets(&builder, key.packets) ||
	    (cache->worker->visitor->branch && !builder_add_target(&builder, key.target)))
		return path;
	path->last = (int)(builder.last - key.start);
	path->next = (int)(builder.pc - key.start);
	if (key.start + path->last != builder.last ||
	    (builder.has_pc && key.start + path->next != builder.pc))
		return path;
	path->first_step = cache->steps.len;
	path->nr_steps = builder.nr_steps;
	path->instructions = builder.size / 4;
	path->end = builder.has_pc ? PATH_DIRECT : PATH_INDIRECT;
	cache->steps.len = builder.step - cache->steps.at;
	return path;
}

struct path *path_get(struct code_cache *cache, struct flow *flow, const struct path_key *key)
{
	return hash_find(&cache->paths, key, sizeof(*key)) ?: path_build(cache, flow, *key);
}

/* Shows each taken branch of @path as a copy of @row, and with @runs each block before it. */
static void path_visit(const struct code_cache *cache, const struct path *path, struct branch *row,
		       bool runs)
{
	const struct path_step *step = path_steps(cache, path), *end = step + path->nr_steps;
	struct worker *worker = cache->worker;
	u64 pc = path->key.start;

	for (; step < end; step++) {
		const struct block *block = step_block(*step);

		if (runs) {
			struct run run = block_run(block, 1);

			worker_ran(worker, &row->context, &run);
		}
		pc += block->size;
		if (step_exit_of(*step) == EXIT_NOT_TAKEN)
			continue;
		block_describe_branch(block, pc - 4, row);
		pc = row->indirect ? path->key.target : pc + block->jump;
		row->to = block_place(step_block(step[1]), pc);
		worker->visitor->branch(worker, row);
	}
}

static void *path_summarise(const struct code_cache *cache, const struct path *path)
{
	const struct path_step *steps = path_steps(cache, path);
	u64 next = path->end == PATH_DIRECT ? path->key.start + path->next : path->key.target;
	struct worker *worker = cache->worker;
	struct path_run runs[MAX_PATH_STEPS];

	for (u32 i = 0; i < path->nr_steps; i++) {
		const struct block *block = step_block(steps[i]);
		bool taken = step_exit_of(steps[i]) != EXIT_NOT_TAKEN;

		runs[i] = (struct path_run){ block_run(block, 1), taken ? block->kind : BRANCH_NONE,
					     taken && block->end == END_INDIRECT };
	}
	return worker->visitor->summarise_path(
		worker, runs, path->nr_steps, block_place(step_block(steps[path->nr_steps]), next));
}

void path_report(struct code_cache *cache, struct flow *flow, struct path *path)
{
	const struct visitor *visitor = cache->worker->visitor;
	struct branch row;

	if (!flow->wanted) {
		/* All guests share --guestvmlinux, so only those that the filter selects check it. */
		if (flow->context.machine != MACHINE_GUEST)
			path_confirm(cache, path, 1);
		return;
	}
	/* A summary stands for all the runs, so it cannot be used if --dsos selects among them. */
	if (!path->summary && visitor->summarise_path && !cache->worker->filter->dsos.len)
		path->summary = path_summarise(cache, path);
	if (path->summary || !visitor->in_order)
		path_count(cache, path);
	else
		path_confirm(cache, path, 1);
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
	path_visit(cache, path, &row, visitor->in_order);
}
