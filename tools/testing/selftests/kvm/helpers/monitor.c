// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: monitor GUESTS KERNEL_ADDRESS IMAGE
 *
 * Runs each guest on a thread of its own, all on one CPU, with a loop of the host's after each of
 * the guest's. Prints the taken branches of all loops, as "tid,machine,el,from,to count".
 *
 * Its set-up would be most of the trace, so it turns perf on and off by the FIFOs "control" and "ack".
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../lib/code.h"
#include "../lib/guest.h"
#include "lib/expect.h"
#include "lib/task.h"

#define KERNEL_RUNS 2
#define ALL_RUNS    (KERNEL_RUNS * (USER_RUNS + 1))
#define HOST_COUNT  300

static void print_loop(const char *machine, int el, unsigned long from, unsigned long to,
		       unsigned long taken)
{
	printf("%d,%s,%d,%#lx,%#lx %lu\n", gettid(), machine, el, from, to, taken);
}

static void *run(void *argument)
{
	const struct guest *guest = argument;
	unsigned long user = guest->user_page, kernel = guest->kernel_page;

	for (int i = 0; i < ALL_RUNS; i++) {
		guest_run_one_loop(guest);
		host_loop(HOST_COUNT);
		sched_yield();
	}
	print_loop("host", 0, user + USER_BRANCH, user + HOST_TARGET, ALL_RUNS * (HOST_COUNT - 1));
	print_loop("guest", 0, user + USER_BRANCH, user + USER_TARGET,
		   KERNEL_RUNS * USER_RUNS * (guest->user_count - 1));
	print_loop("guest", 1, kernel + KERNEL_BRANCH, kernel + KERNEL_TARGET,
		   KERNEL_RUNS * (guest->kernel_count - 1));
	return NULL;
}

static void tell_perf(const char *command)
{
	int control = open("control", O_WRONLY), ack = open("ack", O_RDONLY);
	char answer[8];

	expect(dprintf(control, "%s\n", command) > 0 && read(ack, answer, sizeof(answer)) > 0);
	expect(!close(control) && !close(ack));
}

int main(int argc, char **argv)
{
	struct guest first = { (unsigned long)host_loop, .user_count = 1001, .kernel_count = 702 };
	struct guest second;
	pthread_t thread;
	bool both;

	expect_eq(argc, 4);
	both = atoi(argv[1]) == 2;
	first.kernel_page = strtoul(argv[2], NULL, 16) & -GUEST_PAGE;
	second = (struct guest){ first.user_page, first.kernel_page, 503, 904 };
	guest_write_image(&first, argv[3]);
	guest_create(&first);
	guest_create(&second);
	pin(sched_getcpu());
	tell_perf("enable");
	expect(!both || !pthread_create(&thread, NULL, run, &second));
	run(&first);
	expect(!both || !pthread_join(thread, NULL));
	tell_perf("disable");
	return 0;
}
