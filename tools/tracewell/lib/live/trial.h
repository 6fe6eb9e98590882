/* SPDX-License-Identifier: GPL-2.0 */
/* A test recording: the installed perf records known work of this process, which is then decoded. */
#ifndef TRACEWELL_LIVE_TRIAL_H
#define TRACEWELL_LIVE_TRIAL_H

#include "base/cpus.h"
#include "base/reason.h"

/* On each CPU. */
#define TRIAL_CALLS 1000

enum trial_target {
	TRIAL_PROCESS, /* as perf record does by default, which opens every CPU */
	TRIAL_THREAD, /* --per-thread, which takes trace IDs only for its CPUs */
	TRIAL_CPUS, /* -C, for which the other CPUs need no hardware */
};

struct trial {
	const char *pmu;
	enum trial_target target;
	struct cpus cpus;

	char *failure; /* if there is nothing to decode. The caller frees it */
	u64 seen[MAX_CPUS]; /* the calls, or SPE's samples of the known load */
	u64 reasons[NR_REASONS];
};

/* The CPUs of @cpus on which this process may run. It is left with those as its affinity. */
struct cpus trial_move_to(const struct cpus *cpus);

void trial_run(struct trial *trial, const char *perf);

#endif
