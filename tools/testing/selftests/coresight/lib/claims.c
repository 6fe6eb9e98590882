// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "claims.h"
#include "lib/files.h"

static unsigned int read_claims(const struct sink *sink, struct claim *by_cpu)
{
	char *rest = read_text(sink_file(sink, "trace_ids")), *line;
	unsigned int count = 0, cpu;
	struct claim claim;

	for (; *(line = strsep(&rest, "\n")); count++) {
		expect(sscanf(line, "%x %u %u", &claim.id, &cpu, &claim.users) == 3);
		expect(claim.id && claim.id < ID_END && claim.users);
		expect(cpu < CPU_SETSIZE && !by_cpu[cpu].id);
		by_cpu[cpu] = claim;
	}
	return count;
}

struct claim claim_of(const struct sink *sink, int cpu)
{
	struct claim by_cpu[CPU_SETSIZE] = {};

	read_claims(sink, by_cpu);
	return by_cpu[cpu];
}

unsigned int ids_held(const struct sink *sink)
{
	struct claim by_cpu[CPU_SETSIZE] = {};

	return read_claims(sink, by_cpu);
}

void expect_nothing_claimed(void)
{
	static const char *const drivers[] = { "etm4", "links", "smb", "tmc", "trbe" };

	for (unsigned int i = 0; i < nr_sinks; i++)
		expect_text(read_text(sink_file(&sinks[i], "trace_ids")), "");
	for_each_cpu(cpu, &cpus)
		expect_text(read_text(source_file(cpu, "users")), "");
	for (unsigned int i = 0; i < ARRAY_SIZE(drivers); i++) {
		const char *references = text("/sys/module/tracewell_%s/refcnt", drivers[i]);

		/* A driver that is built in has none. */
		if (exists(references))
			expect_eq(read_number(references), 0);
	}
}

void begin_test(void)
{
	topology_read();
	after_each_case(expect_nothing_claimed);
}
