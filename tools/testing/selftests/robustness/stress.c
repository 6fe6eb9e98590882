// SPDX-License-Identifier: GPL-2.0
/*
 * Races recorders against each other, hotplug, module unload and sysfs. The environment gives
 * DURATION, in seconds, and may give SLOWNESS and SEED. A seed repeats each process's choices, but
 * not the timing.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lib/race.h"

#define NR_RECORDERS 3

/* A slow machine gets this much longer for each operation to succeed once. */
#define GRACE_SECONDS 400

static const char *const names[NR_OPERATIONS] = {
	[OPEN] = "open",
	[MAP] = "map",
	[ENABLE] = "enable",
	[RECORD] = "record",
	[SNAPSHOT] = "snapshot",
	[FORK] = "fork",
	[DISABLE] = "disable",
	[UNMAP] = "unmap",
	[CLOSE] = "close",
	[FILTER] = "filter",
	[WAIT] = "wait",
	[KILL] = "kill",
	[OFFLINE] = "offline",
	[ONLINE] = "online",
	[UNLOAD] = "unload",
	[LOAD] = "load",
	[SET] = "set in sysfs",
	[CAPTURE] = "capture",
	[READ_CAPTURE] = "read a capture",
};

/* A turn is drawn out a few times if its goal has not succeeded. */
#define MOST_EXTENSIONS 5

static const struct {
	unsigned int milliseconds;
	enum operation goal;
} turns[NR_TURNS] = {
	[TASK_EVENTS] = { 2000, RECORD },
	[CPU_EVENTS] = { 1200, RECORD },
	[SYSFS] = { 700, READ_CAPTURE },
	[MODULES] = { 700, LOAD },
};

static unsigned long seed, duration;
static bool can_capture;
static void (*job)(void);
static const struct pmu *pmu;

static unsigned long setting(const char *name, unsigned long otherwise)
{
	const char *value = getenv(name);
	unsigned long number;
	char rest;

	if (!value)
		return otherwise;
	if (sscanf(value, strcasestr(value, "0x") ? "%lx %c" : "%lu %c", &number, &rest) != 1)
		fail("%s is '%s', which is no number", name, value);
	return number;
}

static void start_recorder(void)
{
	expect(!setpgid(0, 0));
	recorder();
}

static void record_and_kill(void)
{
	pid_t child = spawn(start_recorder);
	int status;

	setpgid(child, child);
	seed_with(random_bits());
	sleep_up_to(one_in(4) ? 100 : 3000);
	kill(-child, SIGKILL);
	expect_eq(waitpid(child, &status, 0), child);
	expect_eq(status, SIGKILL);
	count(KILL, NULL, true);
	/* Its children hold its events too. */
	while (wait(NULL) > 0)
		;
}

static void repeat_job(void)
{
	expect(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	while (!race->over) {
		allow_seconds(0);
		job();
	}
}

static void start(void (*new_job)(void))
{
	static unsigned int started;

	job = new_job;
	seed_with(seed << 8 | started++);
	spawn(repeat_job);
}

static bool is_possible(enum operation operation, unsigned int index)
{
	if (operation < NR_EVENT_OPERATIONS)
		return (operation != FILTER && operation != WAIT) ||
		       !strcmp(pmus[index].name, "cs_etm");
	return !index && (operation < CAPTURE || can_capture);
}

static unsigned int count_lacking(bool print)
{
	unsigned int lacking = 0;

	for (unsigned int index = 0; index < nr_pmus; index++) {
		for (enum operation operation = 0; operation < NR_OPERATIONS; operation++) {
			const struct tally *tally = &race->tallies[operation][index];

			if (!is_possible(operation, index))
				continue;
			lacking += !tally->succeeded;
			if (print)
				printf("# %-10s %-15s %8lu of %8lu\n",
				       operation < NR_EVENT_OPERATIONS ? pmus[index].name : "",
				       names[operation], tally->succeeded, tally->tried);
		}
	}
	return lacking;
}

static void take_turn(void)
{
	enum operation goal = turns[race->turn].goal;
	const struct tally *tally = &race->tallies[goal][0];
	unsigned long before = tally->succeeded;

	for (int i = 0; i <= MOST_EXTENSIONS * is_possible(goal, 0) && tally->succeeded == before;
	     i++)
		usleep(1000 * turns[race->turn].milliseconds * race->slowness);
	race->turn = (race->turn + 1) % NR_TURNS;
}

static void run_race(void)
{
	void (*const disturbers[])(void) = { disturb_cpus, disturb_modules, disturb_sysfs };
	time_t end = time(NULL) + duration;
	unsigned int failed = 0;

	allow_seconds(duration + GRACE_SECONDS);
	for (unsigned int i = 0; i < NR_RECORDERS; i++)
		start(record_and_kill);
	for (unsigned int i = 0; i < ARRAY_SIZE(disturbers); i++)
		start(disturbers[i]);
	while (time(NULL) < end + (count_lacking(false) ? GRACE_SECONDS : 0))
		take_turn();
	race->over = true;
	for (unsigned int i = 0; i < NR_RECORDERS + ARRAY_SIZE(disturbers); i++)
		failed += !child_passed(-1);
	calm_down();
	expect_eq(failed, 0);
}

static void each_succeeded(void)
{
	expect_eq(count_lacking(true), 0);
}

static void is_sound(void)
{
	allow_cpus(&cpus);
	expect_sound(pmu);
}

int main(void)
{
	begin_cases();
	require(getenv("DURATION"), "DURATION in its environment");
	drivers_read();
	require(CPU_COUNT(&cpus) > 1, "two CPUs");
	seed = setting("SEED", 1);
	duration = setting("DURATION", 15);
	can_capture = find_files("/dev/tmc_*").gl_pathc;
	race = mmap(NULL, sizeof(*race), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	expect(race != MAP_FAILED);
	race->slowness = setting("SLOWNESS", 1);

	printf("# SEED=%lu DURATION=%lu\n", seed, duration);
	run_case(run_race, "each process of the race ends as it should");
	run_case(each_succeeded, "each operation succeeded at times");
	for_each_pmu(pmu)
		run_case(is_sound, "%s: nothing is held, and each CPU records exactly", pmu->name);
	finish_cases();
}
