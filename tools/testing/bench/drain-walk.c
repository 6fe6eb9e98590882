// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: drain-walk LAPS prompt|stopped CPU...
 *
 * The program that perf records. It goes round the stations LAPS times on each CPU, all at once.
 * With "stopped", it stops perf for the second quarter of the way.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../selftests/lib/event.h"
#include "../selftests/lib/expect.h"
#include "../selftests/lib/task.h"
#include "drain-stations.h"

#define TURN_NS 400000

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

/* Had perf started there, a thread's event would know no other CPU. */
static void move_to_first_cpu(pid_t reader)
{
	cpu_set_t first = {};

	CPU_SET(0, &first);
	expect(!sched_setaffinity(reader, sizeof(first), &first));
}

/*
 * Under --icount the CPUs take turns, each until the next timer of any. With only the tick, a reader
 * that has been woken could wait for milliseconds, as it would not on a CPU of its own. Beside
 * several busy CPUs it needs the long turns instead: it writes slower than three of them trace.
 */
static void keep_turns_short(void)
{
	struct perf_event_attr attr = event_attr("software");
	struct event timer;

	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.sample_period = TURN_NS;
	expect_eq(event_open(&timer, &attr, ANY_THREAD, 0), 0);
	event_enable(&timer);
}

int main(int argc, char **argv)
{
	expect(argc >= 4);
	laps = strtol(argv[1], NULL, 10);
	expect(laps >= 4);
	move_to_first_cpu(getppid());
	if (argc == 4)
		keep_turns_short();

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
	return 0;
}
