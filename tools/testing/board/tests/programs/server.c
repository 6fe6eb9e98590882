// SPDX-License-Identifier: GPL-2.0
/* The server of Documentation/user/recipes.rst. Its trace is larger than the ring. */
#include <signal.h>
#include <time.h>
#include <unistd.h>

#define REQUESTS     4000
#define SLOW_REQUEST 3900
#define ROWS	     5000
#define SLOW_NS	     10000000
#define BETWEEN_US   1000

[[gnu::noipa]] static void read_row(void)
{
}

[[gnu::noipa]] static void index_row(void)
{
}

[[gnu::noipa]] static void rebuild_index(void)
{
	for (int row = 0; row < ROWS; row++)
		index_row();
	usleep(2 * SLOW_NS / 1000);
}

[[gnu::noipa]] static void serve(int request)
{
	if (request == SLOW_REQUEST)
		rebuild_index();
	for (int row = 0; row < 50; row++)
		read_row();
}

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(void)
{
	for (int request = 0; request < REQUESTS; request++) {
		long long start = now();

		serve(request);
		if (now() - start > SLOW_NS)
			kill(getppid(), SIGUSR2);
		usleep(BETWEEN_US);
	}
	return 0;
}
