/* SPDX-License-Identifier: GPL-2.0 */
/* Sums SPE samples by data address and cache line, and finds the lines that threads contend for. */
#ifndef TRACEWELL_REPORT_SHARING_H
#define TRACEWELL_REPORT_SHARING_H

#include "spe/sample.h"

#define CACHE_LINE 64

struct access_counts {
	u64 samples, loads, stores;
	u64 sourced; /* loads that tell where their data came from */
	u64 from_peer; /* loads that another CPU's cache served */
	u64 timed, latency; /* the samples that have a latency, and its sum */
};

/* The samples of one function at one address, in one thread on one CPU. */
struct access {
	struct access_key {
		u64 space; /* a process ID, or a kind of address that all share */
		u64 place; /* in that space */
		u64 vaddr;
		struct dso *dso;
		struct symbol *symbol;
		u64 bias; /* of @dso in the process */
		int64_t pid, tid, cpu;
		/* The recording's number, since addresses are not comparable between them. */
		u64 run;
		u64 instruction; /* in @dso, until the recording has ended */
	} key;
	struct access_counts counts;
	u64 used, written; /* bitmaps of the line's bytes */
	/* The most sampled of its instructions that tell a field, if any does. */
	struct named_by {
		const struct field *field;
		u64 samples, instruction;
	} by;
};

#define SPACE_PHYSICAL BIT(32)
#define SPACE_KERNEL   BIT(33)

struct cache_line {
	struct access **accesses; /* by offset and thread */
	size_t nr_accesses;
	const struct access *hottest;
	struct access_counts counts;
	u64 offsets; /* a bitmap */
	u64 threads, cpus; /* that are known */
	bool falsely_shared, truly_shared;
	bool contended; /* the samples bear out that the sharing costs time */
};

struct sharing {
	struct hash current; /* the accesses of the recording that is being decoded, */
	DECLARE_VEC(struct hash) runs; /* and of those before it */
	DECLARE_VEC(struct access *) accesses;
	DECLARE_VEC(struct cache_line) lines;
	struct fields fields;
	u64 samples; /* that have a data address */
};

/* Sets up @visitor to fill @sharing. Call sharing_end_recording() after each recording. */
void sharing_visit(struct sharing *sharing, struct visitor *visitor);
void sharing_end_recording(struct sharing *sharing);
/* Lists the lines: the contended ones, then the rest, each by their sum of latency. */
void sharing_sort(struct sharing *sharing);
void sharing_free(struct sharing *sharing);

#endif
