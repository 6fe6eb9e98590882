// SPDX-License-Identifier: GPL-2.0
#include <endian.h>

#include "etm/block.h"

#define MAX_BLOCK_SIZE 4096

/* The P0 instructions, for each of which the trace has an atom. All are in one encoding group. */
static const struct waypoint {
	u32 mask, value;
	u8 end, kind;
	u8 high, low; /* the bits that hold the branch offset */
} waypoints[] = {
	{ 0xff000000, 0x54000000, END_DIRECT, BRANCH_COND, 23, 5 }, /* B.cond, BC.cond */
	{ 0x7e000000, 0x34000000, END_DIRECT, BRANCH_COND, 23, 5 }, /* CBZ, CBNZ */
	{ 0x7e000000, 0x36000000, END_DIRECT, BRANCH_COND, 18, 5 }, /* TBZ, TBNZ */
	{ 0x7f000000, 0x74000000, END_DIRECT, BRANCH_COND, 13, 5 }, /* CB<cc>, registers */
	{ 0x7f000000, 0x75000000, END_DIRECT, BRANCH_COND, 13, 5 }, /* CB<cc>, immediate */
	{ 0xfc000000, 0x14000000, END_DIRECT, BRANCH_JUMP, 25, 0 }, /* B */
	{ 0xfc000000, 0x94000000, END_DIRECT, BRANCH_CALL, 25, 0 }, /* BL */
	{ 0xfefff000, 0xd61f0000, END_INDIRECT, BRANCH_JUMP }, /* BR, and its authenticated forms */
	/* BLR, and its authenticated forms. */
	{ 0xfefff000, 0xd63f0000, END_INDIRECT, BRANCH_CALL },
	/* RET, and its authenticated forms. */
	{ 0xfffff000, 0xd65f0000, END_INDIRECT, BRANCH_RETURN },
	{ 0xffc0001f, 0x5500001f, END_INDIRECT, BRANCH_RETURN }, /* RETAASPPC, RETABSPPC */
	{ 0xfffff000, 0xd69f0000, END_INDIRECT, BRANCH_ERET }, /* ERET, ERETAA, ERETAB */
	{ 0xfffffbff, 0xd6ff03e0, END_INDIRECT, BRANCH_ERET }, /* TEXIT */
	{ 0xfffff0ff, 0xd50330df, END_BARRIER }, /* ISB */
	{ 0xffffffe0, 0xd5233060, END_BARRIER }, /* TSTART */
	{ 0xffffffdf, 0xd503205f, END_WAIT }, /* WFE, WFI */
	{ 0xffffffc0, 0xd5031000, END_WAIT }, /* WFET, WFIT */
};

static const struct waypoint *find_waypoint(u32 instruction)
{
	if (bits(instruction, 28, 26) != 5)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(waypoints); i++)
		if ((instruction & waypoints[i].mask) == waypoints[i].value)
			return &waypoints[i];
	return NULL;
}

/* Matches BRK and UDF. Padding and unmapped pages read as UDF. */
static bool block_traps(u32 instruction)
{
	return instruction <= UINT16_MAX || (instruction & 0xffe0001f) == 0xd4200000;
}

static void decode_block(struct block *block, const u8 *code, u64 size)
{
	const struct waypoint *waypoint = NULL;
	u32 instruction = 0;

	for (; !waypoint && block->size + 4U <= size; block->size += 4) {
		instruction = load_le(code + block->size, 4);
		if (block_traps(instruction)) {
			block->end = block->size ? END_NONE : END_TRAP;
			return;
		}
		waypoint = find_waypoint(instruction);
	}
	block->end = waypoint ? waypoint->end : END_NONE;
	block->kind = waypoint ? waypoint->kind : BRANCH_NONE;
	if (block->end != END_DIRECT)
		return;
	block->jump = 4 * (int)sign_extend(bits(instruction, waypoint->high, waypoint->low),
					   waypoint->high - waypoint->low) -
		      4;
	if (block->jump == -4 && block->dso->kind == DSO_MODULE)
		block->end = END_UNLINKED;
}

struct block *block_get(struct hash *blocks, const struct region *region, u64 pc)
{
	u64 into = pc - region->start;
	const struct block key = { region->dso, pc - region->bias, region->code + into };
	struct block *block = hash_add(blocks, &key, offsetof(struct block, next), sizeof(key));

	if (!block->size)
		decode_block(block, block->code, min(region->size - into, MAX_BLOCK_SIZE));
	return block;
}

struct block block_of_patch(struct dso *dso, const struct patch *patch)
{
	struct block block = { dso, patch->address };
	u32 code = htole32(patch->instruction);
	int offset;

	decode_block(&block, (const u8 *)&code, sizeof(code));
	/* An instruction of zero also stands for a replacement that the file lacks. */
	if (block.end == END_TRAP)
		return (struct block){ dso, patch->address, .size = 4, .end = END_NONE };
	offset = block.jump + 4;
	if (block.end == END_DIRECT && (offset < -patch->before || offset > patch->after))
		block.jump = (int)((u32)block.jump + patch->moved);
	return block;
}
