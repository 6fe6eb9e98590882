// SPDX-License-Identifier: GPL-2.0
#include "code/lines.h"

static void read_unit(struct lines *lines, Dwarf_Die *unit)
{
	Dwarf_Lines *table;
	size_t count;

	if (dwarf_getsrclines(unit, &table, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(table, i);
		struct line *line = vec_push(&lines->all);
		bool ends = false;

		line->order = lines->all.len;
		dwarf_lineaddr(row, &line->address);
		dwarf_lineno(row, &line->number);
		dwarf_lineendsequence(row, &ends);
		line->file = ends ? NULL : dwarf_linesrc(row, NULL, NULL);
	}
}

/* At one address the last row holds, and one sequence may begin where another ends. */
static int by_address(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	if (a->address != b->address)
		return compare(a->address, b->address);
	return compare(!!a->file, !!b->file) ?: compare(a->order, b->order);
}

void lines_free(struct lines *lines)
{
	dwarf_end(lines->dwarf);
	free(lines->all.at);
	*lines = (struct lines){};
}

/* Reads every unit, since clang writes no index of their addresses. */
bool lines_read(struct lines *lines, const struct image *image)
{
	Dwarf_CU *cu = NULL;
	Dwarf_Die unit;

	if (!image || image->text_section)
		return false;
	lines->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
	while (lines->dwarf && !dwarf_get_units(lines->dwarf, cu, &cu, NULL, NULL, &unit, NULL))
		read_unit(lines, &unit);
	if (!lines->all.len)
		lines_free(lines);
	vec_sort(&lines->all, by_address);
	return lines->all.len;
}

const struct line *lines_find(const struct lines *lines, u64 address, u64 *end)
{
	size_t next = vec_count_up_to(&lines->all, address);

	if (next < lines->all.len)
		*end = min(*end, lines->all.at[next].address);
	return next && lines->all.at[next - 1].file ? &lines->all.at[next - 1] : NULL;
}
