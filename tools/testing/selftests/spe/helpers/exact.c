// SPDX-License-Identifier: GPL-2.0
/* Fails unless nothing is held, and each CPU gives whole records at the rate that was asked. */
#include "spe/lib/profile.h"
#include "spe/lib/work.h"

#define SAMPLES	   140
#define REFERENCES "/sys/module/tracewell_spe/refcnt"

static void expect_exact(int cpu)
{
	struct perf_event_attr attr = attr_with();
	struct profile profile;
	struct event event;
	size_t in_loop = 0;
	uint64_t cell;

	pin(cpu);
	event = open_ring(&attr, THIS_THREAD, cpu, 128 * KIB);
	event_enable(&event);
	spin(&cell, SAMPLES * PERIOD / SPIN_OPERATIONS);
	event_disable(&event);

	event_expect_rest_blank(&event);
	profile = collect(&event);
	expect(!(profile.flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)));
	for_each_sample(sample, profile) {
		expect_eq(sample->el, 0);
		in_loop += sample->pc >= (uintptr_t)spin && sample->pc <= (uintptr_t)spin_branch;
	}
	/* A CPU may sample its own operations in place of instructions. */
	expect_that(in_loop, >=, SAMPLES * 9 / 10);
	expect_that(profile.count, <=, SAMPLES * 11 / 10);
	event_close(&event);
}

int main(void)
{
	cpu_set_t cpus;

	require_spe();
	cpus = allowed_cpus();
	for_each_cpu(cpu, &cpus)
		expect_exact(cpu);
	if (exists(REFERENCES))
		expect_eq(read_number(REFERENCES), 0);
	return 0;
}
