// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "visit/pool.h"

#define BATCH_BYTES KIB(128)
#define HELD_OUTPUT MIB(128) /* by all workers that are not yet in turn */

struct pool {
	struct pass *pass;
	pthread_mutex_t lock;
	pthread_cond_t turn_moved, worker_left;
	size_t next, turn; /* the first job not yet taken, and not yet printed */
	u64 bytes_taken;
	int threads, running;
};

void worker_sighted(struct worker *worker, const struct sighting *sighting)
{
	worker->clues |= sighting->clues;
	if (worker->pool->pass->surveying)
		hash_add(&worker->sightings, sighting, sizeof(*sighting), sizeof(*sighting));
}

void worker_lost(struct worker *worker, const struct job *job, struct hole hole)
{
	hole.job = job - worker->pool->pass->plan->jobs.at;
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

/* Returns the end of the batch, which is empty once the pass is done or in vain. */
static size_t take_jobs(struct pool *pool, struct worker *worker)
{
	const struct plan *plan = pool->pass->plan;
	u64 bytes = 0;
	size_t end;

	pthread_mutex_lock(&pool->lock);
	worker->first_job = pool->next;
	pool->pass->clues |= worker->clues;
	if (pool->pass->watching && guests_suspected(&plan->guests, pool->pass->clues))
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
		hash_add(&pool->pass->sightings, sighting, sizeof(*sighting), sizeof(*sighting));
	hash_free(&worker->sightings);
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

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct pool *pool = worker->pool;
	size_t end;

	while ((end = take_jobs(pool, worker)) > worker->first_job) {
		for (size_t i = worker->first_job; i < end; i++) {
			worker->job = &pool->pass->plan->jobs.at[i];
			pool->pass->handle(worker, worker->job);
		}
		if (worker->visitor->prints)
			pass_turn(pool, worker, end);
	}
	if (pool->pass->finish)
		pool->pass->finish(worker);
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
				pool->pass->surveying ? "reading" : "decoding",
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
	struct pool pool = { pass, .threads = threads, .running = threads };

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
		if (pthread_create(&ids[i], NULL, work, &workers[i])) {
			complain("cannot start %d threads; lower -j", threads);
			exit(EXIT_FAILURE);
		}
	}
	show_progress(&pool, recording->aux.bytes, visitor->prints && isatty(STDOUT_FILENO));
	for (int i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
	free(workers);
	free(ids);
}
