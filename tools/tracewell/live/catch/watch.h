/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the breakpoint on the function as processes map code, fork and exec.
 *
 * All the traced processes share one address for it. So it follows the first that maps the function,
 * with the children that it forks, until none of those has it.
 */
#ifndef TRACEWELL_LIVE_CATCH_WATCH_H
#define TRACEWELL_LIVE_CATCH_WATCH_H

#include "live/catch/function.h"
#include "live/catch/rings.h"

struct watch {
	struct function_search search;
	struct candidate function; /* its symbol is NULL until it has been mapped */
	u64 address, aimed_at;
	bool is_searching; /* tasks are held at new code */
	struct hash tasks;
	size_t nr_processes; /* those that have the function at @address, and have not exited */
	size_t records_seen; /* in bytes */
	u64 round;
};

/* Follows the new part of @records. Returns false if the breakpoint cannot be set. */
bool watch_update(struct watch *watch, const struct text *records, const struct rings *rings);
/* Whether the thread had the function at that address during the last update. */
bool watch_covers(struct watch *watch, int tid);

#endif
