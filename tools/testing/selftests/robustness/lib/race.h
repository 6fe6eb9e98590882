/* SPDX-License-Identifier: GPL-2.0 */
/* What the stress test's processes share. Each makes its own random choices from the seed. */
#ifndef SELFTESTS_RACE_H
#define SELFTESTS_RACE_H

#include "drivers.h"

/* Those before NR_EVENT_OPERATIONS are counted for each PMU. */
enum operation {
	OPEN,
	MAP,
	ENABLE,
	RECORD,
	SNAPSHOT,
	FORK,
	DISABLE,
	UNMAP,
	CLOSE,
	FILTER,
	WAIT,
	NR_EVENT_OPERATIONS,
	KILL = NR_EVENT_OPERATIONS,
	OFFLINE,
	ONLINE,
	UNLOAD,
	LOAD,
	SET,
	CAPTURE,
	READ_CAPTURE,
	NR_OPERATIONS
};

/*
 * These shut each other out, so the one with most callers would starve the others. They take turns
 * at being favoured, and the others go on trying now and then.
 */
enum turn {
	TASK_EVENTS,
	CPU_EVENTS,
	SYSFS,
	MODULES,
	NR_TURNS
};

struct tally {
	_Atomic unsigned long tried, succeeded;
};

struct race {
	/* Draws out each turn and pause, or a slow kernel would do little but take CPUs offline. */
	unsigned int slowness;
	_Atomic enum turn turn;
	_Atomic bool over;
	struct tally tallies[NR_OPERATIONS][MAX_PMUS];
};

extern struct race *race;

/* For the calling thread. */
void seed_with(uint64_t seed);
uint64_t random_bits(void);
unsigned int below(unsigned int limit);
bool one_in(unsigned int count);
int random_cpu(void);
void sleep_up_to(unsigned int milliseconds);

/* Returns @succeeded. @pmu is NULL for an operation that belongs to none. */
bool count(enum operation operation, const struct pmu *pmu, bool succeeded);

/* Does random things to events in two threads, until it is killed. */
void recorder(void);

/* Each does one random thing, and then sleeps. */
void disturb_cpus(void);
void disturb_modules(void);
void disturb_sysfs(void);

/* Brings back the CPUs and the modules, and ends all capture. */
void calm_down(void);

#endif
