/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checks the atoms between two address packets before they are walked. A running kernel may differ
 * from its file, and one wrong branch puts every later atom on the wrong instruction. So the
 * packets are held until the next address, and walked only if exactly one version of the code leads
 * there.
 */
#ifndef TRACEWELL_ETM_LOOKAHEAD_H
#define TRACEWELL_ETM_LOOKAHEAD_H

#include "etm/block.h"
#include "etm/flow.h"

enum lookahead_end {
	ENDS_UNKNOWN, /* the trace does not say where the atoms led */
	ENDS_AT_TARGET, /* at the target of the last atom */
	ENDS_AT_EXCEPTION, /* at an exception, some instructions after that target */
	ENDS_AT_SOURCE, /* at a source address, which is the next taken branch */
};

enum lookahead_verdict {
	ATOMS_MATCH,
	ATOMS_MISMATCH,
	ATOMS_AMBIGUOUS, /* they also match the code as the kernel may have patched it */
};

struct candidate;

/* A cached path. No patch lies on its way, so it needs no check. */
struct held_path {
	u64 packets;
	size_t after; /* how many single packets came before it */
};

struct lookahead {
	DECLARE_VEC(struct packet) packets;
	DECLARE_VEC(struct held_path) paths;
	size_t nr_packets; /* in both */
	DECLARE_VEC(bool) atoms; /* those that have not been followed yet */
	u64 pc; /* where they begin, if @has_advanced */
	bool has_advanced, cannot_advance;
	enum lookahead_end end;
	DECLARE_VEC(struct candidate) alternatives;
};

/* Returns false, and does not hold @packet, if it ends the sequence. */
bool lookahead_hold(struct lookahead *lookahead, const struct packet *packet);
/* Follows the held atoms from @pc on, if they allow only one way. Returns whether none is left. */
bool lookahead_advance(struct lookahead *lookahead, struct flow *flow, struct hash *blocks, u64 pc);
/* After that, this holds a cached path that leads to @next. Returns false if there is no room. */
bool lookahead_hold_path(struct lookahead *lookahead, u64 packets, u64 next);

/* Checks what is held, from @pc on. @last is the packet that ended them, or NULL. */
enum lookahead_verdict lookahead_check(struct lookahead *lookahead, const struct packet *last,
				       struct flow *flow, struct hash *blocks, u64 pc,
				       const struct return_stack *returns);
void lookahead_clear(struct lookahead *lookahead);
void lookahead_free(struct lookahead *lookahead);

/* Where the atoms that are left begin, for a walk that is at @pc. */
static inline u64 lookahead_start(const struct lookahead *lookahead, u64 pc)
{
	return lookahead->has_advanced ? lookahead->pc : pc;
}

#endif
