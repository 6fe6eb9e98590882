// SPDX-License-Identifier: GPL-2.0
#include "report/rates.h"

/* With fewer, one sample moves a rate by over three points. */
#define FEWEST_SAMPLES 30

const char *const rate_names[NR_RATES] = { "l1_miss", "llc_miss", "tlb_walk", "mispredict" };

const enum spe_event rate_events[NR_RATES] = { EVENT_L1D_REFILL, EVENT_LLC_MISS, EVENT_TLB_WALK,
					       EVENT_MISPREDICTED };

struct share rate_of(const struct sample_sums *sums, enum rate rate, u64 seen)
{
	static const enum outcome misses[] = { OUTCOME_L1D_MISS, OUTCOME_LLC_MISS,
					       OUTCOME_TLB_WALK };
	struct share share = {};

	/* The events of the last level are optional. */
	if (!sums ||
	    (rate == RATE_LLC_MISS && !(seen & (BIT(EVENT_LLC_ACCESS) | BIT(EVENT_LLC_MISS)))))
		return share;
	if (rate == RATE_MISPREDICT) {
		share.part = sums->outcomes[OUTCOME_MISPREDICTED];
		share.whole = sums->outcomes[OUTCOME_BRANCH] + share.part;
	}
	for (int outcome = 0; rate != RATE_MISPREDICT && outcome < OUTCOME_BRANCH; outcome++) {
		share.part += outcome & misses[rate] ? sums->outcomes[outcome] : 0;
		share.whole += sums->outcomes[outcome];
	}
	return share.whole < FEWEST_SAMPLES ? (struct share){} : share;
}

static char *bias_add(char *list, const char *name, bool applies)
{
	return applies ? reconcat(list, list ?: "", list ? ", " : "", name, NULL) : list;
}

char *rates_bias(const struct scope *scope, const struct filter *filter)
{
	/* A profile of what retired is the one that most people want. */
	char *list = bias_add(NULL, "event_filter", scope->spe.events & ~BIT(EVENT_RETIRED));

	list = bias_add(list, "inv_event_filter", scope->spe.without_events);
	list = bias_add(list, "inv_data_src_filter", scope->spe.without_sources);
	list = bias_add(list, "min_latency", scope->spe.min_latency);
	list = bias_add(list, "load_filter without store_filter",
			scope->spe.loads && !scope->spe.stores);
	list = bias_add(list, "store_filter without load_filter",
			scope->spe.stores && !scope->spe.loads);
	return bias_add(list, "--event", filter->events & ~BIT(EVENT_RETIRED));
}
