/* SPDX-License-Identifier: GPL-2.0 */
/* The binaries that a recording names. Each part of one is loaded at first use, by any thread. */
#ifndef TRACEWELL_CODE_DSO_H
#define TRACEWELL_CODE_DSO_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/hash.h"
#include "base/span.h"
#include "code/lines.h"
#include "code/patches.h"
#include "code/symbols.h"

/* Where the user says that binaries are. Each may be NULL. */
struct search {
	const char *symfs, *buildid_dir, *vmlinux, *guest_vmlinux;
	const char *binary; /* serves whichever has its build ID */
	struct hash *found; /* by other recordings; see find_share() */
};

enum dso_owner {
	OWNER_USER,
	OWNER_KERNEL,
	OWNER_GUEST,
};

enum dso_kind {
	DSO_FILE,
	DSO_VDSO,
	DSO_GENERATED, /* all the anonymous code of one process */
	DSO_KERNEL,
	DSO_MODULE,
};

struct dso {
	char *name;
	struct build_id mapped_id; /* from the map itself, which tells same-named files apart */
	enum dso_owner owner;
	enum dso_kind kind;
	struct dsos *dsos;

	struct build_id id;
	size_t id_size;
	char *vmlinux; /* where perf found the kernel */
	char *anchor; /* a kernel symbol whose address at run time is known */
	u64 anchor_address;

	u64 slide;
	pthread_mutex_t lock;
	atomic_uint loaded;
	struct image *image, *debug;
	char *rejected; /* why a file that was found is not used */
	struct symbols symbols;
	struct lines lines;
	struct patches patches;
	atomic_ulong missed; /* times that decoding needed it in vain */
};

struct dsos {
	struct search search;
	char *directory; /* of the recording */
	void *by_name;
	DECLARE_VEC(struct dso *) all;
	struct dso *kernel, *guest, *linked_kernel;
	struct image *kcore;
};

void dsos_init(struct dsos *dsos, const struct search *search, const char *directory);
struct dso *dsos_get(struct dsos *dsos, enum dso_owner owner, const char *path, struct span id,
		     int pid);
void dsos_name_build_id(struct dsos *dsos, enum dso_owner owner, const char *path, struct span id);
void dso_note_map(struct dso *dso, const char *path, u64 start, u64 offset);
/* Frees all that was loaded, which a later use loads again. Not for threads. */
void dsos_unload(struct dsos *dsos);

/* For a kernel that is read from its copy, vmlinux; else @dso itself. Not for threads. */
struct dso *dso_as_linked(struct dso *dso);

/* NULL if it cannot be found. */
const struct image *dso_image(struct dso *dso);
/* The recording's, else the file's. */
const struct build_id *dso_build_id(struct dso *dso);
const struct symbols *dso_symbols(struct dso *dso);
const struct lines *dso_lines(struct dso *dso);
const struct patches *dso_patches(struct dso *dso);

/* What a map at @start, of the file from @offset, adds to the addresses of @segment (or NULL). */
u64 dso_bias(struct dso *dso, const struct segment *segment, u64 start, u64 offset);

/* The function at @address of the binary, or NULL. @dso may be NULL. */
struct symbol *dso_symbol(struct dso *dso, u64 address);

static inline const char *dso_name(const struct dso *dso)
{
	return dso ? dso->name : "";
}

#endif
