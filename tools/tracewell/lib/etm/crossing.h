/* SPDX-License-Identifier: GPL-2.0 */
/* Finds where one CPU crosses between the host and a guest, from the packets alone. */
#ifndef TRACEWELL_ETM_CROSSING_H
#define TRACEWELL_ETM_CROSSING_H

#include "etm/job.h"

/* A range of trace that ran on one machine. It lasts from @index to the start of the next range. */
struct machine_range {
	u64 index;
	struct evidence evidence;
};

struct machine_ranges {
	DECLARE_VEC(struct machine_range) all;
};

/* What the packets have reported since the last instruction ran. */
struct transition {
	u32 index;
	bool discontinuous; /* something may have run untraced */
	bool awaits_return; /* the next address is the exception's */
	bool excepted, called; /* the exception was a system call or a hypercall */
	u64 returns_to;
};

struct crossing {
	struct worker *worker;
	/* The output; if NULL, only the evidence is kept, in the worker. */
	struct machine_ranges *machine_ranges;
	struct window window;
	bool synced, in_transition;
	struct transition transition;
	struct machine_range machine_range;
	int el, tid; /* the level and thread that last ran */
	int next_el, next_tid;
	u64 address;
	u16 exception; /* the type of the last one */
	u64 hypercall; /* where a host at EL1 expects to resume */
	u64 plain_vectors; /* the last vector table that was found not to be KVM's */
};

void crossing_open(struct crossing *crossing, struct worker *worker, const struct job *job, u8 id,
		   struct machine_ranges *machine_ranges);
void crossing_step(struct crossing *crossing, const struct packet *packet);
void crossing_close(struct crossing *crossing, bool lost_after);

static inline void crossing_packet(struct crossing *crossing, const struct packet *packet)
{
	if (crossing->in_transition || !(packet->type == PACKET_ATOMS ||
					 (packet->type == PACKET_ADDRESS && !packet->has_context)))
		crossing_step(crossing, packet);
}

/* Returns the evidence for the range that holds the packet at @index. */
struct evidence machine_ranges_find(const struct machine_ranges *machine_ranges, u32 index);

#endif
