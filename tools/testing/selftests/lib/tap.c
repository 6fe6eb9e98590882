// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tap.h"

#define EXIT_SKIP 4

/* Only a hang comes near this. */
#define TIME_LIMIT_SECONDS 600

static unsigned int cases, failures;
static void (*after_each)(void);

void tap_fail(const char *file, int line, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	printf("# %s:%d: ", file, line);
	vprintf(format, args);
	putchar('\n');
	va_end(args);
	exit(EXIT_FAILURE);
}

void tap_require(bool suited, const char *need)
{
	if (suited)
		return;
	printf("1..0 # SKIP it needs %s\n", need);
	exit(EXIT_SKIP);
}

void tap_after_each(void (*verify)(void))
{
	after_each = verify;
}

void tap_allow(unsigned int seconds)
{
	alarm(seconds + TIME_LIMIT_SECONDS);
}

pid_t tap_spawn(void (*body)(void))
{
	pid_t child;

	fflush(stdout);
	child = fork();
	expect(child >= 0);
	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	tap_allow(0);
	body();
	exit(EXIT_SUCCESS);
}

bool tap_passed(pid_t child)
{
	int status;

	child = waitpid(child, &status, 0);
	expect(child > 0);
	if (WIFSIGNALED(status))
		printf("# process %d: %s\n", child, strsignal(WTERMSIG(status)));
	return !status;
}

void tap_case(void (*body)(void), const char *format, ...)
{
	bool passed = tap_passed(tap_spawn(body));
	va_list args;

	if (after_each && !tap_passed(tap_spawn(after_each)))
		passed = false;
	failures += !passed;
	va_start(args, format);
	printf("%s %u ", passed ? "ok" : "not ok", ++cases);
	vprintf(format, args);
	putchar('\n');
	va_end(args);
}

int tap_finish(void)
{
	printf("1..%u\n", cases);
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
