// SPDX-License-Identifier: GPL-2.0
#include "live/cpus.h"
#include "live/files.h"

bool cpus_have(const struct cpus *cpus, int cpu)
{
	return cpu >= 0 && cpu < MAX_CPUS && cpus->bits[cpu / 64] & BIT(cpu % 64);
}

void cpus_add(struct cpus *cpus, int cpu)
{
	if (cpu < 0 || cpu >= MAX_CPUS || cpus_have(cpus, cpu))
		return;
	cpus->bits[cpu / 64] |= BIT(cpu % 64);
	cpus->count++;
}

int cpus_next(const struct cpus *cpus, int cpu)
{
	while (cpu < MAX_CPUS && !cpus_have(cpus, cpu))
		cpu++;
	return cpu;
}

struct cpus cpus_read(const char *path)
{
	scoped_string list = file_first_line("%s", path);
	struct cpus cpus = {};

	for (char *at = list; at && *at >= '0' && *at <= '9'; at += *at == ',') {
		u64 first = strtoul(at, &at, 10);
		u64 last = *at == '-' ? strtoul(at + 1, &at, 10) : first;

		for (; first <= min(last, MAX_CPUS - 1); first++)
			cpus_add(&cpus, (int)first);
	}
	return cpus;
}

char *cpus_list(const struct cpus *cpus)
{
	char *list = xstrdup("");

	cpus_for_each(cpu, cpus) {
		bool continues = cpus_have(cpus, cpu - 1);
		scoped_string number = xasprintf("%d", cpu);

		if (!continues)
			list = reconcat(list, list, *list ? "," : "", number, NULL);
		else if (!cpus_have(cpus, cpu + 1))
			list = reconcat(list, list, "-", number, NULL);
	}
	return list;
}

char *cpus_name(const struct cpus *cpus)
{
	char *list = cpus_list(cpus);

	return reconcat(list, cpus->count == 1 ? "CPU " : "CPUs ", list, NULL);
}
