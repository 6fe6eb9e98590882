// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "walk.h"

#define DEBUGFS "/sys/kernel/debug/"

/* Caches make the number of allocations vary, so one run that ends early may not be the last. */
#define CLEAN_RUNS 3

static const char *const knobs[] = {
	DEBUGFS "failslab/verbose",
	DEBUGFS "failslab/ignore-gfp-wait",
	DEBUGFS "fail_page_alloc/verbose",
	DEBUGFS "fail_page_alloc/ignore-gfp-wait",
	DEBUGFS "fail_page_alloc/ignore-gfp-highmem",
	DEBUGFS "fail_page_alloc/min-order",
};

static int countdown;
static unsigned int nth;
static bool injected;

void require_injection(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(knobs); i++)
		require(exists(knobs[i]), "CONFIG_FAILSLAB and CONFIG_FAIL_PAGE_ALLOC");
	for (unsigned int i = 0; i < ARRAY_SIZE(knobs); i++)
		write_for_now(knobs[i], "0");
}

static void set_stack_filter(const char *bound, unsigned long address)
{
	static const char *const injectors[] = { DEBUGFS "failslab", DEBUGFS "fail_page_alloc" };

	for (unsigned int i = 0; i < ARRAY_SIZE(injectors); i++) {
		const char *knob = text("%s/%s", injectors[i], bound);

		require(exists(knob), "CONFIG_FAULT_INJECTION_STACKTRACE_FILTER");
		write_for_now(knob, text("%#lx", address));
	}
}

void inject_only_for_modules(void)
{
	struct symbol bus_register = kernel_symbol("bus_register");
	unsigned long kernel = kernel_symbol("_stext").start;

	/* Modules lie together, on one side of the kernel. */
	if (kernel_symbol("cleanup_module").start < kernel)
		set_stack_filter("require-end", kernel);
	else
		set_stack_filter("require-start", kernel_symbol("_etext").start);
	/* When it fails half-way, it unregisters a lock key that it has not yet registered. */
	set_stack_filter("reject-start", bus_register.start);
	set_stack_filter("reject-end", bus_register.end);
}

static void set_countdown(unsigned int count)
{
	char digits[16];

	expect(pwrite(countdown, digits, sprintf(digits, "%u", count), 0) > 0);
}

void arm(void)
{
	set_countdown(nth);
}

void disarm(void)
{
	char digits[16] = {};

	expect(pread(countdown, digits, sizeof(digits) - 1, 0) > 0);
	set_countdown(0);
	injected = !strcmp(digits, "0\n");
}

static void tell_place(int status, void *unused)
{
	if (status)
		printf("# at allocation %u\n", nth);
}

/* Those that modules have made of pages, which kmemleak does not follow. */
static unsigned int count_views(void)
{
	return occurrences(read_text("/proc/vmallocinfo"), "] vmap");
}

void walk(const struct pmu *pmu, pid_t victim, bool (*try)(void))
{
	unsigned int stride = atoi(getenv("STRIDE") ?: "1"), failed = 0, harmful = 0;
	unsigned int views = count_views();

	expect(stride);
	pin(nth_cpu(&cpus, 0));
	on_exit(tell_place, NULL);
	countdown = open(text("/proc/%d/fail-nth", victim), O_RDWR);
	expect(countdown >= 0);
	nth = 1;
	for (unsigned int clean = 0; clean < CLEAN_RUNS; nth += stride) {
		bool harmed;

		allow_seconds(0);
		harmed = try();
		expect(injected || !harmed);
		expect_eq(count_views(), views);
		expect_sound(pmu);
		clean = injected ? 0 : clean + 1;
		failed += injected;
		harmful += harmed;
	}
	printf("# %u allocations failed, and %u of them did harm\n", failed, harmful);
	expect(harmful);
}
