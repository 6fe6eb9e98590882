/* SPDX-License-Identifier: GPL-2.0 */
/* Copies out of catch's rings what a recording needs. */
#ifndef TRACEWELL_LIVE_CATCH_SNAPSHOT_H
#define TRACEWELL_LIVE_CATCH_SNAPSHOT_H

#include "live/catch/rings.h"

struct snapshots {
	struct capture capture;
	struct text records;
};

/* Comes before the trace of @pid starts. */
void snapshots_begin(struct snapshots *snapshots, int pid);

/* Adds the new records of threads and maps, in the order of their times. */
void snapshots_read_tasks(struct snapshots *snapshots, struct rings *rings);

/* Adds the trace since the last one. It must have stopped. The last one completes the capture. */
void snapshots_take(struct snapshots *snapshots, struct rings *rings, bool is_last);

#endif
