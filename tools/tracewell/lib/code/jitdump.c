// SPDX-License-Identifier: GPL-2.0
#include "base/hash.h"
#include "code/jitdump.h"

#define JITDUMP_MAGIC 0x4a695444
#define HEADER_BYTES  40
#define PREFIX_BYTES  16
#define COUNTS_TICKS  BIT(0)
#define LAST_VERSION  2 /* perf took this number by mistake for a while, for the same format */

#define SPACING	     16 /* keeps the end of a function from being the start of the next */
#define MOST_COPYING 64 /* times the file's size, for moved code */

enum {
	JIT_LOAD,
	JIT_MOVE
};

struct indexed_load {
	u64 index;
	struct jit_load load;
};

struct jit_reader {
	struct jitdump *dump;
	struct symbols *symbols;
	struct hash by_index;
	u64 next_address, copy_budget;
};

bool jitdump_is_marker(const char *path)
{
	const char *name = lbasename(path);
	size_t digits = starts_with(name, "jit-") ? strspn(name + 4, "0123456789") : 0;

	return digits && !strcmp(name + 4 + digits, ".dump");
}

u64 jitdump_named_pid(const char *path)
{
	return strtoull(lbasename(path) + strlen("jit-"), NULL, 10);
}

static void add_load(struct jit_reader *reader, u64 index, struct jit_load load)
{
	struct indexed_load *entry = hash_add(&reader->by_index, &index, sizeof(index),
					      sizeof(*entry));

	load.order = reader->dump->loads.len;
	entry->load = load;
	*vec_push(&reader->dump->loads) = load;
}

static const char *read_load(struct jit_reader *reader, struct span body, u64 time)
{
	struct jit_load load = { time, .address = reader->next_address };
	struct span name;
	u64 index;

	span_take(&body, 2 * sizeof(u32) + sizeof(u64)); /* process, thread and mapping */
	load.start = span_u64(&body);
	load.size = span_u64(&body);
	index = span_u64(&body);
	name = span_take(&body, strnlen((const char *)body.data, body.size) + 1);
	if (body.overrun || load.size > body.size || load.size > ~load.start)
		return "a function does not fit its record";
	/* As perf does, allow for padding before the code. */
	load.code = body.data + body.size - load.size;
	if (!load.size)
		return NULL;
	symbols_add(reader->symbols, load.address, load.size,
		    *name.data ? span_strdup(name) : xasprintf("[code %" PRIu64 "]", index));
	reader->next_address += (load.size / SPACING + 1) * SPACING;
	add_load(reader, index, load);
	return NULL;
}

/* A runtime that moves code mends each B and BL that leaves it, but logs no new bytes. */
static const u8 *moved_code(struct jit_reader *reader, const struct jit_load *load, u64 distance)
{
	char *copy = xmemdup(load->code, load->size, load->size);

	*vec_push(&reader->symbols->strings) = copy;
	for (u64 at = 0; at + 4 <= load->size; at += 4) {
		u32 word = load_le(load->code + at, 4);
		u64 offset = 4 * sign_extend(bits(word, 25, 0), 25);

		if ((word & 0x7c000000) != 0x14000000 || at + offset < load->size)
			continue;
		word = htole32((word & 0xfc000000) | bits(offset - distance, 27, 2));
		memcpy(copy + at, &word, sizeof(word));
	}
	return (const u8 *)copy;
}

static const char *read_move(struct jit_reader *reader, struct span body, u64 time)
{
	const struct indexed_load *old;
	struct jit_load load;
	u64 start, index;

	span_take(&body, 2 * sizeof(u32) + 2 * sizeof(u64)); /* and the old address */
	start = span_u64(&body);
	span_u64(&body); /* the size, which a move does not change */
	index = span_u64(&body);
	old = hash_find(&reader->by_index, &index, sizeof(index));
	if (body.overrun || !old || old->load.size > ~start)
		return "it moves a function that was not loaded";
	load = old->load;
	if (load.size > reader->copy_budget)
		return "it moves over 64 times as much code as it holds";
	reader->copy_budget -= load.size;
	load.code = moved_code(reader, &load, start - load.start);
	load.start = start;
	load.time = time;
	add_load(reader, index, load);
	return NULL;
}

/* Lines and unwind tables are not needed. */
static const char *read_jit_record(struct jit_reader *reader, struct span *rest)
{
	u32 type = span_u32(rest), size = span_u32(rest);
	u64 time = span_u64(rest);
	struct span body;

	if (!rest->overrun && size < PREFIX_BYTES)
		return "a record is shorter than its header";
	body = span_take(rest, size - PREFIX_BYTES);
	if (rest->overrun)
		return "it ends inside a record, as it does until the runtime flushes it";
	if (type == JIT_LOAD)
		return read_load(reader, body, time);
	return type == JIT_MOVE ? read_move(reader, body, time) : NULL;
}

static char *read_jit_header(struct jitdump *dump, struct span *rest)
{
	u32 magic = span_u32(rest), version = span_u32(rest), size = span_u32(rest);
	u32 machine = span_u32(rest);

	span_u32(rest); /* padding */
	dump->pid = span_u32(rest);
	dump->begun = span_u64(rest);
	dump->counts_ticks = span_u64(rest) & COUNTS_TICKS;
	if (rest->overrun)
		return xstrdup("has no whole header; the runtime may not have flushed it yet");
	span_take(rest, (u64)size - HEADER_BYTES);
	if (magic != JITDUMP_MAGIC || rest->overrun)
		return xstrdup("is not a little-endian jitdump");
	if (version > LAST_VERSION)
		return xasprintf("is a jitdump of the unknown version %u", version);
	return machine == EM_AARCH64 || machine == EM_ARM ? NULL : xstrdup("is not of Arm code");
}

static int loads_by_time(const void *left, const void *right)
{
	const struct jit_load *a = left, *b = right;

	return compare(a->time, b->time) ?: compare(a->order, b->order);
}

char *jitdump_read(struct jitdump *dump, struct symbols *symbols, struct span file)
{
	struct jit_reader reader = { dump, symbols, .next_address = SPACING,
				     .copy_budget = MOST_COPYING * file.size };
	struct span rest = file;
	char *problem = read_jit_header(dump, &rest);

	while (!problem && rest.size) {
		u64 offset = file.size - rest.size;
		const char *damage = read_jit_record(&reader, &rest);

		if (damage)
			problem = xasprintf("is read only up to byte %" PRIu64 ": %s", offset,
					    damage);
	}
	hash_free(&reader.by_index);
	vec_sort(&dump->loads, loads_by_time);
	return problem;
}
