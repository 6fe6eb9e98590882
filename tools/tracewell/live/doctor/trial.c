// SPDX-License-Identifier: GPL-2.0
/* doctor's test recordings: the installed perf records known work, which is decoded and counted. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/cpus.h"
#include "base/reason.h"
#include "decode.h"
#include "live/doctor/doctor.h"
#include "live/program.h"
#include "live/sysfs.h"
#include "spe/sample.h"

/* The number of calls that the test makes on each CPU. */
#define TRIAL_CALLS 1000

#define QUOTED_BYTES 300
/* TRCAUTHSTATUS.NSNID: non-secure non-invasive debug is implemented, and disabled. */
#define NSNID_DISABLED 2

enum trial_target {
	TRIAL_PROCESS, /* as perf record does by default, which opens every CPU */
	TRIAL_THREAD, /* --per-thread, which takes trace IDs only for its CPUs */
	TRIAL_CPUS, /* -C, for which the other CPUs need no hardware */
};

struct trial {
	const char *pmu;
	enum trial_target target;
	struct cpus cpus;

	char *failure; /* why there is nothing to decode, or NULL; the caller frees it */
	u64 seen[MAX_CPUS]; /* the calls, or SPE's samples of the known load */
	u64 reasons[NR_REASONS];
};

/* Some 50 samples, even at the longest period that a CPU may ask for. */
#define LOAD_ROUNDS 25000
/* Small enough for a user's locked-memory limit, and whole pages of any size. */
#define BUFFERS "64K,256K"

static int watched_word;

static void watched_function(void)
{
	asm volatile("");
}

static bool trial_is_etm(const struct trial *trial)
{
	return !strcmp(trial->pmu, "cs_etm");
}

static void make_calls(void)
{
	void (*call)(void) = watched_function;

	/* Hide the callee from the compiler, so that the calls are not optimised away. */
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

/* The CPUs of @cpus on which this process may run. It is left with those as its affinity. */
static struct cpus trial_move_to(const struct cpus *cpus)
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

static void trial_work(const struct trial *trial)
{
	cpus_for_each(cpu, &trial->cpus) {
		struct cpus one = {};

		cpus_add(&one, cpu);
		if (trial_move_to(&one).count)
			(trial_is_etm(trial) ? make_calls : make_loads)();
	}
}

static pid_t start_perf(const struct trial *trial, const char *perf, const char *path,
			const int fds[3])
{
	scoped_string event = concat(trial->pmu, trial_is_etm(trial) ? "//u" : "/jitter=1/u", NULL);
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

/* perf starts cat once it is recording, and exits with it. So cat's echo tells us when to work. */
static char *trial_record(const struct trial *trial, const char *perf, const char *path)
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
		trial_work(trial);
	close(in[1]);
	if (!program_wait(pid) || !started) {
		lseek(errors, 0, SEEK_SET);
		failure = file_read_to_end(errors).data;
	}
	close(out[0]);
	close(errors);
	return failure;
}

static void trial_count(struct worker *worker, const struct context *context)
{
	struct trial *trial = worker->visitor->shared;

	if (cpus_have(&trial->cpus, context->cpu))
		trial->seen[context->cpu]++;
}

static void trial_on_branch(struct worker *worker, const struct branch *branch)
{
	if (branch->kind == BRANCH_CALL && branch->to.known &&
	    branch->to.address == (uintptr_t)watched_function)
		trial_count(worker, &branch->context);
}

static void trial_on_sample(struct worker *worker, const struct sample *sample)
{
	if (spe_has(&sample->record, SPE_VADDR) &&
	    spe_get(&sample->record, SPE_VADDR) == (uintptr_t)&watched_word)
		trial_count(worker, &sample->context);
}

static bool decode_file(struct trial *trial, const char *path)
{
	/* A recording cannot be closed, so keep it reachable until the process exits. */
	static DECLARE_VEC(struct recording *) opened;
	const struct visitor visitor = { .branch = trial_on_branch,
					 .sample = trial_on_sample,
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

static void trial_run(struct trial *trial, const char *perf)
{
	/* perf inherits this descriptor, and no file is left behind however we exit. */
	int file = memfd_create("perf.data", 0);
	scoped_string path = xasprintf("/proc/self/fd/%d", file);

	trial->failure = file < 0 ? xstrdup(strerror(errno)) : trial_record(trial, perf, path);
	if (!trial->failure && !decode_file(trial, path))
		trial->failure = xstrdup("its file cannot be read");
	if (file >= 0)
		close(file);
}

struct trial_totals {
	struct cpus right, partial, wrong;
	u64 seen;
	const char *reasons;
};

/* Returns the start of @output as a single line. */
static const char *trial_quoted(const char *output)
{
	scoped_string copy = xstrndup(output, QUOTED_BYTES);
	const char *line = NULL;
	char *state;

	for (char *word = strtok_r(copy, " \t\n", &state); word;
	     word = strtok_r(NULL, " \t\n", &state))
		line = doctor_join(line, " ", doctor_keep(xstrdup(word)));
	return line ?: "it gave no reason";
}

static bool is_debug_denied(const struct trial *trial)
{
	cpus_for_each(cpu, &trial->cpus)
		if (bits(file_number(0, ETM_PMU "/cpu%d/mgmt/trcauthstatus", cpu), 3, 2) ==
		    NSNID_DISABLED)
			return true;
	return false;
}

static void blame_debug(const struct trial *trial, struct finding *finding)
{
	if (strcmp(trial->pmu, "cs_etm") || !is_debug_denied(trial))
		return;
	finding->cause = DEBUG_DENIED;
	finding->advice =
		"The trace units say that non-invasive debug is disabled. Look for a setting of the firmware; on some chips it is a fuse.";
}

static const char *new_refusal(struct doctor *doctor, size_t old_lines)
{
	struct klog news;

	klog_update(&doctor->log);
	news = doctor->log;
	news.lines.at += old_lines;
	news.lines.len -= old_lines;
	return klog_find(&news, "tracewell*perf*");
}

static void doctor_report_failure(struct doctor *doctor, const char *check,
				  const struct trial *trial, const char *refusal)
{
	struct finding finding = { check, FAILED, NOT_RECORDED };

	finding.detail = doctor_format("perf: %s", trial_quoted(trial->failure));
	if (refusal)
		finding.advice = doctor_format("The log has \"%s\".", refusal);
	blame_debug(trial, &finding);
	doctor_report_finding(doctor, finding);
}

static void add_up(struct trial_totals *trial_totals, const struct trial *trial, bool exact)
{
	bool lost = false;

	for (int i = 0; i < NR_REASONS; i++) {
		if (!trial->reasons[i])
			continue;
		lost |= is_loss(i);
		if (!trial_totals->reasons || !strstr(trial_totals->reasons, reason_texts[i].name))
			trial_totals->reasons = doctor_join(trial_totals->reasons, ", ",
							    reason_texts[i].name);
	}
	cpus_for_each(cpu, &trial->cpus) {
		u64 seen = trial->seen[cpu];

		trial_totals->seen += seen;
		if (exact ? seen == TRIAL_CALLS : seen > 0)
			cpus_add(&trial_totals->right, cpu);
		else
			cpus_add(lost && seen && seen < TRIAL_CALLS ? &trial_totals->partial :
								      &trial_totals->wrong,
				 cpu);
	}
}

static void trial_report(struct doctor *doctor, const char *check, const struct trial *trial,
			 const struct trial_totals *trial_totals, bool exact)
{
	const char *why = trial_totals->reasons ? doctor_format(" (%s)", trial_totals->reasons) :
						  "";
	const char *kind = exact ? "CoreSight" : "SPE";
	const char *work = exact ? doctor_format("%d calls", TRIAL_CALLS) : "loads";
	struct finding wrong = { check, FAILED, WRONG_TRACE };

	if (trial_totals->right.count)
		doctor_report(doctor, check, PASSED, NULL,
			      exact ? doctor_format("%s made and decoded on %s%s", work,
						    trial_totals->right.count > 1 ? "each of " : "",
						    doctor_keep(cpus_name(&trial_totals->right))) :
				      doctor_format("%" PRIu64 " samples of a known load, on %s",
						    trial_totals->seen,
						    doctor_keep(cpus_name(&trial_totals->right))));
	if (trial_totals->partial.count)
		doctor_report(doctor, check, WARNED, TRACE_WAS_LOST,
			      doctor_format("only some of the %s on %s were traced%s", work,
					    doctor_keep(cpus_name(&trial_totals->partial)), why),
			      "tracewell info gives the remedy for each loss in a recording.");
	if (trial_totals->wrong.count) {
		wrong.detail = doctor_format("the recording does not show the %s that ran on %s%s",
					     work, doctor_keep(cpus_name(&trial_totals->wrong)),
					     why);
		wrong.advice = "Please report this, with all of this output.";
		blame_debug(trial, &wrong);
		doctor_report_finding(doctor, wrong);
	}
	if ((trial_totals->right.count || trial_totals->partial.count) &&
	    !(doctor->working && strstr(doctor->working, kind)))
		doctor->working = doctor_join(doctor->working, " and ", kind);
}

static void try_pmu(struct doctor *doctor, const char *pmu, const struct cpus *wanted,
		    enum trial_target target, int at_a_time)
{
	bool exact = !strcmp(pmu, "cs_etm");
	const char *check = exact ? "coresight test" : "spe test";
	struct cpus cpus = trial_move_to(wanted);
	static struct trial trial;
	struct trial_totals trial_totals = {};

	if (!doctor->perf || !doctor->permitted || !cpus.count) {
		doctor_report(doctor, check, UNDETERMINED, NULL,
			      cpus.count ? "it needs perf, and the right to use it" :
					   "this process may run on none of its CPUs");
		return;
	}
	for (int cpu = cpus_next(&cpus, 0); cpu < MAX_CPUS;) {
		size_t old_lines;

		trial = (struct trial){ pmu, target };
		for (; cpu < MAX_CPUS && trial.cpus.count < (at_a_time ?: MAX_CPUS);
		     cpu = cpus_next(&cpus, cpu + 1))
			cpus_add(&trial.cpus, cpu);
		klog_update(&doctor->log);
		old_lines = doctor->log.lines.len;
		trial_run(&trial, doctor->perf);
		if (doctor_keep(trial.failure)) {
			doctor_report_failure(doctor, check, &trial,
					      new_refusal(doctor, old_lines));
			return;
		}
		add_up(&trial_totals, &trial, exact);
	}
	trial_report(doctor, check, &trial, &trial_totals, exact);
}

void doctor_try_coresight(struct doctor *doctor, const struct cpus *cpus, int at_a_time)
{
	enum trial_target target = at_a_time ? TRIAL_THREAD : TRIAL_PROCESS;

	try_pmu(doctor, "cs_etm", cpus,
		cpus->count < doctor->host.online.count ? TRIAL_CPUS : target, at_a_time);
}

void doctor_try_spe(struct doctor *doctor, const char *pmu, const struct cpus *cpus)
{
	try_pmu(doctor, pmu, cpus, TRIAL_PROCESS, 0);
}

/* perf must start the program itself, as it does for users. We run perf, which is sure to exist. */
bool doctor_spe_fails_as_one(struct doctor *doctor, const struct cpus *cpus)
{
	scoped_string output = NULL;

	return doctor->perf && doctor->permitted && trial_move_to(cpus).count &&
	       !program_run(WORDS(doctor->perf, "record", "--no-buildid", "--no-buildid-cache",
				  "--no-bpf-event", "-m", "64K,256K", "-o", "/dev/null", "-e",
				  "arm_spe//u", "--", doctor->perf, "--version"),
			    &output);
}
