/* SPDX-License-Identifier: GPL-2.0 */
/* TAP for tests in C. Each case is a process, so it need not tidy up, and a failure just ends it. */
#ifndef SELFTESTS_TAP_H
#define SELFTESTS_TAP_H

#include <stdbool.h>
#include <sys/types.h>

#define PRINTS(text, first) __attribute((format(printf, text, first)))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

#define fail(...) tap_fail(__FILE__, __LINE__, __VA_ARGS__)

#define expect(condition) ((condition) ? (void)0 : fail("expected %s", #condition))

#define expect_that(left, op, right)                                                              \
	do {                                                                                      \
		long long left_ = (left), right_ = (right);                                       \
		if (!(left_ op right_))                                                           \
			fail("expected %s %s %s, but they are %lld and %lld", #left, #op, #right, \
			     left_, right_);                                                      \
	} while (0)

#define expect_eq(left, right) expect_that(left, ==, right)

PRINTS(3, 4) _Noreturn void tap_fail(const char *file, int line, const char *format, ...);

/* Ends a test for which this machine has the wrong shape. */
void tap_require(bool suited, const char *need);

/* @verify runs after each case has ended, and can fail it too. */
void tap_after_each(void (*verify)(void));
PRINTS(2, 3) void tap_case(void (*body)(void), const char *format, ...);
int tap_finish(void);

/* Lets the calling process run for @seconds from now, on top of the usual limit. */
void tap_allow(unsigned int seconds);

/* A part of a case in a process of its own, which dies with the case. */
pid_t tap_spawn(void (*body)(void));

/* Waits for @child, or with -1 for any. */
bool tap_passed(pid_t child);

#endif
