/* SPDX-License-Identifier: GPL-2.0 */
/* Where debug information puts variables: at fixed addresses, in registers, and in stack frames. */
#ifndef TRACEWELL_CODE_LOCATIONS_H
#define TRACEWELL_CODE_LOCATIONS_H

#include "code/types.h"

#define FROM_FRAME_BASE (-1)
#define FROM_ENTRY_SP	(-2) /* the stack pointer as the function was entered */

struct static_variable {
	u64 address;
	Dwarf_Die die;
};

struct statics {
	bool is_read;
	DECLARE_VEC(struct static_variable) all;
};

/* For the code from @start to @end, an object of @type begins @offset bytes after @base. */
struct located_object {
	u64 start, end;
	struct type *type;
	int base; /* a register, or FROM_FRAME_BASE */
	int64_t offset;
	bool is_pointed_to; /* so there may be more of them, as in an array */
};

struct locals {
	DECLARE_VEC(struct located_object) objects;
	DECLARE_VEC(u64) labels; /* the addresses of the source's */
	int frame_base; /* a register, or FROM_ENTRY_SP; FROM_FRAME_BASE if it is not known */
	int64_t frame_offset;
};

/* Returns the variable that has the byte at @address, or NULL. */
struct static_variable *statics_find(struct statics *statics, struct types *types, u64 address);

/* Of a function and all that is inlined into it. The caller frees both vectors. */
void locals_read(struct locals *locals, struct types *types, Dwarf_Die *function);

#endif
