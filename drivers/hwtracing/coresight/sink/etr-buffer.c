// SPDX-License-Identifier: GPL-2.0
#include <kunit/visibility.h>
#include <linux/dma-mapping.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "etr-buffer.h"

/* Whatever the kernel's page size, a table lists blocks of 4 KiB, and itself fills such blocks. */
#define BLOCK_BYTES	  SZ_4K
#define ENTRIES_PER_BLOCK (BLOCK_BYTES / sizeof(__le32))

enum entry_type {
	ENTRY_LAST = 1,
	ENTRY_DATA,
	ENTRY_LINK,
};

#define BUFFER_GFP (GFP_KERNEL_ACCOUNT | __GFP_NOWARN)

static __le32 tw_etr_entry(dma_addr_t address, enum entry_type type)
{
	return cpu_to_le32((address / BLOCK_BYTES) << 4 | type);
}

/* The last entry of each block of the table links to the next block. */
size_t tw_etr_table_size(size_t buffer_size)
{
	return DIV_ROUND_UP(buffer_size / BLOCK_BYTES, ENTRIES_PER_BLOCK - 1) * BLOCK_BYTES;
}
EXPORT_SYMBOL_IF_KUNIT(tw_etr_table_size);

void tw_etr_table_fill(const struct etr_buffer *etr)
{
	size_t size = etr->buffer.size, n = 0;

	for (size_t offset = 0; offset < size; offset += BLOCK_BYTES) {
		dma_addr_t block = etr->addresses[offset / etr->chunk_size] +
				   offset % etr->chunk_size;

		if ((n + 1) % ENTRIES_PER_BLOCK == 0) {
			etr->table[n] = tw_etr_entry(etr->base + (n + 1) * sizeof(__le32),
						     ENTRY_LINK);
			n++;
		}
		etr->table[n++] = tw_etr_entry(block, offset + BLOCK_BYTES < size ? ENTRY_DATA :
										    ENTRY_LAST);
	}
}
EXPORT_SYMBOL_IF_KUNIT(tw_etr_table_fill);

/* Returns the size of @buffer or more, if @address lies outside it. */
u64 tw_etr_buffer_offset(const struct tw_buffer *buffer, dma_addr_t address)
{
	const struct etr_buffer *etr;

	if (buffer->is_window)
		return address - buffer->address;
	etr = to_etr_buffer(buffer);
	for (unsigned int n = 0; n < etr->nr_chunks; n++)
		if (address - etr->addresses[n] < etr->chunk_size)
			return n * etr->chunk_size + address - etr->addresses[n];
	return buffer->size;
}

/* Works out where the trace lies, from the registers of a stopped ETR. */
int tw_etr_buffer_locate(struct tw_buffer *buffer, dma_addr_t write_pointer, bool wrapped)
{
	u64 end = round_down(tw_etr_buffer_offset(buffer, write_pointer), TW_FRAME_SIZE);

	if (end >= buffer->size)
		return -EIO;
	buffer->wrapped = wrapped;
	buffer->start = wrapped ? end : 0;
	buffer->length = wrapped ? buffer->size : end;
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(tw_etr_buffer_locate);

/* The CPU never writes to the buffer, so nothing need be done when the ETR gets it back. */
void tw_etr_buffer_sync(struct device *dev, const struct etr_buffer *etr)
{
	size_t length = etr->buffer.length;

	for (size_t done = 0; done < length; done += etr->chunk_size)
		dma_sync_single_for_cpu(dev, etr->addresses[done / etr->chunk_size],
					min(etr->chunk_size, length - done), DMA_FROM_DEVICE);
}

static int tw_etr_alloc_chunks(struct device *dev, struct etr_buffer *etr, unsigned int count)
{
	etr->pages = kvcalloc(count, sizeof(*etr->pages), BUFFER_GFP);
	etr->addresses = kvcalloc(count, sizeof(*etr->addresses), BUFFER_GFP);
	if (!etr->pages || !etr->addresses)
		return -ENOMEM;
	for (unsigned int n = 0; n < count; n++) {
		etr->pages[n] = dma_alloc_pages(dev, etr->chunk_size, &etr->addresses[n],
						DMA_FROM_DEVICE, BUFFER_GFP);
		if (!etr->pages[n])
			return -ENOMEM;
		etr->nr_chunks++;
		dma_sync_single_for_device(dev, etr->addresses[n], etr->chunk_size,
					   DMA_FROM_DEVICE);
	}
	return 0;
}

static int tw_etr_map_flat(struct etr_buffer *etr)
{
	etr->buffer.data = page_address(etr->pages[0]);
	etr->base = etr->addresses[0];
	return 0;
}

static int tw_etr_map_scattered(struct device *dev, struct etr_buffer *etr)
{
	etr->table = dma_alloc_coherent(dev, tw_etr_table_size(etr->buffer.size), &etr->base,
					BUFFER_GFP);
	if (!etr->table)
		return -ENOMEM;
	tw_etr_table_fill(etr);
	etr->buffer.data = vmap(etr->pages, etr->nr_chunks, VM_MAP, PAGE_KERNEL_RO);
	return etr->buffer.data ? 0 : -ENOMEM;
}

/* @size is a whole number of pages. */
struct etr_buffer *tw_etr_buffer_alloc(struct device *dev, size_t size, bool scattered)
{
	struct etr_buffer *etr = kzalloc(sizeof(*etr), GFP_KERNEL_ACCOUNT);

	if (!etr)
		return NULL;
	etr->buffer.size = size;
	etr->chunk_size = scattered ? PAGE_SIZE : size;
	if (tw_etr_alloc_chunks(dev, etr, size / etr->chunk_size) ||
	    (scattered ? tw_etr_map_scattered(dev, etr) : tw_etr_map_flat(etr))) {
		tw_etr_buffer_free(dev, etr);
		return NULL;
	}
	return etr;
}

void tw_etr_buffer_free(struct device *dev, struct etr_buffer *etr)
{
	if (etr->table) {
		vunmap(etr->buffer.data);
		dma_free_coherent(dev, tw_etr_table_size(etr->buffer.size), etr->table, etr->base);
	}
	for (unsigned int n = 0; n < etr->nr_chunks; n++)
		dma_free_pages(dev, etr->chunk_size, etr->pages[n], etr->addresses[n],
			       DMA_FROM_DEVICE);
	kvfree(etr->pages);
	kvfree(etr->addresses);
	kfree(etr);
}
