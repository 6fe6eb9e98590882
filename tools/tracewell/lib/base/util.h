/* SPDX-License-Identifier: GPL-2.0 */
/* Integer types, allocation that cannot fail, and growing arrays. */
#ifndef TRACEWELL_BASE_UTIL_H
#define TRACEWELL_BASE_UTIL_H

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

#define BIT(n)	(1ULL << (n))
#define KIB(n)	((u64)(n) << 10)
#define MIB(n)	((u64)(n) << 20)
#define UNKNOWN (-1) /* of a CPU, process, thread or exception level */

#define CACHE_LINE_SIZE 64 /* of the CPU that runs the tool, as a guess */
#define NANOSECONDS	1000000000 /* in a second */

static inline u64 min(u64 a, u64 b)
{
	return a < b ? a : b;
}

static inline u64 max(u64 a, u64 b)
{
	return a > b ? a : b;
}

/* For qsort(). */
static inline int compare(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

static inline u64 bits(u64 value, int high, int low)
{
	return value << (63 - high) >> (63 - high + low);
}

static inline u64 sign_extend(u64 value, int sign_bit)
{
	return (int64_t)(value << (63 - sign_bit)) >> (63 - sign_bit);
}

static inline bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

#define DECLARE_VEC(type)        \
	struct {                 \
		type *at;        \
		size_t len, cap; \
	}

/* Makes room for one more item, and clears it. */
static inline void *vec_grow(void *items, size_t len, size_t *cap, size_t item_size)
{
	if (len == *cap) {
		*cap = len + len / 2 + 4;
		items = xrealloc(items, *cap * item_size);
	}
	memset((char *)items + len * item_size, 0, item_size);
	return items;
}

/* Appends a zeroed item and returns it. Earlier items may move. */
#define vec_push(vec)                                                                 \
	({                                                                            \
		typeof(vec) __v = (vec);                                              \
		__v->at = vec_grow(__v->at, __v->len, &__v->cap, sizeof(__v->at[0])); \
		&__v->at[__v->len++];                                                 \
	})

/* Makes room for @more items, and returns where they go. The caller adds to vec->len. */
#define vec_reserve(vec, more)                                                      \
	({                                                                          \
		typeof(vec) __v = (vec);                                            \
		size_t __needed = __v->len + (more);                                \
		if (__needed > __v->cap) {                                          \
			__v->cap = __needed + __needed / 2;                         \
			__v->at = xrealloc(__v->at, __v->cap * sizeof(__v->at[0])); \
		}                                                                   \
		__v->at + __v->len;                                                 \
	})

/* Frees the pages that lie wholly within @size bytes from @start. Their contents are lost. */
static inline void release_pages(void *start, size_t size)
{
	size_t largest_page = KIB(64), skipped = -(uintptr_t)start % largest_page;

	if (size > skipped)
		madvise((char *)start + skipped, (size - skipped) & -largest_page, MADV_DONTNEED);
}

/*
 * For a pass that turns a large array into another: now and then, this frees the memory of the first
 * @count items, which must not be read again.
 */
#define vec_release(vec, count) \
	((count) % 65536 ? (void)0 : release_pages((vec)->at, (count) * sizeof((vec)->at[0])))

#define vec_for_each(item, vec)                               \
	for (typeof(typeof((vec)->at[0]) *) item = (vec)->at; \
	     item && item < (vec)->at + (vec)->len; item++)

#define vec_sort(vec, order)                                                 \
	do {                                                                 \
		typeof(vec) __v = (vec);                                     \
		if (__v->len)                                                \
			qsort(__v->at, __v->len, sizeof(__v->at[0]), order); \
	} while (0)

/* Counts the items whose key is at most @key. They are sorted, and each begins with a u64 key. */
static inline size_t count_up_to(const void *items, size_t len, size_t item_size, u64 key)
{
	size_t low = 0;

	while (len) {
		size_t half = len / 2;
		bool above = *(const u64 *)((const char *)items + (low + half) * item_size) <= key;

		low += above ? len - half : 0;
		len = half;
	}
	return low;
}

#define vec_count_up_to(vec, key) count_up_to((vec)->at, (vec)->len, sizeof((vec)->at[0]), key)

#endif
