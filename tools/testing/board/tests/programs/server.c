// SPDX-License-Identifier: GPL-2.0
/* The server of Documentation/user/recipes.rst. Its trace is larger than the ring. */
#include <unistd.h>

#define REQUESTS     4000
#define SLOW_REQUEST 3900
#define ROWS	     5000
#define SLOW_US	     20000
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
	usleep(SLOW_US);
}

[[gnu::noipa]] static void serve(int request)
{
	if (request == SLOW_REQUEST)
		rebuild_index();
	for (int row = 0; row < 50; row++)
		read_row();
}

int main(void)
{
	for (int request = 0; request < REQUESTS; request++) {
		serve(request);
		usleep(BETWEEN_US);
	}
	return 0;
}
