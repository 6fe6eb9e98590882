/* SPDX-License-Identifier: GPL-2.0 */
/* Builds the copy of a crashed kernel's code that FEATURE_KERNEL_COPY holds. */
#ifndef TRACEWELL_LIVE_PACK_KERNEL_COPY_H
#define TRACEWELL_LIVE_PACK_KERNEL_COPY_H

#include "live/pack/writer.h"

struct kernel_copy {
	DECLARE_VEC(struct memory_dump) segments;
	struct text kallsyms, modules;
	struct map_range image; /* where the kernel's own code lay */
};

/*
 * Adds the running kernel's symbols, moved so that the function @anchor lies at @address. It says why
 * it fails, and so does the next, which then adds that kernel's code.
 */
bool kernel_copy_symbols(struct kernel_copy *copy, const char *anchor, u64 address, u64 *slide);
bool kernel_copy_image(struct kernel_copy *copy, u64 slide);
/* @symbols are lines of /proc/kallsyms. */
void kernel_copy_module(struct kernel_copy *copy, struct memory_dump code, struct span symbols);
void kernel_copy_finish(const struct kernel_copy *copy, struct text *feature);

#endif
