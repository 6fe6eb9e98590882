// SPDX-License-Identifier: GPL-2.0
#include "code/value.h"

/* Beyond these, numbers are no offsets. So their sums and products cannot overflow. */
#define LARGEST_OFFSET (1LL << 31)

static u64 common_divisor(u64 a, u64 b)
{
	return b ? common_divisor(b, a % b) : a;
}

static u64 distance(int64_t a, int64_t b)
{
	return a < b ? (u64)b - a : (u64)a - b;
}

static bool is_small(struct value value)
{
	return distance(value.offsets.low, 0) < LARGEST_OFFSET &&
	       distance(value.offsets.high, 0) < LARGEST_OFFSET &&
	       value.offsets.stride < LARGEST_OFFSET && value.offsets.longest < LARGEST_OFFSET &&
	       distance(value.factor, 0) < LARGEST_OFFSET;
}

static u64 longest_stride(struct offsets offsets)
{
	return offsets.longest ?: offsets.stride;
}

struct value value_pointer(struct type *type, int64_t offset)
{
	return (struct value){ VALUE_POINTER, .type = type,
			       .offsets = { offset, offset,
					    type_is_record(type) ? 0 : type->size } };
}

struct value value_add(struct value a, struct value b)
{
	struct value sum = a.kind == VALUE_NUMBER ? b : a, number = a.kind == VALUE_NUMBER ? a : b;

	if (!sum.kind || number.kind != VALUE_NUMBER || !is_small(number) ||
	    (sum.kind != VALUE_STATIC && !is_small(sum)))
		return (struct value){};
	sum.offsets.low = (int64_t)((u64)sum.offsets.low + number.offsets.low);
	sum.offsets.high = (int64_t)((u64)sum.offsets.high + number.offsets.high);
	if (!number.offsets.stride)
		return sum;
	/* With indexes that count both ways, the one that counts up is taken to lead. */
	if (!sum.offsets.stride || !(number.offsets.flags & COUNTS_DOWN))
		sum.offsets.flags = (sum.offsets.flags & ~COUNTS_DOWN) | number.offsets.flags;
	if (!sum.offsets.stride || (sum.origin && sum.origin == number.origin)) {
		sum.offsets.longest = sum.offsets.stride ? 0 : number.offsets.longest;
		sum.factor = (sum.offsets.stride ? sum.factor : 0) + number.factor;
		sum.offsets.stride = number.origin ? distance(sum.factor, 0) :
						     number.offsets.stride;
		sum.origin = number.origin;
		return sum;
	}
	sum.offsets.longest = max(longest_stride(sum.offsets), longest_stride(number.offsets));
	sum.offsets.stride = common_divisor(sum.offsets.stride, number.offsets.stride);
	sum.origin = 0;
	sum.factor = 0;
	return sum;
}

struct value value_subtract(struct value a, struct value b)
{
	/* An index that counts down may start at the end of its array, where the next member is. */
	if (a.kind != VALUE_NUMBER && b.offsets.stride &&
	    (a.kind != VALUE_POINTER || b.offsets.stride % a.type->size))
		return (struct value){};
	return value_add(a, value_scale(b, -1));
}

struct value value_scale(struct value value, int64_t factor)
{
	int64_t first, last;

	if (factor == 1)
		return value;
	if (value.kind != VALUE_NUMBER || !is_small(value) || !is_small(value_constant(factor)))
		return (struct value){};
	first = value.offsets.low * factor;
	last = value.offsets.high * factor;
	value.offsets.low = factor < 0 ? last : first;
	value.offsets.high = factor < 0 ? first : last;
	value.offsets.stride *= distance(factor, 0);
	value.offsets.longest *= distance(factor, 0);
	if (factor < 0 && value.offsets.stride)
		value.offsets.flags ^= COUNTS_DOWN;
	value.factor *= factor;
	return value;
}

static bool is_null(struct value value)
{
	return value_is_constant(value) && !value.offsets.low;
}

/*
 * A loop's first two turns show its way, and the others add only their step, which must stay within an
 * array. That also tells them from an arm of an "if" that jumps back, with a pointer into another array.
 */
static bool value_take_step(struct value *old, struct value new, u64 stride)
{
	u64 step = distance(old->offsets.low, new.offsets.low);

	if (step <= stride || (old->type && step % old->type->size == 0))
		return true;
	old->offsets.longest = max(old->offsets.longest, step);
	return old->kind == VALUE_NUMBER || new.offsets.low > old->offsets.low;
}

struct value value_join(struct value old, struct value new, bool closes_loop)
{
	struct offsets *offsets = &old.offsets;
	u64 stride;

	if ((is_null(old) && new.kind == VALUE_POINTER) ||
	    (is_null(new) && old.kind == VALUE_POINTER))
		return is_null(old) ? new : old;
	if (old.kind != new.kind || (old.type && !types_are_equal(old.type, new.type)) || !old.kind)
		return (struct value){};
	if (old.origin != new.origin || old.factor != new.factor ||
	    offsets->low != new.offsets.low) {
		old.origin = 0;
		old.factor = 0;
	}
	stride = common_divisor(common_divisor(offsets->stride, new.offsets.stride),
				distance(offsets->low, new.offsets.low));
	if (!closes_loop || !offsets->stride || !new.offsets.stride) {
		offsets->low = new.offsets.low < offsets->low ? new.offsets.low : offsets->low;
		offsets->high = new.offsets.high > offsets->high ? new.offsets.high : offsets->high;
	} else if (!value_take_step(&old, new, stride)) {
		return (struct value){};
	}
	offsets->stride = stride;
	offsets->longest = max(offsets->longest, new.offsets.longest);
	offsets->flags = ((offsets->flags | new.offsets.flags) & ~IN_ARRAY) |
			 (offsets->flags & new.offsets.flags);
	return old;
}
