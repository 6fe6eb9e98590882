// SPDX-License-Identifier: GPL-2.0
/*
 * Debug information says which registers hold a pointer variable, but most accesses go through a
 * temporary. So this runs the function on what is known of each register, until nothing changes.
 * Before each instruction, the variables that are in registers correct that.
 *
 * The cases of a jump table, the labels of a function with a computed goto, and code that nothing else
 * leads to, get the registers of all the indirect jumps.
 */
#include <dwarf.h>

#include "code/effects.h"
#include "code/jump-table.h"
#include "code/pointers.h"

#define MAX_INSTRUCTIONS (1 << 16)
#define MAX_RUNS	 64 /* of a basic block; after that nothing is known at its start */
#define MAX_PASSES	 4 /* over the function; the first finds nearly all its cases */

#define NOT_A_STATEMENT SIZE_MAX
#define CALLER_SAVED	(BIT(19) - 1 + BIT(30))
#define FRAME_POINTER	29

/* An instruction of the function. */
struct statement {
	u64 pc;
	u32 instruction;
	bool is_target, is_case, is_pending, is_reached;
	u8 runs;
	struct registers *before; /* for the first of a basic block, once it is reached */
	/* What the variables say of each register. */
	const struct located_object *said[NR_REGISTERS - 1];
	u32 to_scalars; /* a bit for each in which one of them points to no struct */
};

struct follower {
	struct data_index *index;
	struct locals locals;
	DECLARE_VEC(struct statement) code;
	DECLARE_VEC(const struct located_object *) in_frame;
	int64_t spills[NR_SPILLS]; /* their offsets in the frame */
	size_t nr_spills;
	struct registers *at_indirect_jumps;
	bool has_new_cases;
	struct typed_accesses *accesses; /* on the last run */
};

static const struct located_object contradiction;

static size_t statement_at(const struct follower *follower, u64 pc)
{
	size_t next = vec_count_up_to(&follower->code, pc);

	return next && follower->code.at[next - 1].pc == pc ? next - 1 : NOT_A_STATEMENT;
}

/* The code */

static int statements_by_pc(const void *left, const void *right)
{
	return compare(((const struct statement *)left)->pc, ((const struct statement *)right)->pc);
}

static bool read_statements(struct follower *follower, Dwarf_Die *function)
{
	const struct image *image = dso_image(follower->index->dso);
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;) {
		const struct segment *segment = image_segment(image, start);

		if (!segment || end - segment->address > segment->size || end < start ||
		    follower->code.len + (end - start) / 4 > MAX_INSTRUCTIONS)
			return false;
		for (u64 pc = start; pc + 4 <= end; pc += 4)
			*vec_push(&follower->code) = (struct statement){
				pc, load_le(segment->data + (pc - segment->address), 4)
			};
	}
	vec_sort(&follower->code, statements_by_pc);
	return follower->code.len;
}

static bool is_call(u32 instruction)
{
	return (instruction & 0xfc000000) == 0x94000000 || (instruction & 0xfefff000) == 0xd63f0000;
}

static bool is_indirect_jump(u32 instruction)
{
	return (instruction & 0xfefff000) == 0xd61f0000;
}

/* B, BR, RET, ERET, BRK and UDF. */
static bool never_falls_through(u32 instruction)
{
	return (instruction & 0xfc000000) == 0x14000000 || instruction <= UINT16_MAX ||
	       (instruction & 0xffe0001f) == 0xd4200000 ||
	       ((instruction & 0xfe000000) == 0xd6000000 && !is_call(instruction));
}

static u64 branch_target(const struct statement *statement)
{
	int top = offset_top(statement->instruction), low = top == 25 ? 0 : 5;

	return top ? statement->pc +
			       4 * sign_extend(bits(statement->instruction, top, low), top - low) :
		     0;
}

/* Variables */

static struct offsets offsets_after(struct offsets offsets, int64_t more)
{
	offsets.low += more;
	offsets.high += more;
	return offsets;
}

/* Whether the object that @inner points into lies within that of @outer. */
static bool pointer_encloses(struct types *types, struct value outer, struct value inner)
{
	return !type_is_record(inner.type) ||
	       type_holds(types, outer.type, offsets_after(outer.offsets, -inner.offsets.low),
			  inner.type);
}

static struct value value_said(struct types *types, const struct located_object *object)
{
	struct type *element = type_element(types, object->type);
	struct value value;

	if (!element || !element->size || object->offset != (int)object->offset)
		return (struct value){};
	value = value_pointer(element, -object->offset);
	if (element != object->type) {
		value.offsets.stride = element->size;
		value.offsets.flags = IN_ARRAY;
	}
	return value;
}

/* Of two variables in one register, that of the outer object counts. After a cast, neither does. */
static const struct located_object *said_by_both(struct types *types,
						 const struct located_object *a,
						 const struct located_object *b)
{
	struct value first, second;

	if (!a || a == &contradiction)
		return a ?: b;
	first = value_said(types, a);
	second = value_said(types, b);
	if (!first.type || !second.type)
		return first.type ? a : b;
	if (type_is_record(first.type) &&
	    (pointer_encloses(types, first, second) || types_are_equal(first.type, second.type)))
		return a;
	if (!type_is_record(first.type))
		return type_is_record(second.type) || second.type->kind == TYPE_POINTER ? b : a;
	return pointer_encloses(types, second, first) ? b : &contradiction;
}

static void note_object(struct follower *follower, const struct located_object *object)
{
	const struct located_object *before = &contradiction, *after = &contradiction;
	struct types *types = &follower->index->types;
	struct value value = value_said(types, object);

	if (object->base < 0 || object->base == REGISTER_SP ||
	    (object->base == FRAME_POINTER && !object->is_pointed_to)) {
		if (!object->is_pointed_to)
			*vec_push(&follower->in_frame) = object;
		return;
	}
	if (!value.kind)
		return;
	for (size_t i = vec_count_up_to(&follower->code, object->start - 1);
	     i < follower->code.len && follower->code.at[i].pc < object->end; i++) {
		const struct located_object **said = &follower->code.at[i].said[object->base];

		if (*said != before) {
			before = *said;
			after = said_by_both(types, before, object);
		}
		*said = after;
		if (!type_is_record(value.type) && !object->offset)
			follower->code.at[i].to_scalars |= BIT(object->base);
	}
}

static struct value value_corrected(struct types *types, struct value value,
				    const struct located_object *object)
{
	struct value said = object == &contradiction ? (struct value){} : value_said(types, object);
	int64_t size, apart;

	if (!said.kind || value.kind <= VALUE_NUMBER)
		return said;
	if (value.kind != VALUE_POINTER)
		return type_is_record(said.type) ? said : value;
	if (!types_are_equal(value.type, said.type))
		return type_is_record(value.type) && pointer_encloses(types, value, said) ? value :
											    said;
	/* A pointer that has moved by whole objects shows that they are an array. */
	size = (int64_t)said.type->size;
	apart = value.offsets.low - said.offsets.low;
	if ((apart || value.offsets.stride) && !(apart % size) && !(value.offsets.stride % size)) {
		said.offsets.stride = size;
		said.offsets.flags = IN_ARRAY;
	}
	return said;
}

static void apply_variables(struct follower *follower, const struct statement *statement,
			    struct registers *registers)
{
	for (int i = 0; i < NR_REGISTERS - 1; i++) {
		struct value *value = &registers->x[i];

		if (!statement->said[i] || (i == FRAME_POINTER && value->kind == VALUE_FRAME))
			continue;
		*value = value_corrected(&follower->index->types, *value, statement->said[i]);
		/* From an object's start, scalars may as well be all of it as its first array. */
		if (statement->to_scalars & BIT(i) && value->kind == VALUE_POINTER &&
		    type_is_record(value->type) && !value->offsets.low)
			value->offsets.flags |= MAY_BE_CAST;
	}
}

/* Memory */

static struct value pointer_into(struct types *types, struct type *type, struct offsets offsets)
{
	struct value value = value_said(types, &(struct located_object){ .type = type });

	/* A stride must not lead out of a variable that is no array. */
	if (!value.kind || (u64)offsets.high >= type->size ||
	    (value.type == type && offsets.stride >= type->size))
		return (struct value){};
	/* The 1 of stack[top - 1] may have been folded in, and have led into the variable before. */
	if (offsets.stride && offsets.stride % value.type->size == 0 &&
	    (u64)offsets.low >= offsets.stride)
		return (struct value){};
	if (!offsets.stride || offsets.stride % value.type->size == 0)
		offsets.stride = value.type == type ? 0 : value.type->size;
	else
		offsets = offsets_after(offsets,
					-(offsets.low - offsets.low % (int64_t)value.type->size));
	offsets.flags |= value.offsets.flags | AMONG_VARIABLES;
	value.offsets = offsets;
	return value;
}

static struct value frame_value_of(const struct follower *follower,
				   const struct registers *registers,
				   const struct located_object *object)
{
	bool is_based = object->base == FROM_FRAME_BASE;
	int base = is_based ? follower->locals.frame_base : object->base;
	struct value start = base >= 0		   ? registers->x[base] :
			     base == FROM_ENTRY_SP ? (struct value){ VALUE_FRAME } :
						     (struct value){};

	start = value_add(start, value_constant(is_based ? follower->locals.frame_offset : 0));
	return value_add(start, value_constant(object->offset));
}

/* Variables of different scopes may share their place, and then neither is known to be meant. */
static struct value pointer_into_frame(struct follower *follower, const struct registers *registers,
				       u64 pc, struct offsets offsets)
{
	struct value found = {};

	vec_for_each(each, &follower->in_frame) {
		const struct located_object *object = *each;
		struct value start;

		if (pc < object->start || pc >= object->end)
			continue;
		start = frame_value_of(follower, registers, object);
		if (start.kind != VALUE_FRAME || start.offsets.stride ||
		    (u64)(offsets.low - start.offsets.low) >= object->type->size)
			continue;
		start = pointer_into(&follower->index->types, object->type,
				     offsets_after(offsets, -start.offsets.low));
		if (!start.kind || (found.kind && !types_are_equal(found.type, start.type)))
			return (struct value){};
		found = start;
	}
	return found;
}

/* Turns an address in the binary or in the frame into one in the variable that lies there. */
static struct value as_pointer(struct follower *follower, const struct registers *registers, u64 pc,
			       struct value address)
{
	struct data_index *index = follower->index;
	struct static_variable *variable;

	if (address.kind == VALUE_FRAME)
		return pointer_into_frame(follower, registers, pc, address.offsets);
	if (address.kind != VALUE_STATIC)
		return address;
	variable = statics_find(&index->statics, &index->types, address.offsets.low);
	if (!variable)
		return (struct value){};
	address.offsets.low = (int64_t)(address.offsets.low - variable->address);
	address.offsets.high = (int64_t)(address.offsets.high - variable->address);
	return pointer_into(&index->types, type_of(&index->types, &variable->die), address.offsets);
}

/* What a register holds that has a value of @type, which may be NULL. */
static struct value value_of_type(struct types *types, struct type *type, u32 origin)
{
	struct type *target = type && type->kind == TYPE_POINTER ? type_of(types, &type->die) :
								   NULL;
	struct value value = {};

	if (target)
		value = value_said(types, &(struct located_object){ .type = target });
	return value.kind ? value : value_unknown(origin);
}

static struct value value_loaded(struct types *types, struct value pointer, u64 width, u32 origin)
{
	struct found_member found = {};

	if (pointer.kind != VALUE_POINTER || width != sizeof(u64) ||
	    !type_find_member(types, pointer.type, pointer.offsets, width, &found, NULL))
		return value_unknown(origin);
	return value_of_type(types, found.type, origin);
}

/* Returns the spill at @address, or NULL. It is added if it @is_wanted and there is room. */
static struct value *spill_at(struct follower *follower, struct registers *registers,
			      struct value address, bool is_wanted)
{
	size_t i = 0;

	if (address.kind != VALUE_FRAME || address.offsets.stride)
		return NULL;
	while (i < follower->nr_spills && follower->spills[i] != address.offsets.low)
		i++;
	if (i == follower->nr_spills && is_wanted && i < NR_SPILLS)
		follower->spills[follower->nr_spills++] = address.offsets.low;
	return i < follower->nr_spills ? &registers->x[NR_REGISTERS + i] : NULL;
}

/* Any store may overwrite a spill. A load of a vector is taken for one. */
static void spills_forget(const struct follower *follower, struct registers *registers,
			  struct value address, u64 size)
{
	for (size_t i = 0; address.kind == VALUE_FRAME && i < follower->nr_spills; i++)
		if (follower->spills[i] + 8 > address.offsets.low &&
		    follower->spills[i] < address.offsets.high + (int64_t)size)
			registers->x[NR_REGISTERS + i] = (struct value){};
}

/* Running */

/* Each unknown number is told by the instruction and the register in which it began. */
static u32 new_origin(const struct follower *follower, const struct statement *statement,
		      u64 number)
{
	return (statement - follower->code.at + 1) * 2 * NR_REGISTERS + number;
}

static void forget_registers(const struct follower *follower, const struct statement *statement,
			     struct registers *registers, u64 mask)
{
	for (; mask; mask &= mask - 1)
		registers->x[__builtin_ctzll(mask)] =
			value_unknown(new_origin(follower, statement, __builtin_ctzll(mask)));
}

static struct value transfer_address(struct transfer transfer, const struct registers *registers)
{
	struct value address;

	if (transfer.base == NO_REGISTER)
		return (struct value){};
	address = value_add(registers->x[transfer.base], value_constant(transfer.offset));
	if (transfer.index == NO_REGISTER)
		return address;
	return value_add(address, value_scale(register_or_zero(registers, transfer.index),
					      1L << transfer.shift));
}

/* Deals with register number @part of a transfer, and returns what a load gives it. */
static struct value run_part(struct follower *follower, const struct statement *statement,
			     struct registers *registers, struct transfer transfer,
			     unsigned int part)
{
	struct value address = value_add(transfer_address(transfer, registers),
					 value_constant((int)(part * transfer.bytes)));
	struct value pointer = as_pointer(follower, registers, statement->pc, address);
	struct value stored = register_or_zero(registers, statement->instruction >> 10 * part & 31),
		     loaded;
	bool is_whole = transfer.bytes == sizeof(u64), spills = is_whole && transfer.spills;
	struct value *spill = spill_at(follower, registers, address,
				       spills && stored.kind == VALUE_POINTER);

	if (!part && follower->accesses && pointer.kind == VALUE_POINTER &&
	    type_is_record(pointer.type))
		*vec_push(follower->accesses) = (struct typed_access){ statement->pc, pointer.type,
								       pointer.offsets,
								       transfer.bytes };
	if (spill && spills && stored.kind == VALUE_POINTER)
		*spill = stored;
	loaded = value_loaded(&follower->index->types, pointer, transfer.fills ? transfer.bytes : 0,
			      new_origin(follower, statement, part));
	return spill && is_whole && spill->kind && !pointer.kind ? *spill : loaded;
}

static void run_transfer(struct follower *follower, const struct statement *statement,
			 struct registers *registers)
{
	struct transfer transfer = transfer_of(statement->instruction);
	unsigned int nr_parts = transfer.registers > 1 ? 2 : 1;
	struct value stepped = {}, loaded[2];

	if (transfer.writes_back)
		stepped = value_add(registers->x[transfer.base],
				    transfer.stepper == NO_REGISTER ?
					    value_constant(transfer.step) :
					    registers->x[transfer.stepper]);
	if (!transfer.fills)
		spills_forget(follower, registers, transfer_address(transfer, registers),
			      (u64)transfer.bytes * transfer.registers);
	for (unsigned int part = 0; part < nr_parts; part++)
		loaded[part] = run_part(follower, statement, registers, transfer, part);
	forget_registers(follower, statement, registers, transfer.written);
	for (unsigned int part = 0; transfer.fills && part < nr_parts; part++) {
		u64 number = statement->instruction >> 10 * part & 31;

		if (number != REGISTER_SP)
			registers->x[number] = loaded[part];
	}
	if (transfer.writes_back)
		registers->x[transfer.base] = stepped;
}

/* A compiler's clone of a function, as f.isra.0, may return something else. */
static void run_call(struct follower *follower, const struct statement *statement,
		     struct registers *registers)
{
	struct data_index *index = follower->index;
	u64 target = branch_target(statement);
	const struct symbol *symbol = target ? dso_symbol(index->dso, target) : NULL;
	const struct instance *callee = NULL;

	forget_registers(follower, statement, registers, CALLER_SAVED);
	if (symbol && symbol->start == target && !strchr(symbol->name, '.'))
		callee = source_outermost(dso_source(index->dso, target, &(u64){ UINT64_MAX }))
				 .instance;
	if (callee)
		registers->x[0] = value_of_type(&index->types,
						type_of(&index->types, (Dwarf_Die *)&callee->die),
						new_origin(follower, statement, 0));
}

/* Returns whether *@known has changed. */
static bool registers_join(struct registers **known, const struct registers *more, bool closes_loop)
{
	struct registers joined;

	if (!*known) {
		*known = xmemdup(more, sizeof(*more), sizeof(*more));
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(joined.x); i++)
		joined.x[i] = value_join((*known)->x[i], more->x[i], closes_loop);
	if (!memcmp(*known, &joined, sizeof(joined)))
		return false;
	**known = joined;
	return true;
}

static void lead_to(struct follower *follower, size_t target, const struct registers *registers,
		    bool closes_loop)
{
	struct statement *statement = &follower->code.at[target];
	struct registers corrected = *registers;

	/* A variable may say more on each way in than is left of them together. */
	apply_variables(follower, statement, &corrected);
	if (!follower->accesses)
		statement->is_pending |= registers_join(&statement->before, &corrected,
							closes_loop);
}

/* Returns whether it is in the function. */
static bool add_case(struct follower *follower, u64 pc)
{
	size_t target = statement_at(follower, pc);

	if (target == NOT_A_STATEMENT)
		return false;
	follower->has_new_cases |= !follower->code.at[target].is_case;
	follower->code.at[target].is_case = true;
	return true;
}

/* A tail call has given up the frame, and a switch has a table of offsets. */
static bool is_computed_goto(const struct registers *registers, const struct jump_table *table)
{
	struct value sp = registers->x[REGISTER_SP];

	return table->address ? table->bytes == sizeof(u64) :
				sp.kind != VALUE_FRAME || sp.offsets.low;
}

static void run_indirect_jump(struct follower *follower, const struct statement *jump,
			      const struct registers *registers, const struct jump_table *table)
{
	struct value destination = registers->x[bits(jump->instruction, 9, 5)];
	const struct image *image = dso_image(follower->index->dso);

	registers_join(&follower->at_indirect_jumps, registers, true);
	for (u64 i = 0, pc; (pc = jump_table_target(table, image, destination, i)); i++)
		if (!add_case(follower, pc))
			break;
	if (is_computed_goto(registers, table))
		vec_for_each(label, &follower->locals.labels)
			add_case(follower, *label);
}

static void run_basic_block(struct follower *follower, size_t first)
{
	struct statement *statement = &follower->code.at[first],
			 *end = follower->code.at + follower->code.len;
	struct jump_table table = {};
	struct registers registers;

	if (statement->runs++ == MAX_RUNS)
		*statement->before = (struct registers){};
	statement->is_pending = false;
	registers = *statement->before;
	for (int i = 0; i < NR_REGISTERS; i++) {
		struct value *value = &registers.x[i];

		if (value->kind == VALUE_NUMBER && value->offsets.stride && !value->origin) {
			value->origin = new_origin(follower, statement, NR_REGISTERS + i);
			value->factor = (int64_t)value->offsets.stride;
		}
	}
	for (;; statement++) {
		u32 instruction = statement->instruction;
		size_t here = statement - follower->code.at, target = NOT_A_STATEMENT;

		statement->is_reached = true;
		apply_variables(follower, statement, &registers);
		jump_table_note(&table, instruction, &registers);
		if (is_transfer(instruction))
			run_transfer(follower, statement, &registers);
		else if (is_call(instruction))
			run_call(follower, statement, &registers);
		else if (offset_top(instruction))
			target = statement_at(follower, branch_target(statement));
		else if (is_indirect_jump(instruction))
			run_indirect_jump(follower, statement, &registers, &table);
		else if ((instruction & 0xff000000) == 0xd4000000) /* system calls */
			forget_registers(follower, statement, &registers, BIT(0));
		else
			effects_apply(&registers, instruction, statement->pc,
				      new_origin(follower, statement, 0));
		if (target != NOT_A_STATEMENT)
			lead_to(follower, target, &registers, target <= here);
		if (never_falls_through(instruction) || statement + 1 == end ||
		    statement[1].pc != statement->pc + 4)
			return;
		if (statement[1].is_target) {
			lead_to(follower, here + 1, &registers, false);
			return;
		}
	}
}

static void run_pending(struct follower *follower)
{
	for (bool any = true; any;) {
		any = false;
		for (size_t i = 0; i < follower->code.len; i++) {
			any |= follower->code.at[i].is_pending;
			if (follower->code.at[i].is_pending)
				run_basic_block(follower, i);
		}
	}
}

/* What is not reached yet is the target of a jump table, a landing pad, or padding. */
static void run_orphans(struct follower *follower)
{
	DECLARE_VEC(size_t) orphans = {};
	struct registers last = {};

	for (size_t i = 1; i < follower->code.len; i++) {
		struct statement *statement = &follower->code.at[i];

		if ((statement->is_case && statement->is_target) ||
		    (!statement->is_reached && !statement->is_target &&
		     (never_falls_through(statement[-1].instruction) ||
		      statement[-1].pc != statement->pc - 4)))
			*vec_push(&orphans) = i;
	}
	do {
		last = follower->at_indirect_jumps ? *follower->at_indirect_jumps : last;
		vec_for_each(orphan, &orphans)
			lead_to(follower, *orphan, &last, true);
		run_pending(follower);
	} while (follower->at_indirect_jumps &&
		 memcmp(&last, follower->at_indirect_jumps, sizeof(last)));
	free(orphans.at);
}

/* A case may begin within what was taken for one basic block. */
static void forget_runs(struct follower *follower)
{
	vec_for_each(statement, &follower->code) {
		statement->is_target |= statement->is_case;
		statement->is_reached = false;
		statement->runs = 0;
		free(statement->before);
		statement->before = NULL;
	}
	free(follower->at_indirect_jumps);
	follower->at_indirect_jumps = NULL;
	follower->has_new_cases = false;
}

static void run_function(struct follower *follower, Dwarf_Die *function)
{
	Dwarf_Addr base, entry, end;
	struct registers registers = {};
	size_t first;

	/* The first range is the function's start, and any other its cold part. */
	dwarf_ranges(function, 0, &base, &entry, &end);
	first = statement_at(follower, entry);
	if (first == NOT_A_STATEMENT)
		return;
	vec_for_each(statement, &follower->code) {
		size_t target = statement_at(follower, branch_target(statement));

		if (target != NOT_A_STATEMENT && !is_call(statement->instruction))
			follower->code.at[target].is_target = true;
	}
	for (int i = 0; i < NR_REGISTERS; i++)
		registers.x[i] = value_unknown(0);
	registers.x[REGISTER_SP] = (struct value){ VALUE_FRAME };
	for (int pass = 0; pass < MAX_PASSES && (!pass || follower->has_new_cases); pass++) {
		forget_runs(follower);
		lead_to(follower, first, &registers, false);
		run_pending(follower);
		run_orphans(follower);
	}
}

struct typed_accesses pointers_follow(struct data_index *index, Dwarf_Die *function)
{
	struct typed_accesses accesses = {};
	struct follower follower = { index };

	if (read_statements(&follower, function)) {
		locals_read(&follower.locals, &index->types, function);
		vec_for_each(object, &follower.locals.objects)
			note_object(&follower, object);
		run_function(&follower, function);
	}
	follower.accesses = &accesses;
	for (size_t i = 0; i < follower.code.len; i++) {
		if (follower.code.at[i].before)
			run_basic_block(&follower, i);
		free(follower.code.at[i].before);
	}
	free(follower.at_indirect_jumps);
	free(follower.in_frame.at);
	free(follower.locals.objects.at);
	free(follower.locals.labels.at);
	free(follower.code.at);
	return accesses;
}
