/* SPDX-License-Identifier: GPL-2.0 */
/* Names the field of a struct that a sampled access was of, from debug information. */
#ifndef TRACEWELL_CODE_FIELDS_H
#define TRACEWELL_CODE_FIELDS_H

#include "code/dso.h"

#define NOT_STATIC UINT64_MAX

/* Equal fields have equal pointers, which last until fields_free(). */
struct field {
	const char *type; /* the outermost that is known */
	const char *name; /* the path in that, or a variable that is no struct */
	u64 offset;
	u64 is_variable;
};

/* It starts as zeros, and must be freed before a binary is unloaded. Not thread-safe. */
struct fields {
	struct hash binaries, all;
	struct strings names;
	bool has_outline_atomics;
};

/*
 * The access of the instruction at @pc in @dso, which may be NULL. @data is its address as @dso was
 * linked, or NOT_STATIC if it cannot be in @dso. Returns NULL where the field cannot be told.
 */
const struct field *fields_find(struct fields *fields, struct dso *dso, u64 pc, u64 data);
void fields_free(struct fields *fields);

/* As "stats.hits". The caller frees it. */
static inline char *field_label(const struct field *field)
{
	return field->is_variable ? xstrdup(field->name) :
				    concat(field->type, ".", field->name, NULL);
}

#endif
