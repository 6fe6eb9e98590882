// SPDX-License-Identifier: GPL-2.0
/* Programs for tracewell catch, which know nothing of it. The first argument chooses one. */
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define THREADS	   3
#define SLOW_US	   1000000
#define BUSY_TURNS 300000 /* their trace is several times as large as a small ring */
#define kept_whole __attribute__((__noipa__))

static _Atomic int next_request;
static int nr_requests;
static jmp_buf escape;

static void no_tail_call(void)
{
	asm volatile("");
}

static kept_whole void tick(void)
{
}

static kept_whole void spin(long turns)
{
	while (turns--)
		tick();
}

static kept_whole void rebuild_index(void)
{
	usleep(SLOW_US);
	printf("slow %d\n", gettid());
	fflush(stdout);
}

static kept_whole void handle_request(int request)
{
	if (request == nr_requests - 10)
		rebuild_index();
	spin(3);
	no_tail_call();
}

static void *serve(void *unused)
{
	for (int request; (request = next_request++) < nr_requests;)
		handle_request(request);
	return NULL;
}

static void *wait_and_serve(void *barrier)
{
	pthread_barrier_wait(barrier);
	return serve(NULL);
}

/* One thread starts before the line of input, and so before catch attaches. The others start after. */
static int run_server(void)
{
	pthread_t threads[THREADS];
	pthread_barrier_t barrier;

	pthread_barrier_init(&barrier, NULL, THREADS);
	for (int i = 0; i < THREADS; i++) {
		pthread_create(&threads[i], NULL, wait_and_serve, &barrier);
		if (!i && (puts("ready") < 0 || fflush(stdout) || getchar() == EOF))
			return 1;
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return puts("served") < 0;
}

static kept_whole int rare_event(int number)
{
	return number + 1;
}

static kept_whole void after_event(long turns)
{
	while (turns--)
		tick();
}

/* The inner calls return to where the outer one will. */
static kept_whole void descend(int depth, void (*again)(int depth));

static kept_whole void step_down(int depth)
{
	descend(depth, step_down);
	no_tail_call();
}

static kept_whole void descend(int depth, void (*again)(int depth))
{
	if (depth)
		again(depth - 1);
	usleep(SLOW_US / 4);
}

static kept_whole void leave_early(void)
{
	longjmp(escape, 1);
}

static kept_whole void block(void)
{
	getchar();
	no_tail_call();
}

static kept_whole void dispatch(void (*callback)(void))
{
	callback();
	no_tail_call();
}

static kept_whole void fill(char *to, size_t size)
{
	memset(to, 'D', size);
}

/* The return address that it overwrites is its caller's. */
static kept_whole void copy_name(void)
{
	char name[16];

	fill(name, 256);
	no_tail_call();
}

static kept_whole void parse_header(void)
{
	copy_name();
	no_tail_call();
}

static void *keep_busy(void *unused)
{
	for (;;)
		spin(BUSY_TURNS);
	return NULL;
}

static kept_whole int crash(const char *how)
{
	pthread_t thread;

	pthread_create(&thread, NULL, keep_busy, NULL);
	if (!strcmp(how, "null"))
		dispatch(NULL);
	else
		parse_header();
	return 1;
}

int main(int argc, char **argv)
{
	int number = argc > 2 ? atoi(argv[2]) : 0;

	nr_requests = number;
	if (!strcmp(argv[1], "server"))
		return run_server();
	if (!strcmp(argv[1], "events")) {
		spin(BUSY_TURNS);
		for (int i = 0; i < number; i++)
			rare_event(i);
		after_event(BUSY_TURNS);
	} else if (!strcmp(argv[1], "recurse")) {
		step_down(3);
	} else if (!strcmp(argv[1], "escape")) {
		for (next_request = 0; next_request < 2; next_request++) {
			if (!setjmp(escape))
				leave_early();
			usleep(SLOW_US);
		}
	} else if (!strcmp(argv[1], "block")) {
		block();
	} else {
		return crash(argv[1]);
	}
	return 0;
}
