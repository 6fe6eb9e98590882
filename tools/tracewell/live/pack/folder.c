// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "base/hash.h"
#include "base/scan.h"
#include "base/strings.h"
#include "code/symbols.h"
#include "file/input.h"
#include "live/pack/bare.h"
#include "live/pack/folder.h"

#define MAX_ENTRIES 200000 /* of all its files */
#define MAX_DEVICES 2000

struct ini_entry {
	const char *section, *key, *value; /* a section's heading has an empty key */
};

struct ini {
	const char *name, *section;
	DECLARE_VEC(struct ini_entry) entries;
};

struct trace_source {
	struct ini device;
	const char *buffer; /* the first that has its trace, until that is added */
};

struct folder {
	char *path;
	struct capture *capture;
	struct ini trace;
	DECLARE_VEC(struct trace_source) sources;
	size_t nr_entries;
	struct hash files;
	struct strings text;
};

struct mapped_file {
	const char *path;
	struct span bytes;
};

/* The text up to any of @ends, without the blanks or quotes around it. */
static const char *folder_word(struct folder *folder, const char *text, const char *ends)
{
	static const char around[] = " \t\"";
	size_t start = strspn(text, around), end = max(strcspn(text, ends), start);
	const char *kept;
	char *word;

	while (end > start && strchr(around, text[end - 1]))
		end--;
	word = xstrndup(text + start, end - start);
	kept = strings_add(&folder->text, word);
	free(word);
	return kept;
}

/* What it names goes into the recording, so a stranger's snapshot must not reach other files. */
static const char *folder_path(struct folder *folder, const char *name)
{
	char *joined = concat(folder->path, "/", name, NULL), *path;
	const char *kept = NULL;
	struct stat status;

	/* Debuggers run on Windows too. */
	for (char *at = joined + strlen(folder->path); (at = strchr(at, '\\'));)
		*at = '/';
	path = realpath(joined, NULL);
	if (!path)
		complain("cannot read %s: %s", joined, strerror(errno));
	else if (!starts_with(path, folder->path) || path[strlen(folder->path)] != '/')
		complain("%s lies outside the snapshot; copy it in", path);
	else if (stat(path, &status) || !S_ISREG(status.st_mode))
		complain("%s is not a file", path);
	else
		kept = strings_add(&folder->text, path);
	free(joined);
	free(path);
	return kept;
}

static bool folder_map(struct folder *folder, const char *name, struct span *bytes)
{
	const char *path = folder_path(folder, name);
	struct mapped_file *file = hash_add(&folder->files, &path, sizeof(path), sizeof(*file));

	if (!path || (!file->bytes.data && !input_map(path, &file->bytes)))
		return false;
	*bytes = file->bytes;
	return true;
}

/* Files of keys and values */

struct ini_reader {
	struct folder *folder;
	struct ini *ini;
};

static void ini_on_line(void *context, char *line)
{
	const struct ini_reader *reader = context;
	struct ini *ini = reader->ini;
	const char *value = strchr(line, '=');

	line += strspn(line, " \t\xef\xbb\xbf");
	if (strchr(";#", *line) || (*line != '[' && !value) ||
	    ++reader->folder->nr_entries > MAX_ENTRIES)
		return;
	if (*line == '[')
		ini->section = folder_word(reader->folder, line + 1, "]");
	/* A register's number, or a source's stream, follows its name in brackets. */
	*vec_push(&ini->entries) = (struct ini_entry){
		ini->section, *line == '[' ? "" : folder_word(reader->folder, line, "(="),
		*line == '[' ? "" : folder_word(reader->folder, value + 1, ";")
	};
}

static bool ini_read(struct folder *folder, const char *name, struct ini *ini)
{
	*ini = (struct ini){ folder_path(folder, name), "" };
	if (!ini->name)
		return false;
	if (!file_read_lines(ini->name, ini_on_line, &(struct ini_reader){ folder, ini }))
		return complain("cannot read %s: %s", ini->name, strerror(errno));
	return folder->nr_entries <= MAX_ENTRIES ||
	       complain("the files of %s have over %d lines", folder->path, MAX_ENTRIES);
}

/* These two return "" for a key that is missing. */
static const char *ini_get_after(const struct ini *ini, const struct ini_entry *heading,
				 const char *key)
{
	for (const struct ini_entry *entry = heading + 1;
	     entry < ini->entries.at + ini->entries.len && *entry->key; entry++)
		if (!strcasecmp(entry->key, key))
			return entry->value;
	return "";
}

static const char *ini_get(const struct ini *ini, const char *section, const char *key)
{
	vec_for_each(entry, &ini->entries)
		if (!strcasecmp(entry->section, section))
			return ini_get_after(ini, entry, key);
	return "";
}

/* Leaves @value alone if the key is missing. */
static bool ini_number(const struct ini *ini, const struct ini_entry *heading, const char *key,
		       u64 *value)
{
	const char *text = ini_get_after(ini, heading, key);

	return !*text || (scan_number(&text, UINT64_MAX, value) && scan_char(&text, '\0')) ||
	       complain("%s: the %s of [%s] is no number", ini->name, key, heading->section);
}

/* Devices */

static bool folder_add_dump(struct folder *folder, const struct ini *device,
			    const struct ini_entry *heading)
{
	struct memory_dump dump = { ini_get_after(device, heading, "file") };
	u64 offset = 0, length;

	if (!*dump.name || !*ini_get_after(device, heading, "address"))
		return complain("%s: [%s] needs a file and an address", device->name,
				heading->section);
	if (!folder_map(folder, dump.name, &dump.bytes) ||
	    !ini_number(device, heading, "offset", &offset) ||
	    !ini_number(device, heading, "address", &dump.address))
		return false;
	length = dump.bytes.size - min(offset, dump.bytes.size);
	if (!ini_number(device, heading, "length", &length))
		return false;
	if (offset > dump.bytes.size || length > dump.bytes.size - offset || length > ~dump.address)
		return complain("%s: [%s] reaches past the end of %s, or of memory", device->name,
				heading->section, dump.name);
	dump.bytes = span_slice(dump.bytes, offset, length);
	*vec_push(&folder->capture->dumps) = dump;
	return true;
}

static bool folder_add_device(struct folder *folder, const char *name)
{
	const char *type;
	struct ini device;
	bool ok = ini_read(folder, name, &device);

	type = ini_get(&device, "device", "type");
	if (ok && strstr(type, "-M"))
		ok = complain("%s is a %s; trace of the M profile is not supported", device.name,
			      type);
	vec_for_each(entry, &device.entries)
		if (ok && !*entry->key && !strncasecmp(entry->section, "dump", strlen("dump")))
			ok = folder_add_dump(folder, &device, entry);
	if (!strncasecmp(type, "ET", 2) || !strncasecmp(type, "PTM", 3) ||
	    !strncasecmp(type, "PFT", 3))
		vec_push(&folder->sources)->device = device;
	else
		free(device.entries.at);
	return ok;
}

/* Buffers */

static bool folder_add_buffer(struct folder *folder, const char *section)
{
	const char *files = ini_get(&folder->trace, section, "file");
	const char *format = ini_get(&folder->trace, section, "format");
	const char *name = ini_get(&folder->trace, section, "name");
	bool raw = !strcasecmp(format, "source_data");
	struct text joined = {};
	struct span trace;

	if (!raw && strcasecmp(format, "coresight") != 0)
		return complain("%s has the format '%s'; coresight and source_data are supported",
				name, format);
	do {
		if (!folder_map(folder, folder_word(folder, files, ","), &trace)) {
			free(joined.data);
			return false;
		}
		files = strchrnul(files, ',');
		if ((*files || joined.len) && trace.size && joined.len <= MAX_BARE_BUFFER)
			text_add(&joined, (const char *)trace.data,
				 min(trace.size, MAX_BARE_BUFFER + 1UL));
	} while (*files++);
	if (joined.len)
		trace = (struct span){ (const u8 *)joined.data, joined.len };
	return bare_add_buffer(folder->capture, name, trace, raw, NULL);
}

static bool folder_add_unit(struct folder *folder, const struct ini *source)
{
	struct unit_registers registers = {};
	bool ok = true;

	vec_for_each(entry, &source->entries)
		if (!strcasecmp(entry->section, "regs"))
			ok = ok && bare_set_register(&registers, entry->key, entry->value);
	return ok && bare_add_unit(folder->capture, source->name, &registers);
}

/* Passes over a buffer that only instrumentation writes to. */
static bool folder_add_sources_of(struct folder *folder, const char *section, bool takes_all)
{
	const char *name = folder_word(folder, ini_get(&folder->trace, section, "name"), "");
	bool ok = true, is_added = false;

	vec_for_each(source, &folder->sources) {
		if (!takes_all && (source->buffer != name || !*name))
			continue;
		ok = ok && (is_added || folder_add_buffer(folder, section)) &&
		     folder_add_unit(folder, &source->device);
		source->buffer = NULL;
		is_added = true;
	}
	return ok;
}

static bool folder_add_buffers(struct folder *folder)
{
	const char *list = ini_get(&folder->trace, "trace_buffers", "buffers");
	bool takes_all = !strchr(list, ',');
	size_t count = 0;

	vec_for_each(entry, &folder->trace.entries)
		takes_all &= !*entry->key || strcasecmp(entry->section, "source_buffers") != 0;
	vec_for_each(source, &folder->sources) {
		const char *name = ini_get(&source->device, "device", "name");

		source->buffer = folder_word(folder,
					     ini_get(&folder->trace, "source_buffers", name), ",");
	}
	do {
		if (++count > MAX_DEVICES)
			return complain("%s has over %d buffers", folder->trace.name, MAX_DEVICES);
		if (!folder_add_sources_of(folder, folder_word(folder, list, ","), takes_all))
			return false;
		list = strchrnul(list, ',');
	} while (*list++);
	return folder->capture->buffers.len ||
	       complain("%s holds no trace of an ETM, ETE or PTM", folder->path);
}

bool folder_read(struct capture *capture, const char *path)
{
	static struct folder folder;
	static struct ini index;
	const char *version;
	size_t count = 0;

	folder = (struct folder){ lrealpath(path), capture };
	if (!ini_read(&folder, SNAPSHOT_INDEX, &index))
		return false;
	version = ini_get(&index, "snapshot", "version");
	if (*version && strcmp(version, "1") != 0 && strcmp(version, "1.0") != 0)
		return complain("%s has version %s, and only 1.0 is known", index.name, version);
	if (!*ini_get(&index, "trace", "metadata"))
		return complain("%s names no trace; it is a snapshot of registers and memory alone",
				index.name);
	vec_for_each(entry, &index.entries) {
		if (!*entry->key || strcasecmp(entry->section, "device_list") != 0)
			continue;
		if (++count > MAX_DEVICES)
			return complain("%s has over %d devices", index.name, MAX_DEVICES);
		if (!folder_add_device(&folder, entry->value))
			return false;
	}
	return ini_read(&folder, ini_get(&index, "trace", "metadata"), &folder.trace) &&
	       folder_add_buffers(&folder);
}
