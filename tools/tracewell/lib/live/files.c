// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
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
	char *line = file_contents(path).data;

	if (line)
		line[strcspn(line, "\n")] = '\0';
	return line;
}

char *link_basename(const char *format, ...)
{
	scoped_string path = formatted(format);
	char target[PATH_MAX] = "";

	return readlink(path, target, sizeof(target) - 1) > 0 ? xstrdup(lbasename(target)) : NULL;
}

struct text read_to_end(int fd)
{
	struct text text = {};
	char block[BUFSIZ];
	ssize_t got;

	while ((got = read(fd, block, sizeof(block))) > 0)
		text_add(&text, block, got);
	text_add(&text, "", 1);
	text.len--;
	return text;
}

struct text file_contents(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct text text = {};

	if (fd >= 0) {
		text = read_to_end(fd);
		close(fd);
	}
	return text;
}

bool file_mentions(const char *const *words, const char *format, ...)
{
	scoped_string path = formatted(format);
	struct text text = file_contents(path);
	bool found = false;

	for (; text.data && *words; words++)
		found |= !!memmem(text.data, text.len, *words, strlen(*words));
	free(text.data);
	return found;
}

long long file_number(long long fallback, const char *format, ...)
{
	scoped_string path = formatted(format);
	scoped_string line = file_first_line("%s", path);
	char *end = NULL;
	long long value = line ? strtoll(line, &end, 0) : 0;

	return end == line ? fallback : value;
}

struct cpus file_cpus(const char *path)
{
	scoped_string list = file_first_line("%s", path);
	struct cpus cpus = {};

	cpus_parse(&cpus, list ?: "");
	return cpus;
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
