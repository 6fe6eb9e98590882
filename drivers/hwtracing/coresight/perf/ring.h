/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_PERF_RING_H
#define _TW_PERF_RING_H

#include <linux/tracewell/coresight.h>

/* Covers an ETR's widest bus. */
#define TW_RING_ALIGNMENT 64

/**
 * struct tw_ring - perf's AUX buffer
 * @pages: its pages
 * @size: its size, a power of two
 * @block_size: it is physically contiguous in blocks of this size, a power of two
 * @alignment: each piece of trace is padded to a multiple of this
 * @dma_alignment: where an ETR can begin a window, if that is coarser
 * @min_margin: the least that an ETR's window must have left when it is due to be emptied
 * @overwrite: it keeps the newest trace for a snapshot, and has no reader
 */
struct tw_ring {
	void **pages;
	size_t size;
	size_t block_size;
	size_t alignment;
	size_t dma_alignment;
	size_t min_margin;
	bool overwrite;
};

/**
 * struct tw_plan - where a sink leaves its next trace
 * @window: how much it may write at the ring's head, or 0 if it cannot write there
 * @watermark: after how many bytes it should be emptied
 */
struct tw_plan {
	size_t window;
	size_t watermark;
};

/* A @capacity comes from here. @free is what the perf core offers. */
size_t tw_ring_capacity(const struct tw_ring *ring, size_t free);

struct tw_plan tw_ring_plan_copy(const struct tw_ring *ring);
struct tw_plan tw_ring_plan_dma(const struct tw_ring *ring, unsigned long head, size_t capacity);
struct tw_plan tw_ring_plan_virtual(const struct tw_ring *ring, unsigned long head, size_t capacity,
				    unsigned long wakeup, const struct tw_component *sink);

size_t tw_ring_copy(const struct tw_ring *ring, unsigned long head, size_t capacity,
		    const struct tw_buffer *buffer);
size_t tw_ring_pad(const struct tw_ring *ring, unsigned long head, size_t size, size_t capacity,
		   bool raw);

#endif
