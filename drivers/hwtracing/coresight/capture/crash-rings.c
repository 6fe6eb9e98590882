// SPDX-License-Identifier: GPL-2.0
/*
 * A sink's ring in the flight recorder's memory. A sink that can reach it writes there, so its trace
 * outlasts even a reset that gives no notice. The trace of any other is copied there at a crash.
 */
#include <linux/dma-mapping.h>
#include <linux/vmalloc.h>

#include "crash-rings.h"

#define DMA_FLAGS (DMA_ATTR_SKIP_CPU_SYNC | DMA_ATTR_NO_WARN)

static struct device *tw_crash_sink_dma_device(const struct tw_crash_sink *sink)
{
	return sink->session->sink->dev.parent;
}

static void tw_crash_sink_unmap_dma(struct tw_crash_sink *sink, dma_addr_t address)
{
	dma_unmap_page_attrs(tw_crash_sink_dma_device(sink), address, sink->ring->size,
			     DMA_FROM_DEVICE, DMA_FLAGS);
}

/* A bounce buffer would not do, since nobody copies from it. */
static bool tw_crash_sink_map_dma(struct tw_crash_sink *sink, struct page *first)
{
	struct device *dev = tw_crash_sink_dma_device(sink);
	phys_addr_t physical = page_to_phys(first);
	bool translated = device_iommu_mapped(dev);
	dma_addr_t address;

	if (!translated &&
	    physical + sink->ring->size - 1 > min_not_zero(dma_get_mask(dev), dev->bus_dma_limit))
		return false;
	address = dma_map_page_attrs(dev, first, 0, sink->ring->size, DMA_FROM_DEVICE, DMA_FLAGS);
	if (dma_mapping_error(dev, address))
		return false;
	sink->window.address = address;
	if (!translated && address != physical)
		tw_crash_sink_unmap_dma(sink, address);
	return translated || address == physical;
}

int tw_crash_sink_init(struct tw_crash_sink *sink, const struct tw_crash_memory *memory)
{
	const struct tw_device *device = sink->session->sink;
	struct tw_crash_ring *ring = sink->ring;
	struct tw_buffer *window = &sink->window;

	strscpy(ring->sink, tw_name(device));
	if (tw_sink_has(device, TW_SINK_DMA_WINDOW)) {
		tw_crash_memory_contiguous(memory, &ring->offset, &ring->size);
		window->is_window = tw_crash_sink_map_dma(sink,
							  memory->pages[ring->offset / PAGE_SIZE]);
	} else if (tw_sink_has(device, TW_SINK_VIRTUAL_WINDOW)) {
		window->data = tw_crash_memory_map_ring(memory, ring->offset, ring->size);
		if (!window->data)
			return -ENOMEM;
		window->is_window = true;
	}
	window->size = ring->size;
	window->is_persistent = true;
	sink->data = memory->data + ring->offset;
	ring->flags = (tw_sink_has(device, TW_SINK_RAW) ? TW_CRASH_RAW : 0) |
		      (window->is_window ? TW_CRASH_DIRECT : 0);
	return window->is_window ? 0 : tw_session_reserve_locked(sink->session, ring->size, 1);
}

/* The session's buffer goes with the session. */
void tw_crash_sink_exit(struct tw_crash_sink *sink)
{
	if (sink->window.data)
		vunmap(sink->window.data);
	else if (sink->window.is_window)
		tw_crash_sink_unmap_dma(sink, sink->window.address);
}

/* The zeros also wipe what an earlier boot has left. */
void tw_crash_sink_clear(struct tw_crash_sink *sink)
{
	WRITE_ONCE(sink->stopped, NULL);
	WRITE_ONCE(sink->session->failed, false);
	memset(sink->data, 0, sink->ring->size);
}

/* Copies as much of the newest trace as there is room for. */
static void tw_crash_sink_copy(struct tw_crash_sink *sink, const struct tw_buffer *buffer)
{
	size_t length = min_t(size_t, buffer->length, sink->ring->size);
	size_t start = (buffer->start + buffer->length - length) % buffer->size;
	size_t older = min(length, buffer->size - start);

	memcpy(sink->data, buffer->data + start, older);
	memcpy(sink->data + older, buffer->data, length - older);
	sink->ring->start = 0;
	sink->ring->length = length;
}

void tw_crash_sink_save(struct tw_crash_sink *sink)
{
	/* Pairs with the CPU that has stopped the sink. */
	const struct tw_buffer *buffer = smp_load_acquire(&sink->stopped);
	struct tw_crash_ring *ring = sink->ring;

	/* A sink that failed may not know where its trace lies, but the ring itself can tell. */
	if (!buffer || (buffer->is_window && !buffer->length))
		return;
	if (buffer->is_window) {
		ring->start = buffer->start;
		ring->length = buffer->length;
	} else {
		tw_crash_sink_copy(sink, buffer);
	}
	ring->flags |= TW_CRASH_SAVED;
	if (!buffer->wrapped && ring->length == buffer->length && !READ_ONCE(sink->session->failed))
		ring->flags |= TW_CRASH_WHOLE;
}

void tw_crash_sink_checksum(struct tw_crash_sink *sink, u32 most)
{
	struct tw_crash_ring *ring = sink->ring;
	u32 count = min(ring->length, most);
	u32 start = (ring->start + ring->length - count) % ring->size;
	u32 older = min(count, ring->size - start);

	ring->crc = tw_crash_crc(tw_crash_crc(0, sink->data + start, older), sink->data,
				 count - older);
	ring->checked = count;
}
