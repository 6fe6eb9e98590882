// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/cpus.h"
#include "base/scan.h"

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

bool cpus_parse(struct cpus *cpus, const char *list)
{
	u64 first, last;

	do {
		if (!scan_number(&list, MAX_CPUS - 1, &first))
			return false;
		last = first;
		if (scan_char(&list, '-') &&
		    (!scan_number(&list, MAX_CPUS - 1, &last) || last < first))
			return false;
		for (; first <= last; first++)
			cpus_add(cpus, (int)first);
	} while (scan_char(&list, ','));
	return scan_char(&list, '\0');
}

char *cpus_list(const struct cpus *cpus)
{
	char *list = xstrdup("");

	cpus_for_each(cpu, cpus) {
		bool continues = cpus_have(cpus, cpu - 1);
		char number[16];

		sprintf(number, "%d", cpu);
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
