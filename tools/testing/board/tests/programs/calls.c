// SPDX-License-Identifier: GPL-2.0
/* Calls mark() by every way of coming and going. export.test lists the stacks that result. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "mark.h"

#define THREADS 2
#define MOVES	20
#define TICK	500 /* microseconds */

#define KEPT __attribute__((noipa))
/* After a call, this keeps it from being a tail call. */
#define STAY() ({ asm volatile(""); })

static jmp_buf anchor;
static sigjmp_buf signal_anchor;
static atomic_int spinning;

static KEPT void recurse(int depth)
{
	mark();
	if (depth)
		recurse(depth - 1);
	STAY();
}

static KEPT void tail_end(void)
{
	mark();
	STAY();
}

static KEPT void tail_middle(void (*next)(void))
{
	next();
}

static KEPT void tail_start(void)
{
	mark();
	tail_middle(tail_end);
}

/* The jump passes two frames of this function, and lands in the third. */
static KEPT void dive(int depth)
{
	if (depth == 1 && setjmp(anchor)) {
		mark();
		return;
	}
	if (depth == 3)
		longjmp(anchor, 1);
	dive(depth + 1);
	mark();
	STAY();
}

static KEPT void on_signal(int number)
{
	if (number == SIGALRM && !atomic_exchange(&spinning, 0))
		return;
	mark();
	if (number == SIGUSR2)
		siglongjmp(signal_anchor, 1);
	STAY();
}

static KEPT void raiser(int number)
{
	raise(number);
	mark();
	STAY();
}

static KEPT void spin(void)
{
	for (spinning = 1; spinning;)
		;
	mark();
	STAY();
}

static KEPT void signals(void)
{
	signal(SIGUSR1, on_signal);
	signal(SIGUSR2, on_signal);
	signal(SIGALRM, on_signal);
	raiser(SIGUSR1);
	if (!sigsetjmp(signal_anchor, 1))
		raiser(SIGUSR2);
	mark();
	ualarm(TICK, TICK);
	spin();
	ualarm(0, 0);
	STAY();
}

static KEPT void move(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
	mark();
	STAY();
}

static KEPT void wander(int moves)
{
	move(moves % 2);
	if (moves > 1)
		wander(moves - 1);
	STAY();
}

static KEPT void quit(void)
{
	pthread_exit(NULL);
}

static KEPT void clean_up(int *unused)
{
	mark();
	STAY();
}

/* pthread_exit() unwinds as a thrown exception does. */
static KEPT void *worker(void *unused)
{
	int guard __attribute__((cleanup(clean_up))) = 0;

	wander(MOVES);
	quit();
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];

	recurse(3);
	tail_start();
	dive(0);
	signals();
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, worker, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	mark();
	return 0;
}
