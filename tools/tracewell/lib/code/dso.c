// SPDX-License-Identifier: GPL-2.0
#include <search.h>

#include "code/find.h"
#include "code/unwind.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define DELETED	    " (deleted)"
#define GUEST_NAME  "[guest.kernel.kallsyms]"

#define MAX_LISTED_IDS 64 /* for one path; each candidate may cost a pass over the recording */

enum part {
	PART_IMAGE = 1,
	PART_SYMBOLS = 2,
	PART_LINES = 4,
	PART_PATCHES = 8,
};

static int dso_by_name(const void *left, const void *right)
{
	const struct dso *a = left, *b = right;
	int order = compare(a->owner, b->owner) ?: compare(a->deleted, b->deleted);

	order = order ?: strcmp(a->path, b->path) ?: compare(a->kind, b->kind);
	order = order ?: memcmp(&a->mapped_id, &b->mapped_id, BUILD_ID_SIZE);
	return order ?: memcmp(&a->variant, &b->variant, sizeof(a->variant));
}

static void set_id(struct dso *dso, struct span id)
{
	if (!id.size)
		return;
	dso->id = (struct build_id){};
	dso->id_size = id.size;
	memcpy(dso->id.bytes, id.data, id.size);
}

static struct dso *dso_look_up(const struct dso *key)
{
	struct dso **found = tfind(key, &key->dsos->by_name, dso_by_name);

	return found ? *found : NULL;
}

static struct dso *dso_add(const struct dso *key)
{
	struct dso *dso = xmemdup(key, sizeof(*key), sizeof(*key));
	struct dsos *dsos = dso->dsos;

	dso->name = dso->path;
	dso->plain = dso->plain ?: dso;
	dso->number = dsos->all.len;
	pthread_mutex_init(&dso->lock, NULL);
	tsearch(dso, &dsos->by_name, dso_by_name);
	*vec_push(&dsos->all) = dso;
	return dso;
}

static bool ends_with(const char *text, const char *suffix)
{
	size_t len = strlen(text);

	return len >= strlen(suffix) && !strcmp(text + len - strlen(suffix), suffix);
}

/* Takes over @path. */
static struct dso *dso_intern(struct dsos *dsos, enum dso_owner owner, enum dso_kind kind,
			      char *path, struct span id)
{
	struct dso key = { .path = path, .owner = owner, .kind = kind, .dsos = dsos }, *found;

	key.deleted = kind == DSO_FILE && ends_with(path, DELETED);
	if (key.deleted)
		path[strlen(path) - strlen(DELETED)] = '\0';
	set_id(&key, id);
	key.mapped_id = key.id;
	found = dso_look_up(&key);
	if (found)
		free(path);
	return found ?: dso_add(&key);
}

static struct dso *get_variant(struct dso *plain, struct variant variant)
{
	struct dso key = {
		.path = plain->path,
		.deleted = plain->deleted,
		.mapped_id = plain->mapped_id,
		.variant = variant,
		.owner = plain->owner,
		.kind = plain->kind,
		.dsos = plain->dsos,
		.id = plain->id,
		.id_size = plain->id_size,
		.plain = plain,
		.next_variant = plain->next_variant,
	};
	struct dso *dso = dso_look_up(&key);

	if (!dso) {
		dso = dso_add(&key);
		plain->next_variant = dso;
	}
	return dso;
}

void dsos_init(struct dsos *dsos, const struct search *search, const char *directory)
{
	char *kcore = concat(directory, "/kcore_dir/kcore", NULL);
	struct span no_id = {};

	dsos->search = *search;
	dsos->directory = xstrdup(directory);
	dsos->kernel = dso_intern(dsos, OWNER_KERNEL, DSO_KERNEL, xstrdup(KERNEL_NAME), no_id);
	dsos->guest = dso_intern(dsos, OWNER_GUEST, DSO_KERNEL, xstrdup(GUEST_NAME), no_id);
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
	return starts_with(lbasename(path), "libhugetlbfs.tmp.");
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
		return dso_intern(dsos, owner, DSO_GENERATED, xasprintf("/tmp/perf-%d.map", pid),
				  id);
	if (owner == OWNER_USER)
		return dso_intern(dsos, owner, starts_with(path, "[vdso") ? DSO_VDSO : DSO_FILE,
				  xstrdup(path), id);
	if (is_kernel(path)) {
		set_id(kernel, id);
		return kernel;
	}
	return dso_intern(dsos, owner, DSO_MODULE, xstrdup(path), id);
}

struct dso *dsos_get_fileless(struct dsos *dsos, const char *name, const char *why)
{
	struct dso *dso = dso_intern(dsos, OWNER_KERNEL, DSO_FILELESS, xstrdup(name),
				     (struct span){});

	if (!dso->loaded)
		dso->rejected = xstrdup(why);
	dso->loaded = ~0U;
	return dso;
}

static bool is_archive(const char *path)
{
	return ends_with(path, ".apk") || ends_with(path, ".zip") || ends_with(path, ".jar");
}

struct dso *dso_of_map(struct dso *dso, struct inode inode, struct mapper mapper, u64 offset)
{
	struct variant variant = { { inode.device, inode.number } };
	struct dso *plain = dso;

	if (dso->kind == DSO_VDSO)
		dso = get_variant(plain, (struct variant){ .part = mapper.start <= UINT32_MAX });
	if (dso->kind == DSO_FILE) {
		variant.part = is_archive(dso->path) ? offset : 0;
		dso = get_variant(plain, variant);
		dso->generation = dso->generation ?: inode.generation;
	}
	/*
	 * Tell files apart by generation too: a relinked file often reuses the old one's inode
	 * number.
	 */
	if (dso->kind == DSO_FILE && inode.generation && inode.generation != dso->generation) {
		variant.inode = inode;
		dso = get_variant(plain, variant);
		dso->generation = inode.generation;
	}
	if (!dso->first_mapper.start) {
		dso->first_mapper = mapper;
		dso->mapped_offset = offset;
	}
	dso->last_mapper = mapper;
	return dso;
}

struct dso *dso_moved(struct dso *dso, struct dso *generated)
{
	struct variant variant = dso->variant;
	struct dso *moved;

	variant.generated = generated;
	moved = get_variant(dso->plain, variant);
	moved->generation = dso->generation;
	moved->first_mapper = dso->first_mapper;
	moved->last_mapper = dso->last_mapper;
	moved->mapped_offset = dso->mapped_offset;
	return moved;
}

struct dso *dso_of_jitdump(struct dso *marker)
{
	struct dso key = {
		.path = marker->path,
		.deleted = marker->deleted,
		.variant = marker->variant,
		.kind = DSO_JIT,
		.dsos = marker->dsos,
		.first_mapper = marker->first_mapper,
		.last_mapper = marker->last_mapper,
		.has_copy = true,
		.loaded = ~0U,
	};

	return dso_look_up(&key) ?: dso_add(&key);
}

void dsos_name_build_id(struct dsos *dsos, enum dso_owner owner, const char *path, struct span id)
{
	struct dso *dso = dsos_get(dsos, owner, path, (struct span){}, UNKNOWN);

	set_id(dso, id);
	for (struct dso *each = dso->next_variant; each; each = each->next_variant)
		set_id(each, id);
	if (build_id_is_set(&dso->id) && dso->listed.len < MAX_LISTED_IDS)
		*vec_push(&dso->listed) = (struct listed_id){ dso->id, dso->id_size };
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
	/* Copy what the recording said about the kernel, but nothing that was loaded. */
	if (!dsos->linked_kernel) {
		dsos->linked_kernel = xmemdup(dso, offsetof(struct dso, slide), sizeof(*dso));
		pthread_mutex_init(&dsos->linked_kernel->lock, NULL);
	}
	return dsos->linked_kernel;
}

/* A stripped file may hold a compressed table of those functions that it does not export. */
static bool read_stripped(struct dso *dso)
{
	GElf_Shdr header;
	Elf_Scn *section = dso->image ? image_section(dso->image, ".gnu_debugdata", &header) : NULL;
	const Elf_Data *data = elf_getdata(section, NULL);
	bool exports = symbols_read_elf(&dso->symbols, dso->image, SHT_DYNSYM);

	if (data && data->d_buf)
		dso->mini_debug = image_open_bytes((struct span){ data->d_buf, data->d_size },
						   dso->image->path);
	return symbols_read_elf(&dso->symbols, dso->mini_debug, SHT_SYMTAB) || exports;
}

static void load_image(struct dso *dso)
{
	find_images(dso);
	if (dso->image && dso->image->member && dso->name == dso->path)
		dso->name = concat(dso->path, "!/", dso->image->member, NULL);
	if (dso->image && dso->trust != TRUST_BUILD_ID && !dso->fitted)
		dso->fit = fit_new(dso->image);
}

static void load_symbols(struct dso *dso)
{
	struct symbols *symbols = &dso->symbols;
	bool is_stripped = !symbols_read_elf(symbols, dso->image, SHT_SYMTAB) &&
			   !symbols_read_elf(symbols, find_debug_anywhere(dso), SHT_SYMTAB);
	u64 linked;

	if (is_stripped && !read_stripped(dso))
		find_symbol_list(dso);
	if (dso->image)
		symbols_read_plt(symbols, dso->image);
	linked = dso->anchor ? symbols_address_of(symbols, dso->anchor) : 0;
	if (linked && dso->anchor_address)
		dso->slide = dso->anchor_address - linked;
	symbols_sort(symbols);
	if (is_stripped && dso->image && dso->owner == OWNER_USER)
		unwind_add_functions(symbols, dso->image, lbasename(dso->name));
}

static bool try_lines(struct dso *dso, const struct image *image)
{
	return image && lines_read(&dso->lines, image, find_shared_debug(dso, image));
}

static void dso_load(struct dso *dso, enum part part)
{
	unsigned int missing;

	if (atomic_load_explicit(&dso->loaded, memory_order_acquire) & part)
		return;
	pthread_mutex_lock(&dso->lock);
	missing = (part | PART_IMAGE) & ~dso->loaded;
	if (missing & PART_IMAGE)
		load_image(dso);
	if (missing & PART_SYMBOLS)
		load_symbols(dso);
	if (missing & PART_LINES && !try_lines(dso, dso->image))
		try_lines(dso, find_debug_anywhere(dso));
	if (missing & PART_PATCHES && dso->image)
		patches_read(&dso->patches, dso->image);
	dso->loaded |= missing;
	pthread_mutex_unlock(&dso->lock);
}

void dso_unload(struct dso *dso)
{
	if (dso->kind == DSO_FILELESS || dso->kind == DSO_JIT)
		return;
	symbols_free(&dso->symbols);
	sources_free(&dso->sources);
	lines_free(&dso->lines);
	free(dso->patches.all.at);
	dso->patches = (struct patches){};
	if (dso->image && dso->image != dso->dsos->kcore)
		image_close(dso->image);
	if (dso->debug)
		image_close(dso->debug);
	if (dso->mini_debug)
		image_close(dso->mini_debug);
	if (dso->shared_debug)
		image_close(dso->shared_debug);
	fit_free(dso->fit);
	dso->fit = NULL;
	dso->shared_debug = NULL;
	dso->mini_debug = NULL;
	dso->image = NULL;
	dso->debug = NULL;
	dso->loaded = 0;
}

void dsos_unload(struct dsos *dsos)
{
	vec_for_each(dso, &dsos->all)
		dso_unload(*dso);
	if (dsos->linked_kernel)
		dso_unload(dsos->linked_kernel);
}

void dsos_share(struct dsos *dsos)
{
	vec_for_each(each, &dsos->all) {
		struct dso *dso = dso_as_linked(*each);

		if (build_id_is_set(&dso->id) && !find_has_shared(dso) && dso_image(dso) &&
		    build_id_equal(&dso->image->id, &dso->id))
			find_share(dso);
	}
	dsos_unload(dsos);
}

const struct image *dso_image(struct dso *dso)
{
	dso_load(dso, PART_IMAGE);
	return dso->image;
}

const struct build_id *dso_build_id(struct dso *dso)
{
	if (build_id_is_set(&dso->id) &&
	    (dso->owner != OWNER_USER || build_id_is_set(&dso->mapped_id)))
		return &dso->id;
	return dso_image(dso) ? &dso->image->id : &dso->id;
}

const struct symbols *dso_symbols(struct dso *dso)
{
	dso_load(dso, PART_SYMBOLS);
	return &dso->symbols;
}

const struct lines *dso_lines(struct dso *dso)
{
	dso_load(dso, PART_LINES);
	return &dso->lines;
}

struct source dso_source(struct dso *dso, u64 address, u64 *end)
{
	const struct lines *lines = dso_lines(dso);
	struct source source;

	pthread_mutex_lock(&dso->lock);
	source = sources_find(&dso->sources, lines, address, end);
	pthread_mutex_unlock(&dso->lock);
	return source;
}

const struct patches *dso_patches(struct dso *dso)
{
	dso_load(dso, PART_PATCHES);
	return &dso->patches;
}

u64 dso_bias(struct dso *dso, const struct segment *segment, u64 start, u64 offset)
{
	switch (dso->kind) {
	case DSO_KERNEL:
		dso_load(dso, PART_SYMBOLS);
		return dso->slide;
	case DSO_GENERATED:
		return 0;
	case DSO_MODULE:
		return start + (segment ? dso->image->layout.text_offset : 0);
	default:
		return start - offset +
		       (segment ? dso->image->skipped + segment->offset - segment->address : 0);
	}
}

bool dso_is_module_called(const struct dso *dso, const char *name)
{
	const char *file = lbasename(dso->name);

	if (dso->owner == OWNER_USER || *name++ != '[')
		return false;
	for (; *name && (*name == *file || (*name == '_' && *file == '-')); name++)
		file++;
	return !strcmp(name, "]") && starts_with(file, ".ko");
}

static char *why_generated_is_missing(struct dso *dso)
{
	const char *names = dso_symbols(dso)->all.len ? "is in use" : "was not found";

	if (dso->jitdump && dso->jitdump->rejected)
		return concat("generated code; its jitdump ", dso->jitdump->rejected, NULL);
	if (dso->jitdump)
		return concat("generated code that the runtime did not log in ",
			      dso->jitdump->list_path, NULL);
	return concat("generated code, of which there is no image; the list of its names ",
		      dso->rejected ?: names, ". To decode it, make the runtime write a jitdump: ",
		      "node --perf-prof, python -X perf_jit, java -agentpath:libperf-jvmti.so, ",
		      "or DOTNET_PerfMapEnabled=1", NULL);
}

char *dso_why_missing(struct dso *dso)
{
	const char *why = dso->deleted ? "deleted while it ran" : "not found";
	char id[BUILD_ID_TEXT_SIZE];

	if (dso->kind == DSO_GENERATED)
		return why_generated_is_missing(dso);
	if (dso->kind == DSO_JIT)
		return xstrdup("some of its functions end in the middle of an instruction");
	if (dso->kind == DSO_MODULE && dso_image(dso))
		return xstrdup(
			"its file gives only .text, and no call out of that; record with --kcore");
	if (dso_image(dso))
		return xasprintf("%s has no code at some addresses that ran", dso->image->path);
	if (dso->kind == DSO_VDSO && !build_id_is_set(&dso->id))
		why = "not recorded; decode under the kernel that ran, or give its --vmlinux";
	if (!strcmp(dso->path, "[uprobes]"))
		why = "the kernel's copies of probed instructions, which no file has";
	why = dso->rejected ?: why;
	if (!build_id_is_set(&dso->id) || dso->contradicted)
		return xstrdup(why);
	return concat(why, "; the recording has build ID ",
		      build_id_text(&dso->id, dso->id_size, id), NULL);
}

struct symbol *dso_symbol(struct dso *dso, u64 address)
{
	u64 end = UINT64_MAX;

	return dso ? symbols_find(dso_symbols(dso), address, &end) : NULL;
}
