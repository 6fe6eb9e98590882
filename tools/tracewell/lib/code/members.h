/* SPDX-License-Identifier: GPL-2.0 */
/* Which member of a type lies at the offsets that an access may have. */
#ifndef TRACEWELL_CODE_MEMBERS_H
#define TRACEWELL_CODE_MEMBERS_H

#include "code/types.h"

enum offsets_flag {
	COUNTS_DOWN = BIT(0), /* the index was subtracted, so the others lie below */
	IN_ARRAY = BIT(1), /* a variable shows that more objects follow the first */
	MAY_BE_CAST = BIT(2), /* a variable takes the whole object for scalars */
	AMONG_VARIABLES = BIT(3), /* the object was found by its place, so another may be meant */
};

/* Some offsets from @low on, at least up to @high, that are @stride apart. With 0, just one. */
struct offsets {
	int64_t low, high;
	u64 stride;
	u64 longest; /* of the strides of several indexes, which @stride divides; else 0 */
	u64 flags;
};

/* What an access finds in a type. */
struct found_member {
	u64 offset; /* of the member, in the first element of every array */
	struct type *type; /* NULL unless the access is of just that scalar */
};

/*
 * Returns false unless all of @offsets lead to one member. Beyond @type, they must be a stride that
 * shows an array of it. If @path is not NULL, the member's is added to it, as "rows[].head.next".
 */
bool type_find_member(struct types *types, struct type *type, struct offsets offsets, u64 width,
		      struct found_member *found, struct text *path);
/* Whether @outer has an @inner at @offsets. */
bool type_holds(struct types *types, struct type *outer, struct offsets offsets,
		struct type *inner);

#endif
