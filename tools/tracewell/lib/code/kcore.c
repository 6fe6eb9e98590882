// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "code/kcore.h"

#define SMALLEST_PAGE KIB(4)
#define BPF_FILL      0xd4202000 /* the BRK that lies between programs */
#define STUB_SIZE     12

/* A line of /proc/modules. The size also counts data, which may lie anywhere. */
struct listed_module {
	char name[64];
	u64 start, size;
	size_t object; /* its index + 1, once it has one */
};

struct splitter {
	DECLARE_VEC(struct listed_module) modules; /* by name */
	struct kcore_objects objects;
};

static int kcore_by_name(const void *left, const void *right)
{
	return strcmp(left, right);
}

static int kcore_by_start(const void *left, const void *right)
{
	return compare(*(const u64 *)left, *(const u64 *)right);
}

static void add_module(void *context, char *line)
{
	struct splitter *splitter = context;
	struct listed_module module = {};

	if (sscanf(line, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, module.name, &module.size,
		   &module.start) == 3)
		*vec_push(&splitter->modules) = module;
}

static struct kcore_object *add_object(struct splitter *splitter, u64 start, u64 size, char *name)
{
	struct kcore_object *object = vec_push(&splitter->objects.all);

	*object = (struct kcore_object){ start, start + min(size, ~start), .name = name };
	return object;
}

static void add_symbol(void *context, char *line)
{
	struct splitter *splitter = context;
	struct listed_module *module = NULL;
	struct kcore_object *object;
	struct kallsym symbol;

	if (!strchr(line, '\t') || !kallsym_parse(&symbol, line))
		return;
	if (splitter->modules.len)
		module = bsearch(symbol.module, splitter->modules.at, splitter->modules.len,
				 sizeof(*module), kcore_by_name);
	/* Generated code is listed under a module that does not exist, one symbol for each piece. */
	if (!module) {
		object = add_object(splitter, symbol.address, UINT64_MAX, xstrdup(symbol.name));
		symbols_add_kallsym(&object->symbols, &symbol, object->start);
		return;
	}
	if (!module->object) {
		add_object(splitter, module->start, module->size, xasprintf("[%s]", module->name))
			->is_module = true;
		module->object = splitter->objects.all.len;
	}
	object = &splitter->objects.all.at[module->object - 1];
	if (symbol.address >= object->start && symbol.address < object->end)
		symbols_add_kallsym(&object->symbols, &symbol, object->start);
}

static u32 word_at(const struct kcore_object *object, u64 offset)
{
	return load_le(object->code + offset, sizeof(u32));
}

/* The page after a module's code is left unmapped. */
static bool ends_at(const struct kcore_object *object, u64 offset)
{
	const u8 *page = object->code + offset;
	u64 size = min(object->end - object->start - offset, SMALLEST_PAGE);

	if (!object->is_module && word_at(object, offset) == BPF_FILL)
		return true;
	return (object->start + offset) % SMALLEST_PAGE == 0 && !*page &&
	       !memcmp(page, page + 1, size - 1);
}

static u64 last_symbol(const struct kcore_object *object)
{
	const struct symbols *symbols = &object->symbols;

	return symbols->all.len ? symbols->all.at[symbols->all.len - 1].start : 0;
}

/*
 * Finds the object's code and where it ends, at @limit at the latest. Without code it is left
 * empty.
 */
static void kcore_measure(struct kcore_object *object, const struct image *kcore, u64 limit)
{
	const struct segment *segment = image_segment(kcore, object->start);
	u64 offset;

	symbols_sort(&object->symbols);
	if (!segment) {
		object->end = object->start;
		return;
	}
	object->code = segment->data + (object->start - segment->address);
	object->end = min(object->end, limit);
	object->end = object->start + min(object->end - object->start,
					  segment->size - (object->start - segment->address));
	for (offset = last_symbol(object) & -4; offset + 4 <= object->end - object->start;
	     offset += 4)
		if (ends_at(object, offset))
			break;
	object->end = object->start + min(offset, object->end - object->start);
}

/* A stub is ADRP, ADD and BR, all of x16. Returns where it leads, or 0 if there is none. */
static u64 stub_target(const struct kcore_object *object, u64 offset)
{
	u32 adrp = word_at(object, offset), add = word_at(object, offset + 4);
	u64 pages = sign_extend(bits(adrp, 23, 5) << 2 | bits(adrp, 30, 29), 20);

	if ((adrp & 0x9f00001f) != 0x90000010 || (add & 0xffc003ff) != 0x91000210 ||
	    word_at(object, offset + 8) != 0xd61f0200)
		return 0;
	return ((object->start + offset) & -KIB(4)) + (pages << 12) + bits(add, 21, 10);
}

static const char *name_at(const struct kcore_objects *objects, struct dso *kernel, u64 address)
{
	size_t next = vec_count_up_to(&objects->all, address);
	const struct kcore_object *object = next ? &objects->all.at[next - 1] : NULL;
	const struct symbol *symbol;
	u64 end = UINT64_MAX;

	if (object && address < object->end)
		symbol = symbols_find(&object->symbols, address - object->start, &end);
	else
		symbol = dso_symbol(kernel, address);
	return symbol ? symbol->name : "";
}

/* The stubs lie before the functions or behind them, as the linker had it. */
static void name_stubs(const struct kcore_objects *objects, struct dso *kernel,
		       struct kcore_object *module)
{
	u64 first = module->symbols.all.len ? module->symbols.all.at->start : 0;
	u64 last = last_symbol(module) & -4;
	struct symbols stubs = {};

	for (u64 offset = 0; offset + STUB_SIZE <= module->end - module->start; offset += 4) {
		u64 target = offset < first || offset > last ? stub_target(module, offset) : 0;

		if (target)
			symbols_add(&stubs, offset, STUB_SIZE,
				    concat(name_at(objects, kernel, target), "@plt", NULL));
	}
	vec_for_each(stub, &stubs.all)
		symbols_add(&module->symbols, stub->start, STUB_SIZE, xstrdup(stub->name));
	symbols_sort(&module->symbols);
	symbols_free(&stubs);
}

static bool is_kernel_segment(const struct segment *segment, const struct symbols *symbols)
{
	size_t next = vec_count_up_to(&symbols->all, segment->address + segment->size - 1);

	return !symbols->all.len || (next && symbols->all.at[next - 1].start >= segment->address);
}

bool kcore_embed(struct dsos *dsos, struct span feature)
{
	u64 kallsyms_size = span_u64(&feature), modules_size = span_u64(&feature);
	struct span kallsyms = span_take(&feature, kallsyms_size);
	struct span modules = span_take(&feature, modules_size);
	struct image *kcore = feature.overrun ? NULL :
						image_open_bytes(feature, "the recording's kernel");

	if (!kcore)
		return false;
	if (dsos->kcore)
		image_close(dsos->kcore);
	dsos->kcore = kcore;
	dsos->kallsyms = kallsyms;
	dsos->modules = modules;
	return true;
}

static void read_list(const struct dsos *dsos, struct span embedded, const char *name,
		      struct splitter *splitter, void (*add)(void *context, char *line))
{
	char *path = concat(dsos->directory, "/kcore_dir/", name, NULL);

	if (embedded.data)
		span_read_lines(embedded, add, splitter);
	else
		file_read_lines(path, add, splitter);
	free(path);
}

struct kcore_objects kcore_split(struct dsos *dsos)
{
	struct splitter splitter = {};
	struct kcore_objects *objects = &splitter.objects;
	struct image *kcore = dsos->kcore;
	size_t kept = 0;

	read_list(dsos, dsos->modules, "modules", &splitter, add_module);
	vec_sort(&splitter.modules, kcore_by_name);
	read_list(dsos, dsos->kallsyms, "kallsyms", &splitter, add_symbol);
	free(splitter.modules.at);

	vec_sort(&objects->all, kcore_by_start);
	vec_for_each(object, &objects->all) {
		bool is_last = object + 1 == objects->all.at + objects->all.len;

		kcore_measure(object, kcore, is_last ? UINT64_MAX : object[1].start);
	}
	vec_for_each(object, &objects->all)
		if (object->is_module)
			name_stubs(objects, dsos->kernel, object);

	vec_for_each(segment, &kcore->segments)
		if (is_kernel_segment(segment, dso_symbols(dsos->kernel)))
			kcore->segments.at[kept++] = *segment;
	kcore->segments.len = kept;
	return *objects;
}
