// SPDX-License-Identifier: GPL-2.0
/* Prints the nanoseconds that a call of an empty function takes, or of one with a system call. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define CALLS 10000

[[gnu::noipa]] static void watched(void)
{
#ifdef SYSTEM_CALL
	getppid();
#endif
}

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(void)
{
	long long start = now();

	for (int i = 0; i < CALLS; i++)
		watched();
	return printf("%lld\n", (now() - start) / CALLS) < 0;
}
