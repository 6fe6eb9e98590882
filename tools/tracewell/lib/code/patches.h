/* SPDX-License-Identifier: GPL-2.0 */
/* Where an arm64 kernel or module may rewrite itself, by its tables of static keys and alternatives. */
#ifndef TRACEWELL_CODE_PATCHES_H
#define TRACEWELL_CODE_PATCHES_H

#include "code/image.h"

/* An instruction that may stand in place of the one that was linked. */
struct patch {
	u64 address;
	u32 instruction;
	/*
	 * The instruction was assembled @moved bytes further on, in a sequence that extends @before
	 * bytes before it and @after bytes after. A branch out of that sequence keeps its target.
	 */
	int moved;
	u8 before, after;
};

struct patches {
	DECLARE_VEC(struct patch) all; /* sorted */
};

void patches_read(struct patches *patches, const struct image *image);

#endif
