/* SPDX-License-Identifier: GPL-2.0 */
/* What a decoder shows to a visitor, and the worker on whose thread both run. */
#ifndef TRACEWELL_VISIT_WORKER_H
#define TRACEWELL_VISIT_WORKER_H

#include "base/text.h"
#include "file/recording.h"
#include "visit/filter.h"
#include "visit/jobs.h"

/* Consecutive instructions that ran @count times. */
struct run {
	struct dso *dso;
	u64 address; /* in the binary */
	u32 size;
	const u8 *thumb; /* the code, for T32, whose instructions vary in size */
	u64 count, cycles;
};

/* A place where trace was lost. */
struct hole {
	enum reason reason;
	int cpu;
	u64 time; /* 0 if unknown */
	bool shared; /* other CPUs of its sink may have lost trace too */
	size_t job; /* its number, which worker_lost() fills in */
};

enum branch_kind {
	BRANCH_NONE,
	BRANCH_JUMP,
	BRANCH_COND,
	BRANCH_CALL,
	BRANCH_RETURN,
	BRANCH_ERET,
	BRANCH_EXCEPTION,
	BRANCH_BEGIN,
	BRANCH_END,
	BRANCH_GAP,
};

struct place {
	bool known;
	u64 address;
	struct dso *dso;
	u64 offset; /* the address in the binary */
};

struct branch {
	enum branch_kind kind;
	const char *cause; /* of a gap or an exception */
	u64 time, timestamp; /* the latest before it; 0 if unknown */
	struct context context, to_context;
	struct place from, to;
	bool indirect;
	enum reason reason; /* of a gap */
	u64 count; /* 1, unless the visitor sums branches */
};

/* A run within a path, and the branch that was taken at its end, if any. */
struct path_run {
	struct run run;
	enum branch_kind taken;
	bool indirect;
};

struct sample;
struct worker;

/* Each call is optional, and comes on the worker's own thread. */
struct visitor {
	void (*run)(struct worker *worker, const struct context *context, const struct run *run);
	void (*branch)(struct worker *worker, const struct branch *branch);
	void (*sample)(struct worker *worker, const struct sample *sample);
	/* The trace gives an address in generated code, which it then cannot follow. */
	void (*entry)(struct worker *worker, const struct context *context, struct dso *dso,
		      u64 address);
	void (*hole)(struct worker *worker, const struct hole *hole);
	void (*timestamp)(struct worker *worker, int cpu, u64 timestamp, bool is_perf_time);
	/*
	 * A path is a sequence of runs and branches that is likely to recur. An in_order visitor may
	 * make a summary of one with malloc(), and is then given that in place of each occurrence.
	 */
	void *(*summarise_path)(struct worker *worker, const struct path_run *runs, size_t count,
				struct place next);
	void (*repeat_path)(struct worker *worker, const struct context *context,
			    const void *summary);
	void (*finish)(struct worker *worker); /* called for one worker at a time */
	/* Discards all results. With this, a recording without guests needs only one pass. */
	void (*reset)(void *shared);
	bool runs_need_context; /* else runs are summed over all threads and CPUs */
	bool sums_branches; /* taken branches may come late, with a count and no context or time */
	bool prints; /* to worker->out */
	/*
	 * One worker takes the jobs in order of their first timestamp, and reports each run in its
	 * place among the branches. Exceptions and exception returns are reported at once, without
	 * a target.
	 */
	bool in_order;
	bool use_opencsd; /* for A64 too */
	void *shared;
};

struct totals {
	u64 decoded; /* instructions or samples that passed the filter */
	u64 cycles;
	bool filtered, synced;
	u64 reasons[NR_REASONS];
	DECLARE_VEC(u64) vcpus; /* the threads that ran a guest, in order */
};

struct plan {
	struct jobs jobs;
	struct guests guests;
	bool may_have_guests;
};

struct worker {
	const struct recording *recording;
	const struct filter *filter;
	const struct visitor *visitor;
	const struct job *job;
	void *local; /* the visitor's */
	struct text out; /* reaches standard output in the recording's order */
	struct totals totals;
	struct locator locator;
	bool watching; /* treat everything as the host's, and watch for a sign of a guest */
	u32 hints;
	struct hash all_evidence;
	struct etm *etm;
	struct pool *pool;
	size_t first_job;
};

/* Returns the visitor's per-worker @type, which starts zeroed. The visitor's finish() frees it. */
#define worker_local(worker, type) ((type *)((worker)->local ?: ((worker)->local = XCNEW(type))))

void worker_ran(struct worker *worker, const struct context *context, const struct run *run);
void worker_add_evidence(struct worker *worker, const struct evidence *evidence);
void worker_lost(struct worker *worker, const struct job *job, struct hole hole);

/* Moves the offset @at over the instructions of @run that begin before @end, and counts them. */
u32 run_step(const struct run *run, u32 *at, u32 end);

/* A visitor calls this after adding to worker->out, which keeps that bounded. */
void worker_wrote(struct worker *worker);

enum verdict {
	WANTED,
	UNWANTED,
	UNTIMED, /* it is unknown whether it lies within the time range */
};

/* Applies the filter to what @context ran at @time, or else (0) somewhere in @fragment. */
enum verdict worker_wants(struct worker *worker, const struct context *context,
			  const struct fragment *fragment, u64 time);

static inline bool worker_wants_dso(struct worker *worker, const struct dso *dso)
{
	if (filter_wants_dso(worker->filter, dso))
		return true;
	worker->totals.filtered = true;
	return false;
}

/* One pass over the jobs. */
struct pass {
	const struct recording *recording;
	const struct filter *filter;
	struct plan *plan;
	int threads;
	struct totals *totals;
	void (*handle)(struct worker *worker, const struct job *job);
	void (*finish)(struct worker *worker); /* optional */
	bool watching; /* stop at a sign of a guest, and leave the hints in @hints */
	bool scanning; /* collect evidence of guests in @all_evidence */
	u32 hints;
	struct hash all_evidence;
};

void pool_run(struct pass *pass, const struct visitor *visitor);

#endif
