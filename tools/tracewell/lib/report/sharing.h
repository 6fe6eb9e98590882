/* SPDX-License-Identifier: GPL-2.0 */
/* Sums SPE samples by data address and cache line, and finds the lines that threads contend for. */
#ifndef TRACEWELL_REPORT_SHARING_H
#define TRACEWELL_REPORT_SHARING_H

#include "spe/sample.h"

#define CACHE_LINE 64

struct access_counts {
	u64 samples, loads, stores;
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
	} key;
	struct access_counts counts;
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
};

struct sharing {
	struct hash by_key;
	DECLARE_VEC(struct access *) accesses;
	DECLARE_VEC(struct cache_line) lines;
	u64 samples; /* that have a data address */
};

/* Sets up @visitor to fill @sharing. */
void sharing_visit(struct sharing *sharing, struct visitor *visitor);
/* Lists the lines: the shared ones, then the rest, each by their sum of latency. */
void sharing_sort(struct sharing *sharing);
void sharing_free(struct sharing *sharing);

#endif
