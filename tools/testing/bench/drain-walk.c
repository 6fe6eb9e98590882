// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: drain-walk LAPS prompt|stopped CPU...
 *
 * The program that perf records. It goes round the stations LAPS times on each CPU, all at once.
 * With "stopped", it stops perf for the second quarter of the way. It prints the nanoseconds taken.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../selftests/lib/expect.h"
#include "../selftests/lib/task.h"
#include "drain-stations.h"

static long laps;
static int cpu;

static void walk(void)
{
	pin(cpu);
	stations(laps * STATIONS);
}

static void walk_past(pid_t reader)
{
	long quarter = laps / 4;

	pin(cpu);
	stations(quarter * STATIONS);
	expect(!kill(reader, SIGSTOP));
	stations(quarter * STATIONS);
	expect(!kill(reader, SIGCONT));
	stations((laps - 2 * quarter) * STATIONS);
}

int main(int argc, char **argv)
{
	struct timespec start, end;

	expect(argc >= 4);
	laps = strtol(argv[1], NULL, 10);
	expect(laps >= 4);

	clock_gettime(CLOCK_MONOTONIC, &start);
	/* The children start from this CPU, so it is the last to get busy. */
	pin(strtol(argv[3], NULL, 10));
	for (int i = 4; i < argc; i++) {
		cpu = strtol(argv[i], NULL, 10);
		spawn(walk);
		nap();
	}
	cpu = sched_getcpu();
	if (!strcmp(argv[2], "stopped"))
		walk_past(getppid());
	else
		walk();
	for (int i = 4; i < argc; i++)
		expect(child_passed(-1));
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%ld\n", (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec);
	return 0;
}
