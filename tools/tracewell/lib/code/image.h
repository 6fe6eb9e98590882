/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF file: its identity and its code. */
#ifndef TRACEWELL_CODE_IMAGE_H
#define TRACEWELL_CODE_IMAGE_H

#include <gelf.h>
#include <sys/stat.h>

#include "base/span.h"
#include "code/module.h"

#define BUILD_ID_SIZE 20

/* Zero-padded, as older recorders store it. All zero means none. */
struct build_id {
	u8 bytes[BUILD_ID_SIZE];
};

/* A file, as the kernel knows it. A number or a generation of 0 is unknown. */
struct inode {
	u64 device, number, generation;
};

struct segment {
	u64 address, offset, size;
	const u8 *data;
};

struct image {
	Elf *elf;
	char *path;
	char *member; /* its name within the archive at @path, or NULL */
	u64 skipped; /* its offset in that archive, which the offsets of maps include */
	struct inode inode;
	u64 modified; /* in nanoseconds of the wall clock */
	bool is_mapped;
	struct build_id id;
	size_t id_size;
	u64 entry;
	u64 start, end; /* of all that it loads, with its data */
	bool is_arm;
	/* A kernel module's .text, to which its addresses are relative; else 0. */
	size_t text_section;
	struct module_layout layout;
	DECLARE_VEC(struct segment) segments; /* executable ones */
};

/* Returns NULL unless @path is a regular ELF file. */
struct image *image_open(const char *path);
/* Returns why image_open() fails, worded to follow the path. NULL if the path does not exist. */
const char *image_problem(const char *path);
/* The same for a file of any format; NULL also if it can be read. */
const char *file_problem(const char *path);
/* From a ZIP archive: the member that has @name, or without a name the one that holds @offset. */
struct image *image_open_member(const char *path, const char *name, u64 offset);
/* Copies the ELF file in @bytes, which may be compressed. @path is only for messages. */
struct image *image_open_bytes(struct span bytes, const char *path);
struct image *image_open_own_vdso(void);
struct image *image_open_vdso_of(const char *vmlinux);
void image_close(struct image *image);

/* The executable segment that holds @address, or NULL. */
const struct segment *image_segment(const struct image *image, u64 address);
/* Whether that part of the file has data and no code. A program may run its data all the same. */
bool image_has_only_data(const struct image *image, u64 offset, u64 size);
/* Whether it is an executable, and not a library or a module. */
bool image_is_program(const struct image *image);
Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header);

static inline u64 time_modified(const struct stat *status)
{
	return (u64)status->st_mtim.tv_sec * NANOSECONDS + status->st_mtim.tv_nsec;
}

static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline bool build_id_is_set(const struct build_id *id)
{
	return !build_id_equal(id, &(struct build_id){});
}

#define BUILD_ID_TEXT_SIZE (2 * BUILD_ID_SIZE + 1)

const char *build_id_text(const struct build_id *id, size_t size, char *text);

#endif
