// SPDX-License-Identifier: GPL-2.0
#include "export/pprof-file.h"

#define GZIP_WINDOW (16 + MAX_WBITS)
#define GZIP_MEMORY 6 /* samples repeat each other, so a small table is as good, and quicker */
#define WITH_LENGTH 2 /* the wire type of a string, a message or a packed list */

/* The fields of each message. */
enum {
	PROFILE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_DEFAULT_TYPE = 14
};
enum {
	TYPE_NAME = 1,
	TYPE_UNIT
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT
};
enum {
	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_OFFSET,
	MAPPING_FILE,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_INLINES = 10
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_FILE = 4,
	FUNCTION_FIRST_LINE
};

struct pprof_string {
	const char *text;
	u64 number;
};

struct pprof_mapping {
	const struct build *build;
	u64 id;
	struct segment code;
	size_t id_size;
	bool is_program;
};

struct pprof_function {
	u64 name, file;
	u64 id;
};

struct pprof_place {
	struct place_key {
		const struct function *function;
		const struct instance *instance;
		const char *path;
		u64 line, address;
	} key;
	u64 id;
};

struct known_address {
	const struct function *function;
	u64 address;
	u64 id, end;
};

static size_t put_varint(u8 *start, u64 value)
{
	u8 *at = start;

	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	return at - start;
}

static void add_varint(struct text *out, u64 value)
{
	out->len += put_varint((u8 *)text_reserve(out, VARINT_BYTES), value);
}

static void add_field(struct text *out, u64 field, u64 value)
{
	add_varint(out, field << 3);
	add_varint(out, value);
}

/* Moves @inner into @out. */
static void add_nested(struct text *out, u64 field, struct text *inner)
{
	add_varint(out, field << 3 | WITH_LENGTH);
	add_varint(out, inner->len);
	text_add(out, inner->data ?: "", inner->len);
	inner->len = 0;
}

static void compress_out(struct pprof_file *file, int flush)
{
	char buffer[KIB(64)];

	if (!file->is_open && deflateInit2(&file->stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW,
					   GZIP_MEMORY, Z_DEFAULT_STRATEGY) != Z_OK)
		xmalloc_failed(sizeof(file->stream));
	file->is_open = true;
	file->stream.next_in = (u8 *)file->out.data;
	file->stream.avail_in = file->out.len;
	do {
		file->stream.next_out = (u8 *)buffer;
		file->stream.avail_out = sizeof(buffer);
		deflate(&file->stream, flush);
		text_flush(&(struct text){ buffer, sizeof(buffer) - file->stream.avail_out });
	} while (!file->stream.avail_out);
	file->out.len = 0;
}

/* The table of strings begins with the empty one. */
static u64 string_number(struct pprof_file *file, const char *text)
{
	struct pprof_string *string;
	struct text safe = {};

	if (!text || !*text)
		return 0;
	if (!file->strings.len)
		add_nested(&file->out, PROFILE_STRING, &safe);
	text = strings_add(&file->texts, text);
	string = hash_add(&file->strings, &text, sizeof(text), sizeof(*string));
	if (!string->number) {
		string->number = file->strings.len;
		text_add_escaped(&safe, text);
		add_nested(&file->out, PROFILE_STRING, &safe);
		free(safe.data);
	}
	return string->number;
}

static u64 mapping_id(struct pprof_file *file, struct dso *dso)
{
	const struct build *build = builds_find(&file->builds, dso);
	struct pprof_mapping *mapping = hash_add(&file->mappings, &build, sizeof(build),
						 sizeof(*mapping));
	const struct image *image = dso_image(dso);

	if (!mapping->id && image && image->segments.len) {
		mapping->code = *image->segments.at;
		mapping->id_size = image->id_size;
		mapping->is_program = dso->owner == OWNER_USER && image_is_program(image);
	}
	mapping->id = mapping->id ?: file->mappings.len;
	return mapping->id;
}

/* With no system name, pprof does not demangle the name once more. */
static void add_location_line(struct pprof_file *file, const char *name,
			      const struct instance *instance, struct source_line line)
{
	struct pprof_function key = { string_number(file, name), string_number(file, line.path) };
	struct pprof_function *function =
		hash_add(&file->functions, &key, offsetof(struct pprof_function, id), sizeof(key));

	if (!function->id) {
		function->id = file->functions.len;
		add_field(&file->part, FUNCTION_ID, function->id);
		add_field(&file->part, FUNCTION_NAME, key.name);
		add_field(&file->part, FUNCTION_FILE, key.file);
		if (instance && instance->declared.path == line.path)
			add_field(&file->part, FUNCTION_FIRST_LINE, instance->declared.number);
		add_nested(&file->out, PROFILE_FUNCTION, &file->part);
	}
	add_field(&file->part, LINE_FUNCTION, function->id);
	add_field(&file->part, LINE_NUMBER, line.number);
	add_nested(&file->message, LOCATION_LINE, &file->part);
}

static u64 place_id(struct pprof_file *file, const struct function *function, u64 address,
		    struct source source)
{
	struct place_key key = { function, source.instance, source.line.path, source.line.number,
				 file->is_sampled ? address : 0 };
	struct pprof_place *place = hash_add(&file->locations, &key, sizeof(key), sizeof(*place));
	const struct instance *instance = source.instance;

	if (place->id)
		return place->id;
	place->id = ++file->nr_locations;
	add_field(&file->message, LOCATION_ID, place->id);
	if (function->dso)
		add_field(&file->message, LOCATION_MAPPING, mapping_id(file, function->dso));
	add_field(&file->message, LOCATION_ADDRESS, key.address);
	for (; instance && instance->caller; instance = instance->caller) {
		add_location_line(file, instance->name, instance, source.line);
		source.line = instance->called;
	}
	add_location_line(file, function->name, instance, source.line);
	add_nested(&file->out, PROFILE_LOCATION, &file->message);
	return place->id;
}

u64 pprof_location(struct pprof_file *file, const struct function *function, u64 address, u64 *end)
{
	struct known_address key = { function, address };
	struct known_address *known = hash_add(&file->by_address, &key,
					       offsetof(struct known_address, id), sizeof(key));

	if (!known->id) {
		struct source source = {};

		known->end = UINT64_MAX;
		if (function->dso && address)
			source = dso_source(function->dso, address, &known->end);
		known->id = place_id(file, function, address,
				     file->is_sampled ? source : source_outermost(source));
	}
	if (end)
		*end = min(*end, known->end);
	return known->id;
}

size_t pprof_put_caller(u8 *outer, u64 location)
{
	u8 bytes[VARINT_BYTES];
	size_t size = put_varint(bytes, location);

	memcpy(outer - size, bytes, size);
	return size;
}

void pprof_sample(struct pprof_file *file, u64 location, struct span callers, const char *thread,
		  u64 count, u64 latency)
{
	add_varint(&file->part, location);
	if (callers.size)
		text_add(&file->part, (const char *)callers.data, callers.size);
	add_nested(&file->message, SAMPLE_LOCATIONS, &file->part);
	if (thread) {
		if (thread != file->thread || !file->thread_key) {
			file->thread = thread;
			file->thread_key = string_number(file, "thread");
			file->thread_number = string_number(file, thread);
		}
		add_field(&file->part, LABEL_KEY, file->thread_key);
		add_field(&file->part, LABEL_TEXT, file->thread_number);
		add_nested(&file->message, SAMPLE_LABEL, &file->part);
	}
	add_field(&file->message, SAMPLE_VALUE, count);
	if (file->is_sampled)
		add_field(&file->message, SAMPLE_VALUE, latency);
	add_nested(&file->out, PROFILE_SAMPLE, &file->message);
	file->total += count;
	if (file->out.len > KIB(256))
		compress_out(file, Z_NO_FLUSH);
}

void pprof_end_recording(struct pprof_file *file)
{
	hash_free(&file->locations);
	hash_free(&file->by_address);
	file->thread = NULL;
}

static void add_value_type(struct pprof_file *file, const char *name, const char *unit)
{
	add_field(&file->message, TYPE_NAME, string_number(file, name));
	add_field(&file->message, TYPE_UNIT, string_number(file, unit));
	add_nested(&file->out, PROFILE_TYPE, &file->message);
}

/* pprof names a profile after its first mapping. */
static int programs_first(const void *left, const void *right)
{
	const struct pprof_mapping *a = left, *b = right;

	return compare(b->is_program, a->is_program) ?: compare(a->id, b->id);
}

/* The addresses are those for which the binary was linked. */
static void add_mappings(struct pprof_file *file)
{
	DECLARE_VEC(struct pprof_mapping) sorted = {};
	struct text *message = &file->message;
	const struct pprof_mapping *each;
	char id[BUILD_ID_TEXT_SIZE];

	hash_for_each(each, &file->mappings)
		*vec_push(&sorted) = *each;
	vec_sort(&sorted, programs_first);
	vec_for_each(mapping, &sorted) {
		const struct build_key *key = &mapping->build->key;

		add_field(message, MAPPING_ID, mapping->id);
		add_field(message, MAPPING_START, mapping->code.address);
		add_field(message, MAPPING_LIMIT, mapping->code.address + mapping->code.size);
		add_field(message, MAPPING_OFFSET, mapping->code.offset);
		add_field(message, MAPPING_FILE, string_number(file, key->name));
		add_field(message, MAPPING_BUILD_ID,
			  string_number(file, build_id_text(&key->id, mapping->id_size, id)));
		/* These keep pprof from looking for symbols itself. */
		for (int has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_INLINES; has++)
			add_field(message, has, true);
		add_nested(&file->out, PROFILE_MAPPING, message);
	}
	free(sorted.at);
}

void pprof_close(struct pprof_file *file)
{
	const char *counted = file->is_sampled ? "samples" : "instructions";

	if (file->total) {
		add_value_type(file, counted, "count");
		if (file->is_sampled)
			add_value_type(file, "latency", "cycles");
		add_field(&file->out, PROFILE_DEFAULT_TYPE, string_number(file, counted));
		add_mappings(file);
		compress_out(file, Z_FINISH);
		deflateEnd(&file->stream);
	}
	free(file->out.data);
	free(file->message.data);
	free(file->part.data);
	strings_free(&file->texts);
	builds_free(&file->builds);
	hash_free(&file->strings);
	hash_free(&file->mappings);
	hash_free(&file->functions);
}
