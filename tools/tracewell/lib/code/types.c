// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "code/types.h"

#define MAX_NESTING 64
#define MAX_VISITS  100000 /* for one access; unions of unions multiply */

struct member {
	const char *name; /* NULL for a base class, or an anonymous struct or union */
	u64 offset, size;
	struct type *type;
	bool is_bits;
};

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

	if (depth > MAX_NESTING || dwarf_child(parent, &die))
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
	       !dwarf_get_units(types->dwarf, cu, &cu, NULL, NULL, &unit, NULL))
		list_definitions(types, &unit, 0);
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

	for (int i = 0; i < MAX_NESTING && named.addr != bare->addr; i++) {
		if (dwarf_tag(&named) == DW_TAG_typedef &&
		    (!alias || !starts_with(dwarf_diename(&named) ?: "_", "_")))
			alias = dwarf_diename(&named);
		die_follow(&named, DW_AT_type, &named);
	}
	return alias;
}

struct type *type_of(struct types *types, Dwarf_Die *die)
{
	Dwarf_Die named, bare;
	struct type *type;
	Dwarf_Word size;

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
	type->size = dwarf_aggregate_size(&bare, &size) || size > INT64_MAX / 4 ? 0 : size;
	return type;
}

struct type *type_element(struct types *types, struct type *type)
{
	for (int i = 0; type && type->kind == TYPE_ARRAY; i++)
		type = i < MAX_NESTING ? type_of(types, &type->die) : NULL;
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

static void type_read_members(struct types *types, struct type *type)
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

/* Whether it is, or ends in, an array of one element or none, which stands for any number. */
static bool type_is_open(struct types *types, struct type *type)
{
	struct type *element;

	for (int i = 0; i < MAX_NESTING && type->kind == TYPE_STRUCT; i++) {
		type_read_members(types, type);
		if (!type->members.len)
			return false;
		type = type->members.at[type->members.len - 1].type;
	}
	element = type->kind == TYPE_ARRAY ? type_element(types, type) : NULL;
	return element && type->size <= element->size;
}

/* One search through a type. */
struct descent {
	struct types *types;
	u64 width; /* of the access */
	struct type
		*wanted; /* the search ends at the start of one of these, in place of a scalar */
	struct text *path;
	bool is_named; /* the last member on it */
	int depth, visits;
};

/* Where that search is. */
struct position {
	u64 offset, stride;
	bool is_at_end; /* of the outermost type, so that an open array may go on */
};

static bool descend(struct descent *descent, struct type *type, struct position at,
		    struct found_member *found);

static void path_add(struct descent *descent, const char *name)
{
	if (!descent->path)
		return;
	descent->is_named = name;
	if (!name)
		return;
	text_add(descent->path, ".", descent->path->len && *name != '[');
	text_add_string(descent->path, name);
}

static bool descend_array(struct descent *descent, struct type *type, struct position at,
			  struct found_member *found)
{
	struct type *element = type_element(descent->types, type);
	bool is_open = at.is_at_end && type_is_open(descent->types, type);

	if (!element || !element->size)
		return false;
	/* With so long a stride, the next offset is in some other member. */
	if (at.stride % element->size == 0 && (is_open || at.stride < type->size))
		at.stride = 0;
	path_add(descent, "[]");
	return descend(descent, element, (struct position){ at.offset % element->size, at.stride },
		       found);
}

/* A compiler folds the 1 of next[i - 1] into the offset, which then lies in the member before. */
static bool may_be_of_next(const struct type *type, const struct member *member, struct position at)
{
	return at.stride && member + 1 < type->members.at + type->members.len &&
	       type->kind == TYPE_STRUCT && member[1].type->kind >= TYPE_ARRAY &&
	       at.offset - member->offset >= at.stride &&
	       member[1].offset - at.offset <= 2 * at.stride;
}

static bool descend_member(struct descent *descent, struct type *type, const struct member *member,
			   struct position at, struct found_member *found)
{
	bool is_last = type->kind == TYPE_UNION ||
		       member + 1 == type->members.at + type->members.len;
	struct position inside = { at.offset - member->offset, at.stride, at.is_at_end && is_last };

	/* Bit-fields are read in words, so any of those in the word may be meant. */
	if (member->is_bits) {
		path_add(descent, member->name);
		*found = (struct found_member){ at.offset };
		return !at.stride && !descent->wanted &&
		       member->offset < at.offset + descent->width &&
		       at.offset < member->offset + member->size;
	}
	if (at.offset < member->offset || may_be_of_next(type, member, at) ||
	    (inside.offset >= member->size &&
	     !(inside.is_at_end && type_is_open(descent->types, member->type))))
		return false;
	path_add(descent, member->name);
	if (!descend(descent, member->type, inside, found))
		return false;
	found->offset += member->offset;
	return true;
}

/* The members that an access may be of. */
struct overlap {
	size_t count, nr_exact;
	const struct member *chosen;
	struct found_member found;
	struct text names;
};

static void overlap_add(struct overlap *overlap, const struct member *member,
			struct found_member found)
{
	if (!overlap->count++ || found.type) {
		overlap->chosen = member;
		overlap->found = found;
	}
	overlap->nr_exact += !!found.type;
	if (member->name) {
		text_add(&overlap->names, "|", !!overlap->names.len);
		text_add_string(&overlap->names, member->name);
	}
}

/* Of several members, the only one that is as wide as the access is meant. Else all are named. */
static bool descend_record(struct descent *descent, struct type *type, struct position at,
			   struct found_member *found)
{
	struct text *path = descent->path;
	struct overlap overlap = {};

	type_read_members(descent->types, type);
	descent->path = NULL;
	vec_for_each(member, &type->members) {
		/* A wide access that begins at a whole member is that member's. */
		if (member->is_bits && type->kind == TYPE_STRUCT && overlap.count &&
		    !overlap.chosen->is_bits)
			break;
		if (descend_member(descent, type, member, at, found))
			overlap_add(&overlap, member, *found);
	}
	descent->path = path;
	*found = overlap.found;
	if (overlap.count > 1 && overlap.nr_exact != 1) {
		*found = (struct found_member){ type->kind == TYPE_UNION ? 0 : at.offset };
		text_add(&overlap.names, "", 1);
		/* A union that has a name goes by that alone. */
		if (path && *overlap.names.data &&
		    (type->kind == TYPE_STRUCT || !descent->is_named))
			path_add(descent, overlap.names.data);
	} else if (overlap.count && path) {
		descend_member(descent, type, overlap.chosen, at, found);
	}
	free(overlap.names.data);
	return overlap.count;
}

static bool descend(struct descent *descent, struct type *type, struct position at,
		    struct found_member *found)
{
	bool is_found;

	*found = (struct found_member){};
	if (descent->wanted && !at.offset && !at.stride && types_are_equal(type, descent->wanted))
		return true;
	if (type->kind < TYPE_ARRAY) {
		found->type = !at.offset && descent->width == type->size ? type : NULL;
		return !at.stride && !descent->wanted;
	}
	if (descent->depth == MAX_NESTING || ++descent->visits > MAX_VISITS)
		return false;
	descent->depth++;
	is_found = (type->kind == TYPE_ARRAY ? descend_array : descend_record)(descent, type, at,
									       found);
	descent->depth--;
	return is_found;
}

static bool descend_from_top(struct descent *descent, struct type *type, int64_t offset, u64 stride,
			     struct found_member *found)
{
	int64_t size = (int64_t)type->size;
	bool is_open = type_is_open(descent->types, type);

	if (!is_open && size && stride && stride % size == 0) {
		offset = (offset % size + size) % size;
		stride = 0;
	}
	return offset >= 0 && (offset < size || is_open) &&
	       descend(descent, type, (struct position){ offset, stride, true }, found) &&
	       descent->visits <= MAX_VISITS;
}

static bool descend_at_both_ends(struct descent descent, struct type *type, struct offsets offsets,
				 struct found_member *found)
{
	struct descent other = { descent.types, descent.width, descent.wanted };
	struct found_member last;

	return descend_from_top(&descent, type, offsets.low, offsets.stride, found) &&
	       (offsets.high == offsets.low ||
		(descend_from_top(&other, type, offsets.high, offsets.stride, &last) &&
		 last.offset == found->offset));
}

bool type_find_member(struct types *types, struct type *type, struct offsets offsets, u64 width,
		      struct found_member *found, struct text *path)
{
	return descend_at_both_ends((struct descent){ types, width, .path = path }, type, offsets,
				    found);
}

bool type_holds(struct types *types, struct type *outer, struct offsets offsets, struct type *inner)
{
	return descend_at_both_ends((struct descent){ types, 1, inner }, outer, offsets,
				    &(struct found_member){});
}

void types_free(struct types *types)
{
	struct type *type;

	hash_for_each(type, &types->by_die)
		free(type->members.at);
	hash_free(&types->by_die);
	free(types->definitions.at);
}
