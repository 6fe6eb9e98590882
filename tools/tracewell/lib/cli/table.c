// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/table.h"
#include "code/names.h"

#define GAP	  2 /* between columns */
#define NARROWEST 10

struct name_widths {
	bool is_measuring, drops_folders;
	size_t whole[MAX_COLUMNS];
	size_t without_folders[MAX_COLUMNS]; /* 0 unless the column is of names */
};

static void table_pad(struct text *out, size_t count)
{
	for (; count; count -= min(count, 16))
		text_add(out, "                ", min(count, 16));
}

static void table_put(struct cursor *cursor, const char *data, size_t len, size_t width)
{
	const struct column *column = &cursor->table->columns[cursor->column];
	size_t slack = max(abs(column->width), width) - width;
	struct name_widths *widths = cursor->table->widths;

	if (widths && widths->is_measuring)
		widths->whole[cursor->column] = max(widths->whole[cursor->column], width);
	if (cursor->table->csv) {
		text_add(cursor->out, ",", !!cursor->column);
		text_add(cursor->out, data, len);
	} else if (column->width) {
		cursor->owed += column->width > 0 ? slack : 0;
		if (len) {
			table_pad(cursor->out, cursor->owed);
			text_add(cursor->out, data, len);
			cursor->owed = 0;
		}
		cursor->owed += (column->width < 0 ? slack : 0) + GAP;
	}
	cursor->column++;
	if (column[1].name)
		return;
	text_add(cursor->out, "\r", cursor->table->csv);
	text_add(cursor->out, "\n", 1);
	cursor->column = 0;
	cursor->owed = 0;
	if (cursor->may_print && cursor->out->len > KIB(64))
		text_flush(cursor->out);
}

/*
 * Spreadsheets treat a cell that begins with =, +, - or @ as a formula. A leading ' prevents that.
 */
static void table_quote(struct text *cell, const char *data, size_t len)
{
	bool quoted = memchr(data, ',', len) || memchr(data, '"', len);
	size_t first = 0;

	while (first < len && data[first] == ' ')
		first++;
	text_add(cell, "\"", quoted);
	text_add(cell, "'", first < len && strchr("=+-@", data[first]));
	for (size_t i = 0; i < len; i++) {
		if (data[i] == '"')
			text_add(cell, "\"", 1);
		text_add(cell, data + i, 1);
	}
	text_add(cell, "\"", quoted);
}

/* Whether @text needs neither an escape nor a quote. */
static bool is_plain(const char *text)
{
	if (*text && strchr(" =+-@", *text))
		return false;
	while (*text >= ' ' && *text <= '~' && *text != ',' && *text != '"')
		text++;
	return !*text;
}

void cell_text(struct cursor *cursor, const char *text)
{
	struct text safe = {}, cell = {};
	size_t width;

	text = text ?: "";
	if (is_plain(text)) {
		width = strlen(text);
		table_put(cursor, text, width, width);
		return;
	}
	width = text_add_escaped(&safe, text);
	if (cursor->table->csv) {
		table_quote(&cell, safe.data, safe.len);
		table_put(cursor, cell.data, cell.len, width);
	} else {
		table_put(cursor, safe.data, safe.len, width);
	}
	free(safe.data);
	free(cell.data);
}

static void measure_cell(size_t *longest, const struct column *column, const char *text)
{
	struct text safe = {};

	*longest = max(max(*longest, strlen(column->name)), text_add_escaped(&safe, text));
	free(safe.data);
}

static void cell_fitted(struct cursor *cursor, const char *text, const char *without_folders)
{
	const struct column *column = &cursor->table->columns[cursor->column];
	struct name_widths *widths = cursor->table->widths;
	char *shorter = NULL;

	if (widths && column->width && widths->is_measuring) {
		measure_cell(&widths->without_folders[cursor->column], column, without_folders);
	} else if (widths && column->width) {
		shorter = name_shorten(widths->drops_folders ? without_folders : text,
				       abs(column->width));
	}
	cell_text(cursor, shorter ?: text);
	free(shorter);
}

void cell_name(struct cursor *cursor, const char *name)
{
	cell_fitted(cursor, name ?: "", name ?: "");
}

void cell_path(struct cursor *cursor, const char *path)
{
	cell_fitted(cursor, path ?: "", lbasename(path ?: ""));
}

static void put_digits(struct cursor *cursor, bool known, const char *start, const char *end)
{
	table_put(cursor, start, known ? end - start : 0, known ? end - start : 0);
}

void cell_number(struct cursor *cursor, bool known, u64 value)
{
	char buffer[24], *end = buffer + sizeof(buffer);

	put_digits(cursor, known, digits(end, known ? value : 0, 10, 1), end);
}

void cell_hex(struct cursor *cursor, bool known, u64 value)
{
	char buffer[24], *end = buffer + sizeof(buffer);
	char *start = digits(end, known ? value : 0, 16, 1);

	*--start = 'x';
	*--start = '0';
	put_digits(cursor, known, start, end);
}

void cell_time(struct cursor *cursor, u64 nanoseconds)
{
	char buffer[24], *end = buffer + sizeof(buffer);
	char *start = digits(end, nanoseconds % NANOSECONDS, 10, 9);

	*--start = '.';
	put_digits(cursor, nanoseconds, digits(start, nanoseconds / NANOSECONDS, 10, 1), end);
}

void cell_percent(struct cursor *cursor, u64 part, u64 whole)
{
	/* A long double holds the product exactly, so this rounds as printf() does. */
	u64 hundredths = whole ? llrintl(100.0L * (100.0 * (double)part / (double)whole)) : 0;
	char buffer[24], *end = buffer + sizeof(buffer);
	char *start = digits(end, hundredths % 100, 10, 2);

	*--start = '.';
	put_digits(cursor, whole, digits(start, hundredths / 100, 10, 1), end);
}

void table_header(const struct table *table, struct text *out)
{
	struct cursor cursor = { table, out };

	for (const struct column *column = table->columns; column->name; column++)
		cell_text(&cursor, column->name);
}

void table_print(struct text *out)
{
	text_flush(out);
	free(out->data);
	*out = (struct text){};
}

/* Makes each column as wide as its cells, but one of names at most @limit. Returns the sum. */
static size_t limit_names(struct column *columns, const struct name_widths *widths, size_t limit)
{
	size_t total = 0;

	for (int i = 0; columns[i].name; i++) {
		size_t width = widths->whole[i];

		if (!columns[i].width)
			continue;
		if (widths->drops_folders && widths->without_folders[i])
			width = min(widths->without_folders[i], limit);
		columns[i].width = columns[i].width < 0 ? -(int)width : (int)width;
		total += width + GAP;
	}
	return total - GAP;
}

static void fit_names(struct column *columns, struct name_widths *widths, size_t room)
{
	widths->is_measuring = false;
	widths->drops_folders = limit_names(columns, widths, room) > room;
	for (size_t limit = room; widths->drops_folders && limit >= NARROWEST; limit--)
		if (limit_names(columns, widths, limit) <= room)
			break;
}

void table_show(struct column *columns, bool csv,
		void (*add_rows)(struct cursor *cursor, const void *context), const void *context)
{
	struct name_widths widths = { .is_measuring = true };
	struct table table = { columns, csv };
	struct winsize terminal = {};
	struct text out = {};

	if (!csv && !ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) && terminal.ws_col) {
		table.widths = &widths;
		table_header(&table, &out);
		add_rows(&(struct cursor){ &table, &out }, context);
		out.len = 0;
		fit_names(columns, &widths, terminal.ws_col);
	}
	table_header(&table, &out);
	add_rows(&(struct cursor){ &table, &out, .may_print = true }, context);
	table_print(&out);
}
