/* SPDX-License-Identifier: GPL-2.0 */
/* Sets of CPUs, and the kernel's way of writing them: 0,2-3. */
#ifndef TRACEWELL_BASE_CPUS_H
#define TRACEWELL_BASE_CPUS_H

#include "base/util.h"

#define MAX_CPUS 8192

struct cpus {
	u64 bits[MAX_CPUS / 64];
	int count;
};

/* Numbers outside 0 to MAX_CPUS - 1 are ignored. */
void cpus_add(struct cpus *cpus, int cpu);
bool cpus_have(const struct cpus *cpus, int cpu);

/* The first CPU from @cpu on, or MAX_CPUS. */
int cpus_next(const struct cpus *cpus, int cpu);

#define cpus_for_each(cpu, cpus) \
	for (int cpu = cpus_next(cpus, 0); cpu < MAX_CPUS; cpu = cpus_next(cpus, cpu + 1))

/* Adds those of @list, and returns whether all of it is well formed. */
bool cpus_parse(struct cpus *cpus, const char *list);

/* As "0,2-3", and as "CPUs 0,2-3" or "CPU 1". The caller frees them. */
char *cpus_list(const struct cpus *cpus);
char *cpus_name(const struct cpus *cpus);

#endif
