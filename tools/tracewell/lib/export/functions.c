// SPDX-License-Identifier: GPL-2.0
#include "export/functions.h"

#define SLOT_BYTES 16

void functions_init(struct functions *functions, const struct choice *choice)
{
	functions->choice = choice;
	functions->unknown = (struct function){ .name = xstrdup("[unknown]"),
						.hidden = choice->name };
	functions->kernel = (struct function){ .name = xstrdup("[kernel]"),
					       .hidden = choice->name };
	functions->kernel.number = 1;
	for (int i = 0; i < NR_REASONS; i++) {
		functions->holes[i].name = xasprintf("[hole: %s]", reason_texts[i].name);
		functions->holes[i].number = 2 + i;
	}
}

static bool switches_stacks(const char *name)
{
	static const char *const names[] = {
		"setcontext",
		"swapcontext", /* the C library */
		"jump_fcontext",
		"ontop_fcontext", /* Boost */
		"coroutine_transfer", /* Ruby */
		"slp_switch", /* greenlet */
		"gogo", /* Go */
	};
	size_t len;

	name += strspn(name, "_");
	len = strcspn(name, "@");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strlen(names[i]) == len && starts_with(name, names[i]))
			return strcmp(name + len, "@plt") != 0;
	return false;
}

static struct function *functions_get(struct functions *functions, struct dso *dso,
				      struct symbol *symbol)
{
	struct function key = { dso, symbol };
	struct function *function = hash_add(&functions->all, &key, offsetof(struct function, name),
					     sizeof(key));
	const char *tag;

	if (function->name)
		return function;
	tag = symbol ? duplicates_tag(&functions->duplicates, dso, symbol) : NULL;
	if (symbol)
		function->name = concat(symbol_name(symbol), tag ? " (" : NULL, tag, ")", NULL);
	else if (*dso->name == '[')
		function->name = xstrdup(dso->name);
	else
		function->name = xasprintf("[%s]", lbasename(dso->name));
	function->has_code = dso_image(dso) || dso->has_copy;
	function->switches = symbol && switches_stacks(symbol->name);
	function->hidden = !choice_takes(functions->choice, dso);
	function->number = 2 + NR_REASONS + functions->all.len;
	return function;
}

const struct function_slot *functions_find(struct functions *functions, struct dso *dso,
					   u64 address)
{
	struct function_slot *slot = &functions->slots[address / SLOT_BYTES % FUNCTION_SLOTS];
	struct symbol *symbol;

	if (address >= slot->start && address < slot->end && slot->function->dso == dso)
		return slot;
	*slot = (struct function_slot){ address, UINT64_MAX, &functions->unknown };
	if (!dso)
		return slot;
	symbol = symbols_find(dso_symbols(dso), address, &slot->end);
	slot->start = symbol ? symbol->start : address;
	slot->function = functions_get(functions, dso, symbol);
	return slot;
}

void functions_free(struct functions *functions)
{
	struct function *function;

	hash_for_each(function, &functions->all)
		free(function->name);
	hash_free(&functions->all);
	duplicates_free(&functions->duplicates);
	free(functions->unknown.name);
	free(functions->kernel.name);
	for (int i = 0; i < NR_REASONS; i++)
		free(functions->holes[i].name);
}
