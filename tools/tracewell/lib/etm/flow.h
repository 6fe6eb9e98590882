/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tracks one CPU within a job: its thread, its time and its holes. Both our walk and OpenCSD's
 * decoder report here, and this calls the visitor.
 */
#ifndef TRACEWELL_ETM_FLOW_H
#define TRACEWELL_ETM_FLOW_H

#include "etm/crossing.h"
#include "etm/prescan.h"
#include "etm/switches.h"

enum flow_state {
	FLOW_OFF,
	FLOW_RUNNING,
	FLOW_HOLE,
};

struct flow {
	struct worker *worker;
	const struct job *job;
	const struct trace_unit *unit;
	struct context context;
	int traced_tid; /* the last one in a context packet; in a guest it may be the guest's own */
	const struct machine_ranges *machine_ranges;
	const struct time_marks *time_marks; /* NULL unless they name the threads */
	struct view view;
	struct region region; /* the result of the last lookup */
	u32 maps; /* a cache for code_cache_maps(); 0 after any change of @context or @view */
	u64 time, timestamp;
	enum flow_state state;
	enum reason hole;
	const struct dso *missing;
	bool muted; /* the previous job reports the trace that is being read */
	enum verdict verdict; /* the filter's result for the current context */
	bool wanted; /* the filter passes it, and the flow is not muted */
	bool cut; /* the trace ends inside a packet */
	u64 last; /* the address of the last instruction that ran */
	bool changed_level; /* the exception level has changed since then, or since a gap began */
	struct context left; /* the context before that change */
	struct place left_at;
	struct branch pending; /* a branch that is held until the context of its target is known */

	/*
	 * Without timestamps, counting system calls tells whether a change of maps has happened
	 * yet.
	 */
	const struct prescan *prescan;
	u64 system_calls, call_returns_to;
	bool resuming, has_run;
};

/* @prescan is given only if the job has a single thread, whose maps changed during it. */
void flow_open(struct flow *flow, struct worker *worker, const struct job *job, u8 id,
	       const struct prescan *prescan, const struct machine_ranges *machine_ranges,
	       const struct time_marks *time_marks);
void flow_close(struct flow *flow);
void flow_mute(struct flow *flow, bool muted);

/* Each ID is UNKNOWN unless the packet has it. */
void flow_context(struct flow *flow, u32 index, int el, int context_id, int vmid);
void flow_timestamp(struct flow *flow, u32 index, u64 timestamp);
/* Switches to the maps and kernel code of @moment, which lies within the job's window. */
void flow_set_moment(struct flow *flow, u32 moment);

/* Looks up @address into flow->region. */
void flow_look_up(struct flow *flow, u64 address);
struct place flow_place(struct flow *flow, u64 address);
void flow_no_code(struct flow *flow, u64 address);

/* Call this before reporting the instructions that run at @address. */
void flow_arrive(struct flow *flow, u64 address);
void flow_run(struct flow *flow, u64 address, struct run run);
/* The last instruction was a taken branch. */
void flow_branch(struct flow *flow, enum branch_kind kind, bool indirect);
void flow_target(struct flow *flow, u64 address);
void flow_exception(struct flow *flow, u64 return_address, u32 type, bool has_types);
void flow_trace_off(struct flow *flow);
void flow_gap(struct flow *flow, enum reason reason);
/* Opens a gap because the code of @missing is not available. */
void flow_lacks(struct flow *flow, struct place missing);

/* Makes flow->region that of @address, and returns whether there is code for it. */
static inline bool flow_locate(struct flow *flow, u64 address)
{
	if (!region_has(&flow->region, address))
		flow_look_up(flow, address);
	return flow->region.code;
}

#endif
