/* SPDX-License-Identifier: GPL-2.0 */
/* Rows, as a table for people or as RFC 4180. */
#ifndef TRACEWELL_CLI_TABLE_H
#define TRACEWELL_CLI_TABLE_H

#include "base/text.h"

/* A negative width aligns left. A column of width 0 is in the CSV alone. */
struct column {
	const char *name;
	int width;
};

struct table {
	const struct column *columns; /* up to one with no name */
	bool csv;
};

/* Where the next cell goes. A row ends by itself after its last. */
struct cursor {
	const struct table *table;
	struct text *out;
	int column;
	size_t owed; /* pending spaces, which are dropped at the end of a line */
};

void table_header(const struct table *table, struct text *out);
void table_print(struct text *out);

void cell_text(struct cursor *cursor, const char *text);
void cell_number(struct cursor *cursor, bool known, u64 value);
void cell_hex(struct cursor *cursor, bool known, u64 value);
void cell_time(struct cursor *cursor, u64 nanoseconds);
void cell_percent(struct cursor *cursor, u64 part, u64 whole);

static inline void cell_id(struct cursor *cursor, int id)
{
	cell_number(cursor, id != UNKNOWN, (u32)id);
}

#endif
