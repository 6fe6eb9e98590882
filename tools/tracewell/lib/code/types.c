// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "code/lines.h"
#include "code/types.h"

struct definition {
	const char *name;
	Dwarf_Die die;
};

static bool die_follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *result)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), result);
}

static bool die_number(Dwarf_Die *die, unsigned int name, Dwarf_Word *value)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr(die, name, &attribute), value);
}

static enum type_kind kind_of_tag(int tag)
{
	switch (tag) {
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return TYPE_POINTER;
	case DW_TAG_array_type:
		return TYPE_ARRAY;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		return TYPE_STRUCT;
	case DW_TAG_union_type:
		return TYPE_UNION;
	default:
		return TYPE_SCALAR;
	}
}

/* The caller frees it. */
static char *die_scoped_name(Dwarf_Die *die)
{
	Dwarf_Die specification, unit, *scopes = NULL;
	char *name = xstrdup(dwarf_diename(die));
	int language = dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL)), count = 0;

	if (die_follow(die, DW_AT_specification, &specification))
		die = &specification;
	/* Finding the scopes reads the whole unit, and C has none. */
	if (language != DW_LANG_C89 && language != DW_LANG_C99 && language != DW_LANG_C11)
		count = dwarf_getscopes_die(die, &scopes);
	for (int i = 1; i < count - 1; i++)
		if (dwarf_tag(&scopes[i]) != DW_TAG_subprogram && dwarf_diename(&scopes[i]))
			name = reconcat(name, dwarf_diename(&scopes[i]), "::", name, NULL);
	free(scopes);
	return name;
}

/* Definitions */

static void list_definitions(struct types *types, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth > MAX_TYPE_NESTING || dwarf_child(parent, &die))
		return;
	do {
		if (dwarf_tag(&die) == DW_TAG_namespace)
			list_definitions(types, &die, depth + 1);
		else if (kind_of_tag(dwarf_tag(&die)) >= TYPE_STRUCT && dwarf_diename(&die) &&
			 !dwarf_hasattr(&die, DW_AT_declaration))
			*vec_push(&types->definitions) = (struct definition){ dwarf_diename(&die),
									      die };
	} while (!dwarf_siblingof(&die, &die));
}

static int definitions_by_name(const void *left, const void *right)
{
	const struct definition *a = left, *b = right;

	return strcmp(a->name, b->name) ?: compare((uintptr_t)a->die.addr, (uintptr_t)b->die.addr);
}

static size_t first_definition(struct types *types, const char *name)
{
	size_t low = 0, high;
	Dwarf_CU *cu = NULL;
	Dwarf_Die unit;

	while (!types->has_definitions &&
	       !dwarf_get_units(types->dwarf, cu, &cu, NULL, NULL, &unit, NULL)) {
		unit = unit_body(&unit);
		list_definitions(types, &unit, 0);
	}
	if (!types->has_definitions)
		vec_sort(&types->definitions, definitions_by_name);
	types->has_definitions = true;
	for (high = types->definitions.len; low < high;) {
		size_t middle = (low + high) / 2;

		if (strcmp(types->definitions.at[middle].name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool dies_look_alike(Dwarf_Die *a, Dwarf_Die *b)
{
	int lines[2] = {};

	dwarf_decl_line(a, &lines[0]);
	dwarf_decl_line(b, &lines[1]);
	return lines[0] == lines[1] && dwarf_bytesize(a) == dwarf_bytesize(b);
}

/* Replaces a declaration by its definition, unless the binary has none, or several that differ. */
static void find_definition(struct types *types, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	struct definition *first = NULL;
	char *wanted, *found;

	if (!name)
		return;
	for (size_t i = first_definition(types, name);
	     i < types->definitions.len && !strcmp(types->definitions.at[i].name, name); i++) {
		first = first ?: &types->definitions.at[i];
		if (!dies_look_alike(&first->die, &types->definitions.at[i].die))
			return;
	}
	if (!first)
		return;
	wanted = die_scoped_name(die);
	found = die_scoped_name(&first->die);
	if (!strcmp(wanted, found))
		*die = first->die;
	free(wanted);
	free(found);
}

/* Types */

/* The last typedef on the way from @named to @bare that is no library's own, or NULL. */
static const char *alias_of(Dwarf_Die named, const Dwarf_Die *bare)
{
	const char *alias = NULL;

	for (int i = 0; i < MAX_TYPE_NESTING && named.addr != bare->addr; i++) {
		if (dwarf_tag(&named) == DW_TAG_typedef &&
		    (!alias || !starts_with(dwarf_diename(&named) ?: "_", "_")))
			alias = dwarf_diename(&named);
		die_follow(&named, DW_AT_type, &named);
	}
	return alias;
}

/* Returns 0 if a dimension has no constant bound. */
static u64 array_length(Dwarf_Die *array)
{
	Dwarf_Word length = 1, count;
	Dwarf_Die range;

	if (dwarf_child(array, &range))
		return 0;
	do {
		if (!die_number(&range, DW_AT_count, &count))
			count = die_number(&range, DW_AT_upper_bound, &count) ? count + 1 : 0;
		if (__builtin_mul_overflow(length, count, &length))
			return 0;
	} while (!dwarf_siblingof(&range, &range));
	return length;
}

/* libdw needs a unit's language for the size of an array, and the units that dwz makes have none. */
static u64 size_of(Dwarf_Die die)
{
	Dwarf_Word length = 1, size;

	for (int i = 0; dwarf_aggregate_size(&die, &size); i++)
		if (i == MAX_TYPE_NESTING || dwarf_tag(&die) != DW_TAG_array_type ||
		    __builtin_mul_overflow(length, array_length(&die), &length) ||
		    !die_follow(&die, DW_AT_type, &die) || dwarf_peel_type(&die, &die))
			return 0;
	return __builtin_mul_overflow(length, size, &size) || size > INT64_MAX / 4 ? 0 : size;
}

struct type *type_of(struct types *types, Dwarf_Die *die)
{
	Dwarf_Die named, bare;
	struct type *type;

	if (!die_follow(die, DW_AT_type, &named))
		return NULL;
	type = hash_find(&types->by_die, &named.addr, sizeof(named.addr));
	if (type || dwarf_peel_type(&named, &bare))
		return type;
	type = hash_insert(&types->by_die, &named.addr, sizeof(named.addr), sizeof(*type));
	type->alias = alias_of(named, &bare);
	die_follow(&bare, DW_AT_signature, &bare);
	if (dwarf_hasattr(&bare, DW_AT_declaration))
		find_definition(types, &bare);
	type->die = bare;
	type->kind = kind_of_tag(dwarf_tag(&bare));
	type->size = size_of(bare);
	return type;
}

struct type *type_element(struct types *types, struct type *type)
{
	for (int i = 0; type && type->kind == TYPE_ARRAY; i++)
		type = i < MAX_TYPE_NESTING ? type_of(types, &type->die) : NULL;
	return type;
}

/* Each unit has its own copy of a type. */
bool types_are_equal(struct type *a, struct type *b)
{
	return a->die.addr == b->die.addr ||
	       (a->kind == b->kind && a->size == b->size && dwarf_diename(&a->die) &&
		!strcmp(dwarf_diename(&a->die), dwarf_diename(&b->die) ?: "") &&
		dies_look_alike(&a->die, &b->die));
}

char *type_name(struct type *type)
{
	if (dwarf_diename(&type->die) && (type_is_record(type) || !type->alias))
		return die_scoped_name(&type->die);
	return type->alias ? xstrdup(type->alias) : NULL;
}

/* Members */

/* Returns false for a static member, and for a virtual base, whose place varies. */
static bool member_read(struct types *types, Dwarf_Die *die, struct member *member)
{
	Dwarf_Word offset = 0, first, count, from_top;

	*member = (struct member){ dwarf_diename(die), .type = type_of(types, die) };
	if (!member->type || dwarf_hasattr(die, DW_AT_declaration) ||
	    (dwarf_hasattr(die, DW_AT_data_member_location) &&
	     !die_number(die, DW_AT_data_member_location, &offset)))
		return false;
	member->offset = offset;
	member->size = member->type->size;
	member->is_bits = die_number(die, DW_AT_bit_size, &count);
	if (!member->is_bits)
		return true;
	if (die_number(die, DW_AT_bit_offset, &from_top))
		first = 8 * (offset + member->size) - from_top - count;
	else if (!die_number(die, DW_AT_data_bit_offset, &first))
		first = 8 * offset;
	member->offset = first / 8;
	member->size = (first % 8 + count + 7) / 8;
	return true;
}

void type_read_members(struct types *types, struct type *type)
{
	struct member member;
	Dwarf_Die die;

	if (type->has_members || dwarf_child(&type->die, &die))
		return;
	type->has_members = true;
	do {
		if ((dwarf_tag(&die) == DW_TAG_member || dwarf_tag(&die) == DW_TAG_inheritance) &&
		    member_read(types, &die, &member))
			*vec_push(&type->members) = member;
	} while (!dwarf_siblingof(&die, &die));
}

void types_free(struct types *types)
{
	struct type *type;

	hash_for_each(type, &types->by_die)
		free(type->members.at);
	hash_free(&types->by_die);
	free(types->definitions.at);
}
