// SPDX-License-Identifier: GPL-2.0
/*
 * The flight recorder's memory, which outlasts a reset. Caches do not, so it is mapped without them.
 * Its last page holds a marker, by which the next boot can tell that the memory has moved even if
 * only its end is still in sight.
 */
#include <kunit/visibility.h>
#include <linux/mm.h>
#include <linux/of.h>
#include <linux/of_reserved_mem.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/tracewell/compat.h>
#include <linux/vmalloc.h>

#include "crash-memory.h"

/* The limit bounds the time that each start spends on clearing it. */
#define MIN_SIZE SZ_256K
#define MAX_SIZE SZ_256M

#define END_MAGIC (~TW_CRASH_MAGIC)

#define CHECKED_FROM offsetofend(struct tw_crash, crc)

static size_t tw_crash_memory_add(struct page **pages, size_t count, phys_addr_t start,
				  phys_addr_t size)
{
	for (unsigned long pfn = PFN_UP(start); pfn < PFN_DOWN(start + size); pfn++) {
		if (count == MAX_SIZE / PAGE_SIZE || !pfn_valid(pfn))
			break;
		if (pages)
			pages[count] = pfn_to_page(pfn);
		count++;
	}
	return count;
}

static size_t tw_crash_memory_add_named(struct page **pages, size_t count, const char *name)
{
	struct device_node *tmc, *node;

	for_each_compatible_node(tmc, NULL, "arm,coresight-tmc") {
		int index = of_property_match_string(tmc, "memory-region-names", name);
		const struct reserved_mem *region;

		node = index < 0 ? NULL : of_parse_phandle(tmc, "memory-region", index);
		region = node ? of_reserved_mem_lookup(node) : NULL;
		if (region)
			count = tw_crash_memory_add(pages, count, region->base, region->size);
		of_node_put(node);
	}
	return count;
}

/* Counts the pages, and lists them unless @pages is NULL. The regions of all TMCs make one pool. */
static size_t tw_crash_memory_find(struct page **pages)
{
	phys_addr_t start, size;

	if (reserve_mem_find_by_name("tracewell", &start, &size))
		return tw_crash_memory_add(pages, 0, start, size);
	return tw_crash_memory_add_named(pages, tw_crash_memory_add_named(pages, 0, "metadata"),
					 "tracedata");
}

static void *tw_crash_memory_vmap(struct page **pages, size_t count)
{
	return vmap(pages, count, VM_MAP, pgprot_writecombine(PAGE_KERNEL));
}

int tw_crash_memory_map(struct tw_crash_memory *memory)
{
	size_t count = tw_crash_memory_find(NULL);

	if (count * PAGE_SIZE < MIN_SIZE)
		return -ENOENT;
	memory->pages = kvcalloc(count, sizeof(*memory->pages), GFP_KERNEL);
	if (!memory->pages)
		return -ENOMEM;
	tw_crash_memory_find(memory->pages);
	memory->size = (count - 1) * PAGE_SIZE;
	memory->data = tw_crash_memory_vmap(memory->pages, count);
	if (memory->data)
		return 0;
	kvfree(memory->pages);
	return -ENOMEM;
}

void tw_crash_memory_unmap(struct tw_crash_memory *memory)
{
	vunmap(memory->data);
	kvfree(memory->pages);
}

static u32 tw_crash_memory_checksum(const struct tw_crash *crash)
{
	return tw_crash_crc(0, (const void *)crash + CHECKED_FROM, crash->length - CHECKED_FROM);
}

static u64 tw_crash_memory_mark_at(const struct tw_crash_memory *memory, size_t offset)
{
	return *(const u64 *)(memory->data + offset);
}

enum tw_crash_found tw_crash_memory_examine(const struct tw_crash_memory *memory)
{
	const struct tw_crash *crash = memory->data;

	if (crash->magic == TW_CRASH_MAGIC) {
		if (crash->length < offsetofend(struct tw_crash, size) ||
		    crash->length > memory->size || crash->crc != tw_crash_memory_checksum(crash))
			return TW_FOUND_DAMAGED;
		if (crash->address != page_to_phys(memory->pages[0]) || crash->size != memory->size)
			return TW_FOUND_MOVED;
		return crash->state == TW_CRASH_IDLE ? TW_FOUND_NONE : TW_FOUND_CRASH;
	}
	for (size_t offset = 0; offset <= memory->size; offset += PAGE_SIZE) {
		u64 mark = tw_crash_memory_mark_at(memory, offset);
		u64 size = tw_crash_memory_mark_at(memory, offset + sizeof(mark));

		if (mark == END_MAGIC && offset == memory->size && size == memory->size)
			return TW_FOUND_DAMAGED;
		if (mark == END_MAGIC || mark == TW_CRASH_MAGIC)
			return TW_FOUND_MOVED;
	}
	return TW_FOUND_BLANK;
}
EXPORT_SYMBOL_IF_KUNIT(tw_crash_memory_examine);

void tw_crash_memory_publish(const struct tw_crash_memory *memory, struct tw_crash *crash)
{
	const u64 end[] = { END_MAGIC, memory->size };

	crash->magic = TW_CRASH_MAGIC;
	crash->version = TW_CRASH_VERSION;
	crash->address = page_to_phys(memory->pages[0]);
	crash->size = memory->size;
	crash->crc = tw_crash_memory_checksum(crash);
	/* What is described is in memory before the description, and that before a reset. */
	dsb(sy);
	memcpy(memory->data + memory->size, end, sizeof(end));
	memcpy(memory->data, crash, crash->length);
	dsb(sy);
}
EXPORT_SYMBOL_IF_KUNIT(tw_crash_memory_publish);

void tw_crash_memory_contiguous(const struct tw_crash_memory *memory, u32 *offset, u32 *size)
{
	size_t end = (*offset + *size) / PAGE_SIZE, first = *offset / PAGE_SIZE;

	*size = 0;
	for (size_t n = first; n < end; n++) {
		if (page_to_pfn(memory->pages[n]) != page_to_pfn(memory->pages[first]) + n - first)
			first = n;
		if ((n + 1 - first) * PAGE_SIZE > *size) {
			*offset = first * PAGE_SIZE;
			*size = (n + 1 - first) * PAGE_SIZE;
		}
	}
}
EXPORT_SYMBOL_IF_KUNIT(tw_crash_memory_contiguous);

/* Some TRBEs write past their limit what belongs at their base, which this puts right. */
void *tw_crash_memory_map_ring(const struct tw_crash_memory *memory, u32 offset, u32 size)
{
	size_t count = size / PAGE_SIZE;
	struct page **pages __free(kvfree) = kvcalloc(count + 1, sizeof(*pages), GFP_KERNEL);

	if (!pages)
		return NULL;
	for (size_t n = 0; n <= count; n++)
		pages[n] = memory->pages[offset / PAGE_SIZE + n % count];
	return tw_crash_memory_vmap(pages, count + 1);
}
