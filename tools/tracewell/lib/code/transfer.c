// SPDX-License-Identifier: GPL-2.0
#include "code/transfer.h"

#define IS_VECTOR BIT(26)
#define IS_LOAD	  BIT(22)

static u32 register_bit(u32 instruction, int low)
{
	return BIT(bits(instruction, low + 4, low));
}

/* @mode is 1 for an offset that applies after the access, and 3 for one that stays in the base. */
static void transfer_index(struct transfer *transfer, int offset, u64 mode)
{
	transfer->offset = mode == 1 ? 0 : offset;
	transfer->writes_back = mode & 1;
	transfer->step = offset;
}

static void of_pair(struct transfer *transfer, u32 instruction)
{
	unsigned int opc = bits(instruction, 31, 30);
	bool is_vector = instruction & IS_VECTOR, is_load = instruction & IS_LOAD;
	bool has_tag = !is_vector && opc == 1 && !is_load;

	transfer->bytes = is_vector ? 4 << opc : !opc || (opc == 1 && is_load) ? 4 : 8;
	transfer->registers = 2;
	transfer_index(transfer,
		       (int)(sign_extend(bits(instruction, 21, 15), 6) *
			     (transfer->bytes << has_tag)),
		       bits(instruction, 24, 23));
	transfer->fills = is_load && !is_vector;
	transfer->spills = !is_load && !is_vector;
	if (transfer->fills)
		transfer->written = register_bit(instruction, 0) | register_bit(instruction, 10);
}

static void of_structures(struct transfer *transfer, u32 instruction)
{
	static const u8 registers[16] = { 4, [2] = 4, [4] = 3, [6] = 3, 1, 2, [10] = 2 };
	unsigned int scale = bits(instruction, 15, 14), size = bits(instruction, 11, 10);

	if (instruction & BIT(24)) {
		/* One element for each register, which goes to one lane or to all. */
		if (scale == 3 || (scale == 2 && size & 1))
			scale = scale == 3 ? size : 3;
		transfer->bytes = 1 << scale;
		transfer->registers = 2 * bits(instruction, 13, 13) + bits(instruction, 21, 21) + 1;
	} else {
		transfer->bytes = instruction & BIT(30) ? 16 : 8;
		transfer->registers = max(registers[bits(instruction, 15, 12)], 1);
	}
	transfer->writes_back = instruction & BIT(23);
	transfer->step = (int)(transfer->bytes * transfer->registers);
	if (bits(instruction, 20, 16) != REGISTER_SP)
		transfer->stepper = (int)bits(instruction, 20, 16);
}

/* Exclusive and ordered accesses, and compare and swap. */
static void of_exclusive(struct transfer *transfer, u32 instruction)
{
	bool is_pair = (instruction & 0x00a00000) == 0x00200000;
	u32 status = register_bit(instruction, 16);

	transfer->bytes = is_pair ? 4 << bits(instruction, 30, 30) : 1 << bits(instruction, 31, 30);
	transfer->registers = 1 + is_pair;
	transfer->fills = instruction & IS_LOAD && !(instruction & BIT(21));
	transfer->written = status | (is_pair ? status << 1 : 0);
	if (instruction & IS_LOAD)
		transfer->written |= register_bit(instruction, 0) | register_bit(instruction, 10);
}

static void of_one_register(struct transfer *transfer, u32 instruction)
{
	unsigned int size = bits(instruction, 31, 30), opc = bits(instruction, 23, 22);
	u64 mode = bits(instruction, 11, 10);
	bool is_vector = instruction & IS_VECTOR;

	transfer->fills = !is_vector && opc && !(size == 3 && opc == 2);
	transfer->spills = !is_vector && !opc &&
			   (instruction & BIT(24) || !(instruction & BIT(21)));
	size = is_vector && opc & 2 ? 4 : size;
	transfer->bytes = 1 << size;
	if (instruction & BIT(24) && instruction & BIT(29)) {
		transfer->offset = (int)bits(instruction, 21, 10) << size;
	} else if (!(instruction & BIT(21))) {
		transfer_index(transfer, (int)sign_extend(bits(instruction, 20, 12), 8), mode);
	} else if (mode == 2) {
		transfer->index = (int)bits(instruction, 20, 16);
		transfer->shift = instruction & BIT(12) ? (int)size : 0;
	} else if (!mode) { /* atomics */
		transfer->bytes = 1 << bits(instruction, 31, 30);
		transfer->fills = !is_vector;
	} else { /* authenticated */
		transfer->written = register_bit(instruction, 0) | register_bit(instruction, 5);
		transfer->base = NO_REGISTER;
		transfer->fills = false;
	}
	if (transfer->fills)
		transfer->written = register_bit(instruction, 0);
}

struct transfer transfer_of(u32 instruction)
{
	struct transfer transfer = { 1, 1, (int)bits(instruction, 9, 5), NO_REGISTER,
				     .stepper = NO_REGISTER };

	if ((instruction & 0x3a000000) == 0x28000000) {
		of_pair(&transfer, instruction);
	} else if ((instruction & 0xbe000000) == 0x0c000000) {
		of_structures(&transfer, instruction);
	} else if ((instruction & 0x3f000000) == 0x08000000) {
		of_exclusive(&transfer, instruction);
	} else if ((instruction & 0x3a000000) == 0x38000000 ||
		   (instruction & 0x3f200c00) == 0x19000000) { /* ordered, with an offset */
		of_one_register(&transfer, instruction);
	} else {
		/* Only a literal has no register beside the first. */
		transfer.base = NO_REGISTER;
		transfer.written = register_bit(instruction, 0);
		if ((instruction & 0x3b000000) != 0x18000000)
			transfer.written |= register_bit(instruction, 5) |
					    register_bit(instruction, 16);
	}
	transfer.written &= ~BIT(REGISTER_SP);
	return transfer;
}
