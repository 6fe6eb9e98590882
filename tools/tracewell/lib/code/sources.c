// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "code/names.h"
#include "code/sources.h"

/* The ranges of a function that the linker discarded count from address 0. */
#define LOWEST_CODE sizeof(Elf32_Ehdr)
#define MAX_NESTING 512

struct instance_range {
	u64 start, end;
	struct instance *instance;
	size_t order; /* a caller comes before what is inlined into it */
};

struct instance_ranges {
	struct instance_range *at;
	size_t len, cap;
};

struct unit {
	Dwarf_Die die;
	const char *directory;
	bool is_read;
	struct instance_ranges innermost; /* each lasts until the next one starts */
};

struct unit_range {
	u64 start, end;
	struct unit *unit;
};

struct known_path {
	const char *directory, *file;
	const char *path;
};

static int sources_by_start(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return compare(a->start, b->start) ?:
		       compare(dwarf_dieoffset(&b->unit->die), dwarf_dieoffset(&a->unit->die));
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static void list_units(struct sources_index *index, Dwarf *dwarf)
{
	Dwarf_Addr base, start, end;
	Dwarf_CU *cu = NULL;
	Dwarf_Die die;

	while (!dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL)) {
		struct unit *unit = hash_add(&index->units, &die, sizeof(die.addr), sizeof(*unit));

		unit->die = die;
		unit->directory = string_of(&die, DW_AT_comp_dir);
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
			if (start >= LOWEST_CODE && start < end)
				*vec_push(&index->ranges) = (struct unit_range){ start, end, unit };
	}
	vec_sort(&index->ranges, sources_by_start);
}

/* Returns NULL if @die has no code. */
static struct instance *add_instance(struct sources_index *index, struct instance_ranges *ranges,
				     Dwarf_Die *die, struct instance *caller)
{
	struct instance *instance = NULL;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		struct instance_range range = { start, end, .order = ranges->len };

		if (start < LOWEST_CODE || start >= end)
			continue;
		instance = hash_add(&index->instances, die, sizeof(die->addr), sizeof(*instance));
		*instance = (struct instance){ *die, caller };
		range.instance = instance;
		*vec_push(ranges) = range;
	}
	return instance;
}

static void add_instances(struct sources_index *index, struct instance_ranges *ranges,
			  Dwarf_Die *parent, struct instance *caller, int depth)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING || dwarf_child(parent, &die))
		return;
	do {
		struct instance *inner = caller;
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			inner = add_instance(index, ranges, &die, NULL);
		else if (tag == DW_TAG_inlined_subroutine && caller)
			inner = add_instance(index, ranges, &die, caller) ?: caller;
		add_instances(index, ranges, &die, inner, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static int outermost_first(const void *left, const void *right)
{
	const struct instance_range *a = left, *b = right;

	return compare(a->start, b->start) ?: compare(a->order, b->order);
}

/* Leaves the nested ranges in @open that end by @address. */
static void close_ranges(struct unit *unit, struct instance_ranges *open, u64 address)
{
	while (open->len && open->at[open->len - 1].end <= address) {
		u64 end = open->at[open->len - 1].end;

		while (open->len && open->at[open->len - 1].end <= end)
			open->len--;
		*vec_push(&unit->innermost) = (struct instance_range){
			end, .instance = open->len ? open->at[open->len - 1].instance : NULL
		};
	}
}

static void read_instances(struct sources_index *index, struct unit *unit)
{
	struct instance_ranges all = {}, open = {};
	Dwarf_Die body = unit_body(&unit->die);

	add_instances(index, &all, &body, NULL, 0);
	vec_sort(&all, outermost_first);
	vec_for_each(range, &all) {
		close_ranges(unit, &open, range->start);
		*vec_push(&open) = *range;
		*vec_push(&unit->innermost) = *range;
	}
	close_ranges(unit, &open, UINT64_MAX);
	free(open.at);
	free(all.at);
	unit->is_read = true;
}

/* Removes "." and "..", so that a header has one name whichever way it was included. */
static void simplify_path(char *path)
{
	char *root = path + (*path == '/'), *to = root;
	size_t depth = 0;

	for (const char *from = root; *from; from += strspn(from, "/")) {
		size_t len = strcspn(from, "/");
		bool is_parent = len == 2 && starts_with(from, "..");

		if (is_parent && depth) {
			to = memrchr(root, '/', to - root) ?: root;
			depth--;
		} else if (len && (len != 1 || *from != '.')) {
			if (to > root)
				*to++ = '/';
			to = (char *)memmove(to, from, len) + len;
			depth += !is_parent;
		}
		from += len;
	}
	*to = '\0';
}

static const char *path_in(struct sources_index *index, const char *directory, const char *file)
{
	struct known_path key = { directory, file }, *known;

	if (!file)
		return NULL;
	known = hash_add(&index->paths, &key, offsetof(struct known_path, path), sizeof(key));
	if (!known->path) {
		/* libdw has already joined the directory to the files that lie right in it. */
		bool is_whole = *file == '/' || !directory ||
				(starts_with(file, directory) && file[strlen(directory)] == '/');
		char *path = is_whole ? xstrdup(file) : concat(directory, "/", file, NULL);

		simplify_path(path);
		known->path = strings_add(&index->strings, path);
		free(path);
	}
	return known->path;
}

/* A file's number refers to the table of the unit that holds the attribute. */
static struct source_line line_of(struct sources_index *index, const struct unit *unit,
				  Dwarf_Die *die, unsigned int file_name, unsigned int line_name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, number;
	Dwarf_Files *files;
	Dwarf_Die holder;

	if (dwarf_formudata(dwarf_attr_integrate(die, line_name, &attribute), &number) ||
	    dwarf_formudata(dwarf_attr_integrate(die, file_name, &attribute), &file) ||
	    !dwarf_cu_die(attribute.cu, &holder, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&holder, &files, NULL))
		return (struct source_line){};
	return (struct source_line){
		path_in(index, unit->directory, dwarf_filesrc(files, file, NULL, NULL)), (int)number
	};
}

static void describe_instance(struct sources_index *index, const struct unit *unit,
			      struct instance *instance)
{
	Dwarf_Die *die = &instance->die;
	char *name = name_demangle(string_of(die, DW_AT_linkage_name) ?:
					   string_of(die, DW_AT_name) ?:
									"[unknown]");

	instance->name = strings_add(&index->strings, name);
	instance->declared = line_of(index, unit, die, DW_AT_decl_file, DW_AT_decl_line);
	if (instance->caller)
		instance->called = line_of(index, unit, die, DW_AT_call_file, DW_AT_call_line);
	free(name);
}

static struct unit *unit_at(struct sources_index *index, u64 address, u64 *end)
{
	size_t next = vec_count_up_to(&index->ranges, address);

	if (next < index->ranges.len)
		*end = min(*end, index->ranges.at[next].start);
	if (!next || address >= index->ranges.at[next - 1].end)
		return NULL;
	*end = min(*end, index->ranges.at[next - 1].end);
	return index->ranges.at[next - 1].unit;
}

static struct instance *instance_at(struct sources_index *index, struct unit *unit, u64 address,
				    u64 *end)
{
	struct instance *instance;
	size_t next;

	if (!unit->is_read)
		read_instances(index, unit);
	next = vec_count_up_to(&unit->innermost, address);
	if (next < unit->innermost.len)
		*end = min(*end, unit->innermost.at[next].start);
	instance = next ? unit->innermost.at[next - 1].instance : NULL;
	for (struct instance *each = instance; each && !each->name; each = each->caller)
		describe_instance(index, unit, each);
	return instance;
}

struct source sources_find(struct sources_index *index, const struct lines *lines, u64 address,
			   u64 *end)
{
	const struct line *line = lines_find(lines, address, end);
	struct unit *unit;

	if (!line)
		return (struct source){};
	if (!index->has_units)
		list_units(index, lines->dwarf);
	index->has_units = true;
	unit = unit_at(index, address, end);
	return (struct source){
		{ path_in(index, unit ? unit->directory : NULL, line->file), line->number },
		unit ? instance_at(index, unit, address, end) : NULL,
	};
}

void sources_free(struct sources_index *index)
{
	struct unit *unit;

	hash_for_each(unit, &index->units)
		free(unit->innermost.at);
	hash_free(&index->units);
	hash_free(&index->instances);
	hash_free(&index->paths);
	strings_free(&index->strings);
	free(index->ranges.at);
	*index = (struct sources_index){};
}
