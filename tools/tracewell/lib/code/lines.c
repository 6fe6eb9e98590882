// SPDX-License-Identifier: GPL-2.0
#include "base/hash.h"
#include <dwarf.h>

#include "code/lines.h"

#define LOWEST_CODE sizeof(Elf32_Ehdr)

static u64 address_of(Dwarf_Line *row)
{
	Dwarf_Addr address = 0;

	dwarf_lineaddr(row, &address);
	return address;
}

static bool ends_sequence(Dwarf_Line *row)
{
	bool ends = false;

	dwarf_lineendsequence(row, &ends);
	return ends;
}

/*
 * The lines of a function that the linker discarded count from address 0, and may reach into real
 * code. libdw merges all sequences, so below the last end that is no real range's, nothing is sure.
 */
static u64 end_of_discarded(Dwarf_Die *unit, Dwarf_Lines *table, size_t count)
{
	Dwarf_Addr base, start, end;
	struct hash real_ends = {};
	u64 last = 0;

	if (!count || address_of(dwarf_onesrcline(table, 0)) >= LOWEST_CODE)
		return 0;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
		if (start >= LOWEST_CODE)
			hash_add(&real_ends, &end, sizeof(end), sizeof(end));
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(table, i);

		end = address_of(row);
		if (ends_sequence(row) && !hash_find(&real_ends, &end, sizeof(end)))
			last = end;
	}
	hash_free(&real_ends);
	return last;
}

static void read_unit(struct lines *lines, Dwarf_Die *unit, bool starts_at_zero)
{
	Dwarf_Lines *table;
	u64 discarded;
	size_t count;

	if (dwarf_getsrclines(unit, &table, &count))
		return;
	discarded = starts_at_zero ? 0 : end_of_discarded(unit, table, count);
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(table, i);
		struct line *line;

		if (discarded && address_of(row) <= discarded)
			continue;
		line = vec_push(&lines->all);
		line->order = lines->all.len;
		line->address = address_of(row);
		dwarf_lineno(row, &line->number);
		/* Line 0 is how a compiler says that code belongs to no one line. */
		if (line->number && !ends_sequence(row))
			line->file = dwarf_linesrc(row, NULL, NULL);
		line->ends = ends_sequence(row);
	}
}

/* Of the rows at one address the last one counts, and a sequence may begin where another ends. */
static int lines_by_address(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	if (a->address != b->address)
		return compare(a->address, b->address);
	return compare(b->ends, a->ends) ?: compare(a->order, b->order);
}

Dwarf_Die unit_body(Dwarf_Die *unit)
{
	Dwarf_Die split;
	u8 kind;

	return !dwarf_cu_info(unit->cu, NULL, &kind, NULL, &split, NULL, NULL, NULL) &&
			       kind == DW_UT_skeleton && split.addr ?
		       split :
		       *unit;
}

void lines_free(struct lines *lines)
{
	dwarf_end(lines->dwarf);
	dwarf_end(lines->shared);
	free(lines->all.at);
	*lines = (struct lines){};
}

/* Reads every unit, since clang writes no index of their addresses. */
bool lines_read(struct lines *lines, const struct image *image, const struct image *shared)
{
	Dwarf_CU *cu = NULL;
	bool starts_at_zero;
	GElf_Shdr text;
	Dwarf_Die unit;

	if (!image || image->text_section)
		return false;
	starts_at_zero = image_section(image, ".text", &text) && !text.sh_addr;
	lines->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
	lines->shared = shared ? dwarf_begin_elf(shared->elf, DWARF_C_READ, NULL) : NULL;
	if (lines->dwarf && lines->shared)
		dwarf_setalt(lines->dwarf, lines->shared);
	while (lines->dwarf && !dwarf_get_units(lines->dwarf, cu, &cu, NULL, NULL, &unit, NULL))
		read_unit(lines, &unit, starts_at_zero);
	if (!lines->all.len)
		lines_free(lines);
	vec_sort(&lines->all, lines_by_address);
	return lines->all.len;
}

const struct line *lines_find(const struct lines *lines, u64 address, u64 *end)
{
	size_t next = vec_count_up_to(&lines->all, address);

	if (next < lines->all.len)
		*end = min(*end, lines->all.at[next].address);
	return next && lines->all.at[next - 1].file ? &lines->all.at[next - 1] : NULL;
}
