// SPDX-License-Identifier: GPL-2.0
#include <search.h>

#include "code/find.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define GUEST_NAME  "[guest.kernel.kallsyms]"

enum part {
	PART_IMAGE = 1,
	PART_SYMBOLS = 2,
	PART_LINES = 4,
	PART_PATCHES = 8,
};

static int by_name(const void *left, const void *right)
{
	const struct dso *a = left, *b = right;

	if (a->owner != b->owner)
		return compare(a->owner, b->owner);
	return strcmp(a->name, b->name) ?: memcmp(&a->mapped_id, &b->mapped_id, BUILD_ID_SIZE);
}

static void set_id(struct dso *dso, struct span id)
{
	if (!id.size)
		return;
	dso->id = (struct build_id){};
	dso->id_size = id.size;
	memcpy(dso->id.bytes, id.data, id.size);
}

/* Takes over @name. */
static struct dso *intern(struct dsos *dsos, enum dso_owner owner, enum dso_kind kind, char *name,
			  struct span id)
{
	struct dso key = { .name = name, .owner = owner, .kind = kind, .dsos = dsos };
	struct dso **found, *dso;

	set_id(&key, id);
	key.mapped_id = key.id;
	found = tfind(&key, &dsos->by_name, by_name);
	if (found) {
		free(name);
		return *found;
	}
	dso = xmemdup(&key, sizeof(key), sizeof(key));
	pthread_mutex_init(&dso->lock, NULL);
	tsearch(dso, &dsos->by_name, by_name);
	*vec_push(&dsos->all) = dso;
	return dso;
}

void dsos_init(struct dsos *dsos, const struct search *search, const char *directory)
{
	char *kcore = concat(directory, "/kcore_dir/kcore", NULL);
	struct span no_id = {};

	dsos->search = *search;
	dsos->directory = xstrdup(directory);
	dsos->kernel = intern(dsos, OWNER_KERNEL, DSO_KERNEL, xstrdup(KERNEL_NAME), no_id);
	dsos->guest = intern(dsos, OWNER_GUEST, DSO_KERNEL, xstrdup(GUEST_NAME), no_id);
	dsos->kcore = image_open(kcore);
	free(kcore);
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = {
		"//anon",    "[anon",	       "[heap]",  "[stack",
		"/dev/zero", "/anon_hugepage", "/memfd:", "/SYSV",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(path, prefixes[i]))
			return true;
	return false;
}

static bool is_kernel(const char *path)
{
	return starts_with(path, "[kernel.kallsyms") ||
	       starts_with(path, "[guest.kernel.kallsyms") ||
	       starts_with(lbasename(path), "vmlinux");
}

struct dso *dsos_get(struct dsos *dsos, enum dso_owner owner, const char *path, struct span id,
		     int pid)
{
	struct dso *kernel = owner == OWNER_GUEST ? dsos->guest : dsos->kernel;

	if (owner == OWNER_USER && is_anonymous(path))
		return intern(dsos, owner, DSO_GENERATED, xasprintf("/tmp/perf-%d.map", pid), id);
	if (owner == OWNER_USER)
		return intern(dsos, owner, starts_with(path, "[vdso") ? DSO_VDSO : DSO_FILE,
			      xstrdup(path), id);
	if (is_kernel(path)) {
		set_id(kernel, id);
		return kernel;
	}
	/* The copy of a running kernel includes its modules. */
	if (owner == OWNER_KERNEL && dsos->kcore)
		return kernel;
	return intern(dsos, owner, DSO_MODULE, xstrdup(path), id);
}

void dsos_name_build_id(struct dsos *dsos, enum dso_owner owner, const char *path, struct span id)
{
	struct dso *dso = dsos_get(dsos, owner, path, (struct span){}, UNKNOWN);

	if (dso->kind == DSO_KERNEL && !is_kernel(path))
		return;
	set_id(dso, id);
	if (dso->kind == DSO_KERNEL && *path == '/' && !dso->vmlinux)
		dso->vmlinux = xstrdup(path);
}

/* A kernel's map is named after a symbol, as "[kernel.kallsyms]_text", and gives its address. */
void dso_note_map(struct dso *dso, const char *path, u64 start, u64 offset)
{
	const char *bracket = strchr(path, ']');

	if (dso->kind != DSO_KERNEL || dso->anchor || !is_kernel(path) || !bracket)
		return;
	dso->anchor = xstrdup(bracket + 1);
	dso->anchor_address = offset ?: start;
}

struct dso *dso_as_linked(struct dso *dso)
{
	struct dsos *dsos = dso->dsos;

	if (dso != dsos->kernel || !dsos->kcore)
		return dso;
	/* All that the recording said of the kernel, and nothing that was loaded. */
	if (!dsos->linked_kernel) {
		dsos->linked_kernel = xmemdup(dso, offsetof(struct dso, slide), sizeof(*dso));
		pthread_mutex_init(&dsos->linked_kernel->lock, NULL);
	}
	return dsos->linked_kernel;
}

static void load_symbols(struct dso *dso)
{
	struct symbols *symbols = &dso->symbols;
	u64 linked;

	if (!symbols_read_elf(symbols, dso->image, SHT_SYMTAB) &&
	    !symbols_read_elf(symbols, dso->debug, SHT_SYMTAB) &&
	    !symbols_read_elf(symbols, dso->image, SHT_DYNSYM))
		find_symbol_list(dso);
	if (dso->image)
		symbols_read_plt(symbols, dso->image);
	linked = dso->anchor ? symbols_address_of(symbols, dso->anchor) : 0;
	if (linked && dso->anchor_address)
		dso->slide = dso->anchor_address - linked;
	symbols_settle(symbols);
}

static void load(struct dso *dso, enum part part)
{
	unsigned int missing;

	if (atomic_load_explicit(&dso->loaded, memory_order_acquire) & part)
		return;
	pthread_mutex_lock(&dso->lock);
	missing = (part | PART_IMAGE) & ~dso->loaded;
	if (missing & PART_IMAGE)
		find_images(dso);
	if (missing & PART_SYMBOLS)
		load_symbols(dso);
	if (missing & PART_LINES && !lines_read(&dso->lines, dso->image))
		lines_read(&dso->lines, dso->debug);
	if (missing & PART_PATCHES && dso->image)
		patches_read(&dso->patches, dso->image);
	dso->loaded |= missing;
	pthread_mutex_unlock(&dso->lock);
}

static void unload(struct dso *dso)
{
	symbols_free(&dso->symbols);
	lines_free(&dso->lines);
	free(dso->patches.all.at);
	dso->patches = (struct patches){};
	if (dso->image && dso->image != dso->dsos->kcore)
		image_close(dso->image);
	if (dso->debug)
		image_close(dso->debug);
	dso->image = NULL;
	dso->debug = NULL;
	dso->loaded = 0;
}

void dsos_unload(struct dsos *dsos)
{
	vec_for_each(dso, &dsos->all)
		unload(*dso);
	if (dsos->linked_kernel)
		unload(dsos->linked_kernel);
}

const struct image *dso_image(struct dso *dso)
{
	load(dso, PART_IMAGE);
	return dso->image;
}

const struct build_id *dso_build_id(struct dso *dso)
{
	return !build_id_is_set(&dso->id) && dso_image(dso) ? &dso->image->id : &dso->id;
}

const struct symbols *dso_symbols(struct dso *dso)
{
	load(dso, PART_SYMBOLS);
	return &dso->symbols;
}

const struct lines *dso_lines(struct dso *dso)
{
	load(dso, PART_LINES);
	return &dso->lines;
}

const struct patches *dso_patches(struct dso *dso)
{
	load(dso, PART_PATCHES);
	return &dso->patches;
}

u64 dso_bias(struct dso *dso, const struct segment *segment, u64 start, u64 offset)
{
	switch (dso->kind) {
	case DSO_KERNEL:
		load(dso, PART_SYMBOLS);
		return dso->slide;
	case DSO_GENERATED:
		return 0;
	case DSO_MODULE:
		return start + (segment ? dso->image->text_offset : 0);
	default:
		return start - offset + (segment ? segment->offset - segment->address : 0);
	}
}

struct symbol *dso_symbol(struct dso *dso, u64 address)
{
	u64 end = UINT64_MAX;

	return dso ? symbols_find(dso_symbols(dso), address, &end) : NULL;
}
