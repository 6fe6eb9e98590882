/* SPDX-License-Identifier: GPL-2.0 */
/* Takes apart A64 loads, stores and direct branches, by the groups of the encoding index. */
#ifndef TRACEWELL_CODE_TRANSFER_H
#define TRACEWELL_CODE_TRANSFER_H

#include "base/util.h"

#define NO_REGISTER (-1)
#define REGISTER_SP 31 /* or the zero register, by the instruction */

struct transfer {
	unsigned int bytes; /* for each register; 1 if that is not known */
	unsigned int registers;
	/* The address is @base + @offset + (@index << @shift). */
	int base, index, shift;
	int offset;
	/* With @writes_back, @base then grows by @step, or by the register @stepper. */
	bool writes_back;
	int step, stepper;
	u32 written; /* a bit for each other general register that it may change */
	bool fills; /* those of bits 4:0 and 14:10 get the bytes, as they are or extended */
	bool spills; /* or they are stored */
};

static inline bool is_transfer(u32 instruction)
{
	return (instruction & 0x0a000000) == 0x08000000;
}

/* The top bit of a direct branch's offset, or 0. */
static inline int offset_top(u32 instruction)
{
	if ((instruction & 0x7c000000) == 0x14000000) /* B, BL */
		return 25;
	if ((instruction & 0xff000000) == 0x54000000 || (instruction & 0x7e000000) == 0x34000000)
		return 23; /* B.cond, CBZ, CBNZ */
	if ((instruction & 0x7e000000) == 0x36000000) /* TBZ, TBNZ */
		return 18;
	return (instruction & 0x7e000000) == 0x74000000 ? 13 : 0; /* CB<cc> */
}

/* Its base is NO_REGISTER unless the address is as above. */
struct transfer transfer_of(u32 instruction);

#endif
