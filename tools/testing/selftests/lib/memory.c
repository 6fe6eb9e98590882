// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "expect.h"
#include "files.h"
#include "memory.h"

#define LINE_SIZE 256

/* KASAN has a byte of shadow for this many. */
#define SHADOW_SCALE 8

/* After a zone's name, a line has its free blocks of each order. */
static long in_blocks(const char *line)
{
	long pages = 0, blocks;
	int used = 0;

	expect(sscanf(line, "Node %*d, zone %*s%n", &used) == 0 && used);
	for (int order = 0; sscanf(line += used, "%ld%n", &blocks, &used) == 1; order++)
		pages += blocks << order;
	return pages;
}

static long kept_by_a_cpu(const char *line)
{
	long pages;

	return sscanf(line, " count: %ld", &pages) == 1 ? pages : 0;
}

static long in_slabs(const char *line)
{
	long pages;

	return sscanf(line, " nr_slab_%*s %ld", &pages) == 1 ? pages : 0;
}

static long in_area(const char *line)
{
	long bytes;

	return sscanf(line, "%*s %ld", &bytes) == 1 ? bytes / getpagesize() : 0;
}

/* Line by line, so that measuring takes no memory. */
static long sum(const char *path, long (*pages_in)(const char *line))
{
	FILE *file = fopen(path, "r");
	char line[LINE_SIZE];
	long pages = 0;

	expect(file);
	while (fgets(line, sizeof(line), file))
		pages += pages_in(line);
	fclose(file);
	return pages;
}

/* MemFree lags, and leaves out the pages that each CPU keeps at hand, which can be many MiB. */
long free_memory(void)
{
	long pages = sum("/proc/buddyinfo", in_blocks) + sum("/proc/zoneinfo", kept_by_a_cpu);

	return pages * getpagesize();
}

long slab_memory(void)
{
	write_text("/proc/sys/vm/stat_refresh", "1");
	return sum("/proc/zoneinfo", in_slabs) * getpagesize();
}

long shadow_memory(void)
{
	static int has_shadow = -1;

	if (has_shadow < 0)
		has_shadow = !!kernel_symbol("kasan_populate_vmalloc").start;
	return has_shadow ? sum("/proc/vmallocinfo", in_area) * getpagesize() / SHADOW_SCALE : 0;
}
