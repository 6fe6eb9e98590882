// SPDX-License-Identifier: GPL-2.0
#include "base/span.h"
#include "code/patches.h"

#define NOP		 0xd503201f
#define BRANCH		 0x14000000
#define JUMP_ENTRY_SIZE	 16 /* offsets to the code and its target, then to the key */
#define ALTERNATIVE_SIZE 12 /* offsets to both sequences, a feature, then both lengths */
#define ELSEWHERE	 UINT64_MAX

/* Entries that point at code by 32-bit offsets from themselves. */
struct table {
	struct span bytes;
	u64 *targets; /* one for each word */
};

static bool patches_find_symbol(const struct image *image, const char *name, GElf_Sym *sym)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(image_section(image, ".symtab", &header), NULL);

	for (int i = 0; gelf_getsym(data, i, sym); i++)
		if (!strcmp(elf_strptr(image->elf, header.sh_link, sym->st_name) ?: "", name))
			return true;
	return false;
}

static struct table patches_read_table(Elf_Scn *section, u64 address, u64 size)
{
	Elf_Data *data = elf_getdata(section, NULL);
	struct table table = {};
	GElf_Shdr header;

	if (!data || !data->d_buf || !gelf_getshdr(section, &header))
		return table;
	table.bytes = span_slice((struct span){ data->d_buf, data->d_size },
				 address - header.sh_addr, size);
	table.targets = XNEWVEC(u64, table.bytes.size / 4);
	for (size_t at = 0; at + 4 <= table.bytes.size; at += 4)
		table.targets[at / 4] = address + at +
					sign_extend(load_le(table.bytes.data + at, 4), 31);
	return table;
}

/* In a module's file the offsets are still relocations. */
static void patches_relocate(struct table *table, const struct image *image, const char *name)
{
	char *relocations = concat(".rela", name, NULL);
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(image_section(image, relocations, &header), NULL);
	Elf_Data *symbols = elf_getdata(image_section(image, ".symtab", &header), NULL);
	GElf_Rela rela;
	GElf_Sym sym;

	for (size_t i = 0; i < table->bytes.size / 4; i++)
		table->targets[i] = ELSEWHERE;
	for (int i = 0; gelf_getrela(data, i, &rela); i++)
		if (rela.r_offset / 4 < table->bytes.size / 4 &&
		    gelf_getsym(symbols, (int)GELF_R_SYM(rela.r_info), &sym) &&
		    sym.st_shndx == image->text_section)
			table->targets[rela.r_offset / 4] = sym.st_value + rela.r_addend;
	free(relocations);
}

static struct table named_table(const struct image *image, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = image_section(image, name, &header);
	struct table table = {};

	if (section)
		table = patches_read_table(section, header.sh_addr, header.sh_size);
	if (image->text_section)
		patches_relocate(&table, image, name);
	return table;
}

/* In vmlinux the table has no section of its own, so find it by its symbols. */
static struct table jump_table(const struct image *image)
{
	GElf_Sym start, stop;

	if (!patches_find_symbol(image, "__start___jump_table", &start) ||
	    !patches_find_symbol(image, "__stop___jump_table", &stop))
		return named_table(image, "__jump_table");
	return patches_read_table(elf_getscn(image->elf, start.st_shndx), start.st_value,
				  stop.st_value - start.st_value);
}

/* Returns 0, an undefined instruction, if the image has no code there. */
static u32 instruction_at(const struct image *image, u64 address)
{
	vec_for_each(code, &image->segments)
		if (code->size >= 4 && address - code->address <= code->size - 4)
			return load_le(code->data + (address - code->address), 4);
	return 0;
}

static void patches_add(struct patches *patches, const struct image *image, struct patch patch)
{
	if (patch.address % 4 == 0 && instruction_at(image, patch.address))
		*vec_push(&patches->all) = patch;
}

static void add_static_key(struct patches *patches, const struct image *image, const u64 *targets)
{
	u64 site = targets[0], offset = targets[1] == ELSEWHERE ? 0 : targets[1] - site;
	u32 other = instruction_at(image, site) == NOP ? BRANCH | bits(offset, 27, 2) : NOP;

	patches_add(patches, image, (struct patch){ site, other });
}

/*
 * An alternative without a replacement is patched by a callback. Those callbacks that touch
 * branches turn them into NOPs.
 */
static void add_alternative(struct patches *patches, const struct image *image, const u64 *targets,
			    u8 size, bool has_replacement)
{
	for (int at = 0; at < size && targets[0] != ELSEWHERE; at += 4) {
		u32 other = has_replacement ? instruction_at(image, targets[1] + at) : NOP;

		patches_add(patches, image,
			    (struct patch){ targets[0] + at, other, (int)(targets[1] - targets[0]),
					    at, size - at });
	}
}

static int patches_by_address(const void *left, const void *right)
{
	return compare(((const struct patch *)left)->address,
		       ((const struct patch *)right)->address);
}

void patches_read(struct patches *patches, const struct image *image)
{
	struct table keys = jump_table(image), others = named_table(image, ".altinstructions");

	for (size_t at = 0; at + JUMP_ENTRY_SIZE <= keys.bytes.size; at += JUMP_ENTRY_SIZE)
		add_static_key(patches, image, keys.targets + at / 4);
	for (size_t at = 0; at + ALTERNATIVE_SIZE <= others.bytes.size; at += ALTERNATIVE_SIZE)
		add_alternative(patches, image, others.targets + at / 4, others.bytes.data[at + 10],
				others.bytes.data[at + 11]);
	vec_sort(&patches->all, patches_by_address);
	free(keys.targets);
	free(others.targets);
}
