/* SPDX-License-Identifier: GPL-2.0 */
/* Works out what each load and store of a function points to. */
#ifndef TRACEWELL_CODE_POINTERS_H
#define TRACEWELL_CODE_POINTERS_H

#include "code/dso.h"
#include "code/locations.h"
#include "code/members.h"

/* What is known of one binary's data. It starts as zeros, but for @dso and the DWARF of @types. */
struct data_index {
	struct dso *dso;
	struct types types;
	struct statics statics;
};

struct typed_access {
	u64 pc;
	struct type *type;
	struct offsets offsets;
	u64 width;
};

struct typed_accesses {
	struct typed_access *at;
	size_t len, cap;
};

/* Lists those of @function's accesses that are to an object of a known type, by address. */
struct typed_accesses pointers_follow(struct data_index *index, Dwarf_Die *function);

#endif
