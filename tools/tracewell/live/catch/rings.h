/* SPDX-License-Identifier: GPL-2.0 */
/* catch's perf events and their rings. linux/tracewell/coresight.h describes the driver's side. */
#ifndef TRACEWELL_LIVE_CATCH_RINGS_H
#define TRACEWELL_LIVE_CATCH_RINGS_H

#include "live/pack/writer.h"

#define SMALLEST_RING KIB(64)

/* The events that each thread has on each CPU. The last three are members of the first's group. */
enum role {
	ROLE_TRACE,
	ROLE_TASKS, /* reports threads and maps */
	ROLE_ENTRY, /* the breakpoint at the function */
	ROLE_FOLLOWER, /* the breakpoint that the driver moves */
	ROLE_FAULTS, /* holds a task that has mapped code */
	NR_ROLES
};

struct mapped_ring {
	int fd;
	struct perf_event_mmap_page *page; /* the data follows it; NULL until it is mapped */
	size_t size;
};

struct cpu_rings {
	struct trace_unit unit;
	bool has_id; /* the kernel has told the unit's trace ID */
	struct mapped_ring history; /* the trace's records, which are overwritten like it */
	struct mapped_ring tasks; /* the only ring that is read as it fills */
	struct mapped_ring samples; /* which nobody reads */
	const u8 *trace;
	u64 history_saved, trace_saved; /* the heads at the last snapshot */
};

struct rings {
	/* The caller sets these. */
	u64 size; /* of each CPU's trace; or 0 for as much as the user may lock, up to a default */
	u64 limit; /* on a call, in microseconds; or 0 */
	bool watches_function, holds, from_exec;

	u32 pmu_type;
	u64 options; /* the trace's config */
	bool has_switches;
	DECLARE_VEC(struct cpu_rings) cpus;
	DECLARE_VEC(int) events[NR_ROLES];
};

/* For the threads of @pid and all that they start. It says why it fails. */
bool rings_open(struct rings *rings, int pid);
void rings_start(const struct rings *rings);
/* Returns once all the trace is in the rings. */
void rings_stop(const struct rings *rings);
/* The process runs on untraced. */
void rings_close(struct rings *rings);

/* Aims the breakpoint. With @steps, the instruction there leads to the next one. */
bool rings_watch(const struct rings *rings, u64 address, bool steps);
void rings_hold_at_new_code(const struct rings *rings, bool hold);

/* Returns a TW_TRIGGER(), or 0. */
u64 rings_trigger(const struct rings *rings);
void rings_resume(const struct rings *rings);

#endif
