/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reduces a unit's packets to those that describe what ran. It holds speculative packets until they
 * are committed, and the address of a sync until the next packet shows whether it counts.
 */
#ifndef TRACEWELL_ETM_RESOLVE_H
#define TRACEWELL_ETM_RESOLVE_H

#include "etm/tree.h"

enum sync_state {
	SYNC_NONE,
	SYNC_ALIGNED, /* an alignment packet came last */
	SYNC_OPEN, /* Trace Info followed, and no instruction has since */
};

struct resolver {
	const struct tree_client *client;
	u8 id;
	enum sync_state sync;
	DECLARE_VEC(struct held_packet) position; /* the address and context of the open sync */
};

void resolver_reset(struct resolver *resolver);
void resolver_hold(struct resolver *resolver, u32 index, const ocsd_etmv4_i_pkt *packet,
		   struct span bytes);
void resolver_free(struct resolver *resolver);

/* Passes @packet to the client now, holds it back, or drops it. */
static inline void resolver_packet(struct resolver *resolver, u32 index,
				   const ocsd_etmv4_i_pkt *packet, struct span bytes)
{
	const struct tree_client *client = resolver->client;

	if (resolver->sync || packet->type == ETM4_PKT_I_ASYNC)
		resolver_hold(resolver, index, packet, bytes);
	else
		client->packet(client->context, resolver->id, index, packet, bytes);
}

/* Commits and cancels count P0 elements: atoms, exceptions, source addresses and the like. */
struct speculation {
	const struct trace_unit *unit;
	struct resolver *next;
	bool synced;
	DECLARE_VEC(struct held_packet) held; /* oldest first */
	u32 depth; /* elements that are neither committed nor cancelled */
	u32 unseen; /* the oldest of those, which came before the first sync */
};

void speculation_reset(struct speculation *speculation);
void speculation_packet(struct speculation *speculation, u32 index, const ocsd_etmv4_i_pkt *packet,
			struct span bytes);
void speculation_free(struct speculation *speculation);

#endif
