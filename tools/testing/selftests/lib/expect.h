/* SPDX-License-Identifier: GPL-2.0 */
/* Assertions for tests, their helpers and the benchmarks. One that fails ends the process. */
#ifndef SELFTESTS_EXPECT_H
#define SELFTESTS_EXPECT_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#endif

#define fail(format, ...) \
	(printf("# %s:%d: " format "\n", __FILE__, __LINE__, ##__VA_ARGS__), exit(EXIT_FAILURE))

#define expect(condition) ((condition) ? (void)0 : fail("expected %s", #condition))

#define expect_that(left, op, right)                                                              \
	do {                                                                                      \
		long long left_ = (left), right_ = (right);                                       \
		if (!(left_ op right_))                                                           \
			fail("expected %s %s %s, but they are %lld and %lld", #left, #op, #right, \
			     left_, right_);                                                      \
	} while (0)

#define expect_eq(left, right) expect_that(left, ==, right)

#endif
