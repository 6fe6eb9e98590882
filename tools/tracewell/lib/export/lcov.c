// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "etm/block.h"
#include "export/lcov.h"

/* In the order in which a file's record lists them. */
enum item_kind {
	ITEM_FUNCTION,
	ITEM_BRANCH,
	ITEM_LINE,
	NR_ITEM_KINDS
};

struct item {
	struct item_key {
		const char *path, *name;
		u32 kind;
		int line;
		u64 branch; /* its place among those of its line */
	} key;
	u64 count, taken;
};

/* A line within one copy of a function. It ran as often as its most frequent instruction. */
struct line_copy {
	struct copy_key {
		const void *copy;
		const char *path;
		u64 line;
	} key;
	u64 count, nr_branches;
};

struct jumps_at {
	u64 address;
	u64 taken; /* from here */
	u64 loops; /* to here, from within the function that starts here */
};

/* The state of coverage_add() */
struct covering {
	struct coverage *coverage;
	const struct hits *hits;
	struct dso *dso;
	bool is_a64;
	struct hash copies, jumps;
};

static struct item *item_of(struct coverage *coverage, struct item_key key)
{
	key.path = strings_add(&coverage->names, key.path);
	key.name = strings_add(&coverage->names, key.name);
	return hash_add(&coverage->items, &key, sizeof(key), sizeof(struct item));
}

static struct jumps_at *jumps_of(struct covering *covering, u64 address)
{
	return hash_add(&covering->jumps, &address, sizeof(address), sizeof(struct jumps_at));
}

static void index_jumps(struct covering *covering)
{
	const struct jump *jump;

	hash_for_each(jump, &covering->hits->jumps) {
		const struct jump_key *key = &jump->key;
		const struct symbol *symbol;

		if (key->from_dso != covering->dso)
			continue;
		symbol = dso_symbol(key->from_dso, key->from);
		jumps_of(covering, key->from)->taken += jump->times;
		if (symbol && key->to_dso == key->from_dso && key->to == symbol->start)
			jumps_of(covering, key->to)->loops += jump->times;
	}
}

static struct line_copy *copy_of(struct covering *covering, const void *copy,
				 struct source_line line)
{
	struct copy_key key = { copy, line.path, line.number };

	return hash_add(&covering->copies, &key, sizeof(key), sizeof(struct line_copy));
}

static bool is_conditional_branch(struct dso *dso, const u8 *code)
{
	return block_of_patch(dso, &(struct patch){ .instruction = load_le(code, 4) }).kind ==
	       BRANCH_COND;
}

static void cover_instruction(struct covering *covering, struct line_copy *copy, u64 address,
			      const u8 *code)
{
	u64 count = hits_at(covering->hits, covering->dso, address);
	struct item *branch;

	copy->count = max(copy->count, count);
	if (!covering->is_a64 || !is_conditional_branch(covering->dso, code))
		return;
	branch = item_of(covering->coverage,
			 (struct item_key){ copy->key.path, NULL, ITEM_BRANCH, (int)copy->key.line,
					    copy->nr_branches++ });
	branch->count += count;
	branch->taken += count ? min(jumps_of(covering, address)->taken, count) : 0;
}

/* As for gcov, a function counts on the line of its name. Its code begins at the brace. */
static void cover_function(struct covering *covering, const struct symbol *symbol,
			   struct source source)
{
	u64 calls = hits_at(covering->hits, covering->dso, symbol->start);
	const struct instance *instance = source_outermost(source).instance;
	struct line_copy *copy;

	/* The compiler has split this off, and it is no function of the source. */
	if (strstr(symbol->name, ".cold") || strstr(symbol->name, ".part."))
		return;
	if (instance && instance->declared.path)
		source.line = instance->declared;
	calls -= min(calls - !!calls, jumps_of(covering, symbol->start)->loops);
	item_of(covering->coverage, (struct item_key){ source.line.path, symbol->name,
						       ITEM_FUNCTION, source.line.number })
		->count += calls;
	copy = copy_of(covering, instance ?: (const void *)symbol, source.line);
	copy->count = max(copy->count, calls);
}

static void cover_segment(struct covering *covering, const struct segment *segment)
{
	u64 step = covering->is_a64 ? 4 : 2, last = segment->address + segment->size / step * step;

	for (u64 at = segment->address; at < last;) {
		u64 end = last;
		const struct symbol *symbol = symbols_find(dso_symbols(covering->dso), at, &end);
		struct source source = dso_source(covering->dso, at, &end);
		struct line_copy *copy;

		if (!source.line.path) {
			at += (end - at + step - 1) / step * step;
			continue;
		}
		if (symbol && symbol->start == at)
			cover_function(covering, symbol, source);
		copy = copy_of(covering, source.instance ?: (const void *)symbol, source.line);
		for (; at < end; at += step)
			cover_instruction(covering, copy, at,
					  segment->data + (at - segment->address));
	}
}

bool coverage_add(struct coverage *coverage, const struct hits *hits, struct dso *dso)
{
	struct covering covering = { coverage, hits, dso };
	const struct image *image = dso_image(dso);
	const struct line_copy *copy;

	if (!image || !dso_lines(dso)->all.len)
		return false;
	covering.is_a64 = gelf_getclass(image->elf) == ELFCLASS64;
	index_jumps(&covering);
	vec_for_each(segment, &image->segments)
		cover_segment(&covering, segment);
	hash_for_each(copy, &covering.copies)
		item_of(coverage,
			(struct item_key){ copy->key.path, NULL, ITEM_LINE, (int)copy->key.line })
			->count += copy->count;
	hash_free(&covering.copies);
	hash_free(&covering.jumps);
	return true;
}

static int by_file_and_line(const void *left, const void *right)
{
	const struct item_key *a = left, *b = right;
	int order = a->path == b->path ? compare(a->kind, b->kind) : strcmp(a->path, b->path);

	order = order ?: compare(a->line, b->line) ?: compare(a->branch, b->branch);
	return order ?: strcmp(a->name ?: "", b->name ?: "");
}

/* Returns how many of its outcomes occurred. */
static int print_item(const struct item *item)
{
	const struct item_key *key = &item->key;
	u64 ways[] = { item->count - item->taken, item->taken };
	char *name;

	if (key->kind == ITEM_LINE) {
		printf("DA:%d,%" PRIu64 "\n", key->line, item->count);
		return !!item->count;
	}
	if (key->kind == ITEM_FUNCTION) {
		name = text_escape(key->name);
		printf("FN:%d,%s\nFNDA:%" PRIu64 ",%s\n", key->line, name, item->count, name);
		free(name);
		return !!item->count;
	}
	for (int way = 0; way < 2; way++) {
		printf("BRDA:%d,0,%" PRIu64 ",", key->line, 2 * key->branch + way);
		if (item->count)
			printf("%" PRIu64 "\n", ways[way]);
		else
			puts("-");
	}
	return !!ways[0] + !!ways[1];
}

/* Prints the record of the first item's file, and returns the item after it. */
static const struct item *print_record(const struct item *item, const struct item *end)
{
	static const char *const sums[] = { "FN", "BR", "L" };
	const char *path = item->key.path;
	char *safe = text_escape(path);

	printf("TN:\nSF:%s\n", safe);
	for (u32 kind = 0; kind < NR_ITEM_KINDS; kind++) {
		u64 found = 0, hit = 0;

		for (; item < end && item->key.path == path && item->key.kind == kind; item++) {
			found += kind == ITEM_BRANCH ? 2 : 1;
			hit += print_item(item);
		}
		printf("%sF:%" PRIu64 "\n%sH:%" PRIu64 "\n", sums[kind], found, sums[kind], hit);
	}
	puts("end_of_record");
	free(safe);
	return item;
}

void coverage_print(struct coverage *coverage)
{
	DECLARE_VEC(struct item) sorted = {};
	const struct item *item;

	hash_for_each(item, &coverage->items)
		*vec_push(&sorted) = *item;
	vec_sort(&sorted, by_file_and_line);
	for (item = sorted.at; item && item < sorted.at + sorted.len;)
		item = print_record(item, sorted.at + sorted.len);
	free(sorted.at);
	hash_free(&coverage->items);
	strings_free(&coverage->names);
}
