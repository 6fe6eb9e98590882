// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "race.h"

struct race *race;

static _Thread_local unsigned short state[3];

void seed_with(uint64_t seed)
{
	/* Seeds that are close must part at once. */
	seed = seed * 0x9e3779b97f4a7c15 >> 16;
	memcpy(state, &seed, sizeof(state));
}

uint64_t random_bits(void)
{
	uint64_t high = (uint32_t)jrand48(state);

	return high << 32 | (uint32_t)jrand48(state);
}

unsigned int below(unsigned int limit)
{
	return erand48(state) * limit;
}

bool one_in(unsigned int count)
{
	return !below(count);
}

int random_cpu(void)
{
	return nth_cpu(&cpus, below(CPU_COUNT(&cpus)));
}

void sleep_up_to(unsigned int milliseconds)
{
	usleep(below(1000 * milliseconds) * race->slowness);
}

bool count(enum operation operation, const struct pmu *pmu, bool succeeded)
{
	struct tally *tally = &race->tallies[operation][pmu ? pmu - pmus : 0];

	tally->tried++;
	tally->succeeded += succeeded;
	return succeeded;
}
