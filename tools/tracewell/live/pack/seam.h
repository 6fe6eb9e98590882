/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the trace in a ring whose write pointer is lost. */
#ifndef TRACEWELL_LIVE_PACK_SEAM_H
#define TRACEWELL_LIVE_PACK_SEAM_H

#include "file/metadata.h"

/* @length bytes from @start, in a circle. */
struct ring_part {
	size_t start, length;
};

/*
 * A sink has written @ring from its start, over zeros. Finds the part that is surely in order, or returns
 * false if that cannot be told. @cpu is one of @metadata that writes to it.
 */
bool seam_find(struct ring_part *part, const struct metadata *metadata, int cpu, struct span ring,
	       bool raw);

#endif
