/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a jitdump file, in which a runtime logs the code that it generates. */
#ifndef TRACEWELL_CODE_JITDUMP_H
#define TRACEWELL_CODE_JITDUMP_H

#include "code/symbols.h"

/* A function that was loaded, or moved. */
struct jit_load {
	u64 time;
	u64 start, size; /* in the process */
	u64 address; /* of its symbol. Functions lie end to end, so a move keeps this */
	const u8 *code;
	size_t order;
};

struct jitdump {
	DECLARE_VEC(struct jit_load) loads; /* in order of time */
	u32 pid; /* in the process's own namespace */
	u64 begun; /* on the clock of the loads, or for V8 and Python in microseconds since 1970 */
	bool counts_ticks; /* its times are the system counter's, and not CLOCK_MONOTONIC */
};

/* Whether a map of @path announces a jitdump, as one of jit-PID.dump does. */
bool jitdump_is_marker(const char *path);
/* The PID in the name of such a file. */
u64 jitdump_named_pid(const char *path);
/*
 * Keeps what comes before any damage, and returns that problem, worded to follow the path. The
 * loads point into @file and @symbols.
 */
char *jitdump_read(struct jitdump *dump, struct symbols *symbols, struct span file);

#endif
