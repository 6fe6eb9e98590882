/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the table of offsets that a compiler makes for a switch. */
#ifndef TRACEWELL_CODE_JUMP_TABLE_H
#define TRACEWELL_CODE_JUMP_TABLE_H

#include "code/effects.h"
#include "code/image.h"

/* What the instructions before an indirect jump have shown. It starts as zeros. */
struct jump_table {
	u64 address, count; /* 0 if not known */
	unsigned int bytes; /* of an entry */
	bool is_signed;
};

/* Takes in an instruction, with the registers before it. */
void jump_table_note(struct jump_table *table, u32 instruction, const struct registers *registers);

/* Where entry @number leads a jump to @destination. Returns 0 after the last that there can be. */
u64 jump_table_target(const struct jump_table *table, const struct image *image,
		      struct value destination, u64 number);

#endif
