/* SPDX-License-Identifier: GPL-2.0 */
/* The types of one binary's debug information, and which member lies at an offset. */
#ifndef TRACEWELL_CODE_TYPES_H
#define TRACEWELL_CODE_TYPES_H

#include <elfutils/libdw.h>

#include "base/hash.h"
#include "base/text.h"

enum type_kind {
	TYPE_SCALAR,
	TYPE_POINTER, /* or a reference */
	TYPE_ARRAY, /* with all its dimensions as one */
	TYPE_STRUCT, /* or a class */
	TYPE_UNION,
};

struct type {
	const void *named_at; /* the key: the entry that refers to it, which may be a typedef */
	Dwarf_Die die;
	enum type_kind kind;
	u64 size; /* 0 if it is not known */
	const char *alias; /* that typedef, or NULL */
	bool has_members;
	DECLARE_VEC(struct member) members;
};

/* It starts as zeros, but for @dwarf. */
struct types {
	Dwarf *dwarf;
	struct hash by_die;
	bool has_definitions;
	DECLARE_VEC(struct definition) definitions; /* by name */
};

/* Some offsets from @low on, at least up to @high, that are @stride apart. With 0, just one. */
struct offsets {
	int64_t low, high;
	u64 stride;
};

/* What an access finds in a type. */
struct found_member {
	u64 offset; /* of the member, in the first element of every array */
	struct type *type; /* NULL unless the access is of just that scalar */
};

/* The type that @die's DW_AT_type names, or NULL. A type that is only declared there is looked up. */
struct type *type_of(struct types *types, Dwarf_Die *die);
/* The innermost element of an array, or else @type. */
struct type *type_element(struct types *types, struct type *type);
bool types_are_equal(struct type *a, struct type *b);
/* With its C++ scope; NULL if it has none. The caller frees it. */
char *type_name(struct type *type);

/*
 * Returns false unless all of @offsets lead to one member. Beyond @type, they must be a stride that
 * shows an array of it. If @path is not NULL, the member's is added to it, as "rows[].head.next".
 */
bool type_find_member(struct types *types, struct type *type, struct offsets offsets, u64 width,
		      struct found_member *found, struct text *path);
/* Whether @outer has an @inner at @offsets. */
bool type_holds(struct types *types, struct type *outer, struct offsets offsets,
		struct type *inner);

void types_free(struct types *types);

static inline bool type_is_record(const struct type *type)
{
	return type->kind >= TYPE_STRUCT;
}

#endif
