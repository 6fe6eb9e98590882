// SPDX-License-Identifier: GPL-2.0
/*
 * The program that perf records. It takes the steps in its arguments:
 *
 *   a=N, b=N		run that loop N times
 *   paced=N		run loop a N times, at a limited rate and without sleeping
 *   cpu=N		move to that CPU
 *   tour=N		move to each CPU that it may use, and run loop a there N + CPU times
 *   together=N	run loop a N times on each CPU that it may use, all at once
 *   naps=N		N times, run loop a 1,000 times and sleep
 *   threads=N		N threads run loop a by turns; each prints its ID and its count
 *   crowd=N		N children take the later steps, all at once
 *   nap		leave the CPU and come back
 *   start, stop	pass start_mark or stop_mark
 *   fork		a child takes the later steps, and then this process does
 *   slow-copy		copy standard input to standard output, as to a slow disk
 *   give=F, take=F	sleep until another process does the opposite on the FIFO F
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../lib/loops.h"
#include "lib/expect.h"
#include "lib/task.h"

/* A few megabytes of trace a second, which is well within what the manual promises of an ETF. */
#define TURNS_PER_MS 2000

static _Atomic bool rang;

static void ring(int number)
{
	rang = true;
}

/*
 * It waits for a timer, not for the clock. So where interrupts come late, as under an emulator on
 * a busy host, the loop is held up with the driver's timer.
 */
static void paced(unsigned long count)
{
	signal(SIGALRM, ring);
	while (count) {
		unsigned long turns = count < TURNS_PER_MS ? count : TURNS_PER_MS;

		rang = false;
		ualarm(1000, 0);
		loop_a(turns);
		count -= turns;
		while (!rang)
			;
	}
}

static void tour(unsigned long count)
{
	cpu_set_t allowed = allowed_cpus();

	for_each_cpu(cpu, &allowed) {
		pin(cpu);
		loop_a(count + cpu);
	}
}

static void together(unsigned long count)
{
	cpu_set_t allowed = allowed_cpus();

	for_each_cpu(cpu, &allowed) {
		if (fork())
			continue;
		pin(cpu);
		loop_a(count);
		exit(0);
	}
	for_each_cpu(cpu, &allowed)
		expect(child_passed(-1));
}

static void naps(unsigned long count)
{
	while (count--) {
		loop_a(1000);
		nap();
	}
}

static void *take_turns(void *unused)
{
	unsigned long turns = 1000 + gettid() % 1000, rounds = 100;

	for (unsigned long round = 0; round < rounds; round++) {
		loop_a(turns);
		sched_yield();
	}
	printf("%d %lu\n", gettid(), rounds * turns);
	return NULL;
}

static void threads(unsigned long count)
{
	pthread_t thread;

	if (!count)
		return;
	expect(!pthread_create(&thread, NULL, take_turns, NULL));
	threads(count - 1);
	expect(!pthread_join(thread, NULL));
}

static void crowd(unsigned long count)
{
	for (unsigned long i = 0; i < count; i++)
		if (!fork())
			return;
	while (count--)
		expect(child_passed(-1));
	exit(0);
}

static void slow_copy(void)
{
	static char block[16 * 1024];
	size_t size;

	while ((size = fread(block, 1, sizeof(block), stdin))) {
		expect_eq(fwrite(block, 1, size, stdout), size);
		usleep(30000);
	}
}

static void child_first(void)
{
	pid_t child = fork();

	expect(!child || child_passed(child));
}

static void take_step(const char *step, const char *value)
{
	unsigned long number = strtoul(value, NULL, 10);

	if (!strcmp(step, "a") && number)
		loop_a(number);
	else if (!strcmp(step, "b") && number)
		loop_b(number);
	else if (!strcmp(step, "paced") && number)
		paced(number);
	else if (!strcmp(step, "cpu"))
		pin(number);
	else if (!strcmp(step, "tour") && number)
		tour(number);
	else if (!strcmp(step, "together") && number)
		together(number);
	else if (!strcmp(step, "naps"))
		naps(number);
	else if (!strcmp(step, "threads"))
		threads(number);
	else if (!strcmp(step, "crowd"))
		crowd(number);
	else if (!strcmp(step, "nap"))
		nap();
	else if (!strcmp(step, "start"))
		start_mark();
	else if (!strcmp(step, "stop"))
		stop_mark();
	else if (!strcmp(step, "fork"))
		child_first();
	else if (!strcmp(step, "slow-copy"))
		slow_copy();
	else if (!strcmp(step, "give"))
		expect(!close(open(value, O_WRONLY)));
	else if (!strcmp(step, "take"))
		expect(!close(open(value, O_RDONLY)));
	else
		fail("there is no step '%s'", step);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		char *value = argv[i], *step = strsep(&value, "=");

		take_step(step, value ?: "");
	}
	return 0;
}
