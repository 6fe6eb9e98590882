/* SPDX-License-Identifier: GPL-2.0 */
/* Sums instructions or samples by function, thread, CPU, library, source line or field. */
#ifndef TRACEWELL_REPORT_PROFILE_H
#define TRACEWELL_REPORT_PROFILE_H

#include "code/builds.h"
#include "report/rates.h"

enum group {
	GROUP_SYMBOL = 1,
	GROUP_DSO = 2,
	GROUP_THREAD = 4,
	GROUP_CPU = 8,
	GROUP_LINE = 16,
	GROUP_PROCESS = 32,
	GROUP_COMM = 64,
	GROUP_ADDRESS = 128,
	GROUP_FIELD = 256, /* of the data, and with no other */
};

/* What the rows are ordered by. */
enum order {
	ORDER_COUNT,
	ORDER_LATENCY, /* its sum */
	ORDER_RATE, /* plus an enum rate */
};

struct profile_sums {
	u64 count, cycles;
	u64 entries; /* into a generated function of which only the name is known */
	struct sample_sums *samples; /* NULL for branch trace, whose rows are then far smaller */
};

/* A row outlives the recordings. Key fields that are unused or unknown are zero. */
struct profile_row {
	struct profile_key {
		const struct build *build;
		const char *linked_name, *tag; /* of the symbol */
		u64 start; /* the symbol's address, used in place of the tag with one recording */
		union {
			struct {
				u64 instruction; /* its address in the binary */
				const char *file, *inlined;
			};
			struct {
				u64 offset;
				const char *type, *field;
			};
		};
		const char *thread, *comm;
		u64 born; /* the moment at which the thread was created */
		int line, cpu, pid, tid;
	} key;
	const char *dso, *symbol;
	const char *inlined_briefly; /* without folders or parameters */
	u64 address;
	u64 rank; /* by the profile's order; the highest comes first */
	struct profile_sums sums;
};

struct profile {
	unsigned int groups;
	enum order order;
	const char *function; /* the only one to sum, or NULL */
	bool several; /* recordings are summed */
	struct hash current; /* the sums of the one that is being decoded */
	struct hash by_key;
	struct builds builds;
	struct strings names;
	DECLARE_VEC(struct profile_row *) rows;
	u64 count, cycles;
	u64 events; /* that any sample has */
};

/* Sets up @visitor to fill @profile. Call profile_end_recording() after each recording. */
void profile_visit(struct profile *profile, struct visitor *visitor);
void profile_end_recording(struct profile *profile);
/* Lists the rows, hottest first. */
void profile_sort(struct profile *profile);
void profile_free(struct profile *profile);

#endif
