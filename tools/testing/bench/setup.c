// SPDX-License-Identifier: GPL-2.0
/*
 * Runs on the board. For each number of CPUs in its arguments, opens, maps and closes the events of
 * "perf record PROGRAM", and prints: CPUs, microseconds to set up, to tear down, and KiB held.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "../selftests/lib/event.h"
#include "../selftests/lib/expect.h"
#include "../selftests/lib/memory.h"
#include "../selftests/lib/task.h"

#define ROUNDS 5

/* The smallest ring for which the in-tree driver gives a sink a buffer of the ring's size. */
#define AUX_SIZE MIB

enum figure {
	SET_UP,
	TEAR_DOWN,
	MEMORY,
	NR_FIGURES
};

static struct event events[CPU_SETSIZE];

static long microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void measure(int nr_cpus, long figures[NR_FIGURES][ROUNDS], int round)
{
	struct perf_event_attr attr = event_attr("cs_etm");
	/* The perf core's own pages: the AUX ring, one of data and one of control. */
	long rings = nr_cpus * (AUX_SIZE + 2 * getpagesize()), unused, start;

	attr.inherit = 1;
	attr.enable_on_exec = 1;
	/* What the last round frees after a grace period must not count in this one. */
	usleep(200 * 1000);
	unused = free_memory();

	start = microseconds();
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		expect_eq(event_open(&events[cpu], &attr, THIS_THREAD, cpu), 0);
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		event_map(&events[cpu], 0, AUX_SIZE, false);
	figures[SET_UP][round] = microseconds() - start;
	figures[MEMORY][round] = (unused - free_memory() - rings) / 1024;

	start = microseconds();
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		event_close(&events[cpu]);
	figures[TEAR_DOWN][round] = microseconds() - start;
}

static int compare(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

int main(int argc, char **argv)
{
	pin(0);
	/* Work that a driver leaves to a kernel thread then runs at once, and is counted. */
	expect(!sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){}));

	for (int i = 1; i < argc; i++) {
		int nr_cpus = strtol(argv[i], NULL, 10);
		long figures[NR_FIGURES][ROUNDS];

		for (int round = 0; round < ROUNDS; round++)
			measure(nr_cpus, figures, round);
		printf("%d", nr_cpus);
		for (int figure = 0; figure < NR_FIGURES; figure++) {
			qsort(figures[figure], ROUNDS, sizeof(long), compare);
			printf(" %ld", figures[figure][ROUNDS / 2]);
		}
		putchar('\n');
	}
	return 0;
}
