// SPDX-License-Identifier: GPL-2.0
/* Writes trace round a ring, stops at every place in turn, and checks what seam_find() makes of it. */
#include <assert.h>

#include "live/pack/seam.h"
#include "packet/frame.h"

#define RING_SIZE    2048
#define PIECE_SIZE   100 /* from one of a source's sync points to its next */
#define FRAME_BYTES  14
#define FIRST_ID     0x10
#define MOST_SOURCES 3

struct sink {
	u8 ring[RING_SIZE];
	size_t written, sent[MOST_SOURCES];
	u64 tick; /* by how much time advances for each byte */
};

/* A sync point, a full timestamp, and then atoms. */
static u8 source_byte(const struct sink *sink, size_t *sent, u64 *time)
{
	static const u8 head[] = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x01, 0x00, 0x02 };
	size_t at = (*sent)++ % PIECE_SIZE;

	if (!at)
		*time = BIT(20) + sink->written * sink->tick;
	if (at < sizeof(head))
		return head[at];
	at -= sizeof(head);
	return at < 5 ? (*time >> 7 * at & 0x7f) | (at < 4) << 7 : 0xf7;
}

/* With no sources to tell apart, the trace is raw. */
static void sink_fill(struct sink *sink, int sources, size_t total)
{
	u64 times[MOST_SOURCES];

	while (!sources && sink->written < total) {
		sink->ring[sink->written % RING_SIZE] = source_byte(sink, sink->sent, times);
		sink->written++;
	}
	for (; sink->written < total; sink->written += FRAME_SIZE) {
		u8 *frame = &sink->ring[sink->written % RING_SIZE];
		size_t source = sink->written / FRAME_SIZE % sources;

		frame[0] = (FIRST_ID + source) << 1 | 1;
		frame[FRAME_SIZE - 1] = 0;
		for (int i = 1; i <= FRAME_BYTES; i++) {
			u8 byte = source_byte(sink, &sink->sent[source], &times[source]);

			frame[i] = i % 2 ? byte : byte & ~1;
			frame[FRAME_SIZE - 1] |= i % 2 ? 0 : (byte & 1) << i / 2;
		}
	}
}

static bool find(struct ring_part *part, int sources, size_t total, u64 tick)
{
	static struct metadata metadata = { .unit_of_cpu = { 1 } };
	static struct trace_unit units[MOST_SOURCES];
	struct sink sink = { .tick = tick };

	for (int i = 0; i < MOST_SOURCES; i++)
		units[i] = (struct trace_unit){ .cpu = i,
						.protocol = PROTOCOL_ETMV4,
						.config = TRCCONFIGR_TS,
						.idr0 = 0x28000ea1,
						.idr1 = 0x4100f403,
						.idr2 = 0x488,
						.trace_id = FIRST_ID + i };
	metadata.units.at = units;
	metadata.units.len = sources ?: 1;
	sink_fill(&sink, sources, total);
	return seam_find(part, &metadata, 0, (struct span){ sink.ring, RING_SIZE }, !sources);
}

static void check_ring(int sources, size_t total)
{
	size_t seam = total % RING_SIZE;
	struct ring_part part;

	assert(find(&part, sources, total, 997));
	assert((part.start + RING_SIZE - seam) % RING_SIZE + part.length <= RING_SIZE);
	assert(part.length >= RING_SIZE - 4UL * PIECE_SIZE * (sources ?: 1));
	assert(!find(&part, sources, total, 0));
}

int main(void)
{
	struct ring_part part;

	for (int sources = 0; sources <= MOST_SOURCES; sources++) {
		for (size_t total = RING_SIZE; total < 4UL * RING_SIZE;
		     total += sources ? FRAME_SIZE : 1)
			check_ring(sources, total);
		assert(find(&part, sources, 160, 0) && !part.start && part.length == 160);
	}
	return EXIT_SUCCESS;
}
