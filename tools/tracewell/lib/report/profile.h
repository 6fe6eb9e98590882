/* SPDX-License-Identifier: GPL-2.0 */
/* Sums instructions or samples by function, thread, CPU, library or source line. */
#ifndef TRACEWELL_REPORT_PROFILE_H
#define TRACEWELL_REPORT_PROFILE_H

#include "spe/sample.h"

enum group {
	GROUP_SYMBOL = 1,
	GROUP_DSO = 2,
	GROUP_THREAD = 4,
	GROUP_CPU = 8,
	GROUP_LINE = 16,
};

/* What the profile is not grouped by is zero. */
struct profile_key {
	struct dso *dso;
	struct symbol *symbol;
	const char *file;
	const struct thread *thread;
	int line, cpu, pid, tid;
};

struct profile_row {
	struct profile_key key;
	u64 count, cycles;
	DECLARE_VEC(u16) latencies;
	u64 sources[TW_SPE_NR_SOURCES];
};

struct profile {
	unsigned int groups;
	struct hash by_key;
	DECLARE_VEC(struct profile_row *) rows;
};

/* Sets up @visitor to fill @profile. */
void profile_visit(struct profile *profile, struct visitor *visitor);
/* Lists the rows, hottest first. */
void profile_sort(struct profile *profile);
void profile_free(struct profile *profile);

/* Finds @count rising @percentiles by nearest rank, if the row has latencies. Not for threads. */
void profile_latencies(const struct profile_row *row, const int *percentiles, u16 *found,
		       int count);

#endif
