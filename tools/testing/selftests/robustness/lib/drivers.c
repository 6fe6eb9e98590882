// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/module.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "drivers.h"

#define MAX_MODULES 16

static const struct pmu known[MAX_PMUS] = { { "cs_etm", "coresight", true },
					    { "arm_spe_0", "spe" } };

struct pmu pmus[MAX_PMUS];
struct module modules[MAX_MODULES];
unsigned int nr_pmus, nr_modules;
cpu_set_t cpus;

static void add_module(const char *name)
{
	FILE *modinfo = popen(text("modinfo -n %s", name), "r");
	struct module *module = &modules[nr_modules++];
	char *path;

	expect(nr_modules <= MAX_MODULES);
	expect(modinfo && fscanf(modinfo, "%ms", &path) == 1 && !pclose(modinfo));
	*module = (struct module){ name, path };
	module->image = read_bytes(path, &module->size);
}

void drivers_read(void)
{
	char *rest = read_text("/proc/modules"), *line;

	for (unsigned int i = 0; i < ARRAY_SIZE(known); i++)
		if (exists(text(PMUS "%s", known[i].name)))
			pmus[nr_pmus++] = known[i];
	/* The newest comes first. */
	while ((line = strsep(&rest, "\n")))
		if (!strncmp(line, "tracewell_", strlen("tracewell_")))
			add_module(strsep(&line, " "));
	require(nr_pmus && nr_modules, "the drivers as modules");
	cpus = allowed_cpus();
	write_for_now("/proc/sys/kernel/perf_event_paranoid", "2");
}

/* From memory where it can, since tests load a module hundreds of times. */
int module_load(const struct module *module)
{
	int fd, err;

	if (!strcmp(strrchr(module->path, '.'), ".ko"))
		return syscall(SYS_init_module, module->image, module->size, "") ? -errno : 0;
	fd = open(module->path, O_RDONLY);
	err = syscall(SYS_finit_module, fd, "", MODULE_INIT_COMPRESSED_FILE) ? -errno : 0;
	close(fd);
	return err;
}

int module_unload(const struct module *module)
{
	return syscall(SYS_delete_module, module->name, O_NONBLOCK) ? -errno : 0;
}

void modules_restore(void)
{
	for (unsigned int i = nr_modules; i--;)
		if (!exists(text("/sys/module/%s/refcnt", modules[i].name)))
			expect_eq(module_load(&modules[i]), 0);
}

struct perf_event_attr plain_attr(const struct pmu *pmu)
{
	struct perf_event_attr attr = event_attr(pmu->name);

	attr.sample_period = 1024;
	return attr;
}

static void tick(void)
{
}

void work(unsigned long turns)
{
	void (*call)(void) = tick;

	while (turns--) {
		/* An indirect call makes trace that cannot be packed away. */
		asm volatile("" : "+r"(call));
		call();
	}
}

const char *code_filter(void)
{
	return text("filter 0/0x100000@%s", own_path());
}

void expect_sound(const struct pmu *pmu)
{
	const char *folder = dirname(strdup(own_path()));
	char *path = text("%s/../%s/helpers/exact", folder, pmu->target);
	pid_t child;

	fflush(stdout);
	expect_eq(posix_spawn(&child, path, NULL, NULL, (char *[]){ path, NULL }, environ), 0);
	expect(child_passed(child));
}
