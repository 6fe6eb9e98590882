// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "visit/worker.h"

#define THUMB_WIDE 0xe8 /* the least high byte of a 32-bit instruction */

#define BATCH_BYTES KIB(128)
#define HELD_OUTPUT MIB(128) /* the limit for all workers that are waiting to print */

/* Applies the time filter to something that happened between @first and @last. */
static enum verdict judge_time(const struct time_ranges *times, u64 first, u64 last)
{
	size_t next = vec_count_up_to(times, last);

	if (!times->len)
		return WANTED;
	if (!next || times->at[next - 1].to < first)
		return UNWANTED;
	return first >= times->at[next - 1].from && last <= times->at[next - 1].to ? WANTED :
										     UNTIMED;
}

enum verdict worker_wants(struct worker *worker, const struct context *context,
			  const struct fragment *fragment, u64 time)
{
	const struct filter *filter = worker->filter;
	u64 first = time ?: fragment->start_time, last = time ?: fragment->end_time ?: UINT64_MAX;
	enum verdict verdict = UNWANTED;

	if (filter_wants_thread(filter, context) && filter_wants_cpu(filter, context->cpu))
		verdict = judge_time(&filter->times, first, last);
	worker->totals.filtered |= verdict != WANTED;
	return verdict;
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
	if (!worker_wants_dso(worker, run->dso))
		return;
	worker->totals.decoded += run->count * run_step(run, &(u32){ 0 }, run->size);
	worker->totals.cycles += run->cycles;
	if (worker->visitor->run)
		worker->visitor->run(worker, context, run);
}

/* Jobs that have not been taken yet. */
struct job_range {
	size_t next, end;
};

struct pool {
	struct pass *pass;
	pthread_mutex_t lock;
	pthread_cond_t turn_moved, worker_left;
	struct worker *workers;
	struct job_range *ranges; /* one for each worker */
	size_t turn; /* the first job not yet printed */
	u64 bytes_taken;
	int threads, running;
};

void worker_add_evidence(struct worker *worker, const struct evidence *evidence)
{
	worker->hints |= evidence->hints;
	if (worker->pool->pass->scanning)
		hash_add(&worker->all_evidence, evidence, sizeof(*evidence), sizeof(*evidence));
}

void worker_lost(struct worker *worker, const struct job *job, struct hole hole)
{
	hole.job = job->position;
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
	text_flush(&worker->out);
}

void worker_wrote(struct worker *worker)
{
	int threads = worker->pool->threads;

	if (worker->out.len > (threads > 1 ? HELD_OUTPUT / 2 / threads : KIB(64)))
		print_in_turn(worker);
}

/*
 * Neighbouring jobs run much the same code, so each worker keeps to a range of its own, and its cache
 * stays small. When that is done it takes half of the largest. Workers that print share one range.
 */
static struct job_range *pool_range_for(struct pool *pool, const struct worker *worker)
{
	struct job_range *own = &pool->ranges[worker->visitor->prints ? 0 : worker - pool->workers];
	struct job_range *largest = own;

	if (own->next < own->end)
		return own;
	for (struct job_range *other = pool->ranges; other < pool->ranges + pool->threads; other++)
		if (other->end - other->next > largest->end - largest->next)
			largest = other;
	*own = (struct job_range){ (largest->next + largest->end) / 2, largest->end };
	largest->end = own->next;
	return own;
}

/* Returns the end of the next batch of jobs. It is empty once the pass is done or abandoned. */
static size_t take_jobs(struct pool *pool, struct worker *worker)
{
	const struct plan *plan = pool->pass->plan;
	struct job_range *range;
	u64 bytes = 0;
	size_t end;

	pthread_mutex_lock(&pool->lock);
	range = pool_range_for(pool, worker);
	worker->first_job = range->next;
	pool->pass->hints |= worker->hints;
	if (pool->pass->watching && guests_suspected(&plan->guests, pool->pass->hints))
		bytes = BATCH_BYTES;
	for (end = range->next; end < range->end && bytes < BATCH_BYTES; end++) {
		struct job job = jobs_get(&plan->jobs, end);

		bytes += job.end - job.start;
	}
	range->next = end;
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

static void pool_leave(struct pool *pool, struct worker *worker)
{
	const struct evidence *evidence;

	pthread_mutex_lock(&pool->lock);
	hash_for_each(evidence, &worker->all_evidence)
		hash_add(&pool->pass->all_evidence, evidence, sizeof(*evidence), sizeof(*evidence));
	hash_free(&worker->all_evidence);
	if (worker->visitor->finish)
		worker->visitor->finish(worker);
	pool->pass->totals->decoded += worker->totals.decoded;
	pool->pass->totals->cycles += worker->totals.cycles;
	pool->pass->totals->filtered |= worker->totals.filtered;
	pool->pass->totals->synced |= worker->totals.synced;
	for (int i = 0; i < NR_REASONS; i++)
		pool->pass->totals->reasons[i] += worker->totals.reasons[i];
	pool->running--;
	pthread_cond_signal(&pool->worker_left);
	pthread_mutex_unlock(&pool->lock);
}

static void *pool_work(void *argument)
{
	struct worker *worker = argument;
	struct pool *pool = worker->pool;
	size_t end;

	while ((end = take_jobs(pool, worker)) > worker->first_job) {
		for (size_t i = worker->first_job; i < end; i++) {
			struct job job = jobs_get(&pool->pass->plan->jobs, i);

			worker->job = &job;
			pool->pass->handle(worker, &job);
			worker->job = NULL;
		}
		if (worker->visitor->prints)
			pass_turn(pool, worker, end);
	}
	if (pool->pass->finish)
		pool->pass->finish(worker);
	free(worker->out.data);
	pool_leave(pool, worker);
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
				pool->pass->scanning ? "reading" : "decoding",
				100 * pool->bytes_taken / max(bytes, 1));
	}
	pthread_mutex_unlock(&pool->lock);
	if (shown)
		fputs("\r\033[K", stderr);
}

void pool_run(struct pass *pass, const struct visitor *visitor)
{
	const struct recording *recording = pass->recording;
	int threads = visitor->in_order ? 1 : pass->threads;
	struct worker *workers = XCNEWVEC(struct worker, threads);
	pthread_t *ids = XCNEWVEC(pthread_t, threads);
	struct pool pool = { pass, .workers = workers, .threads = threads, .running = threads };

	pool.ranges = XCNEWVEC(struct job_range, threads);
	pool.ranges->end = pass->plan->jobs.all.len;
	pthread_mutex_init(&pool.lock, NULL);
	pthread_cond_init(&pool.turn_moved, NULL);
	pthread_cond_init(&pool.worker_left, NULL);
	*pass->totals = (struct totals){};
	memcpy(pass->totals->reasons, recording->reasons, sizeof(recording->reasons));
	vec_for_each(dso, &recording->dsos.all)
		(*dso)->missed = 0;

	for (int i = 0; i < threads; i++) {
		workers[i].recording = recording;
		workers[i].filter = pass->filter;
		workers[i].visitor = visitor;
		workers[i].pool = &pool;
		workers[i].watching = pass->watching;
		workers[i].locator.tasks = &recording->tasks;
		workers[i].locator.guests = &pass->plan->guests;
		if (pthread_create(&ids[i], NULL, pool_work, &workers[i])) {
			complain("cannot start %d threads; lower -j", threads);
			exit(EXIT_FAILURE);
		}
	}
	show_progress(&pool, recording->aux.bytes, visitor->prints && isatty(STDOUT_FILENO));
	for (int i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
	free(pool.ranges);
	free(workers);
	free(ids);
}
