// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel lays out the executable sections in the file's order. But two of them are mere
 * placeholders there, which it first enlarges to hold its stubs, and recent linkers put those two
 * before .text.
 */
#include <stdio.h>

#include "code/module.h"

#define STUB_SIZE     12
#define PLT_ALIGNMENT 64

struct module_file {
	Elf *elf;
	size_t names;
	int release; /* 602 for Linux 6.2 */
	bool unloads;
};

struct call {
	u64 info, addend;
};

static const char *module_name_of(const struct module_file *file, const GElf_Shdr *header)
{
	return elf_strptr(file->elf, file->names, header->sh_name) ?: "";
}

static void read_vermagic(struct module_file *file, const Elf_Data *info)
{
	const char *found = info && info->d_buf ?
				    memmem(info->d_buf, info->d_size, "vermagic=", 9) :
				    NULL;
	int major = 0, minor = 0;
	char *text;

	if (!found)
		return;
	text = xasprintf("%.*s", (int)min((char *)info->d_buf + info->d_size - found, 256), found);
	if (sscanf(text, "vermagic=%3d.%2d", &major, &minor) == 2)
		file->release = 100 * major + minor;
	file->unloads = strstr(text, " mod_unload");
	free(text);
}

static bool is_kept_after_init(const struct module_file *file, const GElf_Shdr *header)
{
	const char *name = module_name_of(file, header);

	return !starts_with(name, ".init") && (file->unloads || !starts_with(name, ".exit"));
}

static int module_by_target(const void *left, const void *right)
{
	const struct call *a = left, *b = right;

	return compare(a->info, b->info) ?: compare(a->addend, b->addend);
}

/* Each branch out of a section gets a stub, which it shares with those of its kind and symbol. */
static u64 count_stubs(const struct module_file *file, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *symbols = elf_getdata(elf_getscn(file->elf, header->sh_link), NULL);
	Elf_Data *relocations = elf_getdata(section, NULL);
	DECLARE_VEC(struct call) calls = {};
	size_t all, stubs = 0;
	GElf_Rela rela;
	GElf_Sym sym;

	for (all = 0; gelf_getrela(relocations, (int)all, &rela); all++)
		if ((GELF_R_TYPE(rela.r_info) == R_AARCH64_CALL26 ||
		     GELF_R_TYPE(rela.r_info) == R_AARCH64_JUMP26) &&
		    gelf_getsym(symbols, (int)GELF_R_SYM(rela.r_info), &sym) &&
		    sym.st_shndx != header->sh_info)
			*vec_push(&calls) = (struct call){ rela.r_info << 32 | rela.r_info >> 32,
							   rela.r_addend };
	/* If the section has no other relocation, the kernel leaves the last out of its sort. */
	if (calls.len)
		qsort(calls.at, calls.len - (calls.len == all), sizeof(*calls.at),
		      module_by_target);
	vec_for_each(call, &calls)
		stubs += call == calls.at || call->addend || module_by_target(call - 1, call);
	free(calls.at);
	return stubs;
}

static u64 plt_size(const struct module_file *file)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header, code;
	u64 stubs = 1;

	while ((section = elf_nextscn(file->elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    gelf_getshdr(elf_getscn(file->elf, header.sh_info), &code) &&
		    code.sh_flags & SHF_EXECINSTR && is_kept_after_init(file, &code))
			stubs += count_stubs(file, section, &header);
	return stubs * STUB_SIZE;
}

struct module_layout module_layout(Elf *elf, size_t text_section)
{
	struct module_file file = { elf, .unloads = true };
	struct module_layout layout = {};
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	u64 plt;

	elf_getshdrstrndx(elf, &file.names);
	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) &&
		    !strcmp(module_name_of(&file, &header), ".modinfo"))
			read_vermagic(&file, elf_getdata(section, NULL));
	plt = plt_size(&file);

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		if (!strcmp(module_name_of(&file, &header), ".plt")) {
			header.sh_addralign = PLT_ALIGNMENT;
			header.sh_size = plt;
			layout.stubs_first = elf_ndxscn(section) < text_section;
		} else if (!strcmp(module_name_of(&file, &header), ".text.ftrace_trampoline")) {
			header.sh_addralign = 4;
			header.sh_size = file.release < 602 ? 2 * STUB_SIZE : STUB_SIZE;
		} else if (!(header.sh_flags & SHF_EXECINSTR) ||
			   !is_kept_after_init(&file, &header)) {
			continue;
		}
		layout.size += -layout.size % max(header.sh_addralign, 1);
		if (elf_ndxscn(section) == text_section)
			layout.text_offset = layout.size;
		layout.size += header.sh_size;
	}
	return layout;
}
