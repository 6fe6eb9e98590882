// SPDX-License-Identifier: GPL-2.0
/* Where in the ring the CPU may write, and how what it wrote is made fit to read. */
#include <kunit/visibility.h>
#include <linux/export.h>
#include <linux/math.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "records.h"
#include "ring.h"

/* More would cost interrupts, and fewer would cost history: a snapshot lacks up to one. */
#define SNAPSHOT_SEGMENTS 8

/* Returns the size of the window at @head, or 0 if the reader must make room first. */
size_t tw_spe_ring_window(const struct spe_ring *ring, u64 head, size_t space, u64 wakeup)
{
	u64 least = head + ring->max_record;
	u64 limit;

	if (ring->snapshot)
		return round_up(head + 1, max(ring->size / SNAPSHOT_SEGMENTS, ring->page_size)) -
		       head;

	/* A byte stays free, since the perf core disables an event that finds no space at all. */
	if (space <= ring->max_record)
		return 0;
	limit = round_down(head + space - 1, ring->page_size);
	limit = min(limit, round_up(head + 1, ring->size));
	if (!ring->margin)
		limit = min(limit, round_up(max(wakeup, least), ring->page_size));
	return limit >= least ? limit - head : 0;
}
EXPORT_SYMBOL_IF_KUNIT(tw_spe_ring_window);

/*
 * Pads the @used bytes of a window, and returns how far the head moves. It lands where the next
 * window can start: aligned, and with room for a record before the ring or the segment ends.
 */
size_t tw_spe_ring_seal(struct spe_ring *ring, u64 head, size_t window, size_t used)
{
	size_t sealed = round_up(used, ring->align);
	size_t padded;

	if (window - sealed < max_t(size_t, ring->max_record, ring->margin))
		sealed = window;
	padded = sealed;

	/*
	 * A snapshot is read from the head on, where a record of the last lap may be cut in two.
	 * The next place where one surely starts is the end of the segment.
	 */
	if (ring->snapshot && used && ring->cleared < head + window) {
		ring->cleared = head + window;
		padded = window;
	}
	memset(tw_spe_ring_at(ring, head) + used, SPE_PADDING, padded - used);
	return sealed;
}
EXPORT_SYMBOL_IF_KUNIT(tw_spe_ring_seal);
