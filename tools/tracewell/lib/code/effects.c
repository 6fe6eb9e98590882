// SPDX-License-Identifier: GPL-2.0
/*
 * This follows only what compilers use to make addresses. It takes the extension of an index for no
 * change, since an index that changed by it would be out of bounds.
 */
#include "code/effects.h"

#define IS_WIDE	   BIT(31)
#define SUBTRACTS  BIT(30)
#define SETS_FLAGS BIT(29)

struct operands {
	u32 instruction;
	u64 pc;
	struct value n, m, a; /* the registers of bits 9:5, 20:16 and 14:10 */
	struct value n_or_sp, d, unknown;
};

static struct value add_or_subtract(u32 instruction, struct value a, struct value b)
{
	return instruction & SUBTRACTS ? value_subtract(a, b) : value_add(a, b);
}

static struct value shifted(struct value value, u64 amount)
{
	return amount < 31 ? value_scale(value, 1L << amount) : (struct value){};
}

static struct value of_pc_relative(const struct operands *in)
{
	u64 offset = sign_extend(bits(in->instruction, 23, 5) << 2 | bits(in->instruction, 30, 29),
				 20);
	struct value value = value_constant((int64_t)(in->instruction & IS_WIDE ?
							      (in->pc & -KIB(4)) + (offset << 12) :
							      in->pc + offset));

	value.kind = VALUE_STATIC;
	return value;
}

static struct value of_add_immediate(const struct operands *in)
{
	u64 number = bits(in->instruction, 21, 10) << (in->instruction & BIT(22) ? 12 : 0);

	return add_or_subtract(in->instruction, in->n_or_sp, value_constant((int64_t)number));
}

static struct value of_move_wide(const struct operands *in)
{
	u64 shift = 16 * bits(in->instruction, 22, 21), number = bits(in->instruction, 20, 5)
								 << shift;

	if (bits(in->instruction, 30, 29) == 3 && !value_is_constant(in->d))
		return in->unknown;
	if (bits(in->instruction, 30, 29) == 3)
		number |= in->d.offsets.low & ~(0xffffULL << shift);
	return value_constant((int64_t)(bits(in->instruction, 30, 29) ? number : ~number));
}

/* A mask with its ones in one run, as of a hash, leaves a multiple of its lowest bit. */
static struct value of_and_immediate(const struct operands *in)
{
	u64 size = in->instruction & IS_WIDE ? 64 : 32, ones = bits(in->instruction, 15, 10) + 1;
	u64 lowest = (size - bits(in->instruction, 21, 16)) % size;

	if (!!(in->instruction & BIT(22)) != (size == 64) || lowest + ones > size || lowest > 16)
		return in->unknown;
	return shifted(in->unknown, lowest);
}

/* LSL, SBFIZ, UBFIZ and the extensions. */
static struct value of_bit_field(const struct operands *in)
{
	u64 size = in->instruction & IS_WIDE ? 64 : 32;
	u64 rotation = bits(in->instruction, 21, 16), top = bits(in->instruction, 15, 10);
	bool is_whole = top >= 31 || top + 1 == rotation;

	if (rotation && top >= rotation)
		return in->unknown;
	return shifted(is_whole ? in->n : in->unknown, (size - rotation) % size);
}

static struct value of_move(const struct operands *in)
{
	return in->m;
}

static struct value of_add_shifted(const struct operands *in)
{
	struct value addend = bits(in->instruction, 23, 22) ?
				      in->unknown :
				      shifted(in->m, bits(in->instruction, 15, 10));

	return add_or_subtract(in->instruction, in->n, addend);
}

static struct value of_add_extended(const struct operands *in)
{
	struct value addend = in->instruction & BIT(14) ? in->m : in->unknown;

	return add_or_subtract(in->instruction, in->n_or_sp,
			       shifted(addend, bits(in->instruction, 12, 10)));
}

static struct value of_select(const struct operands *in)
{
	return value_join(in->n, in->m, false);
}

static struct value of_multiply_add(const struct operands *in)
{
	struct value product = in->unknown;

	if (value_is_constant(in->m))
		product = value_scale(in->n, in->m.offsets.low);
	else if (value_is_constant(in->n))
		product = value_scale(in->m, in->n.offsets.low);
	return in->instruction & BIT(15) ? value_subtract(in->a, product) :
					   value_add(in->a, product);
}

static struct value of_any_other(const struct operands *in)
{
	return in->unknown;
}

/* The first that matches counts. Each writes the register of bits 4:0, unless it has no function. */
static const struct effect {
	u32 mask, match;
	struct value (*result)(const struct operands *in);
	bool may_write_sp;
} effects[] = {
	{ 0x1f000000, 0x10000000, of_pc_relative },
	{ 0x1f800000, 0x11000000, of_add_immediate, true },
	{ 0x7f800000, 0x12000000, of_and_immediate, true },
	{ 0x7f800000, 0x72000000, of_and_immediate },
	{ 0x1f800000, 0x12800000, of_move_wide },
	{ 0x3f800000, 0x13000000, of_bit_field },
	{ 0x1c000000, 0x10000000, of_any_other }, /* with an immediate */
	{ 0x7fe0ffe0, 0x2a0003e0, of_move },
	{ 0x1f200000, 0x0b000000, of_add_shifted },
	{ 0x1fe00000, 0x0b200000, of_add_extended, true },
	{ 0x1fe00000, 0x1a400000 }, /* conditional compares */
	{ 0x7fe00c00, 0x1a800000, of_select },
	{ 0x7fe00000, 0x1b000000, of_multiply_add },
	{ 0xff600000, 0x9b200000, of_multiply_add },
	{ 0x0e000000, 0x0a000000, of_any_other }, /* with registers */
	{ 0x5f26fc00, 0x1e220000 }, /* an integer becomes floating point */
	{ 0x5f27fc00, 0x1e270000 },
	{ 0x5f20fc00, 0x1e200000, of_any_other }, /* and the other way round */
	{ 0x5f200000, 0x1e000000, of_any_other },
	{ 0xbfe0ec00, 0x0e002c00, of_any_other }, /* SMOV, UMOV */
	{ 0xffe00000, 0xd5200000, of_any_other }, /* MRS */
	{ 0xffa0f000, 0x04205000, of_any_other, true }, /* ADDVL and its like */
	{ 0x1e000000, 0x04000000, of_any_other }, /* a few of SVE's do */
};

void effects_apply(struct registers *registers, u32 instruction, u64 pc, u32 origin)
{
	const struct effect *effect = effects, *end = effects + ARRAY_SIZE(effects);
	u64 d = bits(instruction, 4, 0), n = bits(instruction, 9, 5);
	struct value result;

	while (effect < end && (instruction & effect->mask) != effect->match)
		effect++;
	if (effect == end || !effect->result ||
	    (d == REGISTER_SP && (!effect->may_write_sp || instruction & SETS_FLAGS)))
		return;
	result = effect->result(&(struct operands){
		instruction, pc, register_or_zero(registers, n),
		register_or_zero(registers, bits(instruction, 20, 16)),
		register_or_zero(registers, bits(instruction, 14, 10)), registers->x[n],
		register_or_zero(registers, d), value_unknown(origin) });
	/* Half of an address, or of a distance, is only a number. */
	if (!(instruction & IS_WIDE) && effect->result != of_pc_relative &&
	    result.kind != VALUE_NUMBER)
		result = value_unknown(origin);
	registers->x[d] = result;
}
