/* SPDX-License-Identifier: GPL-2.0 */
/* Builds text, and escapes untrusted text so that it is safe to show. */
#ifndef TRACEWELL_BASE_TEXT_H
#define TRACEWELL_BASE_TEXT_H

#include "base/util.h"

struct text {
	char *data;
	size_t len, cap;
};

void text_grow(struct text *text, size_t more);

/* Makes room for @more bytes, and returns where they go. The caller adds to text->len. */
static inline char *text_reserve(struct text *text, size_t more)
{
	if (text->len + more >= text->cap)
		text_grow(text, more);
	return text->data + text->len;
}

static inline void text_add(struct text *text, const char *data, size_t len)
{
	memcpy(text_reserve(text, len), data, len);
	text->len += len;
}

static inline void text_add_string(struct text *text, const char *string)
{
	text_add(text, string, strlen(string));
}

/* Writes @text to standard output, and empties it. If that fails, it says why and exits. */
void text_flush(struct text *text);

/* Writes backwards from @end. printf() would take most of the time of a long listing. */
static inline char *digits(char *end, u64 value, unsigned int base, int at_least)
{
	for (; value || at_least > 0; value /= base, at_least--)
		*--end = "0123456789abcdef"[value % base];
	return end;
}

/* Adds @string with its control characters and invalid bytes as \xNN. Returns its width. */
size_t text_add_escaped(struct text *text, const char *string);

/* The same as a string, which the caller frees. */
char *text_escape(const char *string);

/* Prints a line on standard error. Returns false, for callers that fail with it. */
bool complain(const char *format, ...) ATTRIBUTE_PRINTF_1;

#endif
