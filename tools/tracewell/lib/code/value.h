/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of a register's value without running the code, and arithmetic on that. */
#ifndef TRACEWELL_CODE_VALUE_H
#define TRACEWELL_CODE_VALUE_H

#include "code/members.h"

enum value_kind {
	VALUE_OPAQUE, /* such as the distance between two objects; nothing that is made of it is known */
	VALUE_NUMBER,
	VALUE_STATIC, /* an address in the binary */
	VALUE_FRAME, /* an offset from the stack pointer as the function was entered */
	VALUE_POINTER, /* an offset from the start of a @type */
};

/* Values of one @origin, other than 0, are @offsets.low plus @factor times the same unknown number. */
struct value {
	enum value_kind kind;
	u32 origin;
	int64_t factor;
	struct offsets offsets;
	struct type *type;
};

static inline struct value value_constant(int64_t number)
{
	return (struct value){ VALUE_NUMBER, .offsets = { number, number } };
}

/* Any number at all, which may be an address. */
static inline struct value value_unknown(u32 origin)
{
	return (struct value){ VALUE_NUMBER, origin, 1, { .stride = 1 } };
}

static inline bool value_is_constant(struct value value)
{
	return value.kind == VALUE_NUMBER && !value.offsets.stride;
}

/* To a scalar, it is taken for an array of them. */
struct value value_pointer(struct type *type, int64_t offset);
struct value value_add(struct value a, struct value b);
struct value value_subtract(struct value a, struct value b);
struct value value_scale(struct value value, int64_t factor);
/* Covers both. If @closes_loop, @new may be of a later turn than @old. */
struct value value_join(struct value old, struct value new, bool closes_loop);

#endif
