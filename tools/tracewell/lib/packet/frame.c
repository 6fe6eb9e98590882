// SPDX-License-Identifier: GPL-2.0
#include "packet/frame.h"

#define EVEN_BYTES_BIT_0  0x0001000100010001
#define FIRST_RESERVED_ID 0x70
#define FRAME_DATA	  (FRAME_SIZE - 1)

/* Bytes of one source that have not been delivered yet. */
struct collected {
	u8 id;
	size_t size;
	u8 bytes[KIB(8)];
};

static bool is_source_id(u8 id)
{
	return id && id < FIRST_RESERVED_ID;
}

static void frames_deliver(const struct deformatter *deformatter, struct collected *out)
{
	if (out->size)
		deformatter->deliver(deformatter->context, out->id,
				     (struct span){ out->bytes, out->size });
	out->size = 0;
}

/* Makes @out ready for bytes of @id. Returns false if those are to be dropped. */
static inline bool frames_select(const struct deformatter *deformatter, struct collected *out,
				 u8 id)
{
	if (!is_source_id(id))
		return false;
	if (out->id != id)
		frames_deliver(deformatter, out);
	out->id = id;
	return true;
}

static void frame_unpack_bytewise(struct deformatter *deformatter, struct collected *out,
				  const u8 *frame)
{
	for (int at = 0; at < FRAME_DATA; at += 2) {
		bool flag = frame[FRAME_DATA] >> at / 2 & 1;
		u8 owner = deformatter->id;

		if (frame[at] & 1) {
			deformatter->id = frame[at] >> 1;
			owner = flag ? owner : deformatter->id;
		} else if (frames_select(deformatter, out, owner)) {
			out->bytes[out->size++] = frame[at] | flag;
		}
		if (at + 1 < FRAME_DATA && frames_select(deformatter, out, owner))
			out->bytes[out->size++] = frame[at + 1];
	}
}

/* Moves four flags to bit 0 of the four even bytes of a word. */
static inline u64 spread_flags(u64 flags)
{
	return flags * 0x0000200040008001 & EVEN_BYTES_BIT_0;
}

/* Most frames have no ID, or one in their first byte. Those are unpacked a word at a time. */
static inline void frame_unpack(struct deformatter *deformatter, struct collected *out,
				const u8 *frame)
{
	u64 low = load_le(frame, 8), high = load_le(frame + 8, 8), flags = high >> 56;
	size_t has_id = low & 1;

	if (((low & ~1ULL) | high) & EVEN_BYTES_BIT_0 || has_id & flags) {
		frame_unpack_bytewise(deformatter, out, frame);
		return;
	}
	if (has_id)
		deformatter->id = bits(low, 7, 1);
	if (!frames_select(deformatter, out, deformatter->id))
		return;
	low = htole64((low | spread_flags(flags & 0xf)) >> 8 * has_id);
	high = htole64(high | spread_flags(flags >> 4));
	memcpy(out->bytes + out->size, &low, 8);
	memcpy(out->bytes + out->size + 8 - has_id, &high, 8);
	out->size += FRAME_DATA - has_id;
}

void frames_deformat(struct deformatter *deformatter, struct span frames)
{
	struct collected out;

	out.id = 0;
	out.size = 0;
	for (size_t at = 0; at + FRAME_SIZE <= frames.size; at += FRAME_SIZE) {
		if (out.size > sizeof(out.bytes) - FRAME_SIZE)
			frames_deliver(deformatter, &out);
		frame_unpack(deformatter, &out, frames.data + at);
	}
	frames_deliver(deformatter, &out);
}

size_t frames_scan(struct span frames, __uint128_t *ids, u8 *id)
{
	bool seen[NR_IDS] = {};
	u8 last = *id;
	size_t at;

	for (at = 0; at + FRAME_SIZE <= frames.size && !frame_is_barrier(frames.data + at);
	     at += FRAME_SIZE) {
		for (int half = 0; half < FRAME_SIZE; half += sizeof(u64)) {
			u64 word = load_le(frames.data + at + half, sizeof(u64));

			for (u64 marks = word & EVEN_BYTES_BIT_0; marks; marks &= marks - 1) {
				last = bits(word >> __builtin_ctzll(marks), 7, 1);
				seen[last] = true;
			}
		}
	}
	for (u8 each = 1; is_source_id(each); each++)
		if (seen[each])
			*ids |= id_bit(each);
	*id = last;
	return at;
}
