// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <wchar.h>

#include "base/text.h"

void text_grow(struct text *text, size_t more)
{
	text->cap = (text->len + more) * 3 / 2 + 64;
	text->data = xrealloc(text->data, text->cap);
}

/* Exit here: errno belongs to this thread, and decoding the rest would be pointless. */
void text_flush(struct text *text)
{
	if (text->len && !fwrite(text->data, text->len, 1, stdout)) {
		complain("cannot write the output: %s", strerror(errno));
		exit(EXIT_FAILURE);
	}
	text->len = 0;
}

size_t text_add_escaped(struct text *text, const char *string)
{
	size_t width = 0;

	for (;;) {
		mbstate_t state = {};
		size_t len = 0;
		char escape[5];
		wchar_t wide;

		while (string[len] >= ' ' && string[len] <= '~')
			len++;
		text_add(text, string, len);
		width += len;
		string += len;
		if (!*string)
			return width;

		len = mbrtowc(&wide, string, strnlen(string, MB_CUR_MAX), &state);
		if (len <= MB_CUR_MAX && wcwidth(wide) >= 0) {
			text_add(text, string, len);
			width += wcwidth(wide);
			string += len;
		} else {
			text_add(text, escape, sprintf(escape, "\\x%02x", (u8)*string++));
			width += strlen(escape);
		}
	}
}

char *text_escape(const char *string)
{
	struct text text = {};

	text_add_escaped(&text, string);
	text_add(&text, "", 1);
	return text.data;
}

bool complain(const char *format, ...)
{
	struct text line = {};
	va_list args;
	char *message;

	va_start(args, format);
	message = xvasprintf(format, args);
	va_end(args);
	text_add_escaped(&line, message);
	fprintf(stderr, "tracewell: %.*s\n", (int)line.len, line.data);
	free(line.data);
	free(message);
	return false;
}
