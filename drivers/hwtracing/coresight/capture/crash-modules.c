// SPDX-License-Identifier: GPL-2.0
/*
 * Saves the modules for the flight recorder. A later boot of the same kernel has the image's code.
 * But a module is linked anew each time that it loads, and the one that crashed may not load again.
 */
#include <linux/elf.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/tracewell/compat.h>

#include "../core/graph.h"
#include "crash-memory.h"
#include "crash-modules.h"

struct tw_module {
	struct list_head node;
	struct module *module;
	bool in_init;
	struct tw_crash_module *saved[2]; /* the entries of its code and its init code, or NULL */
};

/* Newest first, under tw_mutex. */
static LIST_HEAD(tw_modules);

static const struct tw_module_listener *tw_listener __ro_after_init;

/* Returns how many bytes the lines need, which may be more than @room. */
static size_t tw_module_save_symbols(const struct module *module,
				     const struct tw_crash_module *entry, char *to, size_t room)
{
	const struct mod_kallsyms *symbols;
	size_t used = 0;

	guard(preempt)();
	symbols = rcu_dereference_sched(module->kallsyms);
	for (unsigned int i = 1; i < symbols->num_symtab && used < room; i++) {
		const Elf_Sym *symbol = &symbols->symtab[i];
		const char *name = symbols->strtab + symbol->st_name;

		if (symbol->st_value - entry->address < entry->size && *name && *name != '$' &&
		    *name != '.')
			used += snprintf(to + used, room - used, "%llx t %s\t[%s]\n",
					 symbol->st_value, name, entry->name);
	}
	return used;
}

/* Returns the bytes that it took beyond the entry itself, which are @spare at most. */
static size_t tw_module_save(const struct module *module, bool init, struct tw_crash_module *entry,
			     size_t spare)
{
	const void *code = module_text(module, init)->base;
	size_t needed;

	*entry = (struct tw_crash_module){ .address = (u64)code,
					   .size = module_text_size(module, init) };
	snprintf(entry->name, sizeof(entry->name), "%s%s", module->name, init ? ".init" : "");
	if (entry->size >= spare)
		return 0;
	needed = entry->size + tw_module_save_symbols(module, entry,
						      (char *)(entry + 1) + entry->size,
						      spare - entry->size);
	if (needed >= spare)
		return 0;
	memcpy(entry + 1, code, entry->size);
	entry->saved = needed;
	return ALIGN(needed, __alignof__(*entry));
}

/* Every module is listed before any gets room for its code. The newest is the likeliest culprit. */
size_t tw_crash_modules_save(void *to, size_t room)
{
	const size_t entry_size = sizeof(struct tw_crash_module);
	const size_t unchecked = offsetofend(struct tw_crash_module, crc);
	struct tw_module *each;
	size_t used = 0, spare = round_down(room, __alignof__(struct tw_crash_module));

	lockdep_assert_held(&tw_mutex);
	list_for_each_entry(each, &tw_modules, node)
		spare -= min(spare, (1 + each->in_init) * entry_size);
	list_for_each_entry(each, &tw_modules, node) {
		memset(each->saved, 0, sizeof(each->saved));
		for (int init = each->in_init; init >= 0 && used + entry_size <= room; init--) {
			struct tw_crash_module *entry = to + used;
			size_t taken;

			if (!module_text_size(each->module, init))
				continue;
			taken = tw_module_save(each->module, init, entry, spare);
			entry->crc = tw_crash_crc(0, (void *)entry + unchecked,
						  entry_size - unchecked + entry->saved);
			each->saved[init] = entry;
			used += entry_size + taken;
			spare -= taken;
		}
	}
	return used;
}

static struct tw_module *tw_module_find(const struct module *module)
{
	struct tw_module *each;

	list_for_each_entry(each, &tw_modules, node)
		if (each->module == module)
			return each;
	return NULL;
}

/* Without memory, the module's code is only a gap in the trace. */
static void tw_module_add(struct module *module, gfp_t flags)
{
	struct tw_module *new = tw_module_find(module) ? NULL : kmalloc(sizeof(*new), flags);

	if (!new)
		return;
	*new = (struct tw_module){ .module = module,
				   .in_init = READ_ONCE(module->state) == MODULE_STATE_COMING };
	list_add(&new->node, &tw_modules);
}

/* BPF programs share the modules' area, and must not be decoded as what lay there before. */
static void tw_module_mark_freed(struct tw_module *known, bool init)
{
	if (known->saved[init] && tw_listener->is_recording())
		WRITE_ONCE(known->saved[init]->freed, 1);
}

static void tw_module_note(struct module *module, unsigned long state)
{
	struct tw_module *known;

	guard(mutex)(&tw_mutex);
	known = tw_module_find(module);
	if (state == MODULE_STATE_COMING) {
		tw_module_add(module, GFP_KERNEL);
		tw_listener->coming();
	} else if (known && state == MODULE_STATE_LIVE) {
		known->in_init = false;
		tw_module_mark_freed(known, true);
	} else if (known) {
		tw_module_mark_freed(known, true);
		tw_module_mark_freed(known, false);
		list_del(&known->node);
		kfree(known);
	}
}

static int tw_module_notify(struct notifier_block *block, unsigned long state, void *module)
{
	tw_module_note(module, state);
	if (state == MODULE_STATE_LIVE)
		tw_listener->live();
	return NOTIFY_OK;
}

/* It comes last, when the others have patched the code. */
static struct notifier_block tw_module_notifier = { .notifier_call = tw_module_notify,
						    .priority = INT_MIN };

/*
 * The list of modules is not exported, but their folders in sysfs share one. A module changes its
 * state before it notifies, so whatever becomes of those found here is heard of later.
 */
static void tw_modules_add_earlier(void)
{
#ifdef MODULE
	struct kset *folders = THIS_MODULE->mkobj.kobj.kset;
	struct module_kobject *folder;

	if (!folders)
		return;
	guard(mutex)(&tw_mutex);
	spin_lock(&folders->list_lock);
	list_for_each_entry(folder, &folders->list, kobj.entry)
		if (folder->mod && module_is_live(folder->mod))
			tw_module_add(folder->mod, GFP_ATOMIC);
	spin_unlock(&folders->list_lock);
#endif
}

int __init tw_crash_modules_init(const struct tw_module_listener *listener)
{
	int err;

	tw_listener = listener;
	err = register_module_notifier(&tw_module_notifier);
	if (!err)
		tw_modules_add_earlier();
	return err;
}

void tw_crash_modules_exit(void)
{
	struct tw_module *each, *next;

	unregister_module_notifier(&tw_module_notifier);
	guard(mutex)(&tw_mutex);
	list_for_each_entry_safe(each, next, &tw_modules, node)
		kfree(each);
	INIT_LIST_HEAD(&tw_modules);
}
