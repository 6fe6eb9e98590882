// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "etm/etm.h"
#include "spe/sample.h"

#define THUMB_WIDE  0xe8 /* the least high byte of a 32-bit instruction */
#define BATCH_BYTES KIB(128)
#define HELD_OUTPUT MIB(128) /* by all workers that are not yet in turn */

struct decoding {
	const struct recording *recording;
	const struct filter *filter;
	int threads;
	struct plan plan;
	struct totals *totals;
};

/* One pass over the jobs. */
struct pool {
	const struct plan *plan;
	void (*handle)(struct worker *worker, const struct job *job);
	bool watching, surveying;
	u32 clues;
	struct hash sightings;
	pthread_mutex_t lock;
	pthread_cond_t turn_moved, worker_left;
	size_t next, turn; /* the first job not yet taken, and not yet printed */
	u64 bytes_taken;
	int threads, running;
	struct totals *totals;
};

enum verdict worker_wants(struct worker *worker, const struct context *context,
			  const struct fragment *fragment, u64 time)
{
	const struct filter *filter = worker->filter;
	u64 first = time ?: fragment->start_time, last = time ?: fragment->end_time ?: UINT64_MAX;
	bool wanted = filter_wants_thread(filter, context) &&
		      filter_wants_cpu(filter, context->cpu);

	if (wanted && (!filter->by_time || (first >= filter->from && last <= filter->to)))
		return WANTED;
	worker->totals.filtered = true;
	return wanted && first <= filter->to && last >= filter->from ? UNTIMED : UNWANTED;
}

u32 run_step(const struct run *run, u32 *at, u32 end)
{
	u32 count = 0;

	if (!run->thumb) {
		count = (end - *at + 3) / 4;
		*at += 4 * count;
		return count;
	}
	for (; *at < end; count++)
		*at += *at + 1 < run->size && run->thumb[*at + 1] >= THUMB_WIDE ? 4 : 2;
	return count;
}

void worker_ran(struct worker *worker, const struct context *context, const struct run *run)
{
	worker->totals.decoded += run->count * run_step(run, &(u32){ 0 }, run->size);
	worker->totals.cycles += run->cycles;
	if (worker->visitor->run)
		worker->visitor->run(worker, context, run);
}

void worker_sighted(struct worker *worker, const struct sighting *sighting)
{
	worker->clues |= sighting->clues;
	if (worker->pool->surveying)
		hash_add(&worker->sightings, sighting, sizeof(*sighting), sizeof(*sighting));
}

void worker_lost(struct worker *worker, const struct job *job, struct hole hole)
{
	hole.job = job - worker->pool->plan->jobs.at;
	worker->totals.reasons[hole.reason]++;
	if (worker->visitor->hole)
		worker->visitor->hole(worker, &hole);
}

static void print_in_turn(struct worker *worker)
{
	struct pool *pool = worker->pool;

	pthread_mutex_lock(&pool->lock);
	while (pool->turn != worker->first_job)
		pthread_cond_wait(&pool->turn_moved, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
	if (worker->out.len)
		fwrite(worker->out.data, worker->out.len, 1, stdout);
	worker->out.len = 0;
}

void worker_wrote(struct worker *worker)
{
	int threads = worker->pool->threads;

	if (worker->out.len > (threads > 1 ? HELD_OUTPUT / 2 / threads : KIB(64)))
		print_in_turn(worker);
}

/* Returns the end of the batch, which is empty once the pass is done or in vain. */
static size_t take_jobs(struct pool *pool, struct worker *worker)
{
	const struct plan *plan = pool->plan;
	u64 bytes = 0;
	size_t end;

	pthread_mutex_lock(&pool->lock);
	worker->first_job = pool->next;
	pool->clues |= worker->clues;
	if (pool->watching && guests_suspected(&plan->guests, pool->clues))
		bytes = BATCH_BYTES;
	for (end = pool->next; end < plan->jobs.len && bytes < BATCH_BYTES; end++)
		bytes += plan->jobs.at[end].end - plan->jobs.at[end].start;
	pool->next = end;
	pool->bytes_taken += bytes;
	pthread_mutex_unlock(&pool->lock);
	return end;
}

static void pass_turn(struct pool *pool, struct worker *worker, size_t end)
{
	print_in_turn(worker);
	pthread_mutex_lock(&pool->lock);
	pool->turn = end;
	pthread_cond_broadcast(&pool->turn_moved);
	pthread_mutex_unlock(&pool->lock);
}

static void leave(struct pool *pool, struct worker *worker)
{
	const struct sighting *sighting;

	pthread_mutex_lock(&pool->lock);
	hash_for_each(sighting, &worker->sightings)
		hash_add(&pool->sightings, sighting, sizeof(*sighting), sizeof(*sighting));
	hash_free(&worker->sightings);
	if (worker->visitor->finish)
		worker->visitor->finish(worker);
	pool->totals->decoded += worker->totals.decoded;
	pool->totals->cycles += worker->totals.cycles;
	pool->totals->filtered |= worker->totals.filtered;
	pool->totals->synced |= worker->totals.synced;
	for (int i = 0; i < NR_REASONS; i++)
		pool->totals->reasons[i] += worker->totals.reasons[i];
	pool->running--;
	pthread_cond_signal(&pool->worker_left);
	pthread_mutex_unlock(&pool->lock);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct pool *pool = worker->pool;
	size_t end;

	while ((end = take_jobs(pool, worker)) > worker->first_job) {
		for (size_t i = worker->first_job; i < end; i++) {
			worker->job = &pool->plan->jobs.at[i];
			pool->handle(worker, worker->job);
		}
		if (worker->visitor->prints)
			pass_turn(pool, worker, end);
	}
	etm_finish(worker);
	free(worker->out.data);
	leave(pool, worker);
	return NULL;
}

static void show_progress(struct pool *pool, u64 bytes, bool rows_on_terminal)
{
	struct timespec deadline;
	bool shown = false;

	clock_gettime(CLOCK_REALTIME, &deadline);
	pthread_mutex_lock(&pool->lock);
	for (deadline.tv_sec++; pool->running;) {
		if (!pthread_cond_timedwait(&pool->worker_left, &pool->lock, &deadline))
			continue;
		deadline.tv_sec++;
		shown = !rows_on_terminal && isatty(STDERR_FILENO);
		if (shown)
			fprintf(stderr, "\r%s: %" PRIu64 "%%",
				pool->surveying ? "reading" : "decoding",
				100 * pool->bytes_taken / max(bytes, 1));
	}
	pthread_mutex_unlock(&pool->lock);
	if (shown)
		fputs("\r\033[K", stderr);
}

static void run_pool(struct pool *pool, const struct decoding *decoding,
		     const struct visitor *visitor)
{
	const struct recording *recording = decoding->recording;
	int threads = visitor->in_order ? 1 : decoding->threads;
	struct worker *workers = XCNEWVEC(struct worker, threads);
	pthread_t *ids = XCNEWVEC(pthread_t, threads);

	pool->plan = &decoding->plan;
	pool->threads = threads;
	pool->running = threads;
	pool->totals = decoding->totals;
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->turn_moved, NULL);
	pthread_cond_init(&pool->worker_left, NULL);
	*pool->totals = (struct totals){};
	memcpy(pool->totals->reasons, recording->reasons, sizeof(recording->reasons));
	vec_for_each(dso, &recording->dsos.all)
		(*dso)->missed = 0;

	for (int i = 0; i < threads; i++) {
		workers[i].recording = recording;
		workers[i].filter = decoding->filter;
		workers[i].visitor = visitor;
		workers[i].pool = pool;
		workers[i].watching = pool->watching;
		workers[i].locator.tasks = &recording->tasks;
		workers[i].locator.guests = &decoding->plan.guests;
		if (pthread_create(&ids[i], NULL, work, &workers[i])) {
			complain("cannot start %d threads; lower -j", threads);
			exit(EXIT_FAILURE);
		}
	}
	show_progress(pool, recording->aux.bytes, visitor->prints && isatty(STDOUT_FILENO));
	for (int i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
	free(workers);
	free(ids);
}

static bool is_etm(const struct decoding *decoding)
{
	return decoding->recording->metadata.kind == TRACE_ETM;
}

/* Returns false if it was @watching, and gave up at a sign of a guest. */
static bool visit(struct decoding *decoding, const struct visitor *visitor, bool watching)
{
	struct pool pool = { .handle = is_etm(decoding) ? etm_decode : spe_decode,
			     .watching = watching };

	if (visitor->in_order && is_etm(decoding))
		etm_order(decoding->recording, &decoding->plan);
	run_pool(&pool, decoding, visitor);
	return !watching || !guests_suspected(&decoding->plan.guests, pool.clues);
}

static void find_guests(struct decoding *decoding)
{
	struct pool pool = { .handle = is_etm(decoding) ? etm_survey : spe_survey,
			     .surveying = true };

	run_pool(&pool, decoding, &(struct visitor){});
	guests_learn(&decoding->plan.guests, &pool.sightings);
	hash_free(&pool.sightings);
	if (decoding->plan.guests.present && is_etm(decoding))
		etm_plan(decoding->recording, &decoding->plan);
}

static int by_value(const void *left, const void *right)
{
	return compare(*(const u64 *)left, *(const u64 *)right);
}

static void list_vcpus(const struct guests *guests, struct totals *totals)
{
	const u64 *tid;

	hash_for_each(tid, &guests->vcpus)
		*vec_push(&totals->vcpus) = *tid;
	vec_sort(&totals->vcpus, by_value);
}

void decode(const struct recording *recording, const struct filter *filter,
	    const struct visitor *visitor, int threads, struct totals *totals)
{
	struct decoding decoding = { recording, filter, threads, .totals = totals };
	struct plan *plan = &decoding.plan;
	bool hopeful, done = false;

	if (recording->metadata.kind == TRACE_ETM)
		etm_plan(recording, plan);
	else if (recording->metadata.kind == TRACE_SPE)
		spe_plan(recording, plan);

	hopeful = visitor->reset && !plan->guests.host_excluded;
	if (hopeful || !plan->may_have_guests)
		done = visit(&decoding, visitor, plan->may_have_guests);
	if (!done) {
		if (hopeful)
			visitor->reset(visitor->shared);
		find_guests(&decoding);
		visit(&decoding, visitor, false);
	}
	list_vcpus(&plan->guests, totals);
	guests_free(&plan->guests);
	free(plan->jobs.at);
}
