// SPDX-License-Identifier: GPL-2.0
/*
 * Two threads count on two CPUs. Neither touches the other's counters, but those in "crowded" lie
 * in one cache line, while those in "spacious" have a line each. It prints the shared line.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

#include "lib/expect.h"
#include "lib/task.h"

#define THREADS 2
#define ROUNDS	500000

static struct stats {
	_Alignas(128) uint64_t hits;
	uint64_t misses;
} crowded;

static _Alignas(128) uint64_t spacious[THREADS][16];

static __attribute__((__noipa__)) void count_crowded(uint64_t *counter)
{
	++*counter;
}

static __attribute__((__noipa__)) void count_spacious(uint64_t *counter)
{
	++*counter;
}

static unsigned int finished;
static cpu_set_t cpus;

/* Each goes on until both have done their rounds, so that they overlap however they are run. */
static void *count(void *argument)
{
	uintptr_t self = (uintptr_t)argument;

	pin(nth_cpu(&cpus, self));
	for (uint64_t round = 1; __atomic_load_n(&finished, __ATOMIC_RELAXED) < THREADS; round++) {
		count_crowded(self ? &crowded.misses : &crowded.hits);
		count_spacious(spacious[self]);
		if (round == ROUNDS)
			__atomic_add_fetch(&finished, 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

int main(void)
{
	pthread_t other;

	cpus = allowed_cpus();
	if (CPU_COUNT(&cpus) < THREADS) {
		fputs("false-sharing: it needs two CPUs\n", stderr);
		return 1;
	}
	expect(!pthread_create(&other, NULL, count, (void *)1));
	count(NULL);
	expect(!pthread_join(other, NULL));
	printf("%p\n", &crowded);
	return 0;
}
