// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/text.h"
#include "code/unwind.h"

struct extent {
	u64 start, end;
};

struct extents {
	struct extent *at;
	size_t len, cap;
};

struct frame_table {
	const u8 *ident;
	Elf_Data *data;
	u64 address;
	Dwarf_Off cie; /* the last that was read, and the encoding that it gives */
	u8 encoding;
};

/* Returns 0 for the formats that no linker uses for addresses. */
static size_t encoded_size(const struct frame_table *table, u8 encoding)
{
	switch (encoding & 7) {
	case DW_EH_PE_absptr:
		return table->ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	case DW_EH_PE_udata4:
		return 4;
	case DW_EH_PE_udata8:
		return 8;
	default:
		return 0;
	}
}

/* Of a CIE's augmentations, R tells how addresses are encoded. L and P may come before it. */
static u8 encoding_of(const struct frame_table *table, Dwarf_Off offset)
{
	Dwarf_CFI_Entry entry;
	struct span data;

	if (dwarf_next_cfi(table->ident, table->data, true, offset, &(Dwarf_Off){ 0 }, &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	data = (struct span){ entry.cie.augmentation_data, entry.cie.augmentation_data_size };
	for (const char *letter = entry.cie.augmentation; *letter; letter++) {
		if (*letter == 'R')
			return span_number(&data, 1);
		if (*letter == 'L')
			span_take(&data, 1);
		else if (*letter == 'P')
			span_take(&data, encoded_size(table, span_number(&data, 1)));
	}
	return DW_EH_PE_absptr;
}

static struct extent extent_of_fde(struct frame_table *table, const Dwarf_FDE *fde)
{
	struct span fields = { fde->start, fde->end - fde->start };
	size_t size;
	u64 start;

	if (fde->CIE_pointer != table->cie)
		table->encoding = encoding_of(table, fde->CIE_pointer);
	table->cie = fde->CIE_pointer;
	size = encoded_size(table, table->encoding);
	if (!size || (table->encoding & 0xf0) > DW_EH_PE_pcrel)
		return (struct extent){};
	start = span_number(&fields, size);
	if (table->encoding & DW_EH_PE_pcrel)
		start = sign_extend(start, 8 * (int)size - 1) + table->address +
			(fde->start - (const u8 *)table->data->d_buf);
	start &= ~1ULL; /* the Thumb bit */
	return (struct extent){ start, start + span_number(&fields, size) };
}

static int extents_by_start(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	return compare(a->start, b->start) ?: compare(a->end, b->end);
}

static struct extents read_extents(const struct image *image)
{
	struct frame_table table = { (u8 *)elf_getident(image->elf, NULL), .cie = -1ULL };
	struct extents extents = {};
	GElf_Shdr header = {};
	Dwarf_CFI_Entry entry;
	Dwarf_Off offset = 0;

	table.data = elf_getdata(image_section(image, ".eh_frame", &header), NULL);
	table.address = header.sh_addr;
	while (table.ident && table.data && table.data->d_buf &&
	       !dwarf_next_cfi(table.ident, table.data, true, offset, &offset, &entry)) {
		struct extent extent = {};

		if (!dwarf_cfi_cie_p(&entry))
			extent = extent_of_fde(&table, &entry.fde);
		if (extent.start < extent.end && image_segment(image, extent.start))
			*vec_push(&extents) = extent;
	}
	vec_sort(&extents, extents_by_start);
	return extents;
}

/* Of a symbol with no size, only the start is known. */
static bool is_named(const struct symbol *before, u64 address)
{
	return before && (before->sized ? address < before->end : address == before->start);
}

static void append_in_order(struct symbols *symbols, struct symbol symbol)
{
	struct symbol *last = symbols->all.len ? &symbols->all.at[symbols->all.len - 1] : NULL;

	if (last)
		last->end = min(last->end, symbol.start);
	*vec_push(&symbols->all) = symbol;
}

void unwind_add_functions(struct symbols *symbols, const struct image *image, const char *file)
{
	struct extents extents = read_extents(image);
	size_t next = 0, room = strlen(file) + sizeof("+0x0123456789abcdef");
	struct symbols merged = {};
	char *name = xmalloc(extents.len * room + 1);

	*vec_push(&symbols->strings) = name;
	vec_for_each(extent, &extents) {
		const struct segment *segment = image_segment(image, extent->start);
		char buffer[16], *end = buffer + sizeof(buffer), *start;

		while (next < symbols->all.len && symbols->all.at[next].start <= extent->start)
			append_in_order(&merged, symbols->all.at[next++]);
		if (is_named(merged.all.len ? &merged.all.at[merged.all.len - 1] : NULL,
			     extent->start))
			continue;
		append_in_order(&merged,
				(struct symbol){ extent->start, extent->end, name, .sized = true });
		start = digits(end, extent->start - segment->address + segment->offset, 16, 1);
		name = mempcpy(stpcpy(stpcpy(name, file), "+0x"), start, end - start);
		*name++ = '\0';
	}
	while (next < symbols->all.len)
		append_in_order(&merged, symbols->all.at[next++]);
	free(symbols->all.at);
	symbols->all = merged.all;
	free(extents.at);
}
