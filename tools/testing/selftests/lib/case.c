// SPDX-License-Identifier: GPL-2.0
#include "case.h"
#include "files.h"
#include "task.h"

static void (*after_each)(void);

void begin_cases(void)
{
	ksft_print_header();
	require(!geteuid(), "root");
	require(find_files("/sys/bus/platform/drivers/tracewell-*").gl_pathc,
		"Tracewell's drivers");
}

void require(bool suited, const char *need)
{
	if (!suited)
		ksft_exit_skip("it needs %s\n", need);
}

void after_each_case(void (*verify)(void))
{
	after_each = verify;
}

void run_case(void (*body)(void), const char *format, ...)
{
	bool passed = child_passed(spawn(body));
	va_list args;
	char *name;

	if (after_each && !child_passed(spawn(after_each)))
		passed = false;
	va_start(args, format);
	expect(vasprintf(&name, format, args) >= 0);
	va_end(args);
	ksft_test_result(passed, "%s\n", name);
	free(name);
}

/* The plan comes last, since the machine's devices decide which cases there are. */
void finish_cases(void)
{
	if (!ksft_test_num())
		ksft_exit_fail_msg("no case ran\n");
	ksft_set_plan(ksft_test_num());
	ksft_finished();
}
