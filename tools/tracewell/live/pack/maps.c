// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "live/pack/maps.h"
#include "live/sysfs.h"

#define INITIAL_PID_NAMESPACE 0xeffffffc

static struct span take_padded(struct span *notes, u32 size)
{
	struct span field = span_take(notes, size);

	span_take(notes, -size % sizeof(u32));
	return field;
}

/* The kernel shows ELF notes with no file around them. */
size_t pack_read_build_id(const char *notes_path, struct build_id *found)
{
	FILE *file = fopen(notes_path, "r");
	u8 buffer[KIB(4)];
	struct span notes = { buffer, file ? fread(buffer, 1, sizeof(buffer), file) : 0 }, id = {};

	while (notes.size && !id.size) {
		u32 owner_size = span_u32(&notes), size = span_u32(&notes), type = span_u32(&notes);
		struct span owner = take_padded(&notes, owner_size);
		struct span value = take_padded(&notes, size);

		if (type == NT_GNU_BUILD_ID && span_starts_with(owner, ELF_NOTE_GNU))
			id = value;
	}
	if (file)
		fclose(file);
	*found = (struct build_id){};
	id.size = min(id.size, BUILD_ID_SIZE);
	if (id.size)
		memcpy(found->bytes, id.data, id.size);
	return id.size;
}

static void map_with_notes(struct text *records, const struct map_range *range, const char *name,
			   const char *notes_path)
{
	struct build_id id;
	size_t size = pack_read_build_id(notes_path, &id);

	writer_add_mmap(records, UNKNOWN, range, name, (struct span){ id.bytes, size });
}

static bool map_image(struct text *records)
{
	FILE *symbols = fopen("/proc/kallsyms", "r");
	struct map_range text = {};
	char name[16];
	u64 address;

	if (!symbols)
		return false;
	while (!text.end && fscanf(symbols, "%" SCNx64 " %*c %15s%*[^\n]", &address, name) == 2 &&
	       address) {
		if (!strcmp(name, "_stext"))
			text.start = address;
		else if (!strcmp(name, "_etext"))
			text.end = address;
	}
	fclose(symbols);
	if (!text.start || !text.end)
		return false;
	/* In place of an offset, perf wants the address of the symbol that ends the name. */
	text.offset = text.start;
	map_with_notes(records, &text, KERNEL_MAP_NAME, KERNEL_NOTES);
	return true;
}

static void map_modules(struct text *records)
{
	FILE *modules = fopen("/proc/modules", "r");
	char module[64];
	u64 size, start;

	if (!modules)
		return;
	while (fscanf(modules, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64 "%*[^\n]", module, &size,
		      &start) == 3) {
		char *notes = xasprintf("/sys/module/%s/notes/.note.gnu.build-id", module);
		char *name = xasprintf("[%s]", module);

		map_with_notes(records, &(struct map_range){ start, start + size }, name, notes);
		free(name);
		free(notes);
	}
	fclose(modules);
}

void pack_map_kernel(struct text *records)
{
	if (map_image(records))
		map_modules(records);
	else
		complain(
			"/proc/kallsyms hides the kernel's address, so its code will not decode; %s",
			"run as root, with kernel.kptr_restrict below 2");
}

static struct span build_id_of(const struct image *image)
{
	const void *id = NULL;
	ssize_t size = image ? dwelf_elf_gnu_build_id(image->elf, &id) : 0;

	return (struct span){ id, size > 0 ? size : 0 };
}

/*
 * map_files reaches the very file that is mapped, even if it has since been replaced, but it needs
 * privilege. The path of a replaced file ends in "(deleted)", and so leads to no other.
 */
static struct image *open_mapped(int pid, const struct map_range *range, const char *path)
{
	scoped_string mapped = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
					 range->start, range->end);
	scoped_string rooted = xasprintf("/proc/%d/root/%s", pid, path);
	scoped_string link = xasprintf("/proc/%d/exe", pid);
	char program[PATH_MAX] = "";

	if (!strcmp(path, "[vdso]"))
		return image_open_own_vdso();
	if (readlink(link, program, sizeof(program) - 1) > 0 && !strcmp(program, path))
		return image_open(link);
	return image_open(mapped) ?: image_open(rooted);
}

static void map_one(struct text *records, int pid, const struct map_range *range, const char *path)
{
	struct image *image = open_mapped(pid, range, path);

	writer_add_mmap(records, pid, range, *path ? path : "//anon", build_id_of(image));
	if (image)
		image_close(image);
}

static FILE *open_in(const char *folder, const char *name)
{
	char *path = concat(folder, "/", name, NULL);
	FILE *file = fopen(path, "r");

	free(path);
	return file;
}

/* Returns false if they are not ours to read. */
static bool read_maps(struct text *records, int pid, const char *folder)
{
	FILE *maps = open_in(folder, "maps");
	char *line = NULL;
	size_t size = 0;

	if (!maps)
		return errno != EACCES;
	while (getline(&line, &size, maps) > 0) {
		struct map_range range;
		char executable;
		int path = 0;

		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*2c%c%*c %" SCNx64 " %*s %*s %n",
			   &range.start, &range.end, &executable, &range.offset, &path) == 4 &&
		    executable == 'x' && path)
			map_one(records, pid, &range, line + path);
	}
	free(line);
	fclose(maps);
	return true;
}

static void read_name(struct text *records, int pid, int tid, const char *folder)
{
	FILE *comm = open_in(folder, "comm");
	char name[64];
	size_t len;

	if (!comm)
		return;
	len = fread(name, 1, sizeof(name), comm);
	if (len) {
		name[len - 1] = '\0'; /* the newline */
		writer_add_comm(records, pid, tid, name);
	}
	fclose(comm);
}

/* Adds the threads whose folders match @pattern. Returns how many processes hide their maps. */
static int add_threads(struct text *records, const char *pattern)
{
	glob_t threads = {};
	int hidden = 0;

	glob(pattern, GLOB_NOSORT, NULL, &threads);
	for (size_t i = 0; i < threads.gl_pathc; i++) {
		const char *folder = threads.gl_pathv[i];
		int pid, tid;

		if (sscanf(folder, "/proc/%d/task/%d", &pid, &tid) != 2)
			continue;
		read_name(records, pid, tid, folder);
		hidden += pid == tid && !read_maps(records, pid, folder);
	}
	globfree(&threads);
	return hidden;
}

bool pack_map_process(struct text *records, int pid)
{
	scoped_string pattern = xasprintf("/proc/%d/task/[0-9]*", pid);

	return !add_threads(records, pattern);
}

bool pack_is_in_pid_namespace(void)
{
	struct stat namespace;

	return !stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != INITIAL_PID_NAMESPACE;
}

void pack_map_processes(struct text *records)
{
	int hidden;

	if (pack_is_in_pid_namespace()) {
		complain("no process is named, since the trace has the host's thread IDs; %s",
			 "run this outside the container");
		return;
	}
	hidden = add_threads(records, "/proc/[0-9]*/task/[0-9]*");
	if (hidden)
		complain("the code of %d processes will not decode; run as root to read their maps",
			 hidden);
}

void pack_map_code(struct text *records, int pid, const struct image *program)
{
	vec_for_each(code, &program->segments) {
		u64 lead = code->offset % getpagesize();
		struct map_range range = { code->address - lead, code->address + code->size,
					   code->offset - lead };

		writer_add_mmap(records, pid, &range, program->path, build_id_of(program));
	}
}

void pack_map_program(struct text *records, int tid, const struct image *program)
{
	char *name = xstrndup(lbasename(program->path), 15);

	writer_add_comm(records, tid, tid, name);
	pack_map_code(records, tid, program);
	free(name);
}
