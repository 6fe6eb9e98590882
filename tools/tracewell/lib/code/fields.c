// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "code/fields.h"
#include "code/pointers.h"
#include "code/transfer.h"

struct typed_binary {
	struct dso *dso;
	struct data_index index; /* of that as it was linked; it has no DWARF if there is none */
	u64 shift; /* from the one's addresses to the other's */
	struct hash functions, by_pc, type_names;
};

struct typed_function {
	const struct instance *instance;
	struct typed_accesses accesses;
};

struct field_at {
	u64 pc;
	const struct field *field;
};

struct named_type {
	struct type *type;
	const char *name;
};

static void check_split_units(const struct dso *dso, Dwarf *dwarf)
{
	Dwarf_Attribute attribute;
	Dwarf_CU *cu = NULL;
	Dwarf_Die unit;

	while (dwarf && !dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &unit, NULL)) {
		const char *name =
			dwarf_formstring(dwarf_attr(&unit, DW_AT_dwo_name, &attribute) ?:
						 dwarf_attr(&unit, DW_AT_GNU_dwo_name, &attribute));

		if (name && unit_body(&unit).addr == unit.addr) {
			complain("%s: its types are in %s, which was not found", dso->name, name);
			return;
		}
	}
}

static struct typed_binary *typed_binary(struct fields *fields, struct dso *dso)
{
	struct typed_binary *binary = hash_find(&fields->binaries, &dso, sizeof(dso));
	struct dso *linked;

	if (binary)
		return binary;
	binary = hash_insert(&fields->binaries, &dso, sizeof(dso), sizeof(*binary));
	linked = dso_as_linked(dso);
	binary->index.dso = linked;
	if (dso_image(linked) && gelf_getclass(linked->image->elf) == ELFCLASS64)
		binary->index.types.dwarf = dso_lines(linked)->dwarf;
	check_split_units(dso, binary->index.types.dwarf);
	if (linked != dso)
		binary->shift = dso_bias(dso, NULL, 0, 0) - dso_bias(linked, NULL, 0, 0);
	return binary;
}

/* Returns NULL if it has none. */
static const char *name_of_type(struct fields *fields, struct typed_binary *binary,
				struct type *type)
{
	struct named_type *known = hash_find(&binary->type_names, &type, sizeof(type));
	char *name;

	if (known)
		return known->name;
	known = hash_insert(&binary->type_names, &type, sizeof(type), sizeof(*known));
	name = type_name(type);
	known->name = strings_add(&fields->names, name);
	free(name);
	return known->name;
}

static const struct field *fields_add(struct fields *fields, struct field field)
{
	field.type = strings_add(&fields->names, field.type);
	field.name = strings_add(&fields->names, field.name);
	return hash_add(&fields->all, &field, sizeof(field), sizeof(field));
}

/* A struct that has no name goes by @otherwise. */
static const struct field *field_in(struct fields *fields, struct typed_binary *binary,
				    const struct typed_access *access, const char *otherwise)
{
	const struct field *field = NULL;
	struct found_member found;
	struct text path = {};

	if (type_find_member(&binary->index.types, access->type, access->offsets, access->width,
			     &found, &path) &&
	    path.len) {
		text_add(&path, "", 1);
		field = fields_add(fields,
				   (struct field){ name_of_type(fields, binary, access->type) ?:
							   otherwise,
						   path.data, found.offset });
	}
	free(path.data);
	return field;
}

static u64 width_at(struct dso *dso, u64 pc)
{
	const struct segment *code = image_segment(dso_image(dso), pc);
	struct span bytes = {};

	if (code)
		bytes = span_slice((struct span){ code->data, code->size }, pc - code->address,
				   sizeof(u32));
	return transfer_of(span_u32(&bytes)).bytes;
}

static const struct field *field_of_variable(struct fields *fields, struct typed_binary *binary,
					     struct static_variable *variable, u64 pc, u64 address)
{
	struct types *types = &binary->index.types;
	struct type *whole = type_of(types, &variable->die), *type = type_element(types, whole);
	const char *name = dwarf_diename(&variable->die);
	const struct field *field;
	int64_t offset;
	char *label;

	if (!type || !type->size || !name)
		return NULL;
	offset = (int64_t)((address - variable->address) % type->size);
	if (type_is_record(type))
		return field_in(fields, binary,
				&(struct typed_access){ pc,
							type,
							{ offset, offset },
							width_at(binary->index.dso, pc) },
				name);
	label = concat(name, type == whole ? "" : "[]", NULL);
	field = fields_add(fields,
			   (struct field){ name_of_type(fields, binary, type) ?:
						   type->kind == TYPE_POINTER ? "(pointer)" :
										"(unnamed)",
					   label, .is_variable = true });
	free(label);
	return field;
}

static const struct field *field_of_instruction(struct fields *fields, struct typed_binary *binary,
						u64 pc)
{
	const struct instance *instance =
		source_outermost(dso_source(binary->index.dso, pc, &(u64){ UINT64_MAX })).instance;
	struct typed_function *function;
	size_t next;

	if (!instance)
		return NULL;
	function = hash_find(&binary->functions, &instance, sizeof(instance));
	if (!function) {
		Dwarf_Die die = instance->die;

		function = hash_insert(&binary->functions, &instance, sizeof(instance),
				       sizeof(*function));
		function->accesses = pointers_follow(&binary->index, &die);
	}
	next = vec_count_up_to(&function->accesses, pc);
	if (!next || function->accesses.at[next - 1].pc != pc)
		return NULL;
	return field_in(fields, binary, &function->accesses.at[next - 1], "(unnamed)");
}

/* The caller of such a helper has the type, and SPE does not tell who that is. */
static void check_outline_atomics(struct fields *fields, struct dso *dso, u64 pc)
{
	static const char *const helpers[] = { "cas", "swp", "ldadd", "ldclr", "ldeor", "ldset" };
	const struct symbol *symbol = dso_symbol(dso, pc);

	if (fields->has_outline_atomics || !symbol || !starts_with(symbol->name, "__aarch64_"))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++)
		fields->has_outline_atomics |= starts_with(symbol->name + strlen("__aarch64_"),
							   helpers[i]);
	if (fields->has_outline_atomics)
		complain(
			"%s: the atomics in %s have no field; build with -march=armv8.1-a or -mno-outline-atomics",
			dso->name, symbol->name);
}

const struct field *fields_find(struct fields *fields, struct dso *dso, u64 pc, u64 data)
{
	struct typed_binary *binary = dso ? typed_binary(fields, dso) : NULL;
	struct static_variable *variable = NULL;
	struct field_at *known;

	if (!binary || !binary->index.types.dwarf)
		return NULL;
	pc += binary->shift;
	if (data != NOT_STATIC)
		variable = statics_find(&binary->index.statics, &binary->index.types,
					data + binary->shift);
	if (variable)
		return field_of_variable(fields, binary, variable, pc, data + binary->shift);
	known = hash_find(&binary->by_pc, &pc, sizeof(pc));
	if (!known) {
		known = hash_insert(&binary->by_pc, &pc, sizeof(pc), sizeof(*known));
		known->field = field_of_instruction(fields, binary, pc);
		check_outline_atomics(fields, binary->index.dso, pc);
	}
	return known->field;
}

static void typed_binary_free(struct typed_binary *binary)
{
	struct typed_function *function;

	hash_for_each(function, &binary->functions)
		free(function->accesses.at);
	hash_free(&binary->functions);
	hash_free(&binary->by_pc);
	hash_free(&binary->type_names);
	types_free(&binary->index.types);
	free(binary->index.statics.all.at);
}

void fields_free(struct fields *fields)
{
	struct typed_binary *binary;

	hash_for_each(binary, &fields->binaries)
		typed_binary_free(binary);
	hash_free(&fields->binaries);
	hash_free(&fields->all);
	strings_free(&fields->names);
}
