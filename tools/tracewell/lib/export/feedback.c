// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/sort.h"
#include "base/text.h"
#include "export/feedback.h"

#define LLVM_EXTERNAL 1 /* the address that llvm-profgen gives to other binaries */

struct row {
	u64 from, to;
	u64 times, mispredicted;
};

struct rows {
	struct row *at;
	size_t len, cap;
};

static void feedback_add_row(struct rows *rows, const struct count *count, u64 from, u64 to)
{
	*vec_push(rows) = (struct row){ from, to, count->times, count->mispredicted };
}

static int feedback_by_address(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return compare(a->from, b->from) ?: compare(a->to, b->to);
}

/* Sorts the rows, joins those with the same ends, and drops those that come to nothing. */
static void feedback_sort_rows(struct rows *rows)
{
	size_t len = 0;

	vec_sort_by_key(rows, feedback_by_address);
	vec_for_each(row, rows) {
		if (row + 1 < rows->at + rows->len && !feedback_by_address(row, row + 1)) {
			row[1].times += row->times;
			row[1].mispredicted += row->mispredicted;
		} else if ((int64_t)row->times > 0) {
			rows->at[len++] = *row;
		}
	}
	rows->len = len;
}

static inline void feedback_add_number(struct text *out, const char *before, u64 value,
				       unsigned int base)
{
	char buffer[32], *end = buffer + sizeof(buffer);
	char *start = digits(end, value, base, 1);

	text_add_string(out, before);
	text_add(out, start, end - start);
}

static void feedback_end_line(struct text *out, bool is_last)
{
	text_add(out, "\n", 1);
	if (is_last || out->len > KIB(64))
		text_flush(out);
}

/* A section of the text that AutoFDO and llvm-profgen share. It frees the rows. */
static void print_section(struct rows *rows, const char *link)
{
	struct text out = {};

	feedback_sort_rows(rows);
	printf("%zu\n", rows->len);
	vec_for_each(row, rows) {
		feedback_add_number(&out, "", row->from, 16);
		feedback_add_number(&out, link, row->to, 16);
		feedback_add_number(&out, ":", row->times, 10);
		feedback_end_line(&out, row + 1 == rows->at + rows->len);
	}
	free(out.data);
	free(rows->at);
}

static u64 file_offset(const struct image *image, u64 address)
{
	const struct segment *segment = image_segment(image, address);

	return segment ? address - segment->address + segment->offset : 0;
}

void feedback_autofdo(const struct binary *binary)
{
	const struct image *image = binary->dso->image;
	struct rows ranges = {}, branches = {};
	char *name = text_escape(binary->dso->name);
	char id[BUILD_ID_TEXT_SIZE];
	const struct count *count;

	hash_for_each(count, &binary->counts)
		if (count->from != OUTSIDE)
			feedback_add_row(count->kind == COUNT_RANGE ? &ranges : &branches, count,
					 file_offset(image, count->from),
					 count->kind == COUNT_RETURN ?
						 0 :
						 file_offset(image, count->to));
	print_section(&ranges, "-");
	puts("0"); /* single addresses */
	print_section(&branches, "->");
	printf("// build_id: 0x%s\n// %s\n\n", build_id_text(&image->id, BUILD_ID_SIZE, id), name);
	free(name);
}

/*
 * By default llvm-profgen reads offsets: up to version 23 from the page where the code begins, and
 * from 24 on from where the file would. No offset can be right in both, so these are addresses.
 */
void feedback_llvm(const struct binary *binary)
{
	const struct segment *code = binary->dso->image->segments.at;
	struct rows ranges = {}, branches = {};
	const struct count *count;

	/*
	 * llvm-profgen needs a branch's target, from which it counts the entries into a function.
	 */
	hash_for_each(count, &binary->counts)
		if (count->to != OUTSIDE && count->kind != COUNT_RETURN)
			feedback_add_row(count->kind == COUNT_RANGE ? &ranges : &branches, count,
					 count->from == OUTSIDE ? LLVM_EXTERNAL : count->from,
					 count->to);
	print_section(&ranges, "-");
	print_section(&branches, "->");
	if (code->address)
		complain("give llvm-profgen --use-offset=0, since this has addresses");
}

static void add_bolt_address(struct text *out, u64 address)
{
	if (address == OUTSIDE)
		text_add_string(out, " X:0");
	else
		feedback_add_number(out, " ", address, 16);
}

/* It frees the rows. */
static void print_bolt(struct rows *rows, char letter)
{
	struct text out = {};

	feedback_sort_rows(rows);
	vec_for_each(row, rows) {
		text_add(&out, &letter, 1);
		add_bolt_address(&out, row->from);
		add_bolt_address(&out, row->to);
		feedback_add_number(&out, " ", row->times, 10);
		if (letter == 'B')
			feedback_add_number(&out, " ", row->mispredicted, 10);
		feedback_end_line(&out, row + 1 == rows->at + rows->len);
	}
	free(out.data);
	free(rows->at);
}

/* BOLT takes a fall-through in a stub, or into another function, for a sign of the wrong binary. */
static void add_fallthrough(struct rows *rows, struct dso *dso, u64 from, u64 to, u64 times)
{
	const struct symbol *symbol = dso_symbol(dso, from);

	if (from != to && symbol == dso_symbol(dso, to) &&
	    !(symbol && strstr(symbol->name, "@plt")))
		feedback_add_row(rows, &(struct count){ .times = times }, from, to);
}

/*
 * BOLT counts the edges between its blocks. The instruction at which a range ends falls through
 * as often as it does not branch, and a call does so when something returns behind it.
 */
void feedback_bolt(const struct binary *binary)
{
	struct rows branches = {}, fallthroughs = {}, returns = {};
	const struct count *count;

	hash_for_each(count, &binary->counts) {
		u64 from = count->from, to = count->to;

		if (count->kind == COUNT_RANGE) {
			add_fallthrough(&fallthroughs, binary->dso, from, to, count->times);
			add_fallthrough(&fallthroughs, binary->dso, to, to + 4, count->times);
		} else if (from != OUTSIDE) {
			add_fallthrough(&fallthroughs, binary->dso, from, from + 4, -count->times);
		}
		if (count->kind == COUNT_BRANCH)
			feedback_add_row(&branches, count, from, to);
		if (count->kind == COUNT_RETURN && to != OUTSIDE)
			feedback_add_row(&returns, count, to, to);
	}
	print_bolt(&branches, 'B');
	print_bolt(&fallthroughs, 'F');
	print_bolt(&returns, 'f');
}
