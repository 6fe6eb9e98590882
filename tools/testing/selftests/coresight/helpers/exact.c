// SPDX-License-Identifier: GPL-2.0
/* Fails unless nothing is held, and each sink records exactly from each CPU that it is given. */
#include "coresight/lib/atoms.h"
#include "coresight/lib/claims.h"

int main(void)
{
	topology_read();
	expect_nothing_claimed();
	for (const struct sink *sink = sinks; sink < sinks + nr_sinks; sink++)
		for_each_cpu(cpu, &sink->reached_by)
			expect_exact(sink, cpu, false);
	expect_nothing_claimed();
	return 0;
}
