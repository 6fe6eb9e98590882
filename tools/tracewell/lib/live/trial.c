// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decode.h"
#include "live/files.h"
#include "live/program.h"
#include "live/trial.h"
#include "spe/sample.h"

/* Some 50 samples, even at the longest period that a CPU may ask for. */
#define LOAD_ROUNDS 25000
/* Within what a user may lock, and whole pages of any size. */
#define BUFFERS "64K,256K"

static int watched_word;

static void watched_function(void)
{
	asm volatile("");
}

static bool is_etm(const struct trial *trial)
{
	return !strcmp(trial->pmu, "cs_etm");
}

static void make_calls(void)
{
	void (*call)(void) = watched_function;

	/* The compiler must not see whom it calls. */
	asm volatile("" : "+r"(call));
	for (int i = 0; i < TRIAL_CALLS; i++)
		call();
}

static void make_loads(void)
{
	for (int i = 0; i < LOAD_ROUNDS; i++)
#pragma GCC unroll 8
		for (int j = 0; j < 8; j++)
			__atomic_load_n(&watched_word, __ATOMIC_RELAXED);
}

struct cpus trial_move_to(const struct cpus *cpus)
{
	cpu_set_t set[MAX_CPUS / CPU_SETSIZE] = {};
	struct cpus granted = {};

	cpus_for_each(cpu, cpus)
		CPU_SET_S(cpu, sizeof(set), set);
	if (sched_setaffinity(0, sizeof(set), set) || sched_getaffinity(0, sizeof(set), set))
		return granted;
	cpus_for_each(cpu, cpus)
		if (CPU_ISSET_S(cpu, sizeof(set), set))
			cpus_add(&granted, cpu);
	return granted;
}

static void work(const struct trial *trial)
{
	cpus_for_each(cpu, &trial->cpus) {
		struct cpus one = {};

		cpus_add(&one, cpu);
		if (trial_move_to(&one).count)
			(is_etm(trial) ? make_calls : make_loads)();
	}
}

static pid_t start_perf(const struct trial *trial, const char *perf, const char *path,
			const int fds[3])
{
	scoped_string event = concat(trial->pmu, is_etm(trial) ? "//u" : "/jitter=1/u", NULL);
	scoped_string cpus = cpus_list(&trial->cpus);
	scoped_string target = trial->target == TRIAL_CPUS ? concat("--cpu=", cpus, NULL) :
							     xasprintf("--pid=%d", getpid());
	const char *mode = trial->target == TRIAL_THREAD ? "--per-thread" : "--no-inherit";

	/* Build IDs would be copied into the user's ~/.debug. */
	return program_start(WORDS(perf, "record", "--no-buildid", "--no-buildid-cache",
				   "--no-bpf-event", "-m", BUFFERS, "-o", path, "-e", event, target,
				   mode, "--", "cat"),
			     fds);
}

/* perf starts cat once it records, and ends with it. So an echo says when to work. */
static char *record(const struct trial *trial, const char *perf, const char *path)
{
	int errors = memfd_create("errors", MFD_CLOEXEC), in[2], out[2];
	char token = '\n', *failure = NULL;
	bool started;
	pid_t pid;

	if (errors < 0 || pipe2(in, O_CLOEXEC) || pipe2(out, O_CLOEXEC) ||
	    write(in[1], &token, 1) != 1)
		return xstrdup(strerror(errno));
	trial_move_to(&trial->cpus);
	pid = start_perf(trial, perf, path, (int[]){ in[0], out[1], errors });
	close(in[0]);
	close(out[1]);
	started = read(out[0], &token, 1) == 1;
	if (started)
		work(trial);
	close(in[1]);
	if (!program_wait(pid) || !started) {
		lseek(errors, 0, SEEK_SET);
		failure = read_to_end(errors).data;
	}
	close(out[0]);
	close(errors);
	return failure;
}

static void count(struct worker *worker, const struct context *context)
{
	struct trial *trial = worker->visitor->shared;

	if (cpus_have(&trial->cpus, context->cpu))
		trial->seen[context->cpu]++;
}

static void on_branch(struct worker *worker, const struct branch *branch)
{
	if (branch->kind == BRANCH_CALL && branch->to.known &&
	    branch->to.address == (uintptr_t)watched_function)
		count(worker, &branch->context);
}

static void on_sample(struct worker *worker, const struct sample *sample)
{
	if (spe_has(&sample->record, SPE_VADDR) &&
	    sample->record.field[SPE_VADDR] == (uintptr_t)&watched_word)
		count(worker, &sample->context);
}

static bool decode_file(struct trial *trial, const char *path)
{
	/* A recording has no end but the process's. */
	static DECLARE_VEC(struct recording *) opened;
	const struct visitor visitor = { .branch = on_branch,
					 .sample = on_sample,
					 .shared = trial };
	struct recording *recording = xcalloc(1, sizeof(*recording));
	struct totals totals = {};

	*vec_push(&opened) = recording;
	if (!recording_open(recording, path, &(struct search){}))
		return false;
	decode(recording, &(struct filter){}, &visitor, 1, &totals);
	memcpy(trial->reasons, totals.reasons, sizeof(trial->reasons));
	free(totals.vcpus.at);
	return true;
}

void trial_run(struct trial *trial, const char *perf)
{
	/* perf inherits it, and it leaves no file behind however we end. */
	int file = memfd_create("perf.data", 0);
	scoped_string path = xasprintf("/proc/self/fd/%d", file);

	trial->failure = file < 0 ? xstrdup(strerror(errno)) : record(trial, perf, path);
	if (!trial->failure && !decode_file(trial, path))
		trial->failure = xstrdup("its file cannot be read");
	if (file >= 0)
		close(file);
}
