// SPDX-License-Identifier: GPL-2.0
/* The arithmetic of an AUX buffer, which is a ring: where a sink may write, and what fits. */
#include <kunit/visibility.h>
#include <linux/mm.h>
#include <linux/sizes.h>

#include "ring.h"

/* Copying and cache maintenance run with interrupts off, so these do not grow with the ring. */
#define MAX_COPY       SZ_256K
#define MAX_INVALIDATE SZ_1M

#define CHANGE_TO_ID_0 0x01
#define IGNORE_PACKET  0x70

/* Leaves room for padding, and a byte more: the perf core disables an event whose ring is full. */
size_t tw_ring_capacity(const struct tw_ring *ring, size_t free)
{
	size_t room = ring->overwrite ? ring->size : round_down(free - 1, ring->alignment);

	return room - min(room, ring->alignment);
}
EXPORT_SYMBOL_IF_KUNIT(tw_ring_capacity);

/* The reader wakes when half of the ring is full, and has two more pieces' time to read it. */
struct tw_plan tw_ring_plan_copy(const struct tw_ring *ring)
{
	return (struct tw_plan){ .watermark = min_t(size_t, ring->size / 4, MAX_COPY) };
}

/*
 * A window ends with its block. The sink is emptied a margin before that, so that it does not wrap,
 * and the rest of the block is filled by a copy. A piece is at most a quarter of the ring: a larger
 * one could leave the ring all but full by the time that the reader wakes.
 */
struct tw_plan tw_ring_plan_dma(const struct tw_ring *ring, unsigned long head, size_t capacity)
{
	size_t margin = max(min_t(size_t, ring->size / 8, MAX_COPY), ring->min_margin);
	size_t piece = min_t(size_t, ring->size / 4, MAX_INVALIDATE);
	size_t left = ring->block_size - (head & (ring->block_size - 1));
	struct tw_plan plan = tw_ring_plan_copy(ring);
	size_t window = min(left, capacity);

	if (ring->dma_alignment && !IS_ALIGNED(head, ring->dma_alignment))
		return plan;
	if (window >= 2 * margin)
		return (struct tw_plan){ window, min(window - margin, piece) };
	if (ring->block_size >= 2 * margin)
		plan.watermark = min(max(left, margin / 2), plan.watermark);
	return plan;
}
EXPORT_SYMBOL_IF_KUNIT(tw_ring_plan_dma);

/*
 * For a sink that sees the ring twice in a row, and stops at the end of a granule. It is emptied
 * when the reader wants to wake, but always with a quarter of the window to spare.
 */
struct tw_plan tw_ring_plan_virtual(const struct tw_ring *ring, unsigned long head, size_t capacity,
				    unsigned long wakeup, const struct tw_component *sink)
{
	size_t within = head & (sink->granule - 1);
	size_t end = round_down(within + capacity, sink->granule);
	size_t watermark = ring->overwrite ? ring->size / 2 : max(wakeup - head, sink->granule);
	size_t window;

	if (end < within + sink->granule + sink->overshoot)
		return (struct tw_plan){};
	window = end - sink->overshoot - within;
	watermark = min3(watermark, window - window / 4, (size_t)SZ_1G);
	return (struct tw_plan){ window, round_down(watermark, ring->alignment) };
}
EXPORT_SYMBOL_IF_KUNIT(tw_ring_plan_virtual);

static void *tw_ring_byte_at(const struct tw_ring *ring, unsigned long position)
{
	return ring->pages[(position & (ring->size - 1)) / PAGE_SIZE] + offset_in_page(position);
}

/* Returns how much fitted: the oldest trace, which starts at a sync point, or a snapshot's newest. */
size_t tw_ring_copy(const struct tw_ring *ring, unsigned long head, size_t capacity,
		    const struct tw_buffer *buffer)
{
	size_t size = min(buffer->length, capacity);
	size_t first = buffer->start + (ring->overwrite ? buffer->length - size : 0);

	for (size_t done = 0, run; done < size; done += run) {
		size_t from = (first + done) % buffer->size;

		run = min3(size - done, buffer->size - from,
			   ring->block_size - ((head + done) & (ring->block_size - 1)));
		memcpy(tw_ring_byte_at(ring, head + done), buffer->data + from, run);
	}
	return size;
}
EXPORT_SYMBOL_IF_KUNIT(tw_ring_copy);

/*
 * Pads @size bytes of trace, and returns the size in all. There is always a frame of padding: when
 * it decodes with timestamps, stock perf stops at the first branch of a record's last frame. A long
 * piece is padded as far as an ETR needs to write the next one in place.
 */
size_t tw_ring_pad(const struct tw_ring *ring, unsigned long head, size_t size, size_t capacity,
		   bool raw)
{
	size_t padded = round_up(size + TW_FRAME_SIZE, ring->alignment);

	if (ring->dma_alignment && size >= 4 * ring->dma_alignment &&
	    padded + ring->dma_alignment <= capacity)
		padded = round_up(head + padded, ring->dma_alignment) - head;
	for (size_t at = size, run; at < padded; at += run) {
		u8 *bytes = tw_ring_byte_at(ring, head + at);

		run = min(padded - at, PAGE_SIZE - offset_in_page(bytes));
		memset(bytes, raw ? IGNORE_PACKET : 0, run);
	}
	if (!raw)
		*(u8 *)tw_ring_byte_at(ring, head + size) = CHANGE_TO_ID_0;
	return padded;
}
EXPORT_SYMBOL_IF_KUNIT(tw_ring_pad);
