// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/span.h"
#include "code/image.h"

const char *build_id_text(const struct build_id *id, size_t size, char *text)
{
	*text = '\0';
	for (size_t i = 0; i < size; i++)
		sprintf(text + 2 * i, "%02x", id->bytes[i]);
	return text;
}

Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(image->elf, &names))
		return NULL;
	while ((section = elf_nextscn(image->elf, section)) && gelf_getshdr(section, header))
		if (!strcmp(elf_strptr(image->elf, names, header->sh_name) ?: "", name))
			return section;
	return NULL;
}

const struct segment *image_segment(const struct image *image, u64 address)
{
	vec_for_each(segment, &image->segments)
		if (address - segment->address < segment->size)
			return segment;
	return NULL;
}

bool image_is_program(const struct image *image)
{
	GElf_Shdr section;
	Elf_Data *dynamic = elf_getdata(image_section(image, ".dynamic", &section), NULL);
	GElf_Ehdr header;
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(dynamic, i, &entry); i++)
		if (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE)
			return true;
	return gelf_getehdr(image->elf, &header) && header.e_type == ET_EXEC;
}

static void add_segment(struct image *image, u64 address, u64 offset, u64 size)
{
	struct span file = {}, code;

	file.data = (const u8 *)elf_rawfile(image->elf, &file.size);
	code = span_slice(file, offset, size);
	if (code.size)
		*vec_push(&image->segments) = (struct segment){ address, offset, size, code.data };
}

/* The kernel lays out a module's lasting code in the order of its sections. */
static u64 offset_in_module(const struct image *image)
{
	GElf_Shdr header;
	u64 offset = 0;
	size_t names;

	elf_getshdrstrndx(image->elf, &names);
	for (size_t i = 1; i <= image->text_section; i++) {
		if (!gelf_getshdr(elf_getscn(image->elf, i), &header) ||
		    !(header.sh_flags & SHF_EXECINSTR) ||
		    starts_with(elf_strptr(image->elf, names, header.sh_name) ?: "", ".init"))
			continue;
		offset += -offset % max(header.sh_addralign, 1);
		offset += i < image->text_section ? header.sh_size : 0;
	}
	return offset;
}

static struct image *describe(Elf *elf, const char *path)
{
	struct image *image;
	GElf_Shdr section;
	GElf_Phdr segment;
	GElf_Ehdr header;
	const void *id;
	ssize_t id_size;
	Elf_Scn *text;

	if (!gelf_getehdr(elf, &header)) {
		elf_end(elf);
		return NULL;
	}
	image = XCNEW(struct image);
	image->elf = elf;
	image->path = xstrdup(path);
	image->entry = header.e_entry & ~1ULL; /* less the Thumb bit */
	image->is_arm = header.e_machine == EM_AARCH64 || header.e_machine == EM_ARM;
	id_size = dwelf_elf_gnu_build_id(elf, &id);
	if (id_size > 0)
		memcpy(image->id.bytes, id, min(id_size, BUILD_ID_SIZE));

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			add_segment(image, segment.p_vaddr, segment.p_offset, segment.p_filesz);
	text = header.e_type == ET_REL ? image_section(image, ".text", &section) : NULL;
	if (text && section.sh_type == SHT_PROGBITS) {
		image->text_section = elf_ndxscn(text);
		image->text_offset = offset_in_module(image);
		add_segment(image, 0, section.sh_offset, section.sh_size);
	}
	return image;
}

struct image *image_open(const char *path)
{
	struct stat status;
	Elf *elf;
	int fd;

	/* The recording chooses the path, and merely opening a device can have effects. */
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;
	fd = open(path, O_RDONLY);
	if (fd < 0)
		return NULL;
	elf_version(EV_CURRENT);
	elf = dwelf_elf_begin(fd); /* it also unpacks a compressed module */
	elf_cntl(elf, ELF_C_FDDONE);
	close(fd);
	return describe(elf, path);
}

struct image *image_open_own_vdso(void)
{
	const Elf64_Ehdr *header = (void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return NULL;
	elf_version(EV_CURRENT);
	return describe(elf_memory((char *)header,
				   header->e_shoff + (size_t)header->e_shnum * header->e_shentsize),
			"this machine's vDSO");
}

void image_close(struct image *image)
{
	elf_end(image->elf);
	free(image->segments.at);
	free(image->path);
	free(image);
}
