// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <libgen.h>
#include <stdarg.h>
#include <unistd.h>

#include "live/bus.h"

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

bool read_number(u64 *value, const char *format, ...)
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
