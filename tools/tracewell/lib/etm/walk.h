/* SPDX-License-Identifier: GPL-2.0 */
/* Follows A64 code through ETMv4 and ETE packets. */
#ifndef TRACEWELL_ETM_WALK_H
#define TRACEWELL_ETM_WALK_H

#include "etm/check.h"
#include "etm/lookahead.h"
#include "etm/path.h"

#define NOWHERE UINT32_MAX

struct walk {
	struct flow flow;
	struct code_cache *cache;
	bool in_order; /* report each run at once, and do not count it in its block */
	u64 pc;
	bool has_pc, has_context, may_pop;
	struct block *block; /* the last that ran */
	bool taken;
	bool awaits_address;
	struct packet awaiting; /* the exception or Q packet that the next address belongs to */
	struct return_stack returns;
	struct lookahead lookahead; /* packets that are held back in patched code */
	struct check check;

	/*
	 * A job hands over to the next at the first atom for which a fresh decoder has the full
	 * state.
	 */
	bool sync_past_end; /* the last A-Sync lies in the next job */
	unsigned int seen;
	u32 owned_after, owned_until;
	bool done;

	u32 left_at; /* from this index on, the trace is for OpenCSD's decoder */
	bool saw_bad_packet; /* a bad packet was seen in that part */
};

void walk_open(struct walk *walk, struct code_cache *cache, bool use_opencsd);
void walk_packet(struct walk *walk, const struct packet *packet);
/* Call this after the last packet. */
void walk_finish(struct walk *walk);

#endif
