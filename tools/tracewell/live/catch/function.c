// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <fnmatch.h>

#include "live/catch/function.h"
#include "live/program.h"
#include "live/sysfs.h"

#define MOST_LISTED  8
#define LONGEST_NAME 255 /* that is compared for its spelling */

struct searched {
	struct dso *dso;
	struct candidates {
		struct candidate *at;
		size_t len, cap;
	} found;
};

struct near_name {
	size_t distance;
	struct candidate candidate;
};

void function_search_init(struct function_search *search, const char *typed)
{
	const char *place = strchr(typed, '@');

	search->typed = typed;
	search->name = xstrndup(typed, strcspn(typed, "@"));
	search->place = place ? xstrdup(place + 1) : NULL;
	dsos_init(&search->dsos, &(struct search){}, "/");
}

/* A library's name may be typed without its version, or its .so. */
static bool is_binary_called(const struct dso *dso, const char *place)
{
	const char *name = strchr(place, '/') ? dso->path : lbasename(dso->path);
	size_t len = strlen(place);

	return starts_with(name, place) && (!name[len] || name[len] == '.');
}

static const char *candidate_tag(struct function_search *search, struct candidate candidate)
{
	return duplicates_tag(&search->duplicates, candidate.dso, candidate.symbol);
}

static bool candidate_is_meant(struct function_search *search, struct candidate candidate)
{
	/* A stub's name ends in @plt, and C++ has parts whose names end in [clone .cold]. */
	if (!symbol_is_called(candidate.symbol, search->name) ||
	    (strpbrk(candidate.symbol->name, "@.") && !strpbrk(search->name, ".[")))
		return false;
	return !search->place || is_binary_called(candidate.dso, search->place) ||
	       !strcmp(candidate_tag(search, candidate) ?: "", search->place);
}

/* One file may have two entries: for its path alone, and for its maps. */
static bool has_binary_at(const struct function_search *search, const char *path)
{
	vec_for_each(dso, &search->binaries)
		if (!strcmp((*dso)->path, path))
			return true;
	return false;
}

static const struct candidates *candidates_in(struct function_search *search, struct dso *dso)
{
	struct searched *searched = hash_find(&search->searched, &dso, sizeof(dso));

	if (searched)
		return &searched->found;
	searched = hash_insert(&search->searched, &dso, sizeof(dso), sizeof(*searched));
	if (dso->kind == DSO_GENERATED || !dso_image(dso))
		return &searched->found;
	if (!has_binary_at(search, dso->path))
		*vec_push(&search->binaries) = dso;
	vec_for_each(symbol, &dso_symbols(dso)->all)
		if (candidate_is_meant(search, (struct candidate){ dso, symbol }))
			*vec_push(&searched->found) = (struct candidate){ dso, symbol };
	return &searched->found;
}

/* Whether some entry of @table satisfies @is_wanted. */
static bool image_lists(const struct image *image, const char *table,
			bool (*is_wanted)(const GElf_Sym *, const char *, u64), u64 address)
{
	GElf_Shdr header;
	Elf_Scn *section = image_section(image, table, &header);
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym sym;

	for (int i = 0; section && gelf_getsym(data, i, &sym); i++)
		if (is_wanted(&sym, elf_strptr(image->elf, header.sh_link, sym.st_name) ?: "",
			      address))
			return true;
	return false;
}

static bool is_resolver(const GElf_Sym *sym, const char *name, u64 address)
{
	return GELF_ST_TYPE(sym->st_info) == STT_GNU_IFUNC && sym->st_value == address;
}

static bool candidate_is_resolver(struct candidate candidate)
{
	const struct image *image = dso_image(candidate.dso);

	return image_lists(image, ".dynsym", is_resolver, candidate.symbol->start) ||
	       image_lists(image, ".symtab", is_resolver, candidate.symbol->start);
}

struct symbol *function_in(struct function_search *search, struct dso *dso)
{
	const struct candidates *found = candidates_in(search, dso);

	return found->len == 1 && !candidate_is_resolver(*found->at) ? found->at->symbol : NULL;
}

bool function_steps(struct dso *dso, const struct symbol *symbol)
{
	const struct segment *code = image_segment(dso_image(dso), symbol->start);
	struct span bytes = { code->data, code->size };
	u32 instruction;

	span_take(&bytes, symbol->start - code->address);
	instruction = span_u32(&bytes);
	/* Of the group of branches and system instructions, hints such as BTI are safe. */
	return bits(instruction, 28, 26) != 5 || (instruction & 0xfffff01f) == 0xd503201f;
}

static void function_add_file(struct function_search *search, const char *path)
{
	scoped_string real = lrealpath(path);

	candidates_in(search, dsos_get(&search->dsos, OWNER_USER, real, (struct span){}, 0));
}

void function_add_program(struct function_search *search, const char *path)
{
	scoped_string listing = NULL;
	const struct image *image;
	Elf_Data *interpreter;
	GElf_Shdr header;
	char *rest;

	function_add_file(search, path);
	if (!search->binaries.len)
		return;
	image = dso_image(*search->binaries.at);
	interpreter = elf_getdata(image_section(image, ".interp", &header), NULL);
	if (!interpreter || !memchr(interpreter->d_buf, '\0', interpreter->d_size) ||
	    !program_run(WORDS(interpreter->d_buf, "--list", image->path), &listing))
		return;
	/* Each line is "NAME => PATH (ADDRESS)", or lacks the first two words. */
	for (char *line = strtok_r(listing, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest)) {
		char *arrow = strstr(line, " => "), *address = strrchr(line, '(');

		if (address && address > line) {
			address[-1] = '\0';
			function_add_file(search, arrow ? arrow + strlen(" => ") :
							  line + strspn(line, "\t"));
		}
	}
}

static bool starts_programs(const GElf_Sym *sym, const char *name, u64 unused)
{
	return !fnmatch("@(exec[lv]*|fexecve|posix_spawn?(p)|system|popen)", name, FNM_EXTMATCH);
}

static bool imports_loader(const GElf_Sym *sym, const char *name, u64 unused)
{
	return sym->st_shndx == SHN_UNDEF &&
	       (starts_programs(sym, name, 0) || !fnmatch("dl?(m)open", name, FNM_EXTMATCH));
}

/*
 * Whether the program may load a library or start another program. A script may. A static program has
 * dlopen() whether or not it calls it, and nothing tells once it is stripped.
 */
static bool may_get_more_code(const struct function_search *search)
{
	GElf_Shdr unused;

	vec_for_each(dso, &search->binaries) {
		const struct image *image = dso_image(*dso);
		bool is_static = image_is_program(image) &&
				 !image_section(image, ".interp", &unused);

		if (is_static ? !image_section(image, ".symtab", &unused) ||
					image_lists(image, ".symtab", starts_programs, 0) :
				image_lists(image, ".dynsym", imports_loader, 0))
			return true;
	}
	return !search->binaries.len;
}

/* How many characters must be added, dropped or changed, in any case. */
static size_t edit_distance(const char *a, size_t a_len, const char *b)
{
	size_t row[LONGEST_NAME + 1];

	a_len = min(a_len, LONGEST_NAME);
	for (size_t i = 0; i <= a_len; i++)
		row[i] = i;
	for (; *b; b++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= a_len; i++) {
			size_t changed = diagonal + (tolower((u8)a[i - 1]) != tolower((u8)*b));

			diagonal = row[i];
			row[i] = min(changed, min(row[i - 1], row[i]) + 1);
		}
	}
	return row[a_len];
}

/* A C++ name counts without its scope too, and a compiler's clone without its suffix. */
static size_t name_distance(const char *name, const char *typed)
{
	size_t len = strcspn(name, "(."), wanted = strlen(typed);
	const char *own = memrchr(name, ':', len);
	size_t distance = len > 2 * wanted ? wanted : edit_distance(name, len, typed);

	if (own)
		distance = min(distance, edit_distance(own + 1, name + len - own - 1, typed));
	return strcasestr(name, typed) ? min(distance, wanted / 5 + 1) : distance;
}

static int near_names_by_distance(const void *left, const void *right)
{
	const struct near_name *a = left, *b = right;

	return compare(a->distance, b->distance) ?:
		       strcmp(a->candidate.symbol->name, b->candidate.symbol->name);
}

static void candidate_tell(struct function_search *search, struct candidate candidate)
{
	complain("  %s@%s", symbol_name(candidate.symbol),
		 candidate_tag(search, candidate) ?: lbasename(candidate.dso->path));
}

/* Returns false unless the program @may_load it yet, and no name is so near that it was meant. */
static bool explain_unknown(struct function_search *search, bool may_load)
{
	size_t len = strlen(search->name);
	DECLARE_VEC(struct near_name) near = {};

	vec_for_each(dso, &search->binaries) {
		vec_for_each(symbol, &dso_symbols(*dso)->all) {
			size_t distance = name_distance(symbol_name(symbol), search->name);

			if (distance <= len / 2 + 1 && !strchr(symbol->name, '@'))
				*vec_push(&near) = (struct near_name){ distance, { *dso, symbol } };
		}
	}
	vec_sort(&near, near_names_by_distance);
	if (may_load && (search->place || !near.len || near.at->distance > min(len / 5, 2))) {
		complain("no function '%s' is loaded yet; waiting for it", search->typed);
		free(near.at);
		return true;
	}
	complain("there is no function '%s'%s", search->typed,
		 near.len ? "; the nearest are:" : "; if it was inlined, choose its caller");
	for (size_t i = 0; i < min(near.len, MOST_LISTED); i++)
		candidate_tell(search, near.at[i].candidate);
	if (may_load)
		complain("for one in a library that is loaded later, give %s@LIBRARY",
			 search->name);
	free(near.at);
	return false;
}

bool function_check(struct function_search *search, bool may_load)
{
	struct candidates all = {};
	bool ok = true;

	for (size_t i = 0; i < search->binaries.len; i++)
		vec_for_each(candidate, candidates_in(search, search->binaries.at[i]))
			*vec_push(&all) = *candidate;
	if (!all.len)
		return explain_unknown(search, may_load && may_get_more_code(search));
	if (all.len > 1)
		ok = complain("'%s' is ambiguous; choose one of:", search->typed);
	else if (candidate_is_resolver(*all.at))
		ok = complain(
			"%s only picks an implementation for this CPU; choose that, or a caller",
			search->name);
	for (size_t i = 0; all.len > 1 && i < min(all.len, MOST_LISTED); i++)
		candidate_tell(search, all.at[i]);
	free(all.at);
	return ok;
}
