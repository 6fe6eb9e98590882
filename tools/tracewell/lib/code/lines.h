/* SPDX-License-Identifier: GPL-2.0 */
/* Source lines by address. */
#ifndef TRACEWELL_CODE_LINES_H
#define TRACEWELL_CODE_LINES_H

#include <elfutils/libdw.h>

#include "code/image.h"

struct line {
	u64 address;
	const char *file; /* NULL where there is no line */
	int number;
	u32 order : 31;
	bool ends : 1; /* the row ends a sequence */
};

struct lines {
	Dwarf *dwarf, *shared;
	DECLARE_VEC(struct line) all;
};

/* Returns whether @image has any. @shared is the file of its .gnu_debugaltlink, or NULL. */
bool lines_read(struct lines *lines, const struct image *image, const struct image *shared);
void lines_free(struct lines *lines);

/* What has the entries of @unit: its part in a .dwo file, if it was split and that is there. */
Dwarf_Die unit_body(Dwarf_Die *unit);

/* Also lowers @end to the first address for which the result differs. */
const struct line *lines_find(const struct lines *lines, u64 address, u64 *end);

#endif
