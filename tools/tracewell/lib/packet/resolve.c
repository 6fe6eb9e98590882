// SPDX-License-Identifier: GPL-2.0
#include "packet/resolve.h"

#define MAX_POSITION	16 /* packets; one sync has at most two, but syncs may follow each other */
#define MAX_SPECULATIVE 1024 /* packets; units speculate over a hundred elements or so */

/* Removes the address from @packet, and keeps any context. */
static void drop_address(struct packet *packet)
{
	packet->type = PACKET_CONTEXT;
	packet->has_address = false;
}

/*
 * A Cortex-A53 sends an address with each sync, even while its filter stops it from tracing. That
 * address does not follow from the last branch, and only the Trace On after it shows that. The
 * context still counts, since a later one may omit the IDs that have not changed.
 */
static void sync_close(struct resolver *resolver, const struct packet *packet)
{
	bool was_off = packet->type == PACKET_TRACE_ON;

	if (was_off)
		resolver->deliver(resolver->context, packet);
	vec_for_each(held, &resolver->position) {
		if (was_off) {
			drop_address(held);
			held->index = packet->index;
		}
		resolver->deliver(resolver->context, held);
	}
	if (!was_off)
		resolver->deliver(resolver->context, packet);
	resolver->sync = SYNC_NONE;
	resolver->position.len = 0;
}

static inline void sync_add(struct resolver *resolver, const struct packet *packet)
{
	if (resolver->sync != SYNC_OPEN) {
		if (resolver->sync == SYNC_ALIGNED && packet->type == PACKET_TRACE_INFO)
			resolver->sync = SYNC_OPEN;
		else
			resolver->sync = packet->type == PACKET_ASYNC ? SYNC_ALIGNED : SYNC_NONE;
		resolver->deliver(resolver->context, packet);
	} else if (packet_is_neutral(packet)) {
		resolver->deliver(resolver->context, packet);
	} else if (resolver->position.len < MAX_POSITION &&
		   (packet->type == PACKET_ADDRESS || packet->type == PACKET_CONTEXT)) {
		*vec_push(&resolver->position) = *packet;
	} else {
		sync_close(resolver, packet);
	}
}

static u32 count_p0_elements(const struct resolver *resolver, const struct packet *packet)
{
	switch (packet->type) {
	case PACKET_ATOMS:
		return packet->atoms.count;
	case PACKET_TRANSACTION_START:
		return !(resolver->unit->idr0 & TRCIDR0_COMMTRANS);
	case PACKET_SOURCE_ADDRESS:
	case PACKET_Q:
	case PACKET_EXCEPTION:
	case PACKET_PE_RESET:
		return 1;
	default:
		return 0;
	}
}

static void keep_oldest_atoms(struct atoms *atoms, u32 count)
{
	*atoms = (struct atoms){ atoms->bits & (BIT(count) - 1), count };
}

/* Passes on the oldest @count elements, and all other packets up to the next element. */
static void speculation_commit(struct resolver *resolver, u32 count)
{
	u32 unseen = min(count, resolver->unseen);
	size_t done = 0;

	resolver->depth -= min(count, resolver->depth);
	resolver->unseen -= unseen;
	count -= unseen;
	for (; !resolver->unseen && done < resolver->speculative.len; done++) {
		struct packet *held = &resolver->speculative.at[done];
		u32 elements = count_p0_elements(resolver, held);

		if (elements > count && count) {
			struct packet part = *held;

			keep_oldest_atoms(&part.atoms, count);
			held->atoms = (struct atoms){ held->atoms.bits >> count, elements - count };
			sync_add(resolver, &part);
		}
		if (elements > count)
			break;
		count -= elements;
		sync_add(resolver, held);
	}
	resolver->speculative.len -= done;
	if (done)
		memmove(resolver->speculative.at, resolver->speculative.at + done,
			resolver->speculative.len * sizeof(struct packet));
}

static void context_fill_ids(struct packet_context *context, const struct packet_context *older)
{
	context->context_id = context->has_context_id ? context->context_id : older->context_id;
	context->vmid = context->has_vmid ? context->vmid : older->vmid;
	context->has_context_id |= older->has_context_id;
	context->has_vmid |= older->has_vmid;
}

/* Call this for each packet that is dropped, the newest first. */
static void context_save(struct resolver *resolver, const struct packet *dropped)
{
	if (!dropped->has_context)
		return;
	if (resolver->has_dropped_context)
		context_fill_ids(&resolver->dropped_context, &dropped->context);
	else
		resolver->dropped_context = dropped->context;
	resolver->has_dropped_context = true;
}

/* A context packet leaves out what the one before it gave, even if that one never committed. */
static void context_restore(struct resolver *resolver, struct packet *packet)
{
	if (!resolver->has_dropped_context ||
	    !(packet->has_context || packet->type == PACKET_CONTEXT))
		return;
	if (packet->has_context)
		context_fill_ids(&packet->context, &resolver->dropped_context);
	else
		packet->context = resolver->dropped_context;
	packet->has_context = true;
	resolver->has_dropped_context = false;
}

/* Drops the newest @count elements, with the addresses and contexts that followed them. */
static void speculation_cancel(struct resolver *resolver, u32 count)
{
	resolver->depth -= min(count, resolver->depth);
	for (size_t at = resolver->speculative.len; count && at--;) {
		struct packet *held = &resolver->speculative.at[at];
		u32 elements = count_p0_elements(resolver, held);

		if (elements > count) {
			keep_oldest_atoms(&held->atoms, elements - count);
		} else if (!packet_is_neutral(held)) {
			context_save(resolver, held);
			memmove(held, held + 1, (--resolver->speculative.len - at) * sizeof(*held));
		}
		count -= min(count, elements);
	}
	resolver->unseen -= min(count, resolver->unseen);
}

/* The newest atom went the other way, so any address after it is wrong. */
static void speculation_mispredict(struct resolver *resolver)
{
	for (size_t at = resolver->speculative.len; at--;) {
		struct packet *held = &resolver->speculative.at[at];

		if (held->type == PACKET_ATOMS) {
			held->atoms.bits ^= BIT(held->atoms.count - 1);
			return;
		}
		if (held->type == PACKET_ADDRESS)
			drop_address(held);
	}
}

static void speculation_hold(struct resolver *resolver, const struct packet *packet)
{
	struct packet *held = vec_push(&resolver->speculative);

	*held = *packet;
	context_restore(resolver, held);
	resolver->depth += count_p0_elements(resolver, packet);
}

static void speculation_add(struct resolver *resolver, const struct packet *packet)
{
	switch (packet->type) {
	case PACKET_COMMIT:
		speculation_commit(resolver, packet->count);
		break;
	case PACKET_CYCLE_COUNT:
		speculation_commit(resolver, packet->count);
		sync_add(resolver, packet);
		break;
	case PACKET_CANCEL:
		if (packet->atoms.count)
			speculation_hold(resolver,
					 &(struct packet){ PACKET_ATOMS, .index = packet->index,
							   .atoms = packet->atoms });
		speculation_cancel(resolver, packet->count);
		if (packet->mispredict)
			speculation_mispredict(resolver);
		break;
	case PACKET_IGNORE:
		break;
	/* After a hole or a stop, what was not committed never will be. */
	case PACKET_DISCARD:
	case PACKET_OVERFLOW:
	case PACKET_INCOMPLETE:
	case PACKET_BAD:
		/* Timestamps and syncs are not speculative, so those are left to pass on. */
		speculation_cancel(resolver, UINT32_MAX);
		speculation_commit(resolver, 0);
		resolver->has_depth = packet->type != PACKET_BAD;
		resolver->has_dropped_context &= resolver->has_depth;
		sync_add(resolver, packet);
		break;
	default:
		speculation_hold(resolver, packet);
	}
}

void resolver_add(struct resolver *resolver, const struct packet *packet)
{
	u32 max_depth = resolver->unit->idr8;

	if (!resolver->has_depth) {
		if (max_depth && packet->type == PACKET_TRACE_INFO) {
			resolver->has_depth = true;
			resolver->depth = packet->count;
			resolver->unseen = packet->count;
		}
		sync_add(resolver, packet);
	} else if (resolver->speculative.len < MAX_SPECULATIVE) {
		speculation_add(resolver, packet);
		/* Elements beyond the unit's maximum depth are committed implicitly. */
		speculation_commit(resolver, resolver->depth - min(resolver->depth, max_depth));
	} else {
		speculation_add(resolver, &(struct packet){ PACKET_BAD, .index = packet->index });
	}
}

void resolver_free(struct resolver *resolver)
{
	free(resolver->speculative.at);
	free(resolver->position.at);
}
