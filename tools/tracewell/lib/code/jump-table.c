// SPDX-License-Identifier: GPL-2.0
/*
 * GCC and clang compare the case's number with the last, load an entry of 1, 2 or 4 bytes, and add
 * a multiple of that to an address in the code.
 */
#include "code/jump-table.h"

#define MAX_ENTRIES 4096

void jump_table_note(struct jump_table *table, u32 instruction, const struct registers *registers)
{
	if (is_transfer(instruction)) {
		struct transfer load = transfer_of(instruction);

		if (!load.fills || load.base == NO_REGISTER || load.index == NO_REGISTER ||
		    registers->x[load.base].kind != VALUE_STATIC)
			return;
		table->address = registers->x[load.base].offsets.low;
		table->bytes = load.bytes;
		table->is_signed = instruction & BIT(23);
	} else if ((instruction & 0x7fc0001f) == 0x7100001f) { /* CMP with an immediate */
		table->count = bits(instruction, 21, 10) + 1;
	} else if ((instruction & 0xffe08000) == 0x8b208000) { /* ADD that extends a sign */
		table->is_signed = true;
	}
}

u64 jump_table_target(const struct jump_table *table, const struct image *image,
		      struct value destination, u64 number)
{
	u64 address = table->address + number * table->bytes, entry;
	const struct segment *segment = image_segment(image, address);

	if (!table->address || table->bytes > 4 || destination.kind != VALUE_STATIC ||
	    number >= (table->count ?: MAX_ENTRIES) || !segment ||
	    address - segment->address + table->bytes > segment->size)
		return 0;
	entry = load_le(segment->data + (address - segment->address), table->bytes);
	if (table->is_signed)
		entry = sign_extend(entry, (int)(8 * table->bytes - 1));
	return destination.offsets.low + entry * destination.offsets.stride;
}
