// SPDX-License-Identifier: GPL-2.0
#include "report/sums.h"

#define LATENCY_BLOCKS 256
#define LONGEST_CHUNK  2048

/* A list of these grows without copying. */
struct latency_chunk {
	struct latency_chunk *next;
	u32 len, cap;
	u16 at[];
};

static struct latency_chunk *chunk_with_room(struct sample_sums *sums)
{
	struct latency_chunk *chunk = sums->latencies;
	u32 cap = min(sums->timed / 2 + 4 * sums->nr_pending, LONGEST_CHUNK);

	if (chunk && chunk->len + sums->nr_pending <= chunk->cap)
		return chunk;
	sums->latencies = xmalloc(sizeof(*chunk) + cap * sizeof(*chunk->at));
	*sums->latencies = (struct latency_chunk){ chunk, 0, cap };
	return sums->latencies;
}

void sample_sums_settle(struct sample_sums *sums)
{
	struct latency_chunk *chunk = chunk_with_room(sums);
	u32 len = chunk->len, latency = 0, loads = 0, stores = 0;

	for (u32 i = 0; i < sums->nr_pending; i++) {
		struct sample_facts sample = sums->pending[i];

		sums->outcomes[sample.outcome]++;
		sums->sources[sample.source]++;
		loads += sample.accesses >> OP_LOAD & 1;
		stores += sample.accesses >> OP_STORE & 1;
		if (sample.is_timed) {
			chunk->at[len++] = sample.latency;
			latency += sample.latency;
		}
	}
	sums->timed += len - chunk->len;
	sums->latency += latency;
	sums->loads += loads;
	sums->stores += stores;
	sums->nr_pending = 0;
	chunk->len = len;
}

void sample_sums_merge(struct sample_sums *sums, struct sample_sums *more)
{
	for (int i = 0; i < NR_OUTCOMES; i++)
		sums->outcomes[i] += more->outcomes[i];
	for (int i = 0; i < TW_SPE_NR_SOURCES; i++)
		sums->sources[i] += more->sources[i];
	sums->loads += more->loads;
	sums->stores += more->stores;
	sums->timed += more->timed;
	sums->latency += more->latency;
	while (more->latencies) {
		struct latency_chunk *chunk = more->latencies;

		more->latencies = chunk->next;
		chunk->next = sums->latencies;
		sums->latencies = chunk;
	}
}

void sample_sums_free(struct sample_sums *sums)
{
	while (sums->latencies) {
		struct latency_chunk *chunk = sums->latencies;

		sums->latencies = chunk->next;
		free(chunk);
	}
}

u64 sample_sums_count(const struct sample_sums *sums)
{
	u64 count = 0;

	for (int i = 0; i < NR_OUTCOMES; i++)
		count += sums->outcomes[i];
	return count;
}

/* Finds the bucket that holds the value of @rank, from 1, and makes that a rank within it. */
static int bucket_of_rank(const u64 *counts, u64 *rank)
{
	int bucket = 0;

	while (*rank > counts[bucket])
		*rank -= counts[bucket++];
	return bucket;
}

/* Counts each value, and reads only the blocks of counts in which a percentile lies. */
void sample_sums_percentiles(const struct sample_sums *sums, const int *percentiles, u16 *found,
			     int count)
{
	static u64 counts[LATENCY_BLOCKS * LATENCY_BLOCKS];
	u64 blocks[LATENCY_BLOCKS] = {};

	for (const struct latency_chunk *chunk = sums->latencies; chunk; chunk = chunk->next) {
		__builtin_prefetch(chunk->next);
		for (u32 i = 0; i < chunk->len; i++) {
			counts[chunk->at[i]]++;
			blocks[chunk->at[i] / LATENCY_BLOCKS]++;
		}
	}
	for (int i = 0; i < count && sums->timed; i++) {
		u64 rank = (sums->timed * percentiles[i] + 99) / 100;
		int first = LATENCY_BLOCKS * bucket_of_rank(blocks, &rank);

		found[i] = first + bucket_of_rank(counts + first, &rank);
	}
	for (int block = 0; block < LATENCY_BLOCKS; block++)
		if (blocks[block])
			memset(counts + block * LATENCY_BLOCKS, 0,
			       LATENCY_BLOCKS * sizeof(*counts));
}
