/* SPDX-License-Identifier: GPL-2.0 */
/* How often each range ran and each branch was taken, by binary, over any number of recordings. */
#ifndef TRACEWELL_EXPORT_COUNTS_H
#define TRACEWELL_EXPORT_COUNTS_H

#include "code/builds.h"
#include "visit/worker.h"

#define OUTSIDE UINT64_MAX /* an address in another binary, or one that is not known */

enum count_kind {
	COUNT_RANGE, /* from its first instruction to its last */
	COUNT_BRANCH,
	COUNT_RETURN,
};

/* Addresses are those for which the binary was linked. */
struct count {
	u64 kind, from, to;
	u64 times, mispredicted;
};

/* One build of a binary, whatever its names and however many recordings have it. */
struct binary {
	struct dso *dso; /* the first that was seen. It may have no image */
	struct hash counts;
	u64 instructions;
};

struct counts {
	bool needs_ranges; /* the sampled branches alone will not do */
	DECLARE_VEC(struct binary *) binaries;
	u64 branch_samples;
	struct hash edges; /* of the current recording */
};

/* Sets up @visitor to fill @counts. Call counts_end_recording() after each recording. */
void counts_visit(struct counts *counts, struct visitor *visitor);
/* Adds what ran in the binaries of @choice, and returns its instructions. */
u64 counts_end_recording(struct counts *counts, const struct choice *choice);

#endif
