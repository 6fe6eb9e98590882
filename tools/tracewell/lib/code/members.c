// SPDX-License-Identifier: GPL-2.0
#include "code/members.h"

#define MAX_VISITS 100000 /* for one access; unions of unions multiply */

/* Whether it is, or ends in, an array of at most @length elements, which stands for any number. */
static bool type_is_open(struct types *types, struct type *type, u64 length)
{
	struct type *element;

	for (int i = 0; i < MAX_TYPE_NESTING && type->kind == TYPE_STRUCT; i++) {
		type_read_members(types, type);
		if (!type->members.len)
			return false;
		type = type->members.at[type->members.len - 1].type;
	}
	element = type->kind == TYPE_ARRAY ? type_element(types, type) : NULL;
	return element && type->size <= length * element->size;
}

/* One search through a type. */
struct descent {
	struct types *types;
	u64 width; /* of the access */
	/* The search ends at the start of one of these, in place of a scalar. */
	struct type *wanted;
	struct text *path;
	bool is_named; /* the last member on it */
	bool is_inside_array; /* an index counts from beyond the first element */
	bool is_odd_array; /* its elements are of neither the index's size nor the access's */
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

static bool element_fits(const struct type *element, u64 stride, u64 width)
{
	return type_is_record(element) || element->size == stride || element->size == width ||
	       width > sizeof(u64);
}

static bool descend_array(struct descent *descent, struct type *type, struct position at,
			  struct found_member *found)
{
	struct type *element = type_element(descent->types, type);
	bool is_open = at.is_at_end && type_is_open(descent->types, type, 1);

	if (!element || !element->size)
		return false;
	/* With so long a stride, the next offset is in some other member. */
	if (at.stride % element->size == 0 && (is_open || at.stride < type->size)) {
		descent->is_inside_array |= at.stride && at.offset >= at.stride;
		descent->is_odd_array |= at.stride &&
					 !element_fits(element, at.stride, descent->width);
		at.stride = 0;
	}
	path_add(descent, "[]");
	return descend(descent, element, (struct position){ at.offset % element->size, at.stride },
		       found);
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
	if (at.offset < member->offset ||
	    (inside.offset >= member->size &&
	     !(inside.is_at_end && type_is_open(descent->types, member->type, 1))))
		return false;
	path_add(descent, member->name);
	if (!descend(descent, member->type, inside, found))
		return false;
	found->offset += member->offset;
	return true;
}

/* The members that an access may be of. */
struct overlap {
	size_t count, nr_exact, nr_narrower;
	const struct member *chosen;
	struct found_member found;
};

static void overlap_add(struct overlap *overlap, const struct member *member,
			struct found_member found, u64 width)
{
	if (!overlap->count++ || found.type) {
		overlap->chosen = member;
		overlap->found = found;
	}
	overlap->nr_exact += !!found.type;
	overlap->nr_narrower += member->type->kind < TYPE_ARRAY && !member->is_bits &&
				member->size < width;
}

/* A vector that begins at a whole member is that member's. A word may be read for bits after it. */
static bool overlap_ends(const struct overlap *overlap, const struct type *type,
			 const struct member *member, u64 width)
{
	return width > sizeof(u64) && member->is_bits && type->kind == TYPE_STRUCT &&
	       overlap->count && !overlap->chosen->is_bits;
}

/* Adds the names of all the members at @at, joined by |. */
static void path_add_all(struct descent *descent, struct type *type, struct position at)
{
	struct text *path = descent->path, names = {};

	vec_for_each(member, &type->members) {
		struct text name = {};

		descent->path = &name;
		descent->is_named = false;
		if (descend_member(descent, type, member, at, &(struct found_member){}) &&
		    name.len) {
			text_add(&names, "|", !!names.len);
			text_add(&names, name.data, member->name ? strlen(member->name) : name.len);
		}
		free(name.data);
	}
	descent->path = path;
	text_add(&names, "", 1);
	path_add(descent, *names.data ? names.data : NULL);
	free(names.data);
}

/*
 * A compiler may load just a part of a member, or copy a struct in one piece. So of several members,
 * one is named alone only if the others are too narrow for the access. But a pointer is used whole,
 * and the only member of the access's width gives the type of what is loaded.
 */
static bool descend_record(struct descent *descent, struct type *type, struct position at,
			   struct found_member *found)
{
	struct text *path = descent->path;
	struct overlap overlap = {};

	type_read_members(descent->types, type);
	descent->path = NULL;
	vec_for_each(member, &type->members) {
		if (overlap_ends(&overlap, type, member, descent->width))
			break;
		if (descend_member(descent, type, member, at, found))
			overlap_add(&overlap, member, *found, descent->width);
	}
	descent->path = path;
	*found = overlap.found;
	if (overlap.count > 1 &&
	    (overlap.nr_exact != 1 || overlap.nr_narrower != overlap.count - 1)) {
		/* A union that has a name goes by that alone. */
		bool is_whole = type->kind == TYPE_UNION && descent->is_named;

		found->offset = is_whole ? 0 : at.offset;
		found->type = overlap.nr_exact == 1 ? found->type : NULL;
		if (path && !is_whole)
			path_add_all(descent, type, at);
	} else if (overlap.count && path) {
		descend_member(descent, type, overlap.chosen, at, found);
	}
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
	if (descent->depth == MAX_TYPE_NESTING || ++descent->visits > MAX_VISITS)
		return false;
	descent->depth++;
	is_found = (type->kind == TYPE_ARRAY ? descend_array : descend_record)(descent, type, at,
									       found);
	descent->depth--;
	return is_found;
}

/* How many of the arrays in @type an index of @stride could go through. */
static unsigned int count_arrays(struct descent *descent, struct type *type, u64 stride)
{
	struct type *element = type_element(descent->types, type);
	unsigned int count = 0;

	if (!element || !element->size)
		return 0;
	if (descent->depth == MAX_TYPE_NESTING || ++descent->visits > MAX_VISITS)
		return 2;
	if (element != type && stride % element->size == 0 &&
	    (stride < type->size || type->size <= element->size))
		return element_fits(element, stride, descent->width);
	if (!type_is_record(element))
		return 0;
	type_read_members(descent->types, element);
	descent->depth++;
	vec_for_each(member, &element->members) {
		unsigned int more = count_arrays(descent, member->type, stride);

		count = element->kind == TYPE_UNION ? max(count, more) : count + more;
	}
	descent->depth--;
	return min(count, 2U);
}

static bool spans_objects(struct types *types, struct type *type, u64 stride)
{
	return type->size && stride && stride % type->size == 0 && !type_is_open(types, type, 1);
}

static bool descend_from_top(struct descent *descent, struct type *type, int64_t offset, u64 stride,
			     struct found_member *found)
{
	int64_t size = (int64_t)type->size;

	if (spans_objects(descent->types, type, stride)) {
		offset = (offset % size + size) % size;
		stride = 0;
	}
	return offset >= 0 && (offset < size || type_is_open(descent->types, type, 1)) &&
	       descend(descent, type, (struct position){ offset, stride, true }, found) &&
	       descent->visits <= MAX_VISITS;
}

/*
 * What follows an object may be another, or data of which it is the header. After an array of one
 * element, it may also be more of those.
 */
static bool starts_beyond(struct types *types, struct type *type, struct offsets offsets)
{
	return offsets.low >= (int64_t)type->size && !type_is_open(types, type, 0) &&
	       !(offsets.flags & IN_ARRAY && spans_objects(types, type, offsets.stride));
}

/*
 * A compiler folds the 3 of b[i - 3] into the offset, which may then lie in the array before. So where
 * there is another that fits, an index must count up from the first element of one that fits too.
 */
static bool may_be_of_other_array(struct descent *descent, struct type *type,
				  struct offsets offsets)
{
	if (!offsets.stride || spans_objects(descent->types, type, offsets.stride))
		return false;
	if (!descent->is_odd_array && !descent->is_inside_array && !(offsets.flags & COUNTS_DOWN))
		return false;
	return offsets.flags & AMONG_VARIABLES ||
	       count_arrays(descent, type, offsets.stride) > (descent->is_odd_array ? 0 : 1);
}

static bool descend_at_all_offsets(struct descent descent, struct type *type,
				   struct offsets offsets, struct found_member *found)
{
	struct descent other = { descent.types, descent.width, descent.wanted };
	struct found_member last;

	if ((offsets.stride && offsets.flags & MAY_BE_CAST) ||
	    starts_beyond(descent.types, type, offsets) ||
	    !descend_from_top(&descent, type, offsets.low, offsets.stride, found) ||
	    may_be_of_other_array(&descent, type, offsets))
		return false;
	if (offsets.longest && !descend_from_top(&other, type, offsets.low, offsets.longest, &last))
		return false;
	return offsets.high == offsets.low ||
	       (descend_from_top(&other, type, offsets.high, offsets.stride, &last) &&
		last.offset == found->offset);
}

bool type_find_member(struct types *types, struct type *type, struct offsets offsets, u64 width,
		      struct found_member *found, struct text *path)
{
	return descend_at_all_offsets((struct descent){ types, width, .path = path }, type, offsets,
				      found);
}

bool type_holds(struct types *types, struct type *outer, struct offsets offsets, struct type *inner)
{
	return descend_at_all_offsets((struct descent){ types, 1, inner }, outer, offsets,
				      &(struct found_member){});
}
