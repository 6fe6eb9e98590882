/* SPDX-License-Identifier: GPL-2.0 */
/* The types of one binary's debug information. */
#ifndef TRACEWELL_CODE_TYPES_H
#define TRACEWELL_CODE_TYPES_H

#include <elfutils/libdw.h>

#include "base/hash.h"
#include "base/text.h"

#define MAX_TYPE_NESTING 64

enum type_kind {
	TYPE_SCALAR,
	TYPE_POINTER, /* or a reference */
	TYPE_ARRAY, /* with all its dimensions as one */
	TYPE_STRUCT, /* or a class */
	TYPE_UNION,
};

struct member {
	const char *name; /* NULL for a base class, or an anonymous struct or union */
	u64 offset, size;
	struct type *type;
	bool is_bits;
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

/* The type that @die's DW_AT_type names, or NULL. A type that is only declared there is looked up. */
struct type *type_of(struct types *types, Dwarf_Die *die);
/* The innermost element of an array, or else @type. */
struct type *type_element(struct types *types, struct type *type);
bool types_are_equal(struct type *a, struct type *b);
/* With its C++ scope; NULL if it has none. The caller frees it. */
char *type_name(struct type *type);
/* Fills in @type->members. */
void type_read_members(struct types *types, struct type *type);

void types_free(struct types *types);

static inline bool type_is_record(const struct type *type)
{
	return type->kind >= TYPE_STRUCT;
}

#endif
