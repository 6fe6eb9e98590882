// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#include "code/bundle.h"
#include "code/debuginfod.h"
#include "code/dso.h"
#include "code/find.h"
#include "code/running.h"
#include "code/symbols.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define IN_ARCHIVE "!/" /* as simpleperf joins an archive's path and a member's name */

/* A search for a file of one binary. */
struct query {
	struct dso *dso;
	struct listed_id wanted; /* the build ID to look for; if it is not set, any file will do */
	enum trust trust;
	bool quiet; /* the candidates are guesses, so do not report one that is wrong */
};

static const char *find_symfs(const struct dso *dso)
{
	return dso->dsos->search.symfs ?: "";
}

/* A bundle gives the same result on any machine, unless the user says where else to look. */
static bool is_confined(const struct dso *dso)
{
	const struct search *search = &dso->dsos->search;

	return dso->dsos->is_bundle && !search->symfs && !search->buildid_dir && !search->vmlinux &&
	       !search->guest_vmlinux && (!search->binary || access(search->binary, F_OK));
}

/* ROOT/.build-id/ab/cdef..., then @suffix. */
static char *build_id_path(const char *root, const struct listed_id *id, const char *suffix)
{
	char text[BUILD_ID_TEXT_SIZE] = {};

	build_id_text(&id->id, id->size, text);
	return xasprintf("%s/.build-id/%.2s/%s%s", root, text, text + 2, suffix);
}

static char *cache_root(const struct dso *dso)
{
	const char *given = dso->dsos->search.buildid_dir;

	return given ? xstrdup(given) : concat(getenv("HOME") ?: "", "/.debug", NULL);
}

/* A file in perf's build-ID cache. */
static char *find_cached(const struct dso *dso, const struct listed_id *id, const char *suffix)
{
	char *root = cache_root(dso), *path = build_id_path(root, id, suffix);

	free(root);
	return path;
}

static struct image *open_for(const struct dso *dso, const char *path)
{
	const char *member = strstr(path, IN_ARCHIVE);
	struct image *image = image_open(path);
	char *archive;

	if (image || dso->kind != DSO_FILE)
		return image;
	image = image_open_member(path, NULL, dso->mapped_offset);
	if (image || !member)
		return image;
	archive = xstrndup(path, member - path);
	image = image_open_member(archive, member + strlen(IN_ARCHIVE), 0);
	free(archive);
	return image;
}

static bool is_same_file(struct inode a, struct inode b)
{
	return a.device == b.device && a.number == b.number;
}

static bool was_refused(const struct dso *dso, const struct image *image)
{
	vec_for_each(refusal, &dso->refused)
		if (build_id_equal(&refusal->id, &image->id) &&
		    (build_id_is_set(&image->id) || is_same_file(refusal->inode, image->inode)))
			return true;
	return false;
}

/* Returns why @image cannot be used, or NULL if it can. */
static char *why_unusable(const struct query *query, const struct image *image)
{
	char text[BUILD_ID_TEXT_SIZE];

	if (build_id_is_set(&query->wanted.id) && !build_id_equal(&query->wanted.id, &image->id))
		return xasprintf("has the wrong build ID (%s)",
				 build_id_is_set(&image->id) ?
					 build_id_text(&image->id, BUILD_ID_SIZE, text) :
					 "none");
	if (!build_id_is_set(&query->wanted.id) && !image->is_arm)
		return xstrdup("is not Arm code");
	if (!image->segments.len)
		return xstrdup("holds no code");
	if (image->layout.stubs_first && query->dso->dsos->has_erratum_843419)
		return xstrdup("cannot be placed on a Cortex-A53; record with --kcore");
	return NULL;
}

static void find_accept(const struct query *query, struct image *image)
{
	struct dso *dso = query->dso;
	char *why = image ? why_unusable(query, image) : NULL;

	if (why && !dso->rejected && !query->quiet)
		dso->rejected = concat(image->path, " ", why, NULL);
	if (image && !why && !was_refused(dso, image)) {
		dso->image = image;
		dso->trust = dso->variant.generated ? TRUST_IF_PROVEN : query->trust;
	} else if (image) {
		image_close(image);
	}
	free(why);
}

/* try_image(), expect_image() and try_debug() free @path. */
static void try_image(const struct query *query, char *path)
{
	if (!query->dso->image)
		find_accept(query, open_for(query->dso, path));
	free(path);
}

/* Tries the path where the file should be, and records what is there if that is unusable. */
static void expect_image(const struct query *query, char *path)
{
	struct dso *dso = query->dso;

	try_image(query, xstrdup(path));
	if (!dso->image && !dso->rejected && image_problem(path))
		dso->rejected = concat(path, " ", image_problem(path), NULL);
	free(path);
}

/* With no build ID, only the @crc of the whole file ties it to the image. */
static void try_debug(struct dso *dso, char *path, u32 crc)
{
	struct image *image = dso->debug ? NULL : image_open(path);
	size_t size = 0;
	const char *bytes = image ? elf_rawfile(image->elf, &size) : NULL;

	if (image && build_id_equal(&image->id, &dso->image->id) &&
	    (build_id_is_set(&image->id) || (bytes && crc32_z(0, (const u8 *)bytes, size) == crc)))
		dso->debug = image;
	else if (image)
		image_close(image);
	free(path);
}

static void find_debug(struct dso *dso)
{
	const struct image *image = dso->image;
	const struct listed_id id = { image->id, image->id_size };
	char *root = concat(find_symfs(dso), DEBUG_ROOT, NULL);
	int found_in = (int)(lbasename(image->path) - image->path);
	int recorded_in = (int)(lbasename(dso->path) - dso->path);
	const char *link;
	GElf_Word crc;

	if (build_id_is_set(&image->id)) {
		try_debug(dso, find_cached(dso, &id, "/debug"), 0);
		try_debug(dso, build_id_path(root, &id, ".debug"), 0);
	}
	/* The file of --binary is often the unstripped original. */
	if (build_id_is_set(&image->id) && dso->dsos->search.binary)
		try_debug(dso, xstrdup(dso->dsos->search.binary), 0);
	link = dwelf_elf_gnu_debuglink(image->elf, &crc);
	if (link) {
		try_debug(dso, xasprintf("%.*s.debug/%s", found_in, image->path, link), crc);
		try_debug(dso, xasprintf("%s%.*s%s", root, recorded_in, dso->path, link), crc);
		try_debug(dso, xasprintf("%s%.*s%s", find_symfs(dso), recorded_in, dso->path, link),
			  crc);
		try_debug(dso, xasprintf("%.*s%s", found_in, image->path, link), crc);
	}
	free(root);
}

static char *find_remote(const struct dso *dso, const struct listed_id *id)
{
	if (!build_id_is_set(&id->id) || !debuginfod_is_wanted() || is_confined(dso))
		return NULL;
	return debuginfod_fetch(&id->id, id->size);
}

const struct image *find_debug_anywhere(struct dso *dso)
{
	char *path;

	if (dso->debug || !dso->image)
		return dso->debug;
	path = find_remote(dso, &(struct listed_id){ dso->image->id, dso->image->id_size });
	if (path)
		try_debug(dso, path, 0);
	return dso->debug;
}

/* It frees @path, which may be NULL. */
static void try_shared_debug(struct dso *dso, const struct listed_id *id, char *path)
{
	struct image *image = path && !dso->shared_debug ? image_open(path) : NULL;

	if (image && build_id_equal(&image->id, &id->id))
		dso->shared_debug = image;
	else if (image)
		image_close(image);
	free(path);
}

/* The section holds a path, which may be relative to its own file, and then a build ID. */
const struct image *find_shared_debug(struct dso *dso, const struct image *debug)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_getdata(image_section(debug, ".gnu_debugaltlink", &header),
					   NULL);
	const char *link = data ? data->d_buf : NULL;
	size_t len = link ? strnlen(link, data->d_size) + 1 : 0;
	struct listed_id id = {};
	char *root, *real;

	if (!link || len >= data->d_size)
		return NULL;
	id.size = min(data->d_size - len, BUILD_ID_SIZE);
	memcpy(id.id.bytes, link + len, id.size);
	if (dso->dsos->is_bundle)
		try_shared_debug(dso, &id,
				 bundle_path(dso->dsos->directory, dso, BUNDLED_SHARED_DEBUG));
	if (is_confined(dso))
		return dso->shared_debug;
	root = concat(find_symfs(dso), DEBUG_ROOT, NULL);
	real = lrealpath(debug->path);
	try_shared_debug(dso, &id,
			 *link == '/' ?
				 concat(find_symfs(dso), link, NULL) :
				 xasprintf("%.*s%s", (int)(lbasename(real) - real), real, link));
	try_shared_debug(dso, &id, build_id_path(root, &id, ".debug"));
	if (!dso->shared_debug)
		try_shared_debug(dso, &id, find_remote(dso, &id));
	free(real);
	free(root);
	return dso->shared_debug;
}

struct found_file {
	struct found_key {
		struct build_id id;
		u32 padding;
	} key;
	char *path;
};

static void try_shared(const struct query *query)
{
	const struct hash *all = query->dso->dsos->search.found;
	struct found_key key = { query->wanted.id };
	const struct found_file *found = all ? hash_find(all, &key, sizeof(key)) : NULL;

	if (found)
		try_image(query, xstrdup(found->path));
}

bool find_has_shared(const struct dso *dso)
{
	struct found_key key = { dso->id };

	return hash_find(dso->dsos->search.found, &key, sizeof(key));
}

void find_share(const struct dso *dso)
{
	struct found_key key = { dso->id };
	struct found_file *found = hash_add(dso->dsos->search.found, &key, sizeof(key),
					    sizeof(*found));

	found->path = xstrdup(dso->image->path);
}

static void try_running(const struct query *query)
{
	struct path_list path_list = {};

	if (!query->dso->image && query->dso->kind == DSO_FILE)
		path_list = running_paths(query->dso);
	vec_for_each(path, &path_list.all)
		try_image(query, *path);
	free(path_list.all.at);
}

/* A file away from its recorded path is accepted only by its build ID. */
static void find_by_id(struct query query, const char *path)
{
	struct dso *dso = query.dso;

	try_image(&query,
		  find_cached(dso, &query.wanted, dso->kind == DSO_VDSO ? "/vdso" : "/elf"));
	try_image(&query, find_cached(dso, &query.wanted, ""));
	if (*find_symfs(dso)) {
		try_image(&query, concat(find_symfs(dso), "/", lbasename(path), NULL));
		try_image(&query, xstrdup(path));
	}
	try_image(&query, concat(dso->dsos->directory, "/", lbasename(path), NULL));
	query.quiet = true;
	if (dso->dsos->search.binary)
		try_image(&query, xstrdup(dso->dsos->search.binary));
	try_shared(&query);
	try_running(&query);
}

static void find_by_path(struct query query)
{
	struct dso *dso = query.dso;
	const char *path = dso->vmlinux ?: dso->path;

	if (*path == '/' || dso->dsos->search.symfs)
		expect_image(&query, concat(find_symfs(dso), *path == '/' ? "" : "/", path, NULL));
	if (!dso->image && build_id_is_set(&query.wanted.id))
		find_by_id(query, path);
}

/* A time in the future shows only that the clock is not set, as on many a board. */
static bool is_after_recording(const struct dso *dso, u64 modified)
{
	u64 written = dso->dsos->written;

	return written && modified > written && modified / NANOSECONDS <= (u64)time(NULL) + 1;
}

static bool has_other_generation(const struct dso *dso, const struct image *image)
{
	return image->inode.generation && dso->generation &&
	       image->inode.generation != dso->generation;
}

/*
 * Takes the file at @path if it is the inode that was mapped, unchanged. Unless @exact, the device
 * may differ, as overlayfs and btrfs show one to stat() and another to perf.
 */
static void try_inode(struct dso *dso, const char *path, bool exact)
{
	const struct query query = { dso, .trust = TRUST_IF_FITTING, .quiet = true };
	const struct inode *mapped = &dso->variant.inode;
	struct stat status, outside;
	struct image *image;

	if (dso->image || stat(path, &status) || status.st_ino != mapped->number ||
	    (exact && status.st_dev != mapped->device) ||
	    is_after_recording(dso, time_modified(&status)))
		return;
	/* If perf could see this same file, the build ID that it listed is better evidence. */
	if (build_id_is_set(&dso->id) && !stat(dso->path, &outside) &&
	    outside.st_ino == status.st_ino)
		return;
	image = open_for(dso, path);
	if (image && has_other_generation(dso, image))
		image_close(image);
	else
		find_accept(&query, image);
}

static void find_running_inode(struct dso *dso)
{
	struct path_list path_list;

	if (dso->image || !dso->variant.inode.number)
		return;
	path_list = running_paths(dso);
	vec_for_each(path, &path_list.all)
		try_inode(dso, *path, true);
	vec_for_each(path, &path_list.all) {
		try_inode(dso, *path, false);
		free(*path);
	}
	free(path_list.all.at);
}

static bool is_in_place(const struct dso *dso)
{
	struct stat status;

	return !stat(dso->path, &status) && status.st_ino == dso->variant.inode.number &&
	       status.st_dev == dso->variant.inode.device;
}

/* Whether the image was written at the recorded path, on the same file system, since the map. */
static bool is_replacement(const struct dso *dso)
{
	const struct image *image = dso->image;

	if (!image || image->inode.device != dso->variant.inode.device ||
	    strcmp(image->path, dso->path) != 0)
		return false;
	return image->inode.number != dso->variant.inode.number ||
	       has_other_generation(dso, image) || is_after_recording(dso, image->modified);
}

/*
 * For a map with no build ID. perf lists that of whatever it finds at the path as it exits, which
 * may be a later build, or the host's file where the process had another root.
 */
static void find_without_build_id(struct dso *dso)
{
	const struct search *search = &dso->dsos->search;
	struct query query = { dso, .trust = dso->deleted ? TRUST_IF_PROVEN : TRUST_IF_FITTING };
	char *given = concat(find_symfs(dso), dso->path, NULL);

	if (search->symfs)
		try_inode(dso, given, true);
	else if (!is_in_place(dso))
		find_running_inode(dso);
	vec_for_each(listed, &dso->plain->listed) {
		query.wanted = *listed;
		find_by_path(query);
	}
	if (!dso->plain->listed.len)
		find_by_path(query);
	if (search->symfs)
		find_running_inode(dso);

	query = (struct query){ dso, .trust = TRUST_IF_PROVEN, .quiet = true };
	if (dso->contradicted)
		try_image(&query, xstrdup(given));
	if ((dso->contradicted || !dso->plain->listed.len) && search->binary &&
	    !strcmp(lbasename(search->binary), lbasename(dso->path)))
		try_image(&query, xstrdup(search->binary));
	free(given);

	/* It may be a copy, but is far more likely to be the next build. */
	dso->suspect = is_replacement(dso);
	if (dso->suspect && !dso->plain->listed.len)
		dso->trust = TRUST_IF_PROVEN;
	/*
	 * If the file under --symfs was rejected, hold any other candidate to the strictest check.
	 */
	dso->suspect |= search->symfs && dso->rejected && !dso->contradicted;
}

static void try_cached_vdsos(const struct query *query)
{
	char *root = cache_root(query->dso), *folder = concat(root, "/[vdso]", NULL);
	struct dirent **ids = NULL;
	int count = scandir(folder, &ids, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		try_image(query, concat(folder, "/", ids[i]->d_name, "/vdso", NULL));
		free(ids[i]);
	}
	free(ids);
	free(folder);
	free(root);
}

/*
 * The vDSO has no file, and perf 7 saves neither a copy nor its build ID, so try every one at hand.
 */
static void find_vdso(struct dso *dso)
{
	const struct dsos *dsos = dso->dsos;
	bool known = build_id_is_set(&dso->id);
	struct query query = { dso,
			       { dso->id, dso->id_size },
			       known ? TRUST_BUILD_ID : TRUST_IF_FITTING };
	struct utsname own;

	find_by_path(query);
	query.quiet = true;
	if (!known && (dso->variant.part || !dsos->release || uname(&own) ||
		       strcmp(own.release, dsos->release) != 0))
		query.trust = TRUST_IF_PROVEN;
	if (!dso->image)
		find_accept(&query, image_open_own_vdso());
	query.trust = known ? TRUST_BUILD_ID : TRUST_IF_PROVEN;
	if (!dso->image && dsos->search.vmlinux)
		find_accept(&query, image_open_vdso_of(dsos->search.vmlinux));
	if (!dso->image && !known)
		try_cached_vdsos(&query);
}

static void find_kernel(struct dso *dso)
{
	const struct search *search = &dso->dsos->search;
	const char *given = dso->owner == OWNER_GUEST ? search->guest_vmlinux : search->vmlinux;
	struct query query = { dso,
			       { dso->id, dso->id_size },
			       build_id_is_set(&dso->id) ? TRUST_BUILD_ID : TRUST_IF_FITTING };

	if (given)
		expect_image(&query, xstrdup(given));
	if (given && !dso->image && !dso->rejected)
		dso->rejected = concat(given, " does not exist", NULL);
	find_by_path(query);
}

/* Its files passed the stricter checks when they were gathered, and its debug files fitted them. */
static void find_in_bundle(struct dso *dso)
{
	bool vouched = build_id_is_set(&dso->mapped_id) ||
		       (build_id_is_set(&dso->id) &&
			(dso->kind == DSO_KERNEL || dso->kind == DSO_VDSO));
	struct query query = { dso, .trust = vouched ? TRUST_BUILD_ID : TRUST_IF_FITTING };
	char *debug = bundle_path(dso->dsos->directory, dso, BUNDLED_DEBUG);

	if (vouched)
		query.wanted = (struct listed_id){ dso->id, dso->id_size };
	expect_image(&query, bundle_path(dso->dsos->directory, dso, BUNDLED_IMAGE));
	if (dso->image)
		dso->debug = image_open(debug);
	else if (is_confined(dso) && !dso->rejected)
		dso->rejected = xstrdup("not in the bundle");
	free(debug);
}

static void find_on_machine(struct dso *dso)
{
	const struct listed_id id = { dso->id, dso->id_size };

	if (dso->kind == DSO_KERNEL)
		find_kernel(dso);
	else if (dso->kind == DSO_VDSO)
		find_vdso(dso);
	else if (build_id_is_set(&dso->mapped_id))
		find_by_path((struct query){ dso, id, TRUST_BUILD_ID });
	else if (dso->kind == DSO_FILE)
		find_without_build_id(dso);
	else
		find_by_path((struct query){ dso, id, TRUST_IF_FITTING });
}

void find_images(struct dso *dso)
{
	if (dso->kind == DSO_GENERATED)
		return;
	/* A kernel patches itself, so the copy that ran is better than the one that was linked. */
	if (dso == dso->dsos->kernel && dso->dsos->kcore) {
		dso->image = dso->dsos->kcore;
		return;
	}
	if (dso->dsos->is_bundle)
		find_in_bundle(dso);
	if (is_confined(dso))
		return;
	if (!dso->image)
		find_on_machine(dso);
	if (dso->image)
		find_debug(dso);
}

static bool is_untried_jitdump(const struct dso *dso, const char *path)
{
	struct stat status;

	if (stat(path, &status) || file_problem(path))
		return false;
	vec_for_each(refusal, &dso->refused)
		if (is_same_file(refusal->inode, (struct inode){ status.st_dev, status.st_ino }))
			return false;
	return true;
}

static bool load_list(struct dso *dso, const char *path)
{
	if (dso->kind == DSO_JIT)
		return is_untried_jitdump(dso, path);
	return dso->kind == DSO_KERNEL ? symbols_read_kallsyms(&dso->symbols, path) :
					 perf_map_read(&dso->symbols, path);
}

/* It takes over @path. */
static bool try_list(struct dso *dso, char *path)
{
	bool found = load_list(dso, path);
	const char *problem = found ? NULL : file_problem(path);

	if (found && dso->kind == DSO_GENERATED && !dso->symbols.all.len)
		problem = "is empty";
	if (problem && dso->kind != DSO_KERNEL && !dso->rejected)
		dso->rejected = concat("at ", path, " ", problem, NULL);
	if (found) {
		free(dso->list_path);
		dso->list_path = xstrdup(path);
	}
	free(path);
	return found;
}

/* Returns whether the search is over. */
static bool try_bundled_list(struct dso *dso)
{
	return dso->dsos->is_bundle &&
	       (try_list(dso, bundle_path(dso->dsos->directory, dso, BUNDLED_LIST)) ||
		is_confined(dso));
}

/* In a container, the host's file of that name is another process's. */
static void find_runtime_file(struct dso *dso)
{
	char *running;

	if (*find_symfs(dso) && try_list(dso, concat(find_symfs(dso), dso->path, NULL)))
		return;
	running = running_runtime_file(dso);
	if (running && try_list(dso, running))
		return;
	if (!try_list(dso, concat(dso->dsos->directory, "/", lbasename(dso->path), NULL)))
		try_list(dso, xstrdup(dso->path));
}

bool find_jitdump(struct dso *dso)
{
	free(dso->list_path);
	dso->list_path = NULL;
	if (!try_bundled_list(dso))
		find_runtime_file(dso);
	return dso->list_path;
}

void find_symbol_list(struct dso *dso)
{
	bool is_copied = dso->kind == DSO_KERNEL && dso->image && dso->image == dso->dsos->kcore;
	const struct listed_id id = { dso->id, dso->id_size };

	if (is_copied && dso->dsos->kallsyms.data)
		symbols_parse_kallsyms(&dso->symbols, dso->dsos->kallsyms);
	else if (is_copied)
		try_list(dso, concat(dso->dsos->directory, "/kcore_dir/kallsyms", NULL));
	else if ((dso->kind != DSO_KERNEL && dso->kind != DSO_GENERATED) || try_bundled_list(dso))
		return;
	else if (dso->kind == DSO_GENERATED)
		find_runtime_file(dso);
	else if (build_id_is_set(&dso->id))
		try_list(dso, find_cached(dso, &id, "/kallsyms"));
}
