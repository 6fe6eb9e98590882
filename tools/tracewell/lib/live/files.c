// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "live/files.h"

#define formatted(format)                            \
	({                                           \
		va_list __args;                      \
		char *__text;                        \
		va_start(__args, format);            \
		__text = xvasprintf(format, __args); \
		va_end(__args);                      \
		__text;                              \
	})

bool file_exists(const char *format, ...)
{
	scoped_string path = formatted(format);

	return !access(path, F_OK);
}

char *file_first_line(const char *format, ...)
{
	scoped_string path = formatted(format);
	FILE *file = fopen(path, "re");
	char line[BUFSIZ];
	bool found;

	if (!file)
		return NULL;
	found = fgets(line, sizeof(line), file);
	fclose(file);
	return found ? xstrndup(line, strcspn(line, "\n")) : NULL;
}

char *link_basename(const char *format, ...)
{
	scoped_string path = formatted(format);
	char target[PATH_MAX] = "";

	return readlink(path, target, sizeof(target) - 1) > 0 ? xstrdup(lbasename(target)) : NULL;
}

long long file_number(long long fallback, const char *format, ...)
{
	scoped_string path = formatted(format);
	scoped_string line = file_first_line("%s", path);
	char *end = NULL;
	long long value = line ? strtoll(line, &end, 0) : 0;

	return end == line ? fallback : value;
}

static int naturally(const void *left, const void *right)
{
	return strverscmp(*(char *const *)left, *(char *const *)right);
}

struct paths files_matching(const char *format, ...)
{
	scoped_string pattern = formatted(format);
	glob_t found = {};

	if (!glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &found))
		qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), naturally);
	return (struct paths){ found.gl_pathv, found.gl_pathc, found };
}
