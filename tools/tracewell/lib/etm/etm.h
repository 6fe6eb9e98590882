/* SPDX-License-Identifier: GPL-2.0 */
/* Decoding of CoreSight trace, as the rest of the tool sees it. */
#ifndef TRACEWELL_ETM_ETM_H
#define TRACEWELL_ETM_ETM_H

#include "decode.h"

enum branch_kind {
	BRANCH_NONE,
	BRANCH_JUMP,
	BRANCH_COND,
	BRANCH_CALL,
	BRANCH_RETURN,
	BRANCH_ERET,
	BRANCH_EXCEPTION,
	BRANCH_BEGIN,
	BRANCH_END,
	BRANCH_GAP,
};

struct place {
	bool known;
	u64 address;
	struct dso *dso;
	u64 offset; /* the address in the binary */
};

struct branch {
	enum branch_kind kind;
	const char *cause; /* of a gap or an exception */
	u64 time, timestamp; /* the latest before it; 0 if unknown */
	struct context context, to_context;
	struct place from, to;
	bool indirect;
	enum reason reason; /* of a gap */
};

void etm_plan(const struct recording *recording, struct plan *plan);
void etm_order(const struct recording *recording, struct plan *plan);
void etm_survey(struct worker *worker, const struct job *job);
void etm_decode(struct worker *worker, const struct job *job);
void etm_finish(struct worker *worker);

#endif
