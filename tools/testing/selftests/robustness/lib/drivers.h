/* SPDX-License-Identifier: GPL-2.0 */
/* The PMUs and modules that the machine has when a test begins, CoreSight's and SPE's alike. */
#ifndef SELFTESTS_DRIVERS_H
#define SELFTESTS_DRIVERS_H

#include "lib/case.h"
#include "lib/event.h"
#include "lib/files.h"
#include "lib/task.h"

#define DEVICES "/sys/bus/coresight/devices/"

/* Suits every sink, and an unprivileged user's limit. */
#define RING_SIZE (128 * KIB)

#define NOBODY 65534

/* @target is the folder of its selftests. */
struct pmu {
	const char *name;
	const char *target;
	bool has_filters;
};

struct module {
	const char *name;
	const char *path;
	void *image;
	size_t size;
};

#define MAX_PMUS 2
extern struct pmu pmus[MAX_PMUS];
extern unsigned int nr_pmus;
#define for_each_pmu(pmu) for (pmu = pmus; pmu < pmus + nr_pmus; pmu++)

/* In an order in which they can be unloaded. */
extern struct module modules[];
extern unsigned int nr_modules;

extern cpu_set_t cpus;

/* Also lets any user trace their own tasks, until the test ends. */
void drivers_read(void);

/* These two return 0 or a negative errno. */
int module_load(const struct module *module);
int module_unload(const struct module *module);
void modules_restore(void);

/* An event of this thread that takes samples or trace as soon as it is mapped and enabled. */
struct perf_event_attr plain_attr(const struct pmu *pmu);

/* Keeps the CPU busy in user space. code_filter() is a range around it. */
void work(unsigned long turns);
const char *code_filter(void);

/* Nothing is held, and a recording on each of the thread's CPUs is exact. */
void expect_sound(const struct pmu *pmu);

#endif
