/* SPDX-License-Identifier: GPL-2.0 */
/* How often each instruction of one recording ran, and each jump was taken. */
#ifndef TRACEWELL_EXPORT_HITS_H
#define TRACEWELL_EXPORT_HITS_H

#include "visit/worker.h"

#define HITS_PAGE 128 /* bytes of code */

struct hits_page {
	struct dso *dso;
	u64 start;
	u64 counts[HITS_PAGE / 2]; /* T32 has instructions of two bytes */
};

/* A taken branch that is neither a call nor a return. */
struct jump {
	struct jump_key {
		struct dso *from_dso, *to_dso;
		u64 from, to;
	} key;
	u64 times;
	bool is_conditional;
};

struct hits {
	struct hash pages, jumps;
};

struct hits_pages {
	const struct hits_page **at;
	size_t len, cap;
};

/* Sets up @visitor to fill @hits, which starts as zeros. */
void hits_visit(struct hits *hits, struct visitor *visitor);
u64 hits_at(const struct hits *hits, struct dso *dso, u64 address);
/* By binary and address. The caller frees the list. */
struct hits_pages hits_in_order(const struct hits *hits);
void hits_free(struct hits *hits);

#endif
