/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_SPE_RING_H
#define _TW_SPE_RING_H

#include <linux/tracewell/aux.h>

#define SPE_RING_MIN_PAGES 2

/* A ring is this many times its margin. That leaves half of each segment of a snapshot for records. */
#define SPE_POLL_MARGINS 16

/*
 * perf's AUX ring. The CPU fills one window of it at a time, from the head to a page boundary.
 * Positions count bytes since the start, and do not wrap.
 */
struct spe_ring {
	struct tw_aux aux;
	size_t size;
	size_t page_size;
	unsigned int align;
	unsigned int max_record;
	bool snapshot;
	size_t margin; /* with no interrupt, a window is closed when less than this is left */
	u64 cleared; /* in a snapshot, nothing old lies between the head and here */
};

size_t tw_spe_ring_window(const struct spe_ring *ring, u64 head, size_t space, u64 wakeup);
size_t tw_spe_ring_seal(struct spe_ring *ring, u64 head, size_t window, size_t used);

static inline struct spe_ring *to_spe_ring(struct tw_aux *aux)
{
	return container_of(aux, struct spe_ring, aux);
}

static inline u8 *tw_spe_ring_at(const struct spe_ring *ring, u64 position)
{
	return ring->aux.view + (position & (ring->size - 1));
}

#endif
