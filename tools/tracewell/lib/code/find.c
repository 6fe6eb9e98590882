// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>

#include "code/find.h"

#define DEBUG_ROOT "/usr/lib/debug"

static const char *symfs(const struct dso *dso)
{
	return dso->dsos->search.symfs ?: "";
}

/* ROOT/.build-id/ab/cdef..., then @suffix. */
static char *by_id(const char *root, const struct build_id *id, size_t size, const char *suffix)
{
	char text[BUILD_ID_TEXT_SIZE] = {};

	build_id_text(id, size, text);
	return xasprintf("%s/.build-id/%.2s/%s%s", root, text, text + 2, suffix);
}

/* A file in perf's build-ID cache. */
static char *cached(const struct dso *dso, const char *suffix)
{
	const struct search *search = &dso->dsos->search;
	char *root = search->buildid_dir ? xstrdup(search->buildid_dir) :
					   concat(getenv("HOME") ?: "", "/.debug", NULL);
	char *path = by_id(root, &dso->id, dso->id_size, suffix);

	free(root);
	return path;
}

static void reject(struct dso *dso, struct image *image, char *why)
{
	if (!dso->rejected)
		dso->rejected = concat(image->path, " ", why, NULL);
	free(why);
	image_close(image);
}

static void offer(struct dso *dso, struct image *image)
{
	char text[BUILD_ID_TEXT_SIZE];

	if (!image)
		return;
	if (build_id_is_set(&dso->id) && !build_id_equal(&dso->id, &image->id))
		reject(dso, image,
		       xasprintf("has the wrong build ID (%s)",
				 build_id_is_set(&image->id) ?
					 build_id_text(&image->id, BUILD_ID_SIZE, text) :
					 "none"));
	else if (!build_id_is_set(&dso->id) && !image->is_arm)
		reject(dso, image, xstrdup("is not Arm code"));
	else if (!image->segments.len)
		reject(dso, image, xstrdup("holds no code"));
	else
		dso->image = image;
}

/* Both take over @path. */
static void try_image(struct dso *dso, char *path)
{
	if (!dso->image)
		offer(dso, image_open(path));
	free(path);
}

static void try_debug(struct dso *dso, char *path)
{
	struct image *image = dso->debug ? NULL : image_open(path);

	if (image && build_id_equal(&image->id, &dso->image->id))
		dso->debug = image;
	else if (image)
		image_close(image);
	free(path);
}

static void find_debug(struct dso *dso)
{
	const struct image *image = dso->image;
	char *root = concat(symfs(dso), DEBUG_ROOT, NULL);
	int found_in = (int)(lbasename(image->path) - image->path);
	int recorded_in = (int)(lbasename(dso->name) - dso->name);
	const char *link;
	GElf_Word crc;

	if (build_id_is_set(&image->id)) {
		try_debug(dso, cached(dso, "/debug"));
		try_debug(dso, by_id(root, &image->id, dso->id_size ?: BUILD_ID_SIZE, ".debug"));
	}
	/* The chosen file is often the one from before it was stripped. */
	if (build_id_is_set(&image->id) && dso->dsos->search.binary)
		try_debug(dso, xstrdup(dso->dsos->search.binary));
	link = dwelf_elf_gnu_debuglink(image->elf, &crc);
	if (link) {
		try_debug(dso, xasprintf("%.*s.debug/%s", found_in, image->path, link));
		try_debug(dso, xasprintf("%s%.*s%s", root, recorded_in, dso->name, link));
		try_debug(dso, xasprintf("%s%.*s%s", symfs(dso), recorded_in, dso->name, link));
		try_debug(dso, xasprintf("%.*s%s", found_in, image->path, link));
	}
	free(root);
}

/* For a file that was not meant for this binary, and is passed over in silence if it is another. */
static void offer_if_same(struct dso *dso, struct image *image)
{
	if (image && build_id_equal(&image->id, &dso->id))
		offer(dso, image);
	else if (image)
		image_close(image);
}

struct found_file {
	struct found_key {
		struct build_id id;
		u32 padding;
	} key;
	char *path;
};

static struct image *open_shared(const struct dso *dso)
{
	const struct hash *all = dso->dsos->search.found;
	struct found_key key = { dso->id };
	const struct found_file *found = all ? hash_find(all, &key, sizeof(key)) : NULL;

	return found && found->path ? image_open(found->path) : NULL;
}

void find_share(struct dsos *dsos)
{
	vec_for_each(each, &dsos->all) {
		struct dso *dso = dso_as_linked(*each);
		struct found_key key = { dso->id };
		struct found_file *found = hash_add(dsos->search.found, &key, sizeof(key),
						    sizeof(*found));

		if (build_id_is_set(&dso->id) && !found->path && dso_image(dso))
			found->path = xstrdup(dso->image->path);
	}
	dsos_unload(dsos);
}

/* Only a build ID vouches for a file that is not at the recorded path. */
static void find_by_id(struct dso *dso, const char *path)
{
	try_image(dso, cached(dso, dso->kind == DSO_VDSO ? "/vdso" : "/elf"));
	try_image(dso, cached(dso, ""));
	if (*symfs(dso)) {
		try_image(dso, concat(symfs(dso), "/", lbasename(path), NULL));
		try_image(dso, xstrdup(path));
	}
	try_image(dso, concat(dso->dsos->directory, "/", lbasename(path), NULL));
	if (!dso->image && dso->dsos->search.binary)
		offer_if_same(dso, image_open(dso->dsos->search.binary));
	if (!dso->image)
		offer_if_same(dso, open_shared(dso));
	if (!dso->image && dso->kind == DSO_VDSO)
		offer_if_same(dso, image_open_own_vdso());
}

void find_images(struct dso *dso)
{
	const struct search *search = &dso->dsos->search;
	const char *given = dso->owner == OWNER_GUEST ? search->guest_vmlinux : search->vmlinux;
	const char *path = dso->vmlinux ?: dso->name;

	if (dso->kind == DSO_GENERATED)
		return;
	/* A kernel patches itself, so the copy that ran is better than the one that was linked. */
	if (dso == dso->dsos->kernel && dso->dsos->kcore) {
		dso->image = dso->dsos->kcore;
		return;
	}
	if (dso->kind == DSO_KERNEL && given) {
		try_image(dso, xstrdup(given));
		if (!dso->image && !dso->rejected)
			dso->rejected = concat(given, " is not an ELF file", NULL);
	}
	if (*path == '/' || search->symfs)
		try_image(dso, concat(symfs(dso), *path == '/' ? "" : "/", path, NULL));
	if (build_id_is_set(&dso->id))
		find_by_id(dso, path);
	if (dso->image)
		find_debug(dso);
}

static bool try_list(struct dso *dso, char *path)
{
	bool found = dso->kind == DSO_KERNEL ? symbols_read_kallsyms(&dso->symbols, path) :
					       symbols_read_perf_map(&dso->symbols, path);

	free(path);
	return found;
}

void find_symbol_list(struct dso *dso)
{
	const char *directory = dso->dsos->directory;

	if (dso->kind == DSO_GENERATED) {
		if (!try_list(dso, concat(symfs(dso), dso->name, NULL)) &&
		    !try_list(dso, concat(directory, "/", lbasename(dso->name), NULL)))
			try_list(dso, xstrdup(dso->name));
	} else if (dso->kind == DSO_KERNEL && dso->image && dso->image == dso->dsos->kcore) {
		try_list(dso, concat(directory, "/kcore_dir/kallsyms", NULL));
	} else if (dso->kind == DSO_KERNEL && build_id_is_set(&dso->id)) {
		try_list(dso, cached(dso, "/kallsyms"));
	}
}
