// SPDX-License-Identifier: GPL-2.0
/* tracewell bundle: gathers a recording and all that decoding it needs in a new folder. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cmd/command.h"
#include "code/bundle.h"
#include "spe/sample.h"

#define OPEN_FOLDERS 8

/* A binary or a jitdump may be more private than the recording. */
#define FILE_MODE   0600
#define FOLDER_MODE 0700

struct packer {
	const char *folder;
	struct hash written;
	u64 binaries, missing;
	bool failed;
};

struct written_image {
	const struct image *image;
	char *path;
};

static void packer_fail(struct packer *packer, const char *verb, const char *path)
{
	if (!packer->failed)
		complain("cannot %s %s: %s", verb, path, strerror(errno));
	packer->failed = true;
}

/* Each put_ function frees @path. */
static void put_folder(struct packer *packer, char *path)
{
	if (mkdir(path, FOLDER_MODE) && errno != EEXIST)
		packer_fail(packer, "make", path);
	free(path);
}

static void put_bytes(struct packer *packer, char *path, struct span bytes)
{
	int fd = packer->failed ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL, FILE_MODE);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file || (bytes.size && !fwrite(bytes.data, bytes.size, 1, file)))
		packer_fail(packer, "write", path);
	if (file && fclose(file))
		packer_fail(packer, "write", path);
	free(path);
}

static void put_copy(struct packer *packer, char *path, const char *source)
{
	int fd = open(source, O_RDONLY);
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	void *bytes = size > 0 ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;

	if (size < 0 || bytes == MAP_FAILED) {
		packer_fail(packer, "read", source);
		free(path);
	} else {
		put_bytes(packer, path, (struct span){ bytes, size });
		munmap(bytes, size);
	}
	if (fd >= 0)
		close(fd);
}

/* These are the bytes that were checked, even if the path now leads elsewhere or to nothing. */
static void put_image(struct packer *packer, char *path, const struct image *image)
{
	struct written_image *written;
	struct span bytes = {};

	if (!image) {
		free(path);
		return;
	}
	written = hash_add(&packer->written, &image, sizeof(image), sizeof(*written));
	if (written->path && !link(written->path, path)) {
		free(path);
		return;
	}
	written->path = written->path ?: xstrdup(path);
	/* A map of an archive's member has its offset in the archive. */
	if (!image->member)
		bytes.data = (const u8 *)elf_rawfile(image->elf, &bytes.size);
	if (bytes.data)
		put_bytes(packer, path, bytes);
	else
		put_copy(packer, path, image->path);
}

static void gather_binary(struct packer *packer, struct dso *dso)
{
	struct dso *used = dso->kind == DSO_JIT ? dso : dso_in_use(dso);
	const struct image *image;

	if (used->kind != dso->kind || (!used->loaded && dso != dso->dsos->linked_kernel))
		return;
	dso_symbols(used);
	dso_lines(used);
	image = used->image == dso->dsos->kcore ? NULL : used->image;
	if (!image && !used->list_path)
		return;
	put_folder(packer, bundle_path(packer->folder, dso, ""));
	put_image(packer, bundle_path(packer->folder, dso, BUNDLED_IMAGE), image);
	put_image(packer, bundle_path(packer->folder, dso, BUNDLED_DEBUG), used->debug);
	put_image(packer, bundle_path(packer->folder, dso, BUNDLED_SHARED_DEBUG),
		  used->shared_debug);
	if (used->list_path)
		put_copy(packer, bundle_path(packer->folder, dso, BUNDLED_LIST), used->list_path);
	packer->binaries += used == dso;
}

static void gather_kcore_dir(struct packer *packer, const struct dsos *dsos)
{
	static const char *const names[] = { "kcore", "kallsyms", "modules" };

	put_folder(packer, concat(packer->folder, "/kcore_dir", NULL));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char *source = concat(dsos->directory, "/kcore_dir/", names[i], NULL);

		if (!access(source, F_OK))
			put_copy(packer, concat(packer->folder, "/kcore_dir/", names[i], NULL),
				 source);
		free(source);
	}
}

static void gather_kernel(struct packer *packer, struct dsos *dsos)
{
	if (!dsos->kallsyms.data)
		gather_kcore_dir(packer, dsos);
	/* Exports need the kernel as it was linked, which is seldom worth its size unless asked for. */
	if (dsos->search.vmlinux || dsos->is_bundle)
		gather_binary(packer, dso_as_linked(dsos->kernel));
}

/* The recording comes last, so a bundle that was interrupted does not open. */
static void gather_all(struct packer *packer, struct recording *recording)
{
	char *draft = concat(packer->folder, "/" BUNDLE_RECORDING ".part", NULL);
	char *data = concat(packer->folder, "/" BUNDLE_RECORDING, NULL);
	struct written_image *written;
	struct text index = {};

	put_folder(packer, concat(packer->folder, "/" BUNDLE_BINARIES, NULL));
	vec_for_each(dso, &recording->dsos.all)
		if (*dso != recording->dsos.kernel || !recording->dsos.kcore)
			gather_binary(packer, *dso);
	if (recording->dsos.kcore)
		gather_kernel(packer, &recording->dsos);
	text_add_string(&index, BUNDLE_VERSION);
	clocks_format(recording_clocks(recording), &index);
	put_bytes(packer, concat(packer->folder, "/" BUNDLE_INDEX, NULL),
		  (struct span){ (const u8 *)index.data, index.len });
	put_bytes(packer, xstrdup(draft), recording->file);
	if (!packer->failed && rename(draft, data))
		packer_fail(packer, "write", data);
	hash_for_each(written, &packer->written)
		free(written->path);
	hash_free(&packer->written);
	free(index.data);
	free(draft);
	free(data);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static void tell_what_lacks(struct packer *packer, const struct recording *recording)
{
	char *bare = NULL;

	vec_for_each(each, &recording->dsos.all) {
		struct dso *dso = *each;
		char *why = dso->missed ? dso_why_missing(dso) : NULL;

		if (why)
			complain("missing: %s: %s", dso->name, why);
		else if (dso->image && dso->kind == DSO_FILE && !dso->lines.all.len)
			bare = reconcat(bare, bare ?: "", " ", lbasename(dso->name), NULL);
		packer->missing += !!why;
		free(why);
	}
	if (bare)
		complain("no debug file, so no lines:%s", bare);
	free(bare);
	if (!recording->clocks.links[NAMED_MONOTONIC].is_known)
		complain(
			"no offset for --clock: only the traced machine has it, until it reboots or suspends");
}

/* Each command looks up the targets of branches too, which need not have run. */
static void bundle_on_branch(struct worker *worker, const struct branch *branch)
{
}

static void bundle_on_sample(struct worker *worker, const struct sample *sample)
{
	if (spe_has(&sample->record, SPE_TARGET))
		locate(&worker->locator, &sample->context, &sample->view,
		       spe_get(&sample->record, SPE_TARGET));
}

static void bundle_on_reset(void *shared)
{
}

static bool bundle_session(struct packer *packer, struct session *session)
{
	struct visitor visitor = { .branch = bundle_on_branch,
				   .sample = bundle_on_sample,
				   .reset = bundle_on_reset,
				   .sums_branches = true };

	session_decode(session, &visitor);
	if (session_failure(session))
		return session_summarise(session);
	if (mkdir(packer->folder, FOLDER_MODE))
		return complain("cannot make %s: %s", packer->folder, strerror(errno));
	gather_all(packer, &session->recording);
	if (packer->failed) {
		nftw(packer->folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
		return false;
	}
	tell_what_lacks(packer, &session->recording);
	complain("bundled the recording%s and %" PRIu64 " binaries in %s; %" PRIu64 " missing",
		 session->recording.dsos.kcore ? ", its kernel" : "", packer->binaries,
		 packer->folder, packer->missing);
	return true;
}

int cmd_bundle(int argc, char **argv)
{
	/* They last until the process exits. */
	static struct session options;
	static struct sessions sessions;
	struct packer packer = {};
	struct stat status;

	options_parse(&options, argc, argv);
	if (!options.output || !strcmp(options.output, "-") || options.inputs.len > 1) {
		complain("bundle takes one recording, and with -o the name of a new folder");
		usage_refuse(argv[0]);
	}
	if (!lstat(options.output, &status)) {
		complain("%s exists, and is left as it is; name a new folder", options.output);
		return STATUS_UNUSABLE;
	}
	packer.folder = options.output;
	options.output = NULL;
	sessions_open(&sessions, &options, TRACE_NONE);
	return bundle_session(&packer, sessions.all.at[0]) ? STATUS_DONE : STATUS_UNUSABLE;
}
