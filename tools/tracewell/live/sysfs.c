// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "live/sysfs.h"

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

char *file_link_name(const char *format, ...)
{
	scoped_string path = formatted(format);
	char target[PATH_MAX] = "";

	return readlink(path, target, sizeof(target) - 1) > 0 ? xstrdup(lbasename(target)) : NULL;
}

struct text file_read_to_end(int fd)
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
		text = file_read_to_end(fd);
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

static int files_naturally(const void *left, const void *right)
{
	return strverscmp(*(char *const *)left, *(char *const *)right);
}

struct paths files_matching(const char *format, ...)
{
	scoped_string pattern = formatted(format);
	glob_t found = {};

	if (!glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &found))
		qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), files_naturally);
	return (struct paths){ found.gl_pathv, found.gl_pathc, found };
}

struct paths bus_find(const char *file)
{
	struct paths found = files_matching(BUS_DEVICES "/*/%s", file);

	vec_for_each(path, &found) {
		const char *name = lbasename(dirname(*path));

		memmove(*path, name, strlen(name) + 1);
	}
	return found;
}

bool bus_check(void)
{
	scoped_paths sinks = bus_find("trace_ids");

	if (access(BUS_DEVICES, F_OK))
		return complain("this machine has no CoreSight bus; %s",
				"run this on the traced machine, with Tracewell's modules loaded");
	if (sinks.len)
		return true;
	if (access("/sys/module/tracewell_coresight", F_OK))
		return complain("the CoreSight bus belongs to the in-tree drivers; %s",
				"unload the coresight modules and load Tracewell's");
	return complain("the CoreSight bus has no sink; load tracewell-tmc, and see dmesg");
}

FILE *bus_open(const char *device, const char *file)
{
	char *path = xasprintf(BUS_DEVICES "/%s/%s", device, file);
	FILE *opened = fopen(path, "r");

	free(path);
	return opened;
}

bool bus_read_number(u64 *value, const char *format, ...)
{
	va_list args;
	char *path;
	FILE *file;
	bool ok;

	va_start(args, format);
	path = xvasprintf(format, args);
	va_end(args);
	file = fopen(path, "r");
	ok = file && fscanf(file, "%" SCNi64, (int64_t *)value) == 1;
	if (!ok)
		complain("cannot read %s: %s", path, file ? "it holds no number" : strerror(errno));
	if (file)
		fclose(file);
	free(path);
	return ok;
}

int open_dummy_event(pid_t pid, int cpu, bool kernel)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = !kernel,
	};

	return (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
}
