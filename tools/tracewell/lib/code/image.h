/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF file: its identity and its code. */
#ifndef TRACEWELL_CODE_IMAGE_H
#define TRACEWELL_CODE_IMAGE_H

#include <gelf.h>

#include "base/util.h"

#define BUILD_ID_SIZE 20

/* Zero-padded, as older recorders store it. All zero means none. */
struct build_id {
	u8 bytes[BUILD_ID_SIZE];
};

struct segment {
	u64 address, offset, size;
	const u8 *data;
};

struct image {
	Elf *elf;
	char *path;
	struct build_id id;
	u64 entry;
	bool is_arm;
	size_t text_section; /* of a kernel module, whose addresses are offsets into it; else 0 */
	u64 text_offset; /* of that section, from the start of the loaded module */
	DECLARE_VEC(struct segment) segments; /* executable ones */
};

/* Returns NULL unless @path is a regular ELF file. */
struct image *image_open(const char *path);
struct image *image_open_own_vdso(void);
void image_close(struct image *image);

/* The executable segment that holds @address, or NULL. */
const struct segment *image_segment(const struct image *image, u64 address);
/* As opposed to a library or a module. */
bool image_is_program(const struct image *image);
Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header);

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
