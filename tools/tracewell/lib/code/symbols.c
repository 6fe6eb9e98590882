// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/sort.h"
#include "base/text.h"
#include "code/names.h"
#include "code/symbols.h"

#define PLT_HEADER_SIZE	 32
#define LONGEST_FUNCTION KIB(256) /* kallsyms has no sizes */
#define VERSION_HIDDEN	 0x8000
#define VISIBILITY_SHIFT 24

#define MOST_NAMES 3

/* Ranks the aliases of a function by how likely it is that source code uses that name. */
enum visibility {
	VISIBILITY_PUBLIC,
	VISIBILITY_OLD_VERSION,
	VISIBILITY_LOCAL,
	VISIBILITY_MARKER, /* a linker's marker, such as _stext, and not a function's name */
};

static bool is_marker(const char *name)
{
	static const char *const markers[] = {
		"_text", "_stext", "_etext", "_sinittext", "init_module", "cleanup_module",
	};

	for (size_t i = 0; i < ARRAY_SIZE(markers); i++)
		if (!strcmp(name, markers[i]))
			return true;
	/* glibc's prefix for calls within the library. */
	if (starts_with(name, "__GI_"))
		return true;
	return *name == '_' && (strstr(name, "text_start") || strstr(name, "text_end") ||
				strstr(name, "text_begin"));
}

/*
 * Underscores mark a library's own name for a function, as _IO_puts. A weak name is a synonym, as
 * index is of strchr. Of the rest, the plain one is the shortest: strtol, and not strtoimax.
 */
static int rank_of(const char *name, enum visibility visibility, bool is_weak)
{
	return (is_marker(name) ? VISIBILITY_MARKER : visibility) << VISIBILITY_SHIFT |
	       (int)min(strspn(name, "_"), 15) << 20 | is_weak << 16 |
	       (int)min(strcspn(name, "@"), UINT16_MAX);
}

static void symbols_append(struct symbols *symbols, u64 start, u64 end, const char *name, int rank,
			   bool sized)
{
	*vec_push(&symbols->all) = (struct symbol){ start, end, name, .rank = rank,
						    .sized = sized };
}

static const char *symbols_keep(struct symbols *symbols, char *string)
{
	*vec_push(&symbols->strings) = string;
	return string;
}

void symbols_add(struct symbols *symbols, u64 start, u64 size, char *name)
{
	symbols_append(symbols, start, start + size, symbols_keep(symbols, name), 0, true);
}

/* In .symtab, an old symbol version follows a single @. */
static enum visibility visibility_of(const GElf_Sym *sym, const char *name, GElf_Versym version)
{
	if (GELF_ST_BIND(sym->st_info) == STB_LOCAL)
		return VISIBILITY_LOCAL;
	return version & VERSION_HIDDEN || strchr(name, '@') ? VISIBILITY_OLD_VERSION :
							       VISIBILITY_PUBLIC;
}

static void add_elf_symbol(struct symbols *symbols, const struct image *image, const GElf_Sym *sym,
			   const char *name, GElf_Versym version)
{
	int type = GELF_ST_TYPE(sym->st_info);
	bool is_weak = GELF_ST_BIND(sym->st_info) == STB_WEAK;
	u64 start = sym->st_value & ~1ULL; /* less the Thumb bit */
	const char *default_version = name ? strstr(name, "@@") : NULL;
	GElf_Shdr section;

	/* $x and $d only mark where code and data begin. */
	if (!name || !*name || *name == '$' ||
	    (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    (image->text_section && sym->st_shndx != image->text_section) ||
	    !gelf_getshdr(elf_getscn(image->elf, sym->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR))
		return;
	/*
	 * Only .symtab has the @@VERSION suffix. Drop it, so that names match those from .dynsym.
	 */
	if (default_version)
		name = symbols_keep(symbols, xstrndup(name, default_version - name));
	symbols_append(symbols, start,
		       sym->st_size ? start + sym->st_size : section.sh_addr + section.sh_size,
		       name, rank_of(name, visibility_of(sym, name, version), is_weak),
		       sym->st_size);
}

bool symbols_read_elf(struct symbols *symbols, const struct image *image, u32 section_type)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Sym sym;

	while (image && (section = elf_nextscn(image->elf, section))) {
		Elf_Data *data, *versions = NULL;
		GElf_Shdr unused;

		if (!gelf_getshdr(section, &header) || header.sh_type != section_type)
			continue;
		data = elf_getdata(section, NULL);
		if (section_type == SHT_DYNSYM)
			versions = elf_getdata(image_section(image, ".gnu.version", &unused), NULL);
		for (int i = 0; gelf_getsym(data, i, &sym); i++) {
			GElf_Versym version = 0;

			gelf_getversym(versions, i, &version);
			add_elf_symbol(symbols, image, &sym,
				       elf_strptr(image->elf, header.sh_link, sym.st_name),
				       version);
		}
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
		symbols_append(symbols, 0, 0,
			       symbols_keep(symbols, concat(name ?: "", "@plt", NULL)), 0, true);
	}

	/* Landing pads and pointer authentication make a stub longer. */
	count = symbols->all.len - first;
	size = plt.sh_size == PLT_HEADER_SIZE + 24 * count ? 24 : 16;
	for (size_t i = 0; i < count; i++) {
		symbols->all.at[first + i].start = plt.sh_addr + PLT_HEADER_SIZE + i * size;
		symbols->all.at[first + i].end = symbols->all.at[first + i].start + size;
	}
}

/* It closes @file, which may be NULL. */
static bool stream_read_lines(FILE *file, void (*take)(void *context, char *line), void *context)
{
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return false;
	while (getline(&line, &size, file) > 0) {
		line[strcspn(line, "\r\n")] = '\0';
		take(context, line);
	}
	free(line);
	fclose(file);
	return true;
}

bool file_read_lines(const char *path, void (*take)(void *context, char *line), void *context)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) &&
	       stream_read_lines(fopen(path, "r"), take, context);
}

void span_read_lines(struct span text, void (*take)(void *context, char *line), void *context)
{
	stream_read_lines(fmemopen((void *)text.data, text.size, "r"), take, context);
}

/* "ADDRESS TYPE NAME", and perhaps "[MODULE]" after a tab. */
bool kallsym_parse(struct kallsym *symbol, char *line)
{
	char *module;

	symbol->address = strtoull(line, &line, 16);
	if (!symbol->address || strlen(line) < 4 || !strchr("TtWw", line[1]) || line[3] == '$')
		return false;
	symbol->is_global = line[1] == 'T';
	module = line + 3;
	symbol->name = strsep(&module, "\t");
	if (module)
		module += strspn(module, "[");
	symbol->module = strsep(&module, "]");
	return true;
}

/* Many kernel functions are static, so local binding does not mark an alias here. */
void symbols_add_kallsym(struct symbols *symbols, const struct kallsym *symbol, u64 base)
{
	u64 start = symbol->address - base;

	symbols_append(symbols, start, start + LONGEST_FUNCTION,
		       symbols_keep(symbols, xstrdup(symbol->name)),
		       rank_of(symbol->name, VISIBILITY_PUBLIC, !symbol->is_global), false);
}

static void parse_kallsyms(void *symbols, char *line)
{
	struct kallsym symbol;

	if (kallsym_parse(&symbol, line) && !symbol.module)
		symbols_add_kallsym(symbols, &symbol, 0);
}

bool symbols_read_kallsyms(struct symbols *symbols, const char *path)
{
	return file_read_lines(path, parse_kallsyms, symbols);
}

void symbols_parse_kallsyms(struct symbols *symbols, struct span text)
{
	span_read_lines(text, parse_kallsyms, symbols);
}

u64 symbols_address_of(const struct symbols *symbols, const char *name)
{
	vec_for_each(symbol, &symbols->all)
		if (!strcmp(symbol->name, name))
			return symbol->start;
	return 0;
}

static int symbols_by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return compare(a->start, b->start);
	if (a->sized != b->sized)
		return b->sized - a->sized;
	return a->rank - b->rank ?: strcmp(a->name, b->name);
}

/* Whether @symbol is the large-file alias of @plain, as fallocate64 is of fallocate. */
static bool is_large_file_form(const struct symbol *symbol, const struct symbol *plain)
{
	const char *digits = strstr(symbol->name, "64");
	size_t stem = digits ? digits - symbol->name : 0;

	return stem && symbol->start == plain->start &&
	       symbol->rank >> VISIBILITY_SHIFT == plain->rank >> VISIBILITY_SHIFT &&
	       !strncmp(symbol->name, plain->name, stem) && !strcmp(digits + 2, plain->name + stem);
}

void symbols_sort(struct symbols *symbols)
{
	struct symbol *last = NULL;

	vec_sort_by_key(&symbols->all, symbols_by_address);
	vec_for_each(symbol, &symbols->all) {
		if (last && last->end > symbol->start) {
			if (is_large_file_form(last, symbol))
				last->name = symbol->name;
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
		if (symbol->readable != symbol->name)
			free((char *)symbol->readable);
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
	demangled = name_demangle(bare);
	name = concat(demangled, suffix, NULL);
	ready = strcmp(name, symbol->name) ? name : symbol->name;
	ready = __sync_val_compare_and_swap(&symbol->readable, NULL, ready) ?: ready;
	if (ready != name)
		free(name);
	free(demangled);
	free(bare);
	return ready;
}

bool symbol_is_called(struct symbol *symbol, const char *typed)
{
	return symbol && (!strcmp(symbol->name, typed) || name_matches(symbol_name(symbol), typed));
}

struct map_entry {
	u64 start, end;
	union {
		size_t name_offset; /* while the names may still move */
		const char *name;
	};
};

struct map_entries {
	DECLARE_VEC(struct map_entry) all;
	struct text names;
};

/* "START SIZE NAME" */
static void perf_map_parse(void *context, char *line)
{
	struct map_entries *entries = context;
	u64 start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);

	size = min(size, ~start);
	line += strspn(line, " \t");
	if (!size || !*line)
		return;
	*vec_push(&entries->all) =
		(struct map_entry){ start, start + size, { entries->names.len } };
	text_add(&entries->names, line, strlen(line) + 1);
}

static int perf_map_by_name(const void *left, const void *right)
{
	const struct map_entry *a = left, *b = right;

	return strcmp(a->name, b->name) ?: compare(a->start, b->start);
}

/* Merges overlapping entries that have the same name, since they are not ambiguous. */
static void perf_map_join_same_names(struct map_entries *entries)
{
	struct map_entry *last = NULL;

	vec_sort(&entries->all, perf_map_by_name);
	vec_for_each(entry, &entries->all) {
		if (last && entry->start < last->end && !strcmp(entry->name, last->name)) {
			last->end = max(last->end, entry->end);
			continue;
		}
		last = last ? last + 1 : entries->all.at;
		*last = *entry;
	}
	entries->all.len = last ? last + 1 - entries->all.at : 0;
}

/* The entries that cover the sweep's address. */
struct covering {
	size_t count;
	DECLARE_VEC(struct map_entry) all; /* with some that have ended */
};

static const char *perf_map_name_at(struct symbols *symbols, struct covering *covering, u64 address)
{
	char *name = NULL;
	size_t kept = 0;

	if (covering->count > MOST_NAMES)
		return symbols_keep(symbols, xasprintf("[one of %zu functions]", covering->count));
	vec_for_each(entry, &covering->all)
		if (entry->end > address)
			covering->all.at[kept++] = *entry;
	covering->all.len = kept;
	if (kept == 1)
		return covering->all.at->name;
	vec_sort(&covering->all, perf_map_by_name);
	vec_for_each(entry, &covering->all)
		name = reconcat(name, name ?: "", name ? " or " : "", entry->name, NULL);
	return symbols_keep(symbols, name);
}

static int perf_map_by_address(const void *left, const void *right)
{
	return compare(*(const u64 *)left, *(const u64 *)right);
}

/*
 * Adds a symbol for each range between two entry boundaries. A JIT compiler reuses addresses and
 * its map has no times, so where entries overlap the symbol names all of them.
 */
static void perf_map_sweep(struct symbols *symbols, struct map_entries *entries)
{
	DECLARE_VEC(u64) ends = {};
	size_t count = entries->all.len, started = 0;
	struct covering covering = {};
	u64 reached = 0;

	/* Growing these step by step would leave as much again in freed memory. */
	vec_reserve(&ends, count + 1);
	vec_reserve(&symbols->all, count + 1);
	vec_for_each(entry, &entries->all)
		*vec_push(&ends) = entry->end;
	vec_sort_by_key(&ends, perf_map_by_address);
	vec_sort_by_key(&entries->all, perf_map_by_address);
	for (size_t ended = 0; ended < ends.len; covering.count = started - ended) {
		bool starts = started < count && entries->all.at[started].start < ends.at[ended];
		u64 edge = starts ? entries->all.at[started].start : ends.at[ended];

		if (covering.count && edge > reached)
			symbols_append(symbols, reached, edge,
				       perf_map_name_at(symbols, &covering, reached), 0, true);
		reached = edge;
		if (starts)
			*vec_push(&covering.all) = entries->all.at[started++];
		else
			ended++;
	}
	free(ends.at);
	free(covering.all.at);
}

bool perf_map_read(struct symbols *symbols, const char *path)
{
	struct map_entries entries = {};
	bool found = file_read_lines(path, perf_map_parse, &entries);

	symbols_keep(symbols, entries.names.data);
	vec_for_each(entry, &entries.all)
		entry->name = entries.names.data + entry->name_offset;
	perf_map_join_same_names(&entries);
	perf_map_sweep(symbols, &entries);
	free(entries.all.at);
	return found;
}
