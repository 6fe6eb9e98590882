/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reduces a unit's packets to those that describe what ran, in two stages.
 *
 * Some trace units trace instructions before they know that those will run. Their packets are held
 * until they are committed, so that what remains is what a unit that does not speculate would send.
 * Commits and cancels count P0 elements: atoms, exceptions, source addresses, Q elements and, on
 * some units, the starts of transactions.
 *
 * The address and context of a sync are held until the next packet shows whether they count.
 */
#ifndef TRACEWELL_PACKET_RESOLVE_H
#define TRACEWELL_PACKET_RESOLVE_H

#include "packet/packet.h"

enum sync_state {
	SYNC_NONE,
	SYNC_ALIGNED, /* an A-Sync came last */
	SYNC_OPEN, /* Trace Info followed, and no instruction has since */
};

/* Set the first three fields, and leave the rest zero. */
struct resolver {
	const struct trace_unit *unit;
	void (*deliver)(void *context, const struct packet *packet);
	void *context;

	bool has_depth; /* a Trace Info packet has given the speculation depth */
	u32 depth; /* P0 elements that are neither committed nor cancelled */
	u32 unseen; /* the oldest of those, which came before the first sync */
	DECLARE_VEC(struct packet) speculative; /* oldest first */
	bool has_dropped_context; /* the last context in the trace was cancelled or discarded */
	struct packet_context dropped_context;

	enum sync_state sync;
	DECLARE_VEC(struct packet) position; /* the address and context of the open sync */
};

/* Delivers @packet now, holds it back, or drops it. */
void resolver_add(struct resolver *resolver, const struct packet *packet);
void resolver_free(struct resolver *resolver);

/* Whether atoms and addresses would now be delivered at once, and change nothing here. */
static inline bool resolver_is_idle(const struct resolver *resolver)
{
	return !resolver->unit->idr8 && resolver->sync == SYNC_NONE;
}

#endif
