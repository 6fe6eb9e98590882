// SPDX-License-Identifier: GPL-2.0
#include <grp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "expect.h"
#include "files.h"
#include "task.h"

/* Only a hang comes near this. */
#define TIME_LIMIT_SECONDS 600

int next_cpu(const cpu_set_t *set, int after)
{
	for (int cpu = after + 1; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, set))
			return cpu;
	return -1;
}

int nth_cpu(const cpu_set_t *set, int n)
{
	for_each_cpu(cpu, set)
		if (!n--)
			return cpu;
	return -1;
}

cpu_set_t allowed_cpus(void)
{
	cpu_set_t set;

	expect(!sched_getaffinity(0, sizeof(set), &set));
	return set;
}

void allow_cpus(const cpu_set_t *set)
{
	expect(!sched_setaffinity(0, sizeof(*set), set));
}

void allow_two_cpus(int one, int other)
{
	cpu_set_t set = {};

	CPU_SET(one, &set);
	CPU_SET(other, &set);
	allow_cpus(&set);
}

void pin(int cpu)
{
	allow_two_cpus(cpu, cpu);
}

static long sleeps(void)
{
	struct rusage usage;

	expect(!getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}

/* On a slow machine a short sleep can be over before it begins. */
void nap(void)
{
	long before = sleeps();

	while (sleeps() == before)
		usleep(1000);
}

void become_user(uid_t user)
{
	enter_own_folder();
	expect(!setgroups(0, NULL) && !setgid(user) && !setuid(user));
	/* The change clears both. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, 1);
}

void allow_seconds(unsigned int seconds)
{
	alarm(seconds + TIME_LIMIT_SECONDS);
}

pid_t spawn(void (*body)(void))
{
	pid_t child;

	fflush(stdout);
	child = fork();
	expect(child >= 0);
	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	allow_seconds(0);
	body();
	exit(EXIT_SUCCESS);
}

bool child_passed(pid_t child)
{
	int status;

	child = waitpid(child, &status, 0);
	expect(child > 0);
	if (WIFSIGNALED(status))
		printf("# process %d: %s\n", child, strsignal(WTERMSIG(status)));
	return !status;
}
