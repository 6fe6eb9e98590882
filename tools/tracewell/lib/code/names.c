// SPDX-License-Identifier: GPL-2.0
#include "base/text.h"
#include "code/names.h"

#include <libiberty/demangle.h>

#define ELLIPSIS  "..."
#define ANONYMOUS "(anonymous namespace)"

char *name_demangle(const char *linked)
{
	return cplus_demangle(linked, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI) ?: xstrdup(linked);
}

/* The length of the text at @at whose brackets enclose nothing, as in operator<<, or else 0. */
static size_t false_brackets(const char *at)
{
	size_t len = strlen("operator");

	if (starts_with(at, ANONYMOUS))
		return strlen(ANONYMOUS);
	if (starts_with(at, "operator"))
		return len + (starts_with(at + len, "()") ? 2 : strspn(at + len, "<>=-"));
	return starts_with(at, "->") ? 2 : 0;
}

/* Replaces what lies in more than @kept brackets by @filler. With no @filler, those go too. */
static char *name_fold(const char *name, size_t kept, const char *filler)
{
	struct text text = {};
	size_t depth = 0;

	for (size_t len; *name; name += len) {
		bool opens = *name == '<' || *name == '(', closes = *name == '>' || *name == ')';

		len = false_brackets(name);
		if (len || !(opens || (closes && depth))) {
			len = len ?: 1;
			text_add(&text, name, depth <= kept ? len : 0);
			continue;
		}
		len = 1;
		depth -= closes;
		text_add(&text, name, depth < kept || (depth == kept && filler));
		if (opens && depth == kept && filler && name[1] != ')')
			text_add_string(&text, filler);
		depth += opens;
	}
	text_add(&text, "", 1);
	return text.data;
}

static size_t name_width(const char *name)
{
	struct text text = {};
	size_t width = text_add_escaped(&text, name);

	free(text.data);
	return width;
}

char *name_shorten(const char *name, size_t width)
{
	char *shorter = text_escape(name), *tail;

	for (size_t kept = 2; kept-- && name_width(shorter) > width;) {
		tail = name_fold(shorter, kept, ELLIPSIS);
		free(shorter);
		shorter = tail;
	}
	if (name_width(shorter) <= width)
		return shorter;
	/* A qualified name ends with the function's own. */
	tail = shorter + strlen(shorter) - min(strlen(shorter), width * MB_CUR_MAX);
	while (*tail && ((*tail & 0xc0) == 0x80 || name_width(tail) + strlen(ELLIPSIS) > width))
		tail++;
	return reconcat(shorter, ELLIPSIS, tail, NULL);
}

bool name_matches(const char *name, const char *typed)
{
	size_t len = strlen(typed);
	bool matches = false;
	char *bare;

	if (!strncmp(name, typed, len) && (!name[len] || name[len] == '('))
		return true;
	if (!strpbrk(name, "<("))
		return false;
	/* What is left is "RESULT NAME const", of which only NAME is always there. */
	bare = name_fold(name, 0, NULL);
	for (const char *at = bare; *at && !matches; at++)
		matches = (at == bare || at[-1] == ' ') && starts_with(at, typed) &&
			  (!at[len] || starts_with(at + len, " const"));
	free(bare);
	return matches;
}
