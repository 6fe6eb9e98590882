/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * A data-source encoding as text, such as "0x0=l1d,0x8=l2,0x9=peer-core+modified". The driver's
 * caps, an administrator and the tool's user all speak it; see Documentation/user/spe.rst.
 */
#ifndef _UAPI_LINUX_TRACEWELL_SPE_DESCRIPTION_H
#define _UAPI_LINUX_TRACEWELL_SPE_DESCRIPTION_H

#include <linux/tracewell/spe-source.h>

#define TW_SPE_MAX_CODES 64

struct tw_spe_description {
	unsigned int count;
	struct tw_spe_code codes[TW_SPE_MAX_CODES + 1]; /* ends at TW_SPE_NO_SOURCE */
};

struct tw_spe_text {
	const char *at;
	const char *end;
};

static inline int __tw_spe_is_one_of(char c, const char *set)
{
	while (*set && *set != c)
		set++;
	return *set;
}

static inline void __tw_spe_skip(struct tw_spe_text *text, const char *set)
{
	while (text->at < text->end && __tw_spe_is_one_of(*text->at, set))
		text->at++;
}

static inline char __tw_spe_lower(char c)
{
	return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

/* Steps over @word and the blanks after it, if it comes next. */
static inline int __tw_spe_take(struct tw_spe_text *text, const char *word)
{
	const char *at = text->at;

	for (; *word; word++, at++)
		if (at == text->end || __tw_spe_lower(*at) != *word)
			return 0;
	text->at = at;
	__tw_spe_skip(text, " \t");
	return 1;
}

/* Returns -1 unless a number of at most 16 bits comes next. */
static inline long __tw_spe_take_code(struct tw_spe_text *text)
{
	int base = __tw_spe_take(text, "0x") ? 16 : 10;
	const char *start = text->at;
	long code = 0;

	for (; text->at < text->end && code <= 0xffff; text->at++) {
		char c = __tw_spe_lower(*text->at);

		if (c >= '0' && c <= '9')
			code = code * base + (c - '0');
		else if (base == 16 && c >= 'a' && c <= 'f')
			code = code * base + (c - 'a' + 10);
		else
			break;
	}
	if (text->at == start || code > 0xffff)
		return -1;
	__tw_spe_skip(text, " \t");
	return code;
}

static inline const char *__tw_spe_parse_entry(struct tw_spe_text text, struct tw_spe_code *entry)
{
	long code = __tw_spe_take_code(&text);

	if (code < 0)
		return "the code must be a number from 0 to 0xffff";
	if (!__tw_spe_take(&text, "="))
		return "write it as CODE=SOURCE, with 0x before a hex code";
	entry->code = (__u16)code;

	for (entry->source = TW_SPE_L1D; entry->source < TW_SPE_NR_SOURCES; entry->source++) {
		struct tw_spe_text rest = text;

		if (!__tw_spe_take(&rest, tw_spe_source_name((enum tw_spe_source)entry->source)))
			continue;
		entry->flags = __tw_spe_take(&rest, "+") ? TW_SPE_MODIFIED : 0;
		if ((!entry->flags || __tw_spe_take(&rest, "modified")) && rest.at == rest.end)
			return NULL;
	}
	return "the source must be l1d, l2, peer-core, local-cluster, peer-cluster, system-cache, remote, dram, remote-dram or io, perhaps with +modified";
}

/* Cuts the next entry off @text, without its blanks. It is empty if there is none. */
static inline struct tw_spe_text __tw_spe_next_entry(struct tw_spe_text *text)
{
	struct tw_spe_text entry;
	int has_source = 0;

	for (;;) {
		__tw_spe_skip(text, " \t\r\n,;");
		if (!__tw_spe_take(text, "#"))
			break;
		while (text->at < text->end && *text->at != '\n')
			text->at++;
	}
	entry.at = text->at;
	entry.end = text->at;
	for (; text->at < text->end && !__tw_spe_is_one_of(*text->at, "\r\n,;#"); text->at++) {
		if (__tw_spe_is_one_of(*text->at, " \t"))
			continue;
		/* A shell may have joined lines with spaces. */
		if (has_source && entry.end < text->at && *text->at >= '0' && *text->at <= '9')
			break;
		has_source |= entry.end > entry.at && entry.end[-1] == '=';
		entry.end = text->at + 1;
	}
	return entry;
}

/*
 * Returns NULL, or what is wrong with the entry @bad, which lies in @start. Then @result holds
 * nothing of use. A text with no entries is no error.
 */
static inline const char *tw_spe_parse_description(const char *start, size_t length,
						   struct tw_spe_description *result,
						   struct tw_spe_text *bad)
{
	struct tw_spe_text text = { start, start + length };

	for (result->count = 0;; result->count++) {
		struct tw_spe_code *entry = &result->codes[result->count];
		const struct tw_spe_code *earlier;
		const char *why;

		*bad = __tw_spe_next_entry(&text);
		if (bad->at == bad->end) {
			*entry = (struct tw_spe_code){ 0, TW_SPE_NO_SOURCE, 0 };
			return NULL;
		}
		if (result->count == TW_SPE_MAX_CODES)
			return "an encoding has at most 64 codes";
		why = __tw_spe_parse_entry(*bad, entry);
		if (why)
			return why;
		for (earlier = result->codes; earlier < entry; earlier++)
			if (earlier->code == entry->code)
				return "the code has a meaning already";
	}
}

#endif
