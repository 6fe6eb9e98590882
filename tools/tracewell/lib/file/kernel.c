// SPDX-License-Identifier: GPL-2.0
#include <linux/bpf.h>
#include <stdio.h>

#include "code/kcore.h"
#include "file/kernel.h"

#define KSYMBOL_UNREGISTER BIT(0)

#define NOT_SAVED "generated in the kernel, and not saved; for BPF, record without --no-bpf-event"

/* A function of a BPF program. The tag is part of the key, since addresses are reused. */
struct program {
	struct program_key {
		u64 address, tag;
	} key;
	u64 size;
	const u8 *code;
};

struct mapped_module {
	u64 start;
	struct dso *dso;
	bool copied;
};

/* perf saves each program's arrays behind its bpf_prog_info, with offsets in place of pointers. */
static void read_program(struct kernel_code *code, const struct bpf_prog_info *info,
			 struct span data)
{
	struct span text = span_slice(data, info->jited_prog_insns, info->jited_prog_len);
	struct span addresses = span_slice(data, info->jited_ksyms, 8ULL * info->nr_jited_ksyms);
	struct span sizes = span_slice(data, info->jited_func_lens,
				       4ULL * info->nr_jited_func_lens);
	struct span tags = span_slice(data, info->prog_tags, 8ULL * info->nr_prog_tags);

	while (addresses.size && sizes.size && tags.size) {
		struct program_key key = { span_u64(&addresses),
					   be64toh(htole64(span_u64(&tags))) };
		struct span function = span_take(&text, span_u32(&sizes));
		struct program *program;

		if (!function.size)
			return;
		program = hash_add(&code->programs, &key, sizeof(key), sizeof(*program));
		program->size = function.size;
		program->code = function.data;
	}
}

void kernel_read_programs(struct kernel_code *code, struct span feature)
{
	for (u32 count = span_u32(&feature); count && feature.size; count--) {
		u32 info_size = span_u32(&feature), data_size = span_u32(&feature);
		struct bpf_prog_info info = {};
		struct span raw;

		span_u64(&feature); /* which arrays there are, as their lengths also tell */
		raw = span_take(&feature, info_size);
		memcpy(&info, raw.data, min(raw.size, sizeof(info)));
		read_program(code, &info, span_take(&feature, data_size));
	}
}

void kernel_note_module(struct kernel_code *code, const struct map *map)
{
	struct mapped_module *module;

	if (map->dso->kind != DSO_MODULE || map->dso->owner != OWNER_KERNEL)
		return;
	module = hash_add(&code->modules, &map->start, sizeof(map->start), sizeof(*module));
	module->dso = map->dso;
}

/* The whole of a generated object is a single function. */
static struct dso *get_generated(struct dsos *dsos, const char *name)
{
	struct dso *dso = dsos_get_fileless(dsos, name, NOT_SAVED);

	if (!dso->symbols.all.len)
		symbols_add(&dso->symbols, 0, UINT64_MAX, xstrdup(name));
	return dso;
}

struct map kernel_read_symbol(struct dsos *dsos, struct span *body)
{
	struct map map = { span_u64(body) };
	u64 size = span_u32(body), flags = span_u32(body) >> 16;
	char *name = span_strdup(*body);

	map.end = map.start + min(size, ~map.start);
	if (!(flags & KSYMBOL_UNREGISTER) && !body->overrun)
		map.dso = get_generated(dsos, name);
	free(name);
	return map;
}

static struct dso *dso_of_copy(struct kernel_code *code, struct dsos *dsos,
			       struct kcore_object *object)
{
	struct mapped_module *mapped = hash_find(&code->modules, &object->start, sizeof(u64));
	struct dso *dso;

	if (!object->is_module)
		return get_generated(dsos, object->name);
	if (mapped)
		mapped->copied = true;
	dso = dsos_get_fileless(dsos, mapped ? mapped->dso->path : object->name,
				"its copy has no code at some addresses that ran");
	symbols_free(&dso->symbols);
	dso->symbols = object->symbols;
	object->symbols = (struct symbols){};
	return dso;
}

void kernel_map_copy(struct kernel_code *code, struct dsos *dsos, struct tasks *tasks)
{
	struct kcore_objects objects = dsos->kcore ? kcore_split(dsos) : (struct kcore_objects){};

	vec_for_each(object, &objects.all) {
		struct map map = { object->start, object->end, .code = object->code };

		if (map.start < map.end) {
			map.dso = dso_of_copy(code, dsos, object);
			map.dso->has_copy = true;
			tasks_map(tasks, 0, UNKNOWN, UNKNOWN, &map);
		}
		symbols_free(&object->symbols);
		free(object->name);
	}
	free(objects.all.at);
}

bool kernel_has_copied(const struct kernel_code *code, const struct map *map)
{
	const struct mapped_module *module = hash_find(&code->modules, &map->start, sizeof(u64));

	return module && module->copied && module->dso == map->dso;
}

static const u8 *saved_code(const struct kernel_code *code, const struct map *map)
{
	struct program_key key = { map->start };
	const struct program *program;

	if (sscanf(map->dso->path, "bpf_prog_%16" SCNx64, &key.tag) != 1)
		return NULL;
	program = hash_find(&code->programs, &key, sizeof(key));
	return program && program->size >= map->end - map->start ? program->code : NULL;
}

void kernel_map_symbol(const struct kernel_code *code, struct tasks *tasks, u64 time, bool is_new,
		       struct map map)
{
	const struct maps *maps = &tasks->kernel.maps;
	struct lookup lookup = lookup_of(map.start, map.start);
	const struct map *old = maps_older(maps, &(size_t){ maps->len }, &lookup);

	if (map.dso) {
		map.code = saved_code(code, &map);
		map.dso->has_copy |= !!map.code;
	}
	if (is_new || !map.dso)
		tasks_change_kernel(tasks, time, &map);
	else if (!old || old->start != map.start || !old->code)
		tasks_map(tasks, time, UNKNOWN, UNKNOWN, &map);
}

void kernel_code_free(struct kernel_code *code)
{
	hash_free(&code->programs);
	hash_free(&code->modules);
}
