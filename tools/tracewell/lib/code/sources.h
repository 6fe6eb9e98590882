/* SPDX-License-Identifier: GPL-2.0 */
/* Where code comes from: its file and line, and the functions that were inlined to make it. */
#ifndef TRACEWELL_CODE_SOURCES_H
#define TRACEWELL_CODE_SOURCES_H

#include "base/hash.h"
#include "base/strings.h"
#include "code/lines.h"

/* @path begins with the compiler's directory, or is NULL if the line is not known. */
struct source_line {
	const char *path;
	int number;
};

/* One copy of a function's code, on its own or inlined. */
struct instance {
	Dwarf_Die die;
	struct instance *caller; /* into which it is inlined, or NULL */
	const char *name; /* demangled */
	struct source_line declared, called;
};

struct source {
	struct source_line line;
	const struct instance *instance; /* the innermost; NULL if the debug file lists none */
};

/* It starts as zeros. A compilation unit is read when it is first needed. */
struct sources_index {
	bool has_units;
	DECLARE_VEC(struct unit_range) ranges;
	struct hash units, instances, paths;
	struct strings strings;
};

/* Also lowers @end to the first address for which the result may differ. Not thread-safe. */
struct source sources_find(struct sources_index *index, const struct lines *lines, u64 address,
			   u64 *end);
void sources_free(struct sources_index *index);

/* The line of the function itself, where @source may be of one that is inlined into it. */
static inline struct source source_outermost(struct source source)
{
	while (source.instance && source.instance->caller)
		source = (struct source){ source.instance->called, source.instance->caller };
	return source;
}

#endif
