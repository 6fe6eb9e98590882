// SPDX-License-Identifier: GPL-2.0
/* Each option puts into the records, or keeps out of them, what it says. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/profile.h"
#include "lib/work.h"

#define ROUNDS	400000
#define SAMPLES (ROUNDS * SPIN_OPERATIONS / PERIOD)

static uint64_t cell;
static void **chain;

static void run_spin(void)
{
	spin(&cell, ROUNDS);
}

static void run_mixture(void)
{
	spin(&cell, ROUNDS / 4);
	chase(chain, ROUNDS / 4);
}

static void run_both_levels(void)
{
	spin(&cell, ROUNDS / 10);
	for (int i = 0; i < 2000; i++)
		syscall(SYS_getppid);
}

static uint64_t counter(void)
{
	uint64_t now;

	asm volatile("isb; mrs %0, cntvct_el0" : "=r"(now));
	return now;
}

static void period_is_kept(void)
{
	struct perf_event_attr attr = attr_with();

	for (int factor = 1; factor <= 4; factor *= 4) {
		struct profile profile;

		attr.sample_period = PERIOD * factor;
		profile = profile_of(&attr, run_spin);
		expect_that(profile.count, >=, SAMPLES / factor * 9 / 10);
		expect_that(profile.count, <=, SAMPLES / factor * 11 / 10);
		for_each_sample(sample, profile)
			expect(!sample->time && !sample->physical);
	}
}

static void types_are_filtered(void)
{
	const struct {
		const char *option;
		enum op_class class;
		const char *pc;
	} types[] = {
		{ "load_filter", OP_MEMORY, spin_load },
		{ "store_filter", OP_MEMORY, spin_store },
		{ "branch_filter", OP_BRANCH, spin_branch },
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct perf_event_attr attr = attr_with(types[i].option, "jitter");
		struct profile profile = profile_of(&attr, run_spin);
		size_t in_loop = 0;

		for_each_sample(sample, profile) {
			expect_eq(sample->class, types[i].class);
			expect_eq(sample->store, types[i].pc == spin_store);
			in_loop += sample->pc == (uintptr_t)types[i].pc;
		}
		expect_that(in_loop, >=, SAMPLES / SPIN_OPERATIONS / 2);
		expect_that(in_loop, >=, profile.count * 9 / 10);
	}
}

static struct profile filtered(const char *option, uint64_t value)
{
	struct perf_event_attr attr = attr_with("load_filter", "jitter");
	struct profile profile;

	chain = make_chain(2 * MIB);
	event_set(&attr, pmu, option, value);
	profile = profile_of(&attr, run_mixture);
	expect_that(profile.count, >=, 20);
	return profile;
}

static void events_are_filtered(void)
{
	struct profile profile = filtered("event_filter", EVENT_RETIRED | EVENT_L1_REFILL);

	for_each_sample(sample, profile)
		expect((sample->events & EVENT_RETIRED) && (sample->events & EVENT_L1_REFILL));
}

static void events_are_barred(void)
{
	struct profile profile = filtered("inv_event_filter", EVENT_L1_REFILL);

	for_each_sample(sample, profile)
		expect(!(sample->events & EVENT_L1_REFILL));
}

static void latency_is_filtered(void)
{
	struct profile profile = filtered("min_latency", 30);

	for_each_sample(sample, profile)
		expect_that(sample->latency, >=, 30);
}

static void discarding_stores_nothing(void)
{
	struct perf_event_attr attr = attr_with("discard");

	expect_eq(profile_of(&attr, run_spin).count, 0);
	attr = attr_with();
	expect(profile_of(&attr, run_spin).count);
}

static uint64_t physical_address(const void *virtual)
{
	uint64_t page = getpagesize(), address = (uintptr_t)virtual, entry;
	int pagemap = open("/proc/self/pagemap", O_RDONLY);

	expect_eq(pread(pagemap, &entry, sizeof(entry), address / page * sizeof(entry)), 8);
	return (entry & ((1ULL << 55) - 1)) * page + address % page;
}

static void addresses_are_right(void)
{
	struct perf_event_attr attr = attr_with("pa_enable", "load_filter");
	bool has_pagemap = exists("/proc/self/pagemap");
	uint64_t physical = 0;
	struct profile profile;

	spin(&cell, 1);
	profile = profile_of(&attr, run_spin);
	if (has_pagemap)
		physical = physical_address(&cell);
	for_each_sample(sample, profile) {
		if (sample->pc != (uintptr_t)spin_load)
			continue;
		physical = physical ?: sample->physical;
		expect_eq(sample->virtual, (uintptr_t)&cell);
		expect_eq(sample->physical, physical);
	}
	expect(physical && profile.count);
	expect_eq(physical % getpagesize(), (uintptr_t)&cell % getpagesize());
}

static void time_is_the_counter(void)
{
	struct perf_event_attr attr = attr_with("ts_enable");
	uint64_t last = counter();
	struct profile profile = profile_of(&attr, run_spin);

	expect(profile.count);
	for_each_sample(sample, profile) {
		expect_that(sample->time, >=, last);
		last = sample->time;
	}
	expect_that(last, <=, counter());
	expect_that(last, >, profile.samples[0].time);
}

static void levels_are_excluded(void)
{
	for (int levels = 1; levels <= 3; levels++) {
		struct perf_event_attr attr = attr_with();
		size_t seen[2] = {};
		struct profile profile;

		attr.exclude_user = !(levels & 1);
		attr.exclude_kernel = !(levels & 2);
		profile = profile_of(&attr, run_both_levels);
		for_each_sample(sample, profile) {
			expect_eq(sample->el > 0, sample->pc >> 55);
			seen[sample->el > 0]++;
		}
		expect_eq(seen[0] > 0, !attr.exclude_user);
		expect_eq(seen[1] > 0, !attr.exclude_kernel);
	}
}

int main(void)
{
	begin_cases();
	require_spe();
	run_case(period_is_kept, "samples come at the period");
	run_case(types_are_filtered, "the type filters");
	run_case(events_are_filtered, "event_filter");
	run_case(latency_is_filtered, "min_latency");
	if (HAVE_CONFIG3 && pmu_has("format/inv_event_filter"))
		run_case(events_are_barred, "inv_event_filter");
	if (pmu_has("format/discard"))
		run_case(discarding_stores_nothing, "discard");
	run_case(addresses_are_right, "virtual and physical addresses");
	run_case(time_is_the_counter, "timestamps");
	run_case(levels_are_excluded, "user space, the kernel, and both");
	finish_cases();
}
