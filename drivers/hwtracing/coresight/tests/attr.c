// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "../perf/attr.h"

#define RANGE(from, bytes) \
	{ .action = PERF_ADDR_FILTER_ACTION_FILTER, .offset = from, .size = bytes }
#define START(at) { .action = PERF_ADDR_FILTER_ACTION_START, .offset = at }
#define STOP(at)  { .action = PERF_ADDR_FILTER_ACTION_STOP, .offset = at }

static void expect_cause(struct kunit *test, const char *cause, const char *word)
{
	KUNIT_EXPECT_TRUE_MSG(test, cause && strstr(cause, word), "\"%s\" lacks \"%s\"", cause,
			      word);
}

static void options_and_levels_carry_over(struct kunit *test)
{
	const struct perf_event_attr attr = {
		.config = BIT(8) | BIT(12) | BIT(28) | BIT(29),
		.config2 = 0xabcd,
		.config3 = 0xfff,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.exclude_guest = 1,
	};
	struct tw_config config;

	KUNIT_ASSERT_NULL(test, tw_attr_to_config(&attr, &config));
	KUNIT_EXPECT_EQ(test, config.options, attr.config);
	KUNIT_EXPECT_EQ(test, config.cc_threshold, 0xfff);
	KUNIT_EXPECT_TRUE(test, config.host.user && !config.host.kernel);
	KUNIT_EXPECT_FALSE(test, tw_any_level(config.guest) || config.burst_cycles);
}

static void presets_choose_the_pause(struct kunit *test)
{
	static const u16 periods[][2] = { { 0, 10000 }, { 1, 2 }, { 5, 64 }, { 9, 4096 } };

	for (unsigned int i = 0; i < ARRAY_SIZE(periods); i++) {
		struct perf_event_attr attr = { .config = periods[i][0],
						.config2 = 0xafd0ULL << 32 };
		struct tw_config config;

		KUNIT_ASSERT_NULL(test, tw_attr_to_config(&attr, &config));
		KUNIT_EXPECT_EQ(test, config.options, 0);
		KUNIT_EXPECT_EQ(test, config.burst_cycles, 5000);
		KUNIT_EXPECT_EQ(test, config.burst_period, periods[i][1]);
	}
}

static void an_interval_needs_timestamps_and_no_bursts(struct kunit *test)
{
	struct perf_event_attr attr = { .config = 7 << 4 };
	struct tw_config config;

	expect_cause(test, tw_attr_to_config(&attr, &config), "add timestamp");
	attr.config |= BIT(28);
	KUNIT_ASSERT_NULL(test, tw_attr_to_config(&attr, &config));
	KUNIT_EXPECT_EQ(test, config.timestamp_interval, 7);
	attr.config2 = 0xafd0ULL << 32;
	expect_cause(test, tw_attr_to_config(&attr, &config), "autofdo");
}

static void an_old_perf_gets_the_register_with_the_thread(struct kunit *test)
{
	static const struct {
		bool vhe, privileged, guest;
		u32 asked, given;
	} rows[] = {
		{ false, true, false, BIT(14), BIT(14) },
		{ true, false, false, BIT(14), BIT(15) },
		{ true, false, false, BIT(14) | BIT(15), BIT(15) },
		{ true, false, true, BIT(14), BIT(15) },
		{ true, true, true, BIT(14), BIT(14) | BIT(15) },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(rows); i++) {
		struct tw_config config = { rows[i].asked, .host.kernel = true,
					    .guest.kernel = rows[i].guest };
		const char *cause = NULL;

		KUNIT_EXPECT_EQ(test,
				tw_confine_config(&config, rows[i].vhe, rows[i].privileged, &cause),
				0);
		KUNIT_EXPECT_EQ(test, config.options, rows[i].given);
	}
}

static void guests_need_vhe_and_privilege(struct kunit *test)
{
	static const struct {
		bool vhe, privileged, host;
		u32 options;
		int err;
		const char *word;
	} rows[] = {
		{ true, true, true },
		{ true, true, false, BIT(14) },
		{ true, false, true, 0, 0, "CAP_PERFMON" },
		{ true, false, false, 0, -EACCES, "CAP_PERFMON" },
		{ true, false, false, BIT(14), -EACCES, "CAP_PERFMON" },
		{ false, true, true, BIT(14), 0, "VHE" },
		{ false, true, false, 0, -ENXIO, "VHE" },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(rows); i++) {
		struct tw_config config = { rows[i].options, .host = { rows[i].host, rows[i].host },
					    .guest.user = true };
		const char *cause = NULL;

		KUNIT_EXPECT_EQ(test,
				tw_confine_config(&config, rows[i].vhe, rows[i].privileged, &cause),
				rows[i].err);
		if (rows[i].word)
			expect_cause(test, cause, rows[i].word);
		if (!rows[i].err)
			KUNIT_EXPECT_EQ(test, config.guest.user, !rows[i].word);
	}
}

static void guest_that_would_pass_for_the_host_is_left_out(struct kunit *test)
{
	static const struct {
		struct tw_config config;
		bool keeps_guest_user;
	} rows[] = {
		{ { .host = { true, true }, .guest = { true, true } }, true },
		{ { .guest.user = true }, true },
		{ { .host.user = true, .guest.user = true } },
		{ { .host = { true, true }, .guest = { true, true }, .burst_cycles = 1 } },
		{ { .host = { true, true }, .guest = { true, true }, .nr_filters = 1 } },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(rows); i++) {
		struct tw_config config = rows[i].config;
		const char *cause = NULL;

		KUNIT_EXPECT_EQ(test, tw_confine_config(&config, true, true, &cause), 0);
		KUNIT_EXPECT_EQ(test, config.guest.user, rows[i].keeps_guest_user);
		KUNIT_EXPECT_EQ(test, config.guest.kernel, rows[i].config.guest.kernel);
		KUNIT_EXPECT_EQ(test, !cause, rows[i].keeps_guest_user);
	}
}

static void nothing_is_dropped_in_silence(struct kunit *test)
{
	static const struct {
		struct perf_event_attr attr;
		const char *word;
	} refused[] = {
		{ { .config = 1 }, "preset" },
		{ { .config2 = BIT_ULL(32) }, "configid" },
		{ { .config = 10, .config2 = 0xafd0ULL << 32 }, "1 to 9" },
		{ { .config = BIT(9) }, "unknown" },
		{ { .config = BIT_ULL(40) }, "unknown" },
		{ { .config1 = 8 }, "unknown" },
		{ { .config1 = 5 }, "unknown" },
		{ { .config1 = 3 }, "contradict" },
		{ { .config3 = 0x1000 }, "unknown" },
		{ { .exclude_host = 1, .exclude_guest = 1 }, "guests" },
		{ { .exclude_idle = 1 }, "idle" },
		{ { .exclude_user = 1, .exclude_kernel = 1 }, "both" },
		{ { .sample_type = PERF_SAMPLE_BRANCH_STACK }, "branch stacks" },
	};
	struct tw_config config;

	for (unsigned int i = 0; i < ARRAY_SIZE(refused); i++)
		expect_cause(test, tw_attr_to_config(&refused[i].attr, &config), refused[i].word);
}

static const char *convert(struct perf_addr_filter *filters, unsigned int count,
			   const struct perf_addr_filter_range *ranges, struct tw_config *config)
{
	LIST_HEAD(list);

	for (unsigned int i = 0; i < count; i++)
		list_add_tail(&filters[i].entry, &list);
	return tw_filters_to_config(&list, ranges, config);
}

static void range_ends_at_its_last_byte(struct kunit *test)
{
	const struct perf_addr_filter_range mapped[] = { { 0xaaaa0100, 0x40 }, { 0, 0 } };
	struct perf_addr_filter filters[] = { RANGE(0x100, 0x40), RANGE(0x200, 4) };
	struct tw_config config;

	KUNIT_ASSERT_NULL(test, convert(filters, 2, mapped, &config));
	KUNIT_EXPECT_EQ(test, config.nr_filters, 2);
	KUNIT_EXPECT_EQ(test, config.filters[0].first, 0xaaaa0100);
	KUNIT_EXPECT_EQ(test, config.filters[0].last, 0xaaaa013f);
	/* One that is not mapped must not wrap around to cover everything. */
	KUNIT_EXPECT_EQ(test, config.filters[1].last, 0);
	KUNIT_EXPECT_TRUE(test, config.started);
}

static void trace_waits_only_for_a_start_filter(struct kunit *test)
{
	struct perf_addr_filter filters[] = { STOP(0x200), START(0x100) };
	struct tw_config config;

	KUNIT_ASSERT_NULL(test, convert(filters, 1, NULL, &config));
	KUNIT_EXPECT_TRUE(test, config.started);
	KUNIT_ASSERT_NULL(test, convert(filters, 2, NULL, &config));
	KUNIT_EXPECT_FALSE(test, config.started);
}

static void bad_filters_are_refused(struct kunit *test)
{
	struct perf_addr_filter mixed[] = { RANGE(0x100, 4), START(0x100) };
	struct perf_addr_filter wraps = RANGE(-4UL, 8), sized = START(0x100), many[9];
	struct tw_config config;

	sized.size = 4;
	for (unsigned int i = 0; i < ARRAY_SIZE(many); i++)
		many[i] = mixed[0];
	expect_cause(test, convert(mixed, 2, NULL, &config), "do not mix");
	expect_cause(test, convert(&wraps, 1, NULL, &config), "end of memory");
	expect_cause(test, convert(&sized, 1, NULL, &config), "one address");
	expect_cause(test, convert(many, 9, NULL, &config), "at most 8");
	KUNIT_EXPECT_NULL(test, convert(many, 8, NULL, &config));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(options_and_levels_carry_over),
	KUNIT_CASE(guest_that_would_pass_for_the_host_is_left_out),
	KUNIT_CASE(nothing_is_dropped_in_silence),
	KUNIT_CASE(range_ends_at_its_last_byte),
	KUNIT_CASE(trace_waits_only_for_a_start_filter),
	KUNIT_CASE(presets_choose_the_pause),
	KUNIT_CASE(an_interval_needs_timestamps_and_no_bursts),
	KUNIT_CASE(an_old_perf_gets_the_register_with_the_thread),
	KUNIT_CASE(guests_need_vhe_and_privilege),
	KUNIT_CASE(bad_filters_are_refused),
	{},
};

static struct kunit_suite suite = { .name = "tracewell-attr", .test_cases = cases };
kunit_test_suite(suite);
