// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>

#include "code/symbols.h"

#include <libiberty/demangle.h>

#define PLT_HEADER_SIZE	 32
#define LONGEST_FUNCTION KIB(256) /* kallsyms has no sizes */
#define RANK_WEAK	 (1 << 8)
#define RANK_LOCAL	 (2 << 8)

static void add(struct symbols *symbols, u64 start, u64 end, const char *name, int rank, bool sized)
{
	*vec_push(&symbols->all) = (struct symbol){ start, end, name, .rank = rank,
						    .sized = sized };
}

static const char *keep(struct symbols *symbols, char *string)
{
	*vec_push(&symbols->strings) = string;
	return string;
}

static void add_elf_symbol(struct symbols *symbols, const struct image *image, const GElf_Sym *sym,
			   const char *name)
{
	int type = GELF_ST_TYPE(sym->st_info), binding = GELF_ST_BIND(sym->st_info);
	u64 start = sym->st_value & ~1ULL; /* less the Thumb bit */
	int rank = binding == STB_GLOBAL ? 0 : binding == STB_WEAK ? RANK_WEAK : RANK_LOCAL;
	GElf_Shdr section;

	/* $x and $d only mark where code and data begin. */
	if (!name || !*name || *name == '$' ||
	    (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    (image->text_section && sym->st_shndx != image->text_section) ||
	    !gelf_getshdr(elf_getscn(image->elf, sym->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR))
		return;
	add(symbols, start, sym->st_size ? start + sym->st_size : section.sh_addr + section.sh_size,
	    name, rank + (int)strspn(name, "_"), sym->st_size);
}

bool symbols_read_elf(struct symbols *symbols, const struct image *image, u32 section_type)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Sym sym;

	while (image && (section = elf_nextscn(image->elf, section))) {
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) || header.sh_type != section_type)
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; gelf_getsym(data, i, &sym); i++)
			add_elf_symbol(symbols, image, &sym,
				       elf_strptr(image->elf, header.sh_link, sym.st_name));
		return true;
	}
	return false;
}

/* The stubs have no symbols. They lie in the order of their relocations. */
void symbols_read_plt(struct symbols *symbols, const struct image *image)
{
	GElf_Shdr plt, relocations, table;
	Elf_Data *data = elf_getdata(image_section(image, ".rela.plt", &relocations), NULL);
	size_t first = symbols->all.len, count;
	Elf_Scn *dynsym;
	GElf_Rela rela;
	GElf_Sym sym;
	u64 size;

	if (!data || !image_section(image, ".plt", &plt))
		return;
	dynsym = elf_getscn(image->elf, relocations.sh_link);
	if (!gelf_getshdr(dynsym, &table) || table.sh_type != SHT_DYNSYM)
		return;
	for (int i = 0; gelf_getrela(data, i, &rela); i++) {
		const char *name = NULL;

		if (GELF_R_TYPE(rela.r_info) == R_AARCH64_TLSDESC)
			continue;
		if (gelf_getsym(elf_getdata(dynsym, NULL), (int)GELF_R_SYM(rela.r_info), &sym))
			name = elf_strptr(image->elf, table.sh_link, sym.st_name);
		add(symbols, 0, 0, keep(symbols, concat(name ?: "", "@plt", NULL)), 0, true);
	}

	/* Landing pads and pointer authentication make a stub longer. */
	count = symbols->all.len - first;
	size = plt.sh_size == PLT_HEADER_SIZE + 24 * count ? 24 : 16;
	for (size_t i = 0; i < count; i++) {
		symbols->all.at[first + i].start = plt.sh_addr + PLT_HEADER_SIZE + i * size;
		symbols->all.at[first + i].end = symbols->all.at[first + i].start + size;
	}
}

static bool read_lines(struct symbols *symbols, const char *path,
		       void (*parse)(struct symbols *symbols, char *line))
{
	struct stat status;
	FILE *file = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "r") : NULL;
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return false;
	while (getline(&line, &size, file) > 0) {
		line[strcspn(line, "\r\n")] = '\0';
		parse(symbols, line);
	}
	free(line);
	fclose(file);
	return true;
}

/* "ADDRESS TYPE NAME", and perhaps a module after a tab. */
static void parse_kallsyms(struct symbols *symbols, char *line)
{
	u64 start = strtoull(line, &line, 16);
	int rank;

	if (!start || strlen(line) < 4 || !strchr("TtWw", line[1]) || line[3] == '$')
		return;
	rank = (islower(line[1]) ? RANK_LOCAL : 0) + (int)strspn(line + 3, "_");
	add(symbols, start, start + LONGEST_FUNCTION,
	    keep(symbols, xstrndup(line + 3, strcspn(line + 3, "\t"))), rank, false);
}

/* "START SIZE NAME". Of two at one address, the later replaced the earlier. */
static void parse_perf_map(struct symbols *symbols, char *line)
{
	u64 start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);

	line += strspn(line, " \t");
	if (size && *line)
		add(symbols, start, start + size, keep(symbols, xstrdup(line)),
		    -(int)symbols->all.len, true);
}

bool symbols_read_kallsyms(struct symbols *symbols, const char *path)
{
	return read_lines(symbols, path, parse_kallsyms);
}

bool symbols_read_perf_map(struct symbols *symbols, const char *path)
{
	return read_lines(symbols, path, parse_perf_map);
}

u64 symbols_address_of(const struct symbols *symbols, const char *name)
{
	vec_for_each(symbol, &symbols->all)
		if (!strcmp(symbol->name, name))
			return symbol->start;
	return 0;
}

static int by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return compare(a->start, b->start);
	if (a->sized != b->sized)
		return b->sized - a->sized;
	return a->rank - b->rank ?: strcmp(a->name, b->name);
}

void symbols_settle(struct symbols *symbols)
{
	struct symbol *last = NULL;

	vec_sort(&symbols->all, by_address);
	vec_for_each(symbol, &symbols->all) {
		if (last && last->end > symbol->start) {
			/* An alias, or a label within a function. */
			if (last->start == symbol->start || (last->sized && !symbol->sized))
				continue;
			last->end = symbol->start;
		}
		last = last ? last + 1 : symbols->all.at;
		*last = *symbol;
	}
	if (last)
		symbols->all.len = last + 1 - symbols->all.at;
}

void symbols_free(struct symbols *symbols)
{
	vec_for_each(symbol, &symbols->all)
		free(symbol->readable);
	vec_for_each(string, &symbols->strings)
		free(*string);
	free(symbols->all.at);
	free(symbols->strings.at);
	*symbols = (struct symbols){};
}

struct symbol *symbols_find(const struct symbols *symbols, u64 address, u64 *end)
{
	size_t next = vec_count_up_to(&symbols->all, address);

	if (next && address < symbols->all.at[next - 1].end) {
		*end = min(*end, symbols->all.at[next - 1].end);
		return &symbols->all.at[next - 1];
	}
	if (next < symbols->all.len)
		*end = min(*end, symbols->all.at[next].start);
	return NULL;
}

const char *symbol_name(struct symbol *symbol)
{
	const char *ready, *suffix;
	char *bare, *demangled, *name;

	if (!symbol)
		return "";
	ready = __atomic_load_n(&symbol->readable, __ATOMIC_ACQUIRE);
	if (ready)
		return ready;

	suffix = strchrnul(symbol->name, '@');
	bare = xstrndup(symbol->name, suffix - symbol->name);
	demangled = cplus_demangle(bare, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
	name = concat(demangled ?: bare, suffix, NULL);
	ready = __sync_val_compare_and_swap(&symbol->readable, NULL, name);
	if (ready)
		free(name);
	free(demangled);
	free(bare);
	return ready ?: name;
}
