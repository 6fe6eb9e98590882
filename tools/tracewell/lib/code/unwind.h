/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the functions of a stripped binary by its unwind tables. */
#ifndef TRACEWELL_CODE_UNWIND_H
#define TRACEWELL_CODE_UNWIND_H

#include "code/symbols.h"

/* Adds each function that the sorted @symbols lack, as @file+OFFSET, and keeps them sorted. */
void unwind_add_functions(struct symbols *symbols, const struct image *image, const char *file);

#endif
