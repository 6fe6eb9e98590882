// SPDX-License-Identifier: GPL-2.0
/*
 * An arm64 kernel's code reaches itself only by relative addresses, so that of this boot serves for
 * another that KASLR put elsewhere. Unlike vmlinux, it is patched for these CPUs.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "code/symbols.h"
#include "live/pack/kernel-copy.h"

#define KCORE "/proc/kcore"

struct symbol_reader {
	struct kernel_copy *copy;
	const char *anchor;
	u64 anchor_address, slide;
};

/* It frees @line. */
static void list_add(struct text *list, char *line)
{
	text_add_string(list, line);
	free(line);
}

static void kernel_copy_note_place(void *context, char *line)
{
	struct symbol_reader *reader = context;
	char *rest;
	u64 address = strtoull(line, &rest, 16);

	/* The ends of the text may count as data. */
	if (strlen(rest) < 3)
		return;
	if (!strcmp(rest + 3, "_stext"))
		reader->copy->image.start = address;
	else if (!strcmp(rest + 3, "_etext"))
		reader->copy->image.end = address;
	else if (rest[1] == 'T' && !strcmp(rest + 3, reader->anchor))
		reader->anchor_address = address;
}

static void kernel_copy_add_symbol(void *context, char *line)
{
	struct symbol_reader *reader = context;
	struct kernel_copy *copy = reader->copy;
	char *rest;
	u64 address = strtoull(line, &rest, 16) + reader->slide;

	if (address >= copy->image.start && address <= copy->image.end && !strchr(rest, '\t'))
		list_add(&copy->kallsyms, xasprintf("%" PRIx64 "%s\n", address, rest));
}

bool kernel_copy_symbols(struct kernel_copy *copy, const char *anchor, u64 address, u64 *slide)
{
	struct symbol_reader reader = { copy, anchor };

	file_read_lines("/proc/kallsyms", kernel_copy_note_place, &reader);
	if (!reader.anchor_address || !copy->image.start || copy->image.end <= copy->image.start)
		return complain("/proc/kallsyms hides the kernel's address; %s",
				"run as root, with kernel.kptr_restrict below 2");
	*slide = reader.slide = address - reader.anchor_address;
	copy->image.start += *slide;
	copy->image.end += *slide;
	/* In place of an offset, perf wants the address of the symbol that ends the map's name. */
	copy->image.offset = copy->image.start;
	return file_read_lines("/proc/kallsyms", kernel_copy_add_symbol, &reader);
}

static bool kcore_read(int fd, u64 address, u8 *to, size_t size)
{
	bool done = false;
	GElf_Phdr segment;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	errno = EIO;
	for (int i = 0; !done && gelf_getphdr(elf, i, &segment); i++)
		done = segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz &&
		       size <= segment.p_filesz - (address - segment.p_vaddr) &&
		       pread(fd, to, size, (off_t)(segment.p_offset + address - segment.p_vaddr)) ==
			       (ssize_t)size;
	elf_end(elf);
	return done;
}

bool kernel_copy_image(struct kernel_copy *copy, u64 slide)
{
	size_t size = copy->image.end - copy->image.start;
	u8 *code = xmalloc(size);
	int fd = open(KCORE, O_RDONLY);
	bool ok = (fd >= 0 && kcore_read(fd, copy->image.start - slide, code, size)) ||
		  complain("cannot read " KCORE ": %s; so decoding needs --vmlinux",
			   strerror(errno));

	if (fd >= 0)
		close(fd);
	if (ok)
		*vec_push(&copy->segments) =
			(struct memory_dump){ "", copy->image.start, { code, size } };
	else
		free(code);
	return ok;
}

void kernel_copy_module(struct kernel_copy *copy, struct memory_dump code, struct span symbols)
{
	*vec_push(&copy->segments) = code;
	text_add(&copy->kallsyms, (const char *)symbols.data, symbols.size);
	list_add(&copy->modules, xasprintf("%s %zu 0 - Live %#" PRIx64 "\n", code.name,
					   code.bytes.size, code.address));
}

void kernel_copy_finish(const struct kernel_copy *copy, struct text *feature)
{
	const Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_CORE,
		.e_machine = EM_AARCH64,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = copy->segments.len,
	};
	u64 offset = sizeof(header) + copy->segments.len * sizeof(Elf64_Phdr);

	text_add(feature, (const char *)(u64[]){ copy->kallsyms.len, copy->modules.len },
		 2 * sizeof(u64));
	text_add(feature, copy->kallsyms.data, copy->kallsyms.len);
	if (copy->modules.len)
		text_add(feature, copy->modules.data, copy->modules.len);
	text_add(feature, (const char *)&header, sizeof(header));
	vec_for_each(code, &copy->segments) {
		const Elf64_Phdr segment = {
			PT_LOAD, PF_R | PF_X,	   offset,	     code->address,
			0,	 code->bytes.size, code->bytes.size, 1
		};

		text_add(feature, (const char *)&segment, sizeof(segment));
		offset += code->bytes.size;
	}
	vec_for_each(code, &copy->segments)
		text_add(feature, (const char *)code->bytes.data, code->bytes.size);
}
