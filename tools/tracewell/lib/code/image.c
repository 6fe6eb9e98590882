// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/span.h"
#include "code/image.h"

/* A process may have 65,530 maps. Once images have this many, small ones are read instead. */
#define MANY_MAPS  16384
#define SMALL_FILE MIB(4)

struct zip_member {
	struct span name, data;
};

#define END_SIZE	22
#define ENTRY_SIZE	46
#define LOCAL_SIZE	30
#define LONGEST_COMMENT 0xffff

static u64 zip_field(struct span record, size_t offset, size_t size)
{
	span_take(&record, offset);
	return span_number(&record, size);
}

/*
 * Returns the central directory of a ZIP archive, or nothing if it is none. The fields are those of
 * PKWARE's APPNOTE, section 4.3. ZIP64 is not needed, since Android's loader refuses it.
 */
static struct span zip_directory(struct span archive)
{
	for (size_t back = END_SIZE; back <= min(archive.size, END_SIZE + LONGEST_COMMENT);
	     back++) {
		struct span end = span_slice(archive, archive.size - back, back);

		if (span_starts_with(end, "PK\5\6") && zip_field(end, 20, 2) == back - END_SIZE)
			return span_slice(archive, zip_field(end, 16, 4), zip_field(end, 12, 4));
	}
	return (struct span){};
}

/* Takes the next member that is not compressed from @directory. Returns false at its end. */
static bool zip_next(struct span archive, struct span *directory, struct zip_member *member)
{
	while (span_starts_with(*directory, "PK\1\2")) {
		struct span entry = span_take(directory, ENTRY_SIZE);
		u64 start = zip_field(entry, 42, 4);
		struct span local = span_slice(archive, start, LOCAL_SIZE);

		member->name = span_take(directory, zip_field(entry, 28, 2));
		span_take(directory, zip_field(entry, 30, 2) + zip_field(entry, 32, 2));
		/* Padding that aligns the data is in the member's own header alone. */
		start += LOCAL_SIZE + zip_field(local, 26, 2) + zip_field(local, 28, 2);
		member->data = span_slice(archive, start, zip_field(entry, 24, 4));
		if (!zip_field(entry, 10, 2) && span_starts_with(local, "PK\3\4") &&
		    member->data.size)
			return true;
	}
	return false;
}

static atomic_uint nr_mapped;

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

bool image_has_only_data(const struct image *image, u64 offset, u64 size)
{
	bool has_data = false;
	GElf_Phdr segment;

	offset -= image->skipped;
	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || (segment.p_offset - offset >= size &&
						  offset - segment.p_offset >= segment.p_filesz))
			continue;
		if (segment.p_flags & PF_X)
			return false;
		has_data = true;
	}
	return has_data;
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
	Elf_Data *code =
		size ? elf_getdata_rawchunk(image->elf, (int64_t)offset, size, ELF_T_BYTE) : NULL;

	if (code)
		*vec_push(&image->segments) = (struct segment){ address, offset, size,
								code->d_buf };
}

static struct image *image_describe(Elf *elf, const char *path)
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
	if (id_size > 0) {
		image->id_size = min(id_size, BUILD_ID_SIZE);
		memcpy(image->id.bytes, id, image->id_size);
	}

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		image->start = image->end ? image->start : segment.p_vaddr;
		image->end = max(image->end, segment.p_vaddr + segment.p_memsz);
		if (segment.p_flags & PF_X)
			add_segment(image, segment.p_vaddr, segment.p_offset, segment.p_filesz);
	}
	text = header.e_phnum ? NULL : image_section(image, ".text", &section);
	if (!text || section.sh_type != SHT_PROGBITS)
		return image;
	/* perf inject --jit wrote no program headers before version 6.1. */
	if (header.e_type != ET_REL) {
		add_segment(image, section.sh_addr, section.sh_offset, section.sh_size);
	} else {
		image->text_section = elf_ndxscn(text);
		image->layout = module_layout(elf, image->text_section);
		add_segment(image, 0, section.sh_offset, section.sh_size);
	}
	return image;
}

/* Reads the sections, and not the padding between them, which is most of a small library. */
static struct image *read_image(int fd, const char *path)
{
	struct image *image = image_describe(elf_begin(fd, ELF_C_READ, NULL), path);

	for (Elf_Scn *section = NULL; image && (section = elf_nextscn(image->elf, section));)
		elf_getdata(section, NULL);
	return image;
}

/* Takes over @fd. */
static struct image *open_fd(int fd, const char *path, u64 size)
{
	struct image *image = NULL;

	elf_version(EV_CURRENT);
	if (nr_mapped >= MANY_MAPS && size < SMALL_FILE)
		image = read_image(fd, path);
	if (!image) {
		image = image_describe(dwelf_elf_begin(fd),
				       path); /* it also unpacks a compressed file */
		if (image)
			image->is_mapped = true;
		nr_mapped += !!image;
	}
	if (image)
		elf_cntl(image->elf, ELF_C_FDDONE);
	close(fd);
	return image;
}

/*
 * Open only regular files: the recording chooses the path, and opening a device can have effects.
 */
static int open_regular(const char *path, struct stat *status, struct inode *inode)
{
	int fd = stat(path, status) || !S_ISREG(status->st_mode) ? -1 : open(path, O_RDONLY);
	long generation = 0;

	if (fd < 0)
		return -1;
	ioctl(fd, FS_IOC_GETVERSION, &generation);
	*inode = (struct inode){ status->st_dev, status->st_ino, (u32)generation };
	return fd;
}

static struct image *image_identify(struct image *image, const struct stat *status,
				    struct inode inode)
{
	if (image) {
		image->inode = inode;
		image->modified = time_modified(status);
	}
	return image;
}

struct image *image_open(const char *path)
{
	struct inode inode;
	struct stat status;
	int fd = open_regular(path, &status, &inode);

	return fd < 0 ? NULL : image_identify(open_fd(fd, path, status.st_size), &status, inode);
}

const char *file_problem(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return errno == EACCES ? "is in a directory that you may not search" : NULL;
	if (S_ISDIR(status.st_mode))
		return "is a directory";
	if (!S_ISREG(status.st_mode))
		return S_ISFIFO(status.st_mode) ? "is a FIFO, not a file" :
						  "is a device or a socket, not a file";
	return access(path, R_OK) ? "is not readable by you" : NULL;
}

const char *image_problem(const char *path)
{
	return file_problem(path) ?: access(path, F_OK) ? NULL : "is not an ELF file";
}

struct image *image_open_bytes(struct span bytes, const char *path)
{
	int fd = memfd_create("image", 0);

	if (fd < 0)
		return NULL;
	if (write(fd, bytes.data, bytes.size) == (ssize_t)bytes.size)
		return open_fd(fd, path, bytes.size);
	close(fd);
	return NULL;
}

static struct image *find_member(struct span archive, const char *path, const char *name,
				 u64 offset)
{
	struct span directory = zip_directory(archive);
	struct zip_member member;

	while (zip_next(archive, &directory, &member)) {
		u64 start = member.data.data - archive.data;
		struct image *image;

		if (name ? strlen(name) != member.name.size ||
				    !span_starts_with(member.name, name) :
			   offset - start >= member.data.size)
			continue;
		image = image_open_bytes(member.data, path);
		if (image && !name) {
			image->member = span_strdup(member.name);
			image->skipped = start;
		}
		return image;
	}
	return NULL;
}

struct image *image_open_member(const char *path, const char *name, u64 offset)
{
	struct image *image;
	struct inode inode;
	struct stat status;
	int fd = open_regular(path, &status, &inode);
	void *archive;

	if (fd < 0)
		return NULL;
	archive = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (archive == MAP_FAILED)
		return NULL;
	image = find_member((struct span){ archive, status.st_size }, path, name, offset);
	munmap(archive, status.st_size);
	return image_identify(image, &status, inode);
}

struct image *image_open_own_vdso(void)
{
	const Elf64_Ehdr *header = (void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return NULL;
	elf_version(EV_CURRENT);
	return image_describe(elf_memory((char *)header,
					 header->e_shoff +
						 (size_t)header->e_shnum * header->e_shentsize),
			      "this machine's vDSO");
}

static GElf_Sym find_symbol(const struct image *image, const char *name)
{
	GElf_Shdr table = {};
	Elf_Data *data = elf_getdata(image_section(image, ".symtab", &table), NULL);
	GElf_Sym sym;

	for (int i = 0; gelf_getsym(data, i, &sym); i++)
		if (!strcmp(elf_strptr(image->elf, table.sh_link, sym.st_name) ?: "", name))
			return sym;
	return (GElf_Sym){};
}

struct image *image_open_vdso_of(const char *vmlinux)
{
	struct image *kernel = image_open(vmlinux), *vdso = NULL;
	GElf_Sym start, end;
	const Elf_Data *data;
	GElf_Shdr header;
	Elf_Scn *section;

	if (!kernel)
		return NULL;
	start = find_symbol(kernel, "vdso_start");
	end = find_symbol(kernel, "vdso_end");
	section = elf_getscn(kernel->elf, start.st_shndx);
	data = elf_getdata(section, NULL);
	if (data && data->d_buf && gelf_getshdr(section, &header)) {
		char *name = concat("the vDSO in ", vmlinux, NULL);
		struct span all = { data->d_buf, data->d_size };

		vdso = image_open_bytes(span_slice(all, start.st_value - header.sh_addr,
						   end.st_value - start.st_value),
					name);
		free(name);
	}
	image_close(kernel);
	return vdso;
}

void image_close(struct image *image)
{
	nr_mapped -= image->is_mapped;
	elf_end(image->elf);
	free(image->member);
	free(image->segments.at);
	free(image->path);
	free(image);
}
