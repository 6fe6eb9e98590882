/* SPDX-License-Identifier: GPL-2.0 */
/* The rates of misses and mispredictions among SPE's samples, and what makes them unsound. */
#ifndef TRACEWELL_REPORT_RATES_H
#define TRACEWELL_REPORT_RATES_H

#include "report/sums.h"

enum rate {
	RATE_L1_MISS,
	RATE_LLC_MISS,
	RATE_TLB_WALK,
	RATE_MISPREDICT,
	NR_RATES
};

/* @whole is 0 if too few samples tell. */
struct share {
	u64 part, whole;
};

extern const char *const rate_names[NR_RATES];
/* The event that each counts. */
extern const enum spe_event rate_events[NR_RATES];

/* @sums may be NULL. @seen has the events of all the samples, and so tells which the CPU reports. */
struct share rate_of(const struct sample_sums *sums, enum rate rate, u64 seen);

/* Lists the filters that bias the rates, or returns NULL. The caller frees it. */
char *rates_bias(const struct scope *scope, const struct filter *filter);

#endif
