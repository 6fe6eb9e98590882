/* SPDX-License-Identifier: GPL-2.0 */
/* What an A64 instruction that is no load, store or branch does to the general registers. */
#ifndef TRACEWELL_CODE_EFFECTS_H
#define TRACEWELL_CODE_EFFECTS_H

#include "code/transfer.h"
#include "code/value.h"

#define NR_REGISTERS 32 /* the last is the stack pointer */
#define NR_SPILLS    32

struct registers {
	/* After the registers come the places in the stack frame to which pointers are spilled. */
	struct value x[NR_REGISTERS + NR_SPILLS];
};

static inline struct value register_or_zero(const struct registers *registers, u64 number)
{
	return number == REGISTER_SP ? value_constant(0) : registers->x[number];
}

/* A result that it cannot follow is a new unknown number, of @origin. */
void effects_apply(struct registers *registers, u32 instruction, u64 pc, u32 origin);

#endif
