/* SPDX-License-Identifier: GPL-2.0 */
/* Shares out a plan's jobs among workers, and prints their output in order. */
#ifndef TRACEWELL_VISIT_POOL_H
#define TRACEWELL_VISIT_POOL_H

#include "visit/worker.h"

/* One pass over the jobs. */
struct pass {
	const struct recording *recording;
	const struct filter *filter;
	struct plan *plan;
	int threads;
	struct totals *totals;
	void (*handle)(struct worker *worker, const struct job *job);
	void (*finish)(struct worker *worker); /* optional */
	bool watching; /* it gives up at a sign of a guest, and leaves its clues */
	bool surveying; /* it collects sightings */
	u32 clues;
	struct hash sightings;
};

void pool_run(struct pass *pass, const struct visitor *visitor);

#endif
