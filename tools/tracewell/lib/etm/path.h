/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Caches the result of walking a run of atoms from an address.
 *
 * Programs take the same few ways from one indirect branch to the next again and again. A path is
 * one such way, or a part of a long one. It is found by its start and the bytes of its atom packets,
 * so that running it again costs one look-up and one increment.
 *
 * Only a path that matches the code and needs no decision is usable. For any other, the walk takes
 * the packets one by one, and so it alone deals with mismatches, patches and missing code.
 */
#ifndef TRACEWELL_ETM_PATH_H
#define TRACEWELL_ETM_PATH_H

#include "etm/block.h"
#include "etm/flow.h"

#define NO_TARGET 1 /* no A64 instruction has an odd address */
/* Each execution of such a path shows that the code from its start on fits the trace. */
#define PATH_CONFIRMS BIT(32)
/* Its trace unit gives WFE and WFI an atom. The units of one machine may differ in that. */
#define PATH_WAITS BIT(33)

struct path_key {
	u64 start;
	u64 packets; /* up to eight atom packets, the first in the lowest byte */
	u64 target; /* the address after them, if the visitor needs it; else NO_TARGET */
	u64 maps; /* from code_cache_maps(), and the two flags above */
};

enum path_end {
	PATH_UNUSABLE,
	PATH_DIRECT, /* the code says where it leads */
	PATH_INDIRECT,
};

/* It fills one cache line. */
struct path {
	struct path_key key;
	u64 count; /* executions not yet reported to the visitor */
	void *summary; /* the visitor's, or NULL */
	int last, next; /* from its start to its last instruction, and to where it leads */
	/* If the visitor needs targets, the block that it leads to comes after its steps. */
	u32 first_step;
	u32 nr_steps : 9;
	u32 instructions : 19;
	u32 end : 2;
};

/* The address of a block, plus an enum step_exit. There are millions. */
struct path_step {
	char *tagged;
};

/* One worker's blocks and paths, with their counts. */
struct code_cache {
	struct worker *worker;
	struct hash blocks, paths;
	DECLARE_VEC(struct path_step) steps;
	struct hash maps;
	u32 nr_maps;

	/* Those that have counts, and for which thread. */
	DECLARE_VEC(struct block *) counted_blocks;
	DECLARE_VEC(struct path *) counted_paths;
	struct context owner;
};

/* Call this before counting anything that @context ran. */
void code_cache_claim(struct code_cache *cache, const struct context *context);
/* Drops all paths if there are too many. Nothing else removes one. */
void code_cache_make_room(struct code_cache *cache);
/* Reports all counts to the visitor, and frees the cache. */
void code_cache_free(struct code_cache *cache);

/* Returns a number that stays the same for as long as every address in @flow has the same code. */
u32 code_cache_maps(struct code_cache *cache, struct flow *flow);

/* Whether other code may have run in place of @block, which lies in flow->region. */
bool block_may_be_patched(const struct flow *flow, const struct block *block);

/* Finds the path of @key, or builds it. */
struct path *path_get(struct code_cache *cache, struct flow *flow, const struct path_key *key);
/* Reports one execution of a path, unless paths_are_only_counted(). */
void path_report(struct code_cache *cache, struct flow *flow, struct path *path);

static inline void block_count(struct code_cache *cache, struct block *block, u64 count)
{
	if (!block->count)
		*vec_push(&cache->counted_blocks) = block;
	block->count += count;
}

static inline bool path_has_key(const struct path *path, struct path_key key)
{
	return !((path->key.start ^ key.start) | (path->key.packets ^ key.packets) |
		 (path->key.target ^ key.target) | (path->key.maps ^ key.maps));
}

static inline void path_count(struct code_cache *cache, struct path *path)
{
	if (!path->count++)
		*vec_push(&cache->counted_paths) = path;
}

/* Whether path_count() can take the place of path_report(). */
static inline bool paths_are_only_counted(const struct flow *flow)
{
	const struct visitor *visitor = flow->worker->visitor;

	return flow->wanted && !visitor->in_order && (!visitor->branch || visitor->sums_branches);
}

#endif
