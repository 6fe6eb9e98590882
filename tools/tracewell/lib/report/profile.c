// SPDX-License-Identifier: GPL-2.0
#include "report/profile.h"

#define RECENT_SLOTS   8192
#define SLOT_BYTES     128
#define LATENCY_BLOCKS 256
#define BATCH	       256

/* One worker's share. Samples hit few addresses often, so it remembers their rows. */
struct share {
	struct hash by_key;
	struct recent {
		u64 start, end;
		struct dso *dso;
		struct profile_row *row;
	} recent[RECENT_SLOTS];
	size_t nr_hits;
	struct hit {
		struct dso *dso;
		u64 offset;
		int latency; /* or UNKNOWN */
		int source;
	} hits[BATCH];
};

/* Also lowers @end to where the code of another row begins. */
static struct profile_row *row_of(struct worker *worker, const struct context *context,
				  struct dso *dso, u64 address, u64 *end)
{
	unsigned int groups = ((struct profile *)worker->visitor->shared)->groups;
	const struct line *line = NULL;
	struct profile_key key = {};

	if (groups & GROUP_DSO)
		key.dso = dso;
	if (dso && groups & GROUP_SYMBOL)
		key.symbol = symbols_find(dso_symbols(dso), address, end);
	if (dso && groups & GROUP_LINE)
		line = lines_find(dso_lines(dso), address, end);
	if (line) {
		key.file = line->file;
		key.line = line->number;
	}
	if (groups & GROUP_CPU)
		key.cpu = context->cpu;
	if (groups & GROUP_THREAD) {
		key.thread = context->thread;
		key.pid = context->pid;
		key.tid = context->tid;
	}
	return hash_add(&worker_local(worker, struct share)->by_key, &key, sizeof(key),
			sizeof(struct profile_row));
}

/* A run may fall through from one function or line into the next. */
static void on_run(struct worker *worker, const struct context *context, const struct run *run)
{
	struct profile_row *row = NULL;

	for (u32 at = 0; at < run->size;) {
		u64 end = run->address + run->size;

		row = row_of(worker, context, run->dso, run->address + at, &end);
		row->count += run->count * run_step(run, &at, end - run->address);
	}
	if (row)
		row->cycles += run->cycles;
}

/* In a loop of their own, the cache misses of many samples overlap. */
static void count_hits(struct worker *worker, const struct context *context)
{
	struct share *share = worker_local(worker, struct share);

	for (const struct hit *hit = share->hits; hit < share->hits + share->nr_hits; hit++) {
		struct recent *recent = &share->recent[hit->offset / SLOT_BYTES % RECENT_SLOTS];
		struct profile_row *row = recent->row;
		u64 end = UINT64_MAX;

		if (!row || hit->offset < recent->start || hit->offset >= recent->end ||
		    recent->dso != hit->dso || context) {
			row = row_of(worker, context ?: &(struct context){}, hit->dso, hit->offset,
				     &end);
			*recent = (struct recent){ hit->offset, end, hit->dso, row };
		}
		row->count++;
		row->sources[hit->source]++;
		if (hit->latency != UNKNOWN)
			*vec_push(&row->latencies) = hit->latency;
	}
	share->nr_hits = 0;
}

static void on_sample(struct worker *worker, const struct sample *sample)
{
	const struct spe_record *record = &sample->record;
	struct share *share = worker_local(worker, struct share);

	share->hits[share->nr_hits++] = (struct hit){
		sample->dso,
		sample->offset,
		spe_has(record, SPE_TOTAL_LATENCY) ? (int)record->field[SPE_TOTAL_LATENCY] :
						     UNKNOWN,
		sample->source.source,
	};
	if (worker->visitor->runs_need_context)
		count_hits(worker, &sample->context);
	else if (share->nr_hits == BATCH)
		count_hits(worker, NULL);
}

static void merge(struct worker *worker)
{
	struct profile *profile = worker->visitor->shared;
	struct share *share = worker_local(worker, struct share);
	struct profile_row *row, *sum;

	count_hits(worker, NULL);
	hash_for_each(row, &share->by_key) {
		sum = hash_add(&profile->by_key, row, sizeof(row->key), sizeof(*row));
		if (!sum->count && !sum->cycles) {
			*sum = *row;
			continue;
		}
		sum->count += row->count;
		sum->cycles += row->cycles;
		for (int i = 0; i < TW_SPE_NR_SOURCES; i++)
			sum->sources[i] += row->sources[i];
		vec_for_each(latency, &row->latencies)
			*vec_push(&sum->latencies) = *latency;
		free(row->latencies.at);
	}
	hash_free(&share->by_key);
	free(share);
}

static void reset(void *shared)
{
	struct profile *profile = shared;
	struct profile_row *row;

	hash_for_each(row, &profile->by_key)
		free(row->latencies.at);
	hash_free(&profile->by_key);
}

void profile_visit(struct profile *profile, struct visitor *visitor)
{
	visitor->run = on_run;
	visitor->sample = on_sample;
	visitor->finish = merge;
	visitor->reset = reset;
	visitor->runs_need_context = profile->groups & (GROUP_THREAD | GROUP_CPU);
	visitor->shared = profile;
}

/* Ties are broken by content, never by where a row happens to lie in memory. */
static int hottest_first(const void *left, const void *right)
{
	const struct profile_row *a = *(void *const *)left, *b = *(void *const *)right;
	const struct profile_key *x = &a->key, *y = &b->key;
	int order = compare(b->count, a->count);

	order = order ?: strcmp(dso_name(x->dso), dso_name(y->dso));
	order = order ?:
			compare(x->symbol ? x->symbol->start : 0, y->symbol ? y->symbol->start : 0);
	order = order ?: strcmp(symbol_name(x->symbol), symbol_name(y->symbol));
	order = order ?: strcmp(x->file ?: "", y->file ?: "");
	order = order ?: compare(x->line, y->line);
	order = order ?: compare(x->tid, y->tid);
	order = order ?: compare(x->thread ? x->thread->born : 0, y->thread ? y->thread->born : 0);
	return order ?: compare(x->cpu, y->cpu);
}

void profile_sort(struct profile *profile)
{
	struct profile_row *row;

	hash_for_each(row, &profile->by_key)
		if (row->count || row->cycles)
			*vec_push(&profile->rows) = row;
	vec_sort(&profile->rows, hottest_first);
}

void profile_free(struct profile *profile)
{
	vec_for_each(row, &profile->rows)
		free((*row)->latencies.at);
	free(profile->rows.at);
	hash_free(&profile->by_key);
}

/* Counts each value, and reads only the blocks of counts that are in use. */
void profile_latencies(const struct profile_row *row, const int *percentiles, u16 *found, int count)
{
	static u64 counts[LATENCY_BLOCKS][LATENCY_BLOCKS];
	bool used[LATENCY_BLOCKS] = {};
	u64 below = 0;
	int next = 0;

	vec_for_each(latency, &row->latencies) {
		counts[*latency / LATENCY_BLOCKS][*latency % LATENCY_BLOCKS]++;
		used[*latency / LATENCY_BLOCKS] = true;
	}
	for (int block = 0; block < LATENCY_BLOCKS; block++) {
		for (int i = 0; used[block] && i < LATENCY_BLOCKS; i++) {
			below += counts[block][i];
			counts[block][i] = 0;
			while (next < count &&
			       below * 100 >= row->latencies.len * percentiles[next])
				found[next++] = block * LATENCY_BLOCKS + i;
		}
	}
}
