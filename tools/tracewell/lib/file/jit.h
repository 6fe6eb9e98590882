/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a jitdump into the history of a process's generated code. */
#ifndef TRACEWELL_FILE_JIT_H
#define TRACEWELL_FILE_JIT_H

#include "file/clocks.h"
#include "task/tasks.h"

/* A map with no binary stands for code of which it is not known whether it has been replaced. */
struct jit_change {
	u64 time;
	struct map map;
};

struct jit_history {
	struct dso *marker;
	int pid; /* the first process that mapped it, to which the changes apply */
	u64 mapped; /* when it did; 0 if that was before the recording */
	u64 ended; /* when it exited, or else the recording ended */
	bool has_exited;
	bool is_reopened; /* another process mapped it too, and did not inherit it */
	const struct space *space; /* the last that was given it */
	DECLARE_VEC(struct map) first; /* in effect from the start; later ones cover earlier */
	DECLARE_VEC(struct jit_change) changes;
};

/* What is known of the times of a recording's trace or samples. */
struct jit_timing {
	bool is_timed;
	bool has_timed_records;
	const struct clock *conversion;
	const struct clock_link *monotonic;
	u64 lag; /* by how much the last timestamp may precede the code that runs */
};

/*
 * Finds and reads the file that @history->marker announces, and says what is wrong with it. It
 * passes over the files of other runs.
 */
void jit_history_read(struct jit_history *history, const struct jit_timing *timing);
/* Gives a process that has just mapped the marker its first functions. */
void jit_history_begin(struct jit_history *history, struct tasks *tasks, int pid);
void jit_histories_free(struct hash *histories);

#endif
