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

#define MAX_COLUMNS 40

struct table {
	const struct column *columns; /* up to one with no name */
	bool csv;
	struct name_widths *widths; /* for table_show(), on a terminal */
};

/* Where the next cell goes. A row ends by itself after its last. */
struct cursor {
	const struct table *table;
	struct text *out;
	int column;
	size_t owed; /* pending spaces, which are dropped at the end of a line */
	bool may_print; /* whole rows, so that a long table is not held in memory */
};

void table_header(const struct table *table, struct text *out);
void table_print(struct text *out);
/*
 * Prints the header and the rows. On a terminal it calls @add_rows twice, and narrows the @columns
 * of cell_name() and cell_path() until a row fits.
 */
void table_show(struct column *columns, bool csv,
		void (*add_rows)(struct cursor *cursor, const void *context), const void *context);

void cell_text(struct cursor *cursor, const char *text);
void cell_name(struct cursor *cursor, const char *name);
void cell_path(struct cursor *cursor, const char *path);
void cell_number(struct cursor *cursor, bool known, u64 value);
void cell_hex(struct cursor *cursor, bool known, u64 value);
void cell_time(struct cursor *cursor, u64 nanoseconds);
void cell_percent(struct cursor *cursor, u64 part, u64 whole);

static inline void cell_id(struct cursor *cursor, int id)
{
	cell_number(cursor, id != UNKNOWN, (u32)id);
}

#endif
