/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Caches the result of walking a run of atoms from an address.
 *
 * Programs take the same few ways from one indirect branch to the next again and again. A path is
 * one such way. It is found by its start, the bytes of its atom packets and the address that
 * follows them, so that running it again costs one look-up and one increment.
 *
 * Only a path that matches the code and needs no decision is usable. For any other, the walk takes
 * the packets one by one, and so it alone deals with mismatches, patches and missing code.
 */
#ifndef TRACEWELL_ETM_PATH_H
#define TRACEWELL_ETM_PATH_H

#include "etm/block.h"
#include "etm/flow.h"

/* These stand in for the address after the atoms. No A64 address packet gives an odd one. */
#define PATH_OPEN_END 1 /* none follows, and the path leaves its last atom to the walk */
#define PATH_ANY_END  3 /* the last branch is indirect, and the visitor does not need its target */

struct path_key {
	u64 start;
	u64 packets; /* up to eight atom packets, the first in the lowest byte; never 0 */
	u64 end;
};

/* All that running a path again needs, in half a cache line. */
struct path_slot {
	struct path_key key;
	u32 maps; /* identifies the maps for which the path is known to be usable, or is 0 */
	u32 count; /* executions not yet reported to the visitor */
};

struct path {
	u32 maps; /* for which it was built */
	u32 first_step, nr_steps; /* it has none if it is not usable */
	u64 last; /* the address of its last instruction */
	struct place next; /* where it leads */
	void *summary; /* the visitor's, or NULL */
};

/* The address of a block, plus 1 if it ends in a branch that was taken. There are millions. */
struct path_step {
	char *tagged;
};

/* One worker's blocks and paths, with their counts. */
struct code_cache {
	struct worker *worker;
	struct hash blocks;
	struct path_slot *slots; /* a hash table with open addressing */
	u32 *path_of_slot;
	unsigned int slot_bits;
	DECLARE_VEC(struct path) paths;
	DECLARE_VEC(struct path_step) steps;
	struct hash maps;
	u32 nr_maps;

	/* Those that have counts, and for which thread. */
	DECLARE_VEC(struct block *) counted_blocks;
	DECLARE_VEC(struct path_slot *) counted_paths;
	struct context owner;
	u64 max_count; /* no count of a path is above this */
};

void code_cache_init(struct code_cache *cache, struct worker *worker);
/* Call this before counting anything that @context ran. */
void code_cache_claim(struct code_cache *cache, const struct context *context);
/* Reports all counts to the visitor, and frees the cache. */
void code_cache_free(struct code_cache *cache);

/* Returns a number that stays the same for as long as every address in @flow has the same code. */
u32 code_cache_maps(struct code_cache *cache, struct flow *flow);

/* Whether other code may have run in place of @block, which lies in flow->region. */
bool block_may_be_patched(const struct flow *flow, const struct block *block);

/* The part of path_get() that is not inline. */
struct path_slot *path_find_or_build(struct code_cache *cache, struct flow *flow,
				     const struct path_key *key, u32 maps);
/* Reports one execution of a path, unless paths_are_only_counted(). */
void path_report(struct code_cache *cache, struct flow *flow, struct path_slot *slot);

static inline void block_count(struct code_cache *cache, struct block *block, u64 count)
{
	if (!block->count)
		*vec_push(&cache->counted_blocks) = block;
	block->count += count;
}

static inline u64 path_hash(const struct path_key *key)
{
	return (key->start ^ key->packets << 31 ^ key->packets >> 33 ^ key->end << 17) *
	       0x9e3779b97f4a7c15;
}

static inline struct path_slot *path_first_slot(const struct code_cache *cache, u64 hash)
{
	return &cache->slots[hash >> (64 - cache->slot_bits)];
}

static inline bool path_key_equal(const struct path_key *a, const struct path_key *b)
{
	return !((a->start ^ b->start) | (a->packets ^ b->packets) | (a->end ^ b->end));
}

/* Returns NULL if the path is not usable. The result is valid until the next call. */
static inline struct path_slot *path_get(struct code_cache *cache, struct flow *flow,
					 const struct path_key *key, u32 maps)
{
	struct path_slot *slot = path_first_slot(cache, path_hash(key));

	if (path_key_equal(&slot->key, key) && slot->maps == maps)
		return slot;
	return path_find_or_build(cache, flow, key, maps);
}

static inline struct path *path_of(const struct code_cache *cache, const struct path_slot *slot)
{
	return &cache->paths.at[cache->path_of_slot[slot - cache->slots]];
}

static inline void path_count(struct code_cache *cache, struct path_slot *slot)
{
	if (!slot->count++)
		*vec_push(&cache->counted_paths) = slot;
}

/* Whether path_count() can take the place of path_report(). */
static inline bool paths_are_only_counted(const struct flow *flow)
{
	const struct visitor *visitor = flow->worker->visitor;

	return flow->wanted && !visitor->in_order && (!visitor->branch || visitor->sums_branches);
}

/* The atom that a path with an open end leaves to the walk. */
static inline bool path_last_atom(const struct path_key *key)
{
	u8 header = key->packets >> (63 - __builtin_clzll(key->packets)) / 8 * 8;
	struct atoms atoms = atoms_of_header[header - FIRST_ATOM_HEADER];

	return atoms.bits >> (atoms.count - 1);
}

#endif
