/* SPDX-License-Identifier: GPL-2.0 */
/* Sorts large arrays whose items begin with a u64 key, such as an address. */
#ifndef TRACEWELL_BASE_SORT_H
#define TRACEWELL_BASE_SORT_H

#include "base/util.h"

/*
 * Has the result of qsort(), but is faster and makes no copy of the array. @order must compare the
 * keys first. Items that it finds equal end in any order.
 */
void sort_by_key(void *items, size_t len, size_t item_size,
		 int (*order)(const void *left, const void *right));

#define vec_sort_by_key(vec, order) sort_by_key((vec)->at, (vec)->len, sizeof((vec)->at[0]), order)

#endif
