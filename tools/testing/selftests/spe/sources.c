// SPDX-License-Identifier: GPL-2.0
/*
 * A pointer chase sized for a level of cache is attributed to that level, by the PMU's caps.
 * The sizes suit a Neoverse core. For others, set SPE_L2_KIB and the like.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/profile.h"
#include "lib/work.h"

static const struct level {
	const char *source, *variable;
	size_t kib;
} levels[] = {
	{ "l1d", "SPE_L1D_KIB", 16 },
	{ "l2", "SPE_L2_KIB", 192 },
	{ "system-cache", "SPE_SYSTEM_CACHE_KIB", 3 * 1024 },
	{ "dram", "SPE_DRAM_KIB", 64 * 1024 },
}, *level;

static void **chain;
static size_t links;

static void warm_up(void)
{
	chain = chase(chain, links);
}

static void run_chase(void)
{
	chain = chase(chain, 300000);
}

static void chase_is_attributed(void)
{
	const char *encoding = read_text(text(PMUS "%s/data_source", pmu));
	const char *chosen = getenv(level->variable);
	size_t size = (chosen ? strtoul(chosen, NULL, 0) : level->kib) * KIB;
	struct perf_event_attr attr = attr_with("load_filter", "jitter");
	size_t loads = 0, right = 0;
	struct profile profile;

	pin(sched_getcpu());
	chain = make_chain(size);
	links = size / 64;

	/* The board's caches fill only while SPE is on. */
	profile_of(&attr, warm_up);
	profile = profile_of(&attr, run_chase);
	for_each_sample(sample, profile) {
		if (sample->pc != (uintptr_t)chase)
			continue;
		loads++;
		right += !!strstr(encoding, text("0x%lx=%s", sample->source, level->source));
	}
	expect_that(loads, >=, 100);
	expect_that(right, >=, loads * 8 / 10);
}

int main(void)
{
	begin_cases();
	require_spe();
	require(pmu_has("caps/data_source_0"), "an encoding of data sources");
	for (level = levels; level < levels + ARRAY_SIZE(levels); level++)
		run_case(chase_is_attributed, "a chase sized for %s is served from there",
			 level->source);
	finish_cases();
}
