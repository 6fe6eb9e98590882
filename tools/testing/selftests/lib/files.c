// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "files.h"

char *text(const char *format, ...)
{
	va_list args;
	char *result;

	va_start(args, format);
	expect(vasprintf(&result, format, args) >= 0);
	va_end(args);
	return result;
}

static const char *program;

const char *own_path(void)
{
	if (!program)
		program = realpath("/proc/self/exe", NULL);
	expect(program);
	return program;
}

void enter_own_folder(void)
{
	const char *name = strrchr(own_path(), '/');

	expect(!chdir(text("%.*s/", (int)(name - program), program)));
	program = text(".%s", name);
}

glob_t find_files(const char *pattern)
{
	glob_t files = {};

	glob(pattern, 0, NULL, &files);
	return files;
}

bool exists(const char *path)
{
	return !access(path, F_OK);
}

static int open_or_fail(const char *path, int flags)
{
	int fd = open(path, flags);

	if (fd < 0)
		fail("%s: %m", path);
	return fd;
}

/* A null byte follows the @size bytes. */
void *read_bytes(const char *path, size_t *size)
{
	int fd = open_or_fail(path, O_RDONLY);
	char *bytes, chunk[4096];
	FILE *copy = open_memstream(&bytes, size);
	ssize_t got;

	while ((got = read(fd, chunk, sizeof(chunk))) > 0)
		fwrite(chunk, 1, got, copy);
	if (got)
		fail("%s: %m", path);
	close(fd);
	fclose(copy);
	return bytes;
}

char *read_text(const char *path)
{
	size_t size;

	return read_bytes(path, &size);
}

long read_number(const char *path)
{
	char *content = read_text(path), *end;
	long number = strtol(content, &end, 0);

	if (end == content)
		fail("%s holds no number", path);
	return number;
}

struct symbol kernel_symbol(const char *name)
{
	FILE *symbols = fopen("/proc/kallsyms", "r");
	struct symbol symbol = {};
	unsigned long address;
	char found[512];

	expect(symbols);
	while (!symbol.end && fscanf(symbols, "%lx %*c %511s%*[^\n]", &address, found) == 2) {
		if (symbol.start)
			symbol.end = address;
		else if (!strcmp(found, name))
			symbol.start = address;
	}
	fclose(symbols);
	return symbol;
}

int try_write(const char *path, const char *value)
{
	int fd = open_or_fail(path, O_WRONLY);
	int err = write(fd, value, strlen(value)) < 0 ? -errno : 0;

	close(fd);
	return err;
}

void write_text(const char *path, const char *value)
{
	int err = try_write(path, value);

	if (err)
		fail("writing '%s' to %s: %s", value, path, strerror(-err));
}

struct setting {
	pid_t process;
	const char *path, *value;
};

static void restore(int status, void *arg)
{
	const struct setting *setting = arg;

	/* Children inherit the handler. */
	if (setting->process == getpid())
		try_write(setting->path, setting->value);
}

void write_for_now(const char *path, const char *value)
{
	struct setting *before = malloc(sizeof(*before));

	expect(before);
	*before = (struct setting){ getpid(), path, read_text(path) };
	on_exit(restore, before);
	write_text(path, value);
}

unsigned int occurrences(const char *whole, const char *part)
{
	unsigned int count = 0;

	for (; (whole = strstr(whole, part)); whole++)
		count++;
	return count;
}

void expect_text(const char *actual, const char *expected)
{
	if (strcmp(actual, expected))
		fail("expected '%s', but got '%s'", expected, actual);
}
