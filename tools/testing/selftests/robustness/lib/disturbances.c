// SPDX-License-Identifier: GPL-2.0
/* What an administrator can do meanwhile. Any file may go at any time, with its CPU or module. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "race.h"

#define SOURCES PMUS "cs_etm/cpu*/"

static bool put(const char *path, const char *value)
{
	int fd = open(path, O_WRONLY);
	bool taken = write(fd, value, strlen(value)) >= 0;

	close(fd);
	return taken;
}

static void put_all(const char *pattern, const char *value)
{
	glob_t files = find_files(pattern);

	for (size_t i = 0; i < files.gl_pathc; i++)
		put(files.gl_pathv[i], value);
	globfree(&files);
}

/* Good until the next call. */
static const char *any(const char *pattern)
{
	static glob_t files;

	globfree(&files);
	files = find_files(pattern);
	return files.gl_pathc ? files.gl_pathv[below(files.gl_pathc)] : "/none";
}

static bool get(const char *path)
{
	int fd = open(path, O_RDONLY);
	char bytes[4096];
	bool got;

	if (one_in(4))
		sleep_up_to(50);
	got = read(fd, bytes, sizeof(bytes)) > 0;
	close(fd);
	return got;
}

static const char *online_file(int cpu)
{
	return text("/sys/devices/system/cpu/cpu%d/online", cpu);
}

void disturb_cpus(void)
{
	const char *file = online_file(random_cpu());

	if (count(OFFLINE, NULL, put(file, "0"))) {
		sleep_up_to(300);
		expect(count(ONLINE, NULL, put(file, "1")));
	}
	sleep_up_to(1500);
}

/* In their turn, it goes as far as it can, to reach the framework. */
void disturb_modules(void)
{
	bool favoured = race->turn == MODULES;
	unsigned int first = favoured && one_in(2) ? 0 : below(nr_modules);
	unsigned int end = favoured ? nr_modules : first + 1;
	bool gone[nr_modules];

	for (unsigned int i = first; i < end; i++) {
		int err = module_unload(&modules[i]);

		expect(!err || err == -EWOULDBLOCK);
		gone[i] = count(UNLOAD, NULL, !err);
	}
	sleep_up_to(20);
	while (end-- > first)
		if (gone[end])
			expect(count(LOAD, NULL, !module_load(&modules[end])));
	sleep_up_to(favoured ? 100 : 1000);
}

static void set_anything(void)
{
	static const char *const words[] = { "0",   "1",  "user", "kernel", "user,kernel",
					     "all", "-1", " ",	  "0x",	    "1 2 3" };
	static const char *const files[] = { SOURCES "levels", SOURCES "address_range",
					     DEVICES "*/buffer_size", DEVICES "*/enable_sink" };
	char value[64];

	if (one_in(2))
		sprintf(value, "%s", words[below(ARRAY_SIZE(words))]);
	else if (one_in(2))
		sprintf(value, "%d", (getpagesize() << below(11)) + one_in(8));
	else
		sprintf(value, "%#lx %lu", random_bits() >> below(64), random_bits() >> below(64));
	count(SET, NULL, put(any(files[below(ARRAY_SIZE(files))]), value));
}

void disturb_sysfs(void)
{
	bool favoured = race->turn == SYSFS;

	set_anything();
	get(any(text("%s/*", any(DEVICES "*"))));
	if (favoured || one_in(8)) {
		put(any(DEVICES "*/enable_sink"), "1");
		count(CAPTURE, NULL, put(any(SOURCES "enable_source"), "1"));
		work(below(1000));
		count(READ_CAPTURE, NULL, get(any("/dev/tmc_*")));
	}
	if (favoured)
		put(any(SOURCES "enable_source"), "0");
	else
		put_all(SOURCES "enable_source", "0");
	sleep_up_to(favoured ? 20 : 200);
}

void calm_down(void)
{
	for_each_cpu(cpu, &cpus)
		put(online_file(cpu), "1");
	modules_restore();
	put_all(SOURCES "enable_source", "0");
	put_all(SOURCES "levels", "user kernel");
	put_all(SOURCES "address_range", "all");
	put_all(DEVICES "*/enable_sink", "0");
	put_all(DEVICES "*/buffer_size", text("%lu", MIB));
}
