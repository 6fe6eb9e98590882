/* SPDX-License-Identifier: GPL-2.0 */
/* Follows A64 code through ETMv4 and ETE packets. */
#ifndef TRACEWELL_ETM_WALK_H
#define TRACEWELL_ETM_WALK_H

#include "etm/check.h"
#include "etm/lookahead.h"

#define NOWHERE UINT32_MAX

/* A worker's decoded blocks, and a list of those whose counts have not been reported yet. */
struct block_cache {
	struct hash blocks;
	DECLARE_VEC(struct block *) counted;
	struct context owner;
};

struct walk {
	struct flow flow;
	struct block_cache *block_cache;
	bool in_order; /* report each run at once, and do not count it in its block */
	u64 pc;
	bool synced, has_pc, has_context, may_pop, in_exception;
	struct block *block; /* the last that ran */
	bool taken;
	u32 exception_type, exception_index;
	bool exception_at_target;
	struct return_stack returns;
	struct lookahead lookahead; /* packets that are held back in patched code */
	struct check check;
	u32 zeros; /* consecutive zero bytes seen since a bad packet */

	/*
	 * A job hands over to the next at the first atom for which a fresh decoder has the full
	 * state.
	 */
	u32 sync_index;
	unsigned int seen;
	u32 owned_after, owned_until;
	bool done;

	u32 left_at; /* from this index on, the trace is for OpenCSD's decoder */
	bool saw_bad_packet; /* a bad packet was seen in that part */
};

void walk_open(struct walk *walk, struct block_cache *block_cache, bool use_opencsd);
void walk_packet(struct walk *walk, u32 index, const ocsd_etmv4_i_pkt *packet, struct span bytes);
/* Call this when the next packet, if any, does not follow on from the last. */
void walk_break(struct walk *walk);
void block_cache_flush(struct block_cache *block_cache, struct worker *worker);

#endif
