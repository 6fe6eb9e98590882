// SPDX-License-Identifier: GPL-2.0
/* A radix sort in place, from the highest bits that differ. qsort() finishes each small group. */
#include "base/sort.h"

#define DIGIT_BITS  8
#define NR_DIGITS   (1 << DIGIT_BITS)
#define SMALL_GROUP 24

static u64 sort_key_of(const char *item)
{
	return *(const u64 *)item;
}

static void sort_swap(char *left, char *right, size_t item_size)
{
	for (size_t at = 0; at < item_size; at += sizeof(u64)) {
		u64 word;

		memcpy(&word, left + at, sizeof(word));
		memcpy(left + at, right + at, sizeof(word));
		memcpy(right + at, &word, sizeof(word));
	}
}

/* Groups the items by the digit at @shift, and leaves the end of each group in @ends. */
static void sort_by_digit(char *items, size_t len, size_t item_size, int shift, size_t *ends)
{
	size_t next[NR_DIGITS], total = 0;

	for (size_t i = 0; i < len; i++)
		ends[(u8)(sort_key_of(items + i * item_size) >> shift)]++;
	for (int digit = 0; digit < NR_DIGITS; digit++) {
		next[digit] = total;
		total += ends[digit];
		ends[digit] = total;
	}
	for (int digit = 0; digit < NR_DIGITS; digit++) {
		while (next[digit] < ends[digit]) {
			char *item = items + next[digit] * item_size;
			u8 own = sort_key_of(item) >> shift;

			if (own != digit)
				sort_swap(item, items + next[own] * item_size, item_size);
			next[own]++;
		}
	}
}

void sort_by_key(void *items, size_t len, size_t item_size,
		 int (*order)(const void *left, const void *right))
{
	u64 differing = 0;

	for (size_t i = 1; len > SMALL_GROUP && i < len; i++)
		differing |= sort_key_of(items) ^ sort_key_of((char *)items + i * item_size);
	if (differing) {
		int width = 64 - __builtin_clzll(differing);
		size_t ends[NR_DIGITS] = {}, start = 0;

		sort_by_digit(items, len, item_size, max(width, DIGIT_BITS) - DIGIT_BITS, ends);
		for (int digit = 0; digit < NR_DIGITS; start = ends[digit++])
			sort_by_key((char *)items + start * item_size, ends[digit] - start,
				    item_size, order);
	} else if (len > 1) {
		qsort(items, len, item_size, order);
	}
}
