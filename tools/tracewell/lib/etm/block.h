/* SPDX-License-Identifier: GPL-2.0 */
/* A64 code, decoded once into blocks that each end at a P0 instruction; and the return stack. */
#ifndef TRACEWELL_ETM_BLOCK_H
#define TRACEWELL_ETM_BLOCK_H

#include "base/util.h"
#include "etm/etm.h"

enum block_end {
	END_DIRECT,
	END_INDIRECT,
	END_UNLINKED, /* a module's branch, whose target the kernel fills in */
	END_BARRIER, /* no branch, but it takes an atom */
	END_WAIT, /* takes an atom on some trace units */
	END_NONE, /* cut off by its length, or by the end of the code */
	END_TRAP, /* it is empty, since its first instruction never completes */
};

/* It fills one cache line. */
struct block {
	struct dso *dso;
	u64 address; /* in the binary */
	const u8 *code; /* part of the key, since a kernel may change its code */
	struct block *next[2]; /* the block that last followed, when not taken and when taken */
	u64 count; /* executions not yet reported to the visitor */
	u64 taken; /* those of them in cached paths that went on to a direct branch's target */
	int jump; /* from its end to a direct branch's target */
	u16 size;
	u8 end, kind;
};

/* Decodes the block at @pc, unless @blocks has it. @region must hold code there. */
struct block *block_get(struct hash *blocks, const struct region *region, u64 pc);
struct block block_of_patch(struct dso *dso, const struct patch *patch);

static inline bool block_takes_atom(const struct block *block, const struct trace_unit *unit)
{
	return block->end != END_NONE && (block->end != END_WAIT || unit->idr2 & TRCIDR2_WFXMODE);
}

/* Some trace units report a jump to the next instruction as not taken, so that is exempt. */
static inline bool block_must_be_taken(const struct block *block)
{
	return block->kind && block->kind != BRANCH_COND &&
	       (block->jump || block->end != END_DIRECT);
}

#define RETURN_STACK_SIZE 16

struct return_stack {
	u64 addresses[RETURN_STACK_SIZE];
	unsigned int top, depth;
};

static inline void return_stack_push(struct return_stack *stack, u64 address)
{
	stack->addresses[stack->top++ % RETURN_STACK_SIZE] = address;
	stack->depth = min(stack->depth + 1, RETURN_STACK_SIZE);
}

static inline bool return_stack_pop(struct return_stack *stack, u64 *address)
{
	if (!stack->depth)
		return false;
	stack->depth--;
	*address = stack->addresses[--stack->top % RETURN_STACK_SIZE];
	return true;
}

#endif
