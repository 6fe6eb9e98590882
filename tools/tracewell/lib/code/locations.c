// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "code/lines.h"
#include "code/locations.h"

#define MAX_SCOPES 512

static bool is_scope(int tag)
{
	return tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine;
}

/* Returns 0 for any other location. A linker also gives that to a variable that it discards. */
static u64 fixed_address(Dwarf_Die *die)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Addr address = 0;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(die, DW_AT_location, &location) ||
	    dwarf_getlocation(&location, &ops, &count) || !count || count > 2 ||
	    (count == 2 && ops[1].atom != DW_OP_plus_uconst))
		return 0;
	if (ops->atom == DW_OP_addr)
		address = ops->number;
	else if ((ops->atom == DW_OP_addrx || ops->atom == DW_OP_GNU_addr_index) &&
		 !dwarf_getlocation_attr(&location, ops, &indexed))
		dwarf_formaddr(&indexed, &address);
	return address && count == 2 ? address + ops[1].number : address;
}

static void statics_add(struct statics *statics, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth > MAX_SCOPES || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);
		u64 address = tag == DW_TAG_variable ? fixed_address(&die) : 0;

		if (address)
			*vec_push(&statics->all) = (struct static_variable){ address, die };
		if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
		    tag == DW_TAG_lexical_block)
			statics_add(statics, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static int statics_by_address(const void *left, const void *right)
{
	const struct static_variable *a = left, *b = right;

	return compare(a->address, b->address) ?:
		       compare((uintptr_t)a->die.addr, (uintptr_t)b->die.addr);
}

struct static_variable *statics_find(struct statics *statics, struct types *types, u64 address)
{
	Dwarf_CU *cu = NULL;
	struct type *type;
	Dwarf_Die unit;
	size_t next;

	if (!statics->is_read) {
		while (!dwarf_get_units(types->dwarf, cu, &cu, NULL, NULL, &unit, NULL)) {
			unit = unit_body(&unit);
			statics_add(statics, &unit, 0);
		}
		vec_sort(&statics->all, statics_by_address);
		statics->is_read = true;
	}
	next = vec_count_up_to(&statics->all, address);
	type = next ? type_of(types, &statics->all.at[next - 1].die) : NULL;
	return type && address - statics->all.at[next - 1].address < type->size ?
		       &statics->all.at[next - 1] :
		       NULL;
}

/* Reads a register, or a register and an offset. Returns false for any other operation. */
static bool op_is_relative(const Dwarf_Op *op, int *base, int64_t *offset, bool *is_address)
{
	*is_address = op->atom >= DW_OP_breg0;
	*offset = *is_address ? (int64_t)op->number : 0;
	*base = op->atom == DW_OP_fbreg ? FROM_FRAME_BASE :
					  op->atom - (*is_address ? DW_OP_breg0 : DW_OP_reg0);
	return op->atom == DW_OP_fbreg || (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_breg31);
}

/* Returns false unless @ops put a variable of @type in memory, or what it points to. */
static bool object_locate(struct located_object *object, struct types *types, struct type *type,
			  const Dwarf_Op *ops, size_t count)
{
	bool is_address, is_value = count == 2 && ops[1].atom == DW_OP_stack_value;

	if (count != 1U + is_value ||
	    !op_is_relative(ops, &object->base, &object->offset, &is_address))
		return false;
	object->is_pointed_to = is_value || !is_address;
	object->type = type;
	if (object->is_pointed_to)
		object->type = type->kind == TYPE_POINTER ? type_of(types, &type->die) : NULL;
	return object->type && object->type->size;
}

/* A location that is no list holds throughout the variable's scope. */
static void locals_add_variable(struct locals *locals, struct types *types, Dwarf_Die *variable,
				Dwarf_Die *scope)
{
	struct type *type = dwarf_hasattr(variable, DW_AT_location) ? type_of(types, variable) :
								      NULL;
	struct located_object object;
	Dwarf_Attribute location;
	Dwarf_Addr base;
	Dwarf_Op *ops;
	size_t count;

	if (!type || !dwarf_attr(variable, DW_AT_location, &location))
		return;
	for (ptrdiff_t at = 0; (at = dwarf_getlocations(&location, at, &base, &object.start,
							&object.end, &ops, &count)) > 0;) {
		if (!count || !object_locate(&object, types, type, ops, count))
			continue;
		if (object.end != UINT64_MAX) {
			*vec_push(&locals->objects) = object;
			continue;
		}
		for (ptrdiff_t range = 0;
		     (range = dwarf_ranges(scope, range, &base, &object.start, &object.end)) > 0;)
			*vec_push(&locals->objects) = object;
		return;
	}
}

static void locals_add(struct locals *locals, struct types *types, Dwarf_Die *scope, int depth)
{
	Dwarf_Die die;

	if (depth > MAX_SCOPES || dwarf_child(scope, &die))
		return;
	do {
		int tag = dwarf_tag(&die);
		Dwarf_Addr address;

		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
			locals_add_variable(locals, types, &die, scope);
		else if (tag == DW_TAG_label && !dwarf_lowpc(&die, &address))
			*vec_push(&locals->labels) = address;
		else if (is_scope(tag))
			locals_add(locals, types, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

void locals_read(struct locals *locals, struct types *types, Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	bool is_address;
	Dwarf_Op *ops;
	size_t count;

	*locals = (struct locals){ .frame_base = FROM_FRAME_BASE };
	locals_add(locals, types, function, 0);
	if (!dwarf_attr(function, DW_AT_frame_base, &attribute) ||
	    dwarf_getlocation(&attribute, &ops, &count) || count != 1)
		return;
	if (ops->atom == DW_OP_call_frame_cfa)
		locals->frame_base = FROM_ENTRY_SP;
	else if (!op_is_relative(ops, &locals->frame_base, &locals->frame_offset, &is_address))
		locals->frame_base = FROM_FRAME_BASE;
}
