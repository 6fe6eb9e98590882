/* SPDX-License-Identifier: GPL-2.0 */
/* What a row of a report keeps of its SPE samples: latencies, data sources and events. */
#ifndef TRACEWELL_REPORT_SUMS_H
#define TRACEWELL_REPORT_SUMS_H

#include "spe/sample.h"

/* A sample counts once, under its kind of operation and the misses that it had. */
enum outcome {
	OUTCOME_L1D_MISS = 1,
	OUTCOME_TLB_WALK = 2,
	OUTCOME_LLC_MISS = 4,
	OUTCOME_BRANCH = 8, /* those below this are loads and stores */
	OUTCOME_MISPREDICTED,
	OUTCOME_OTHER,
	NR_OUTCOMES
};

struct sample_facts {
	u16 latency;
	u8 source;
	u8 outcome : 5, is_timed : 1;
	u8 accesses : 2; /* the bits of OP_LOAD and OP_STORE */
};

#define NR_PENDING 15

struct sample_sums {
	/* Samples wait here, so that most touch one cache line and not four. */
	u32 nr_pending;
	struct sample_facts pending[NR_PENDING];
	struct latency_chunk *latencies; /* the newest */
	u64 timed, latency; /* the samples that have a latency, and its sum */
	u64 loads, stores;
	u64 outcomes[NR_OUTCOMES];
	u64 sources[TW_SPE_NR_SOURCES];
};

static inline enum outcome outcome_of(const struct spe_record *record)
{
	u32 ops = spe_has(record, SPE_EVENTS) ? record->ops : 0;
	u64 events = record->events;

	/* An instruction that faults is run again, and this try neither hit nor missed. */
	if ((events & (BIT(EVENT_EXCEPTION) | BIT(EVENT_RETIRED))) == BIT(EVENT_EXCEPTION))
		return OUTCOME_OTHER;
	if (ops & (BIT(OP_LOAD) | BIT(OP_STORE)))
		return (events >> EVENT_L1D_REFILL & 1) * OUTCOME_L1D_MISS |
		       (events >> EVENT_TLB_WALK & 1) * OUTCOME_TLB_WALK |
		       (events >> EVENT_LLC_MISS & 1) * OUTCOME_LLC_MISS;
	if (ops & BIT(OP_BRANCH))
		return OUTCOME_BRANCH + (events >> EVENT_MISPREDICTED & 1);
	return OUTCOME_OTHER;
}

static inline struct sample_facts sample_facts_of(const struct sample *sample)
{
	const struct spe_record *record = &sample->record;

	return (struct sample_facts){ spe_get(record, SPE_TOTAL_LATENCY), sample->source.source,
				      outcome_of(record), spe_has(record, SPE_TOTAL_LATENCY),
				      record->ops };
}

/* Counts the pending samples. Call it after the last sample_sums_add(), before anything below. */
void sample_sums_settle(struct sample_sums *sums);

static inline void sample_sums_add(struct sample_sums *sums, struct sample_facts facts)
{
	u32 count = sums->nr_pending++;

	sums->pending[count] = facts;
	if (count == NR_PENDING - 1)
		sample_sums_settle(sums);
}

/* Takes over the latencies of @more. */
void sample_sums_merge(struct sample_sums *sums, struct sample_sums *more);
void sample_sums_free(struct sample_sums *sums);

u64 sample_sums_count(const struct sample_sums *sums);
/* Finds @count @percentiles by nearest rank, if there are latencies. Not thread-safe. */
void sample_sums_percentiles(const struct sample_sums *sums, const int *percentiles, u16 *found,
			     int count);

#endif
