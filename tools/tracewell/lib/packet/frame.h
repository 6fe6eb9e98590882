/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Undoes the CoreSight formatter, which interleaves the bytes of several trace sources in frames.
 *
 * A frame has 16 bytes. An odd byte is data. An even byte is a new trace ID if its bit 0 is set,
 * and otherwise data. The last byte has a flag for each even byte: the real bit 0 of data, or for
 * an ID, that it takes effect only after the next byte.
 */
#ifndef TRACEWELL_PACKET_FRAME_H
#define TRACEWELL_PACKET_FRAME_H

#include "base/span.h"

#define FRAME_SIZE 16
#define NR_IDS	   128

struct deformatter {
	/* Gets consecutive bytes of one source. Those of reserved IDs, such as padding, are dropped. */
	void (*deliver)(void *context, u8 id, struct span bytes);
	void *context;
	u8 id; /* the trace ID in effect */
};

/* Delivers all the data in @frames, in order. A partial frame at the end is ignored. */
void frames_deformat(struct deformatter *deformatter, struct span frames);

/*
 * Adds the IDs that @frames name to the bitmap @ids, and leaves the last one in @id. It stops at a
 * barrier, which is a frame of sync words, and returns the number of bytes before that.
 */
size_t frames_scan(struct span frames, __uint128_t *ids, u8 *id);

static inline bool frame_is_barrier(const u8 *frame)
{
	return load_le(frame, sizeof(u32)) == 0x7fffffff;
}

static inline __uint128_t id_bit(u8 id)
{
	return (__uint128_t)1 << id;
}

/* Removes the lowest ID from @ids and returns it; 0 once there is none. */
static inline u8 take_id(__uint128_t *ids)
{
	u64 low = *ids, high = *ids >> 64;

	*ids &= *ids - 1;
	return low ? __builtin_ctzll(low) : high ? 64 + __builtin_ctzll(high) : 0;
}

#endif
