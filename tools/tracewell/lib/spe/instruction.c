// SPDX-License-Identifier: GPL-2.0
/*
 * A CPU may sample parts of instructions, or two that it fused, and a breakpoint or a probe stands
 * in for any instruction. So only loads, stores and branches are evidence, and only what the
 * architecture rules out is a conflict.
 */
#include "code/transfer.h"
#include "spe/instruction.h"

#define NOP 0xd503201f

#define LOADS  BIT(OP_LOAD)
#define STORES BIT(OP_STORE)

static bool instruction_is(u32 instruction, u32 mask, u32 value)
{
	return (instruction & mask) == value;
}

/* Which of LOADS and STORES it may do, by the groups of the A64 encoding index. */
static inline u32 instruction_accesses(u32 instruction)
{
	bool is_vector = instruction & BIT(26);

	if (!instruction_is(instruction, 0x0a000000, 0x08000000))
		return instruction_is(instruction, 0x9e000000, 0x84000000) /* SVE */ ||
				       instruction_is(instruction, 0xfe000000,
						      0xe0000000) /* SME */ ?
			       LOADS | STORES :
			       0;
	if (instruction_is(instruction, 0x38000000, 0x28000000)) /* pairs */
		return instruction & BIT(22) ? LOADS : STORES;
	/* The rest has atomics, authenticated loads and prefetches, and then the plain forms. */
	if (!instruction_is(instruction, 0x38000000, 0x38000000) ||
	    instruction_is(instruction, 0xc4c00000, 0xc0800000) ||
	    (instruction_is(instruction, 0x01200000, 0x00200000) && bits(instruction, 11, 10) != 2))
		return LOADS | STORES;
	return bits(instruction, is_vector ? 22 : 23, 22) ? LOADS : STORES;
}

static bool is_indirect(u32 instruction)
{
	return instruction_is(instruction, 0xfe000000, 0xd6000000) ||
	       instruction_is(instruction, 0xff000000, 0x55000000);
}

/* These trap, maintain caches, or reach memory in place of a register. */
static bool is_system(u32 instruction)
{
	return instruction_is(instruction, 0xfe000000, 0xd4000000) && instruction != NOP;
}

/* For an instruction that does not itself make the record's access. */
static enum agreement access_agrees(const struct spe_record *record, u32 instruction, u32 next)
{
	bool may_use_stack = is_indirect(instruction) ||
			     instruction_is(instruction, 0xfc000000, 0x94000000);

	/* Calls and returns use the guarded control stack, and ADRP may be fused with its user. */
	if (is_system(instruction) ||
	    (may_use_stack && !(record->ops & (BIT(OP_GP) | BIT(OP_SIMD)))) ||
	    (instruction_is(instruction, 0x9f000000, 0x90000000) &&
	     instruction_accesses(next) & record->ops))
		return NO_EVIDENCE;
	return CONFLICTS;
}

/* @instruction lies @after bytes after the record's PC. */
static bool leads_there(const struct spe_record *record, u32 instruction, int after)
{
	int top = offset_top(instruction), low = top == 25 ? 0 : 5;
	u64 distance = spe_get(record, SPE_TARGET) - record->pc - after;

	if (!spe_has(record, SPE_TARGET) ||
	    distance == 4 * sign_extend(bits(instruction, top, low), top - low))
		return true;
	return top != 25 && (!spe_has(record, SPE_EVENTS) || record->events & BIT(EVENT_NOT_TAKEN));
}

static enum agreement branch_agrees(const struct spe_record *record, u32 instruction, u32 next,
				    bool is_linked)
{
	bool indirect = record->ops & BIT(OP_INDIRECT);

	if (is_indirect(instruction))
		return indirect ? AGREES : CONFLICTS;
	if (offset_top(instruction))
		return !indirect && (!is_linked || leads_there(record, instruction, 0)) ? AGREES :
											  CONFLICTS;
	/* A comparison may be fused with the branch after it. */
	if (is_system(instruction) ||
	    (record->ops & BIT(OP_COND) && offset_top(next) == 23 &&
	     !instruction_accesses(instruction) && leads_there(record, next, 4)))
		return NO_EVIDENCE;
	return CONFLICTS;
}

enum agreement instruction_agrees(const struct spe_record *record, const u8 *code, size_t size,
				  bool is_linked)
{
	struct span rest = { code, size };
	u32 instruction = span_u32(&rest), next;

	if (instruction_accesses(instruction) & record->ops)
		return AGREES;
	next = span_u32(&rest);
	if (record->ops & (LOADS | STORES))
		return access_agrees(record, instruction, next);
	if (record->ops & BIT(OP_BRANCH))
		return branch_agrees(record, instruction, next, is_linked);
	return NO_EVIDENCE;
}
