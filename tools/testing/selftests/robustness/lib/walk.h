/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fails each allocation of an operation in turn, or with STRIDE=N in the environment every Nth.
 * After each, nothing is held and a recording is exact. kmemleak can then tell of lost memory.
 */
#ifndef SELFTESTS_WALK_H
#define SELFTESTS_WALK_H

#include "drivers.h"

/* Ends a test on a kernel that cannot inject. */
void require_injection(void);

/*
 * Spares allocations that no module's code has asked for. Linux does not get over each of its own:
 * it warns if it cannot describe a module's tracepoints, for one.
 */
void inject_only_for_modules(void);

/*
 * Calls @try, on the first CPU, until @victim gets through the operation with no failure. @try puts
 * the operation between arm() and disarm(), and returns whether it came to harm.
 */
void walk(const struct pmu *pmu, pid_t victim, bool (*try)(void));
void arm(void);
void disarm(void);

#endif
