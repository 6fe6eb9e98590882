/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs each case of a test in a process of its own, so a case need not tidy up, and a failed
 * expectation just ends it. The kernel's kselftest.h reports the results.
 */
#ifndef SELFTESTS_CASE_H
#define SELFTESTS_CASE_H

#include <kselftest.h>

#include "expect.h"

/* Comes first in main(). It skips the test without root, or without our drivers. */
void begin_cases(void);

/* Skips a test for which this machine has the wrong shape. */
void require(bool suited, const char *need);

/* @verify runs after each case has ended, and can fail it too. */
void after_each_case(void (*verify)(void));

__printf(2, 3) void run_case(void (*body)(void), const char *format, ...);
__noreturn void finish_cases(void);

#endif
