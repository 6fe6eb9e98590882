/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_CRASH_MEMORY_H
#define _TW_CRASH_MEMORY_H

#include <linux/crc32.h>
#include <linux/mm_types.h>
#include <uapi/linux/tracewell/crash.h>

/**
 * enum tw_crash_found - what the memory holds
 * @TW_FOUND_BLANK: nothing of an earlier boot
 * @TW_FOUND_NONE: a description with no trace
 * @TW_FOUND_CRASH: trace, which must be kept
 * @TW_FOUND_DAMAGED: a description that fails its checks
 * @TW_FOUND_MOVED: part of what lay at another address, or had another size
 */
enum tw_crash_found {
	TW_FOUND_BLANK,
	TW_FOUND_NONE,
	TW_FOUND_CRASH,
	TW_FOUND_DAMAGED,
	TW_FOUND_MOVED,
};

/**
 * struct tw_crash_memory - the memory that is set aside, from one region or several
 * @pages: all of it
 * @data: those in a row, not cached
 * @size: what a description may use, which leaves out the last page
 */
struct tw_crash_memory {
	struct page **pages;
	void *data;
	size_t size;
};

static inline u32 tw_crash_crc(u32 crc, const void *data, size_t size)
{
	return ~crc32_le(~crc, data, size);
}

/* Returns -ENOENT if none is set aside. */
int tw_crash_memory_map(struct tw_crash_memory *memory);
void tw_crash_memory_unmap(struct tw_crash_memory *memory);
enum tw_crash_found tw_crash_memory_examine(const struct tw_crash_memory *memory);
/* Completes @crash, which has its length, and makes it the description. It runs in any context. */
void tw_crash_memory_publish(const struct tw_crash_memory *memory, struct tw_crash *crash);

/* Narrows a range of whole pages to its longest part that is physically contiguous. */
void tw_crash_memory_contiguous(const struct tw_crash_memory *memory, u32 *offset, u32 *size);
/* Maps a range once more, followed by its own first page. The caller vunmap()s it. */
void *tw_crash_memory_map_ring(const struct tw_crash_memory *memory, u32 offset, u32 size);

#endif
