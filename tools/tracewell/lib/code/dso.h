/* SPDX-License-Identifier: GPL-2.0 */
/* The binaries that a recording names. Each part of one is loaded at first use, by any thread. */
#ifndef TRACEWELL_CODE_DSO_H
#define TRACEWELL_CODE_DSO_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/hash.h"
#include "base/span.h"
#include "code/fit.h"
#include "code/lines.h"
#include "code/patches.h"
#include "code/sources.h"
#include "code/symbols.h"

/* Where the user says that binaries are. Each may be NULL. */
struct search {
	const char *symfs, *buildid_dir, *vmlinux, *guest_vmlinux;
	const char *binary; /* --binary: used for any binary that has its build ID */
	struct hash *found; /* files that other recordings found; see dsos_share() */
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
	DSO_JIT, /* the part of that which a jitdump holds; its maps point at the code */
	DSO_KERNEL,
	DSO_MODULE,
	DSO_FILELESS, /* has no file; its maps point at any code that the recording holds */
};

/* The condition on which a file that was found is used. */
enum trust {
	TRUST_BUILD_ID, /* always, since the kernel recorded its build ID */
	TRUST_IF_FITTING, /* if the recording does not contradict it */
	TRUST_IF_PROVEN, /* if the recording also confirms it */
};

/* A process that mapped a binary, and where. */
struct mapper {
	int pid;
	u64 start;
};

/* Distinguishes binaries that have the same path, where their maps have no build ID. */
struct variant {
	struct inode inode;
	u64 part; /* the map's offset in an archive; or for the vDSO, 1 if it is 32-bit */
	/* For text moved to anonymous memory: the generated code it may be instead. */
	struct dso *generated;
};

/* A build ID that the recorder read from the file at a path, when the recording ended. */
struct listed_id {
	struct build_id id;
	size_t size;
};

/* A file that did not fit. */
struct refusal {
	struct build_id id;
	struct inode inode;
};

struct dso {
	char *name; /* as shown: its path, and for a library in an archive its name there */
	char *path;
	bool deleted; /* the file was already deleted when it was mapped */
	struct build_id mapped_id; /* from the map itself, which tells same-named files apart */
	struct variant variant;
	size_t number;
	enum dso_owner owner;
	enum dso_kind kind;
	struct dsos *dsos;

	struct build_id id;
	size_t id_size;
	DECLARE_VEC(struct listed_id) listed;
	/* The entry without a variant, and the list of variants. */
	struct dso *plain, *next_variant;
	u64 generation; /* the inode's generation; 0 for maps that perf read from /proc */
	struct mapper first_mapper, last_mapper;
	u64 mapped_offset;
	char *vmlinux; /* where perf found the kernel */
	char *anchor; /* a kernel symbol whose address at run time is known */
	u64 anchor_address;
	bool has_copy; /* it has no image, but the recording or a jitdump holds its code */
	struct dso *jitdump; /* DSO_GENERATED only: that of its process, or NULL */

	u64 slide;
	pthread_mutex_t lock;
	atomic_uint loaded;
	struct image *image, *debug;
	struct image *shared_debug; /* what dwz has moved out of several debug files */
	struct image *mini_debug; /* from .gnu_debugdata */
	char *list_path; /* the kallsyms, perf-PID.map or jitdump that was read, or NULL */
	char *rejected; /* why a file that was found is not used */
	enum trust trust;
	struct fit *fit; /* set while decoders must check the image against the recording */
	bool suspect; /* the image replaced the mapped file, or another candidate exists */
	bool fitted; /* the image has passed the check */
	bool patched; /* the image fits, but different code ran at a few addresses */
	bool contradicted; /* a candidate file was dropped because it did not fit */
	DECLARE_VEC(struct refusal) refused;
	struct dso *same_as; /* the binary that replaces this one in every map */
	struct symbols symbols;
	struct lines lines;
	struct sources_index sources;
	struct patches patches;
	atomic_ulong missed; /* how often decoding needed its code and had none */
};

struct dsos {
	struct search search;
	char *directory; /* the directory that holds the recording */
	bool is_bundle; /* that directory */
	u64 written; /* the recording's modification time, or 0 */
	const char *release; /* the recorded kernel's release, or NULL */
	bool has_erratum_843419; /* the recorded CPU is a Cortex-A53 */
	void *by_name;
	DECLARE_VEC(struct dso *) all;
	struct dso *kernel, *guest, *linked_kernel;
	struct image *kcore;
	struct span kallsyms, modules; /* its lists, if it lies in the recording itself */
};

void dsos_init(struct dsos *dsos, const struct search *search, const char *directory);
struct dso *dsos_get(struct dsos *dsos, enum dso_owner owner, const char *path, struct span id,
		     int pid);
/* Gets a binary that has no file. The caller adds its symbols. @why explains missing code. */
struct dso *dsos_get_fileless(struct dsos *dsos, const char *name, const char *why);
/* Returns the variant of @dso, as dsos_get() returned it, that a user-space map refers to. */
struct dso *dso_of_map(struct dso *dso, struct inode inode, struct mapper mapper, u64 offset);
/*
 * Returns a variant of @dso for text that a process copied into the anonymous memory of @generated.
 */
struct dso *dso_moved(struct dso *dso, struct dso *generated);
/* Returns the binary for the code in the jitdump that @marker maps. The caller adds its symbols. */
struct dso *dso_of_jitdump(struct dso *marker);
void dsos_name_build_id(struct dsos *dsos, enum dso_owner owner, const char *path, struct span id);
void dso_note_map(struct dso *dso, const char *path, u64 start, u64 offset);
/* Frees everything that was loaded. A later use loads it again. Not thread-safe. */
void dsos_unload(struct dsos *dsos);
void dso_unload(struct dso *dso);
/* Finds the file of each binary that has a build ID, and offers it to the other recordings. */
void dsos_share(struct dsos *dsos);

/* Returns vmlinux for a kernel that is decoded from kcore, and otherwise @dso. Not thread-safe. */
struct dso *dso_as_linked(struct dso *dso);

/* Returns NULL if no file is found. */
const struct image *dso_image(struct dso *dso);
/* Returns the file's build ID, or else the one in the recording. */
const struct build_id *dso_build_id(struct dso *dso);
const struct symbols *dso_symbols(struct dso *dso);
const struct lines *dso_lines(struct dso *dso);
/* Also lowers @end to the first address for which the result may differ. */
struct source dso_source(struct dso *dso, u64 address, u64 *end);
const struct patches *dso_patches(struct dso *dso);

/*
 * Returns the run-time address minus the link-time address for @segment, which may be NULL, when
 * the file is mapped at @start from @offset.
 */
u64 dso_bias(struct dso *dso, const struct segment *segment, u64 start, u64 offset);

/* The function at @address of the binary, or NULL. @dso may be NULL. */
struct symbol *dso_symbol(struct dso *dso, u64 address);

/* Whether @dso is a module that the kernel and perf call @name, as [nf_nat] for nf-nat.ko.xz. */
bool dso_is_module_called(const struct dso *dso, const char *name);

/* Why decoding missed the code of @dso. The caller frees it. */
char *dso_why_missing(struct dso *dso);

static inline struct dso *dso_in_use(struct dso *dso)
{
	while (dso->same_as)
		dso = dso->same_as;
	return dso;
}

/* Whether @dso is what dso_moved() made of @file. */
static inline bool dso_is_moved(const struct dso *dso, const struct dso *file)
{
	return dso->variant.generated && dso->plain == file->plain;
}

static inline const char *dso_name(const struct dso *dso)
{
	return dso ? dso->name : "";
}

#endif
