// SPDX-License-Identifier: GPL-2.0
#include "etm/resolve.h"

#define MAX_POSITION 16 /* packets; one sync has at most two, but syncs may follow each other */

#define TRCIDR0_COMMOPT	  BIT(29) /* cycle counts commit nothing */
#define TRCIDR0_COMMTRANS BIT(30) /* the start of a transaction is no P0 element */
#define MAX_HELD	  1024 /* packets; units speculate over a hundred elements or so */

static void resolver_pass(struct resolver *resolver, u32 index, const ocsd_etmv4_i_pkt *packet,
			  struct span bytes)
{
	const struct tree_client *client = resolver->client;

	client->packet(client->context, resolver->id, index, packet, bytes);
}

/*
 * A Cortex-A53 sends an address with each sync, even while its filter stops it from tracing. That
 * address does not follow from the last branch, and only the Trace On after it shows that. The
 * context still counts, since a later one may omit the IDs that have not changed.
 */
static void close_sync(struct resolver *resolver, u32 index, const ocsd_etmv4_i_pkt *packet,
		       struct span bytes)
{
	bool was_off = packet->type == ETM4_PKT_I_TRACE_ON;

	if (was_off)
		resolver_pass(resolver, index, packet, bytes);
	vec_for_each(held, &resolver->position) {
		if (was_off)
			held->packet.type = ETM4_PKT_I_CTXT;
		resolver_pass(resolver, was_off ? index : held->index, &held->packet,
			      (struct span){});
	}
	if (!was_off)
		resolver_pass(resolver, index, packet, bytes);
	resolver_reset(resolver);
}

void resolver_hold(struct resolver *resolver, u32 index, const ocsd_etmv4_i_pkt *packet,
		   struct span bytes)
{
	if (resolver->sync != SYNC_OPEN) {
		resolver->sync = packet->type == ETM4_PKT_I_ASYNC      ? SYNC_ALIGNED :
				 packet->type == ETM4_PKT_I_TRACE_INFO ? SYNC_OPEN :
									 SYNC_NONE;
		resolver_pass(resolver, index, packet, bytes);
	} else if (packet_is_neutral(packet)) {
		resolver_pass(resolver, index, packet, bytes);
	} else if (resolver->position.len < MAX_POSITION &&
		   (packet_has_address(packet) || packet->type == ETM4_PKT_I_CTXT)) {
		*vec_push(&resolver->position) = (struct held_packet){ index, *packet };
	} else {
		close_sync(resolver, index, packet, bytes);
	}
}

void resolver_reset(struct resolver *resolver)
{
	resolver->sync = SYNC_NONE;
	resolver->position.len = 0;
}

void resolver_free(struct resolver *resolver)
{
	free(resolver->position.at);
}

static u32 elements_of(const struct speculation *speculation, const ocsd_etmv4_i_pkt *packet)
{
	if (packet_has_atoms(packet))
		return packet->atom.num;
	if (packet->type == ETE_PKT_I_TRANS_ST)
		return !(speculation->unit->idr0 & TRCIDR0_COMMTRANS);
	return packet->type == ETM4_PKT_I_EXCEPT || packet->type == ETE_PKT_I_PE_RESET ||
	       packet_has_source(packet);
}

static void speculation_pass(struct speculation *speculation, u32 index,
			     const ocsd_etmv4_i_pkt *packet)
{
	resolver_packet(speculation->next, index, packet, (struct span){});
}

/* Passes on the oldest @count elements, and all else up to the next one. */
static void speculation_commit(struct speculation *speculation, u32 count)
{
	u32 unseen = min(count, speculation->unseen);
	size_t done = 0;

	speculation->depth -= min(count, speculation->depth);
	speculation->unseen -= unseen;
	count -= unseen;
	for (; !speculation->unseen && done < speculation->held.len; done++) {
		struct held_packet *held = &speculation->held.at[done];
		u32 elements = elements_of(speculation, &held->packet);

		if (elements > count && count) {
			ocsd_etmv4_i_pkt part = held->packet;

			part.atom.num = count;
			held->packet.atom.num -= count;
			held->packet.atom.En_bits >>= count;
			speculation_pass(speculation, held->index, &part);
		}
		if (elements > count)
			break;
		count -= elements;
		speculation_pass(speculation, held->index, &held->packet);
	}
	speculation->held.len -= done;
	if (done)
		memmove(speculation->held.at, speculation->held.at + done,
			speculation->held.len * sizeof(struct held_packet));
}

static void speculation_drop(struct speculation *speculation, size_t at)
{
	struct held_packet *held = &speculation->held.at[at];

	memmove(held, held + 1, (--speculation->held.len - at) * sizeof(*held));
}

/* Drops the newest @count elements, with the addresses and contexts that followed them. */
static void speculation_cancel(struct speculation *speculation, u32 count)
{
	speculation->depth -= min(count, speculation->depth);
	for (size_t at = speculation->held.len; count && at--;) {
		ocsd_etmv4_i_pkt *packet = &speculation->held.at[at].packet;
		u32 elements = elements_of(speculation, packet);

		if (elements > count)
			packet->atom.num -= count;
		else if (!packet_is_neutral(packet))
			speculation_drop(speculation, at);
		count -= min(count, elements);
	}
	speculation->unseen -= min(count, speculation->unseen);
}

/* The newest atom went the other way, so an address after it is void. */
static void speculation_mispredict(struct speculation *speculation)
{
	for (size_t at = speculation->held.len; at--;) {
		ocsd_etmv4_i_pkt *packet = &speculation->held.at[at].packet;

		if (packet_has_atoms(packet)) {
			packet->atom.En_bits ^= BIT(packet->atom.num - 1);
			return;
		}
		if (packet_has_address(packet))
			packet->type = ETM4_PKT_I_CTXT;
	}
}

static void speculation_hold(struct speculation *speculation, u32 index,
			     const ocsd_etmv4_i_pkt *packet)
{
	*vec_push(&speculation->held) = (struct held_packet){ index, *packet };
	speculation->depth += elements_of(speculation, packet);
}

/* The packet may bring atoms of its own, which come first. */
static void speculation_correct(struct speculation *speculation, u32 index,
				const ocsd_etmv4_i_pkt *packet)
{
	ocsd_etmv4_i_pkt atoms = *packet;

	atoms.type = ETM4_PKT_I_ATOM_F1;
	if (atoms.atom.num)
		speculation_hold(speculation, index, &atoms);
	speculation_cancel(speculation, packet->cancel_elements);
	if (packet->type != ETM4_PKT_I_CANCEL_F1)
		speculation_mispredict(speculation);
}

/* In format 2, OpenCSD looks in the wrong byte for the flag that counts from the full depth. */
static u32 commits_of_cycles(const struct speculation *speculation, const ocsd_etmv4_i_pkt *packet,
			     struct span bytes)
{
	if (speculation->unit->idr0 & TRCIDR0_COMMOPT)
		return 0;
	if (packet->type != ETM4_PKT_I_CCNT_F2 || bytes.size < 2)
		return packet->commit_elements;
	return (bytes.data[1] >> 4) +
	       (bytes.data[0] & 1 ? max(speculation->unit->idr8, 15) - 15 : 1);
}

/*
 * Whether the packet starts a hole or stops the trace, so that uncommitted elements are discarded.
 */
static bool speculation_discards(const ocsd_etmv4_i_pkt *packet)
{
	return packet->type == ETM4_PKT_I_DISCARD || packet->type == ETM4_PKT_I_OVERFLOW ||
	       packet->type == ETM4_PKT_I_INCOMPLETE_EOT || packet_is_bad(packet);
}

static void speculation_take(struct speculation *speculation, u32 index,
			     const ocsd_etmv4_i_pkt *packet, struct span bytes)
{
	switch (packet->type) {
	case ETM4_PKT_I_COMMIT:
		speculation_commit(speculation, packet->commit_elements);
		break;
	case ETM4_PKT_I_CANCEL_F1 ... ETM4_PKT_I_CANCEL_F3:
		speculation_correct(speculation, index, packet);
		break;
	case ETM4_PKT_I_CCNT_F2 ... ETM4_PKT_I_CCNT_F3:
		speculation_commit(speculation, commits_of_cycles(speculation, packet, bytes));
		speculation_pass(speculation, index, packet);
		break;
	case ETM4_PKT_I_IGNORE:
		break;
	default:
		if (!speculation_discards(packet) && speculation->held.len < MAX_HELD) {
			speculation_hold(speculation, index, packet);
			break;
		}
		speculation_reset(speculation);
		if (packet->type == ETM4_PKT_I_DISCARD || packet->type == ETM4_PKT_I_OVERFLOW)
			speculation->synced = true;
		resolver_packet(speculation->next, index,
				speculation_discards(packet) ?
					packet :
					&(ocsd_etmv4_i_pkt){ ETM4_PKT_I_BAD_SEQUENCE },
				bytes);
	}
}

void speculation_packet(struct speculation *speculation, u32 index, const ocsd_etmv4_i_pkt *packet,
			struct span bytes)
{
	if (speculation->synced) {
		speculation_take(speculation, index, packet, bytes);
		/* Elements beyond the unit's maximum speculation depth are committed implicitly. */
		speculation_commit(speculation, speculation->depth - min(speculation->depth,
									 speculation->unit->idr8));
		return;
	}
	if (packet->type == ETM4_PKT_I_TRACE_INFO) {
		speculation->synced = true;
		speculation->depth = packet->curr_spec_depth;
		speculation->unseen = packet->curr_spec_depth;
	}
	resolver_packet(speculation->next, index, packet, bytes);
}

void speculation_reset(struct speculation *speculation)
{
	speculation->synced = false;
	speculation->held.len = 0;
	speculation->depth = 0;
	speculation->unseen = 0;
}

void speculation_free(struct speculation *speculation)
{
	free(speculation->held.at);
}
