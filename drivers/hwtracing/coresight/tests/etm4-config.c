// SPDX-License-Identifier: GPL-2.0
/* Expected values are numbers from the architecture, so that a wrong macro cannot hide. */
#include <kunit/test.h>
#include <linux/module.h>

#include "../source/etm4-config.h"

/* Every option, Secure EL0, EL1 and EL3, four comparator pairs and two counters. */
static const struct etm4_features full = {
	.idr = { [0] = 0x28000ea1,
		 [2] = 0x20001088,
		 [3] = 0x047b0004,
		 [4] = 0x11170004,
		 [5] = 0x28c70000 },
	.min_cc_threshold = 4,
	.kernel_at_el2 = true,
};

static struct etm4_program *compile(struct kunit *test, const struct etm4_features *features,
				    const struct tw_config *config)
{
	struct etm4_program *program = kunit_kmalloc(test, sizeof(*program), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, program);
	KUNIT_ASSERT_NULL(test, tw_etm4_check(features, config));
	tw_etm4_compile(features, config, 0x2a, program);
	KUNIT_EXPECT_EQ(test, program->traceidr, 0x2a);
	return program;
}

static void each_option_sets_the_bits_that_perf_expects(struct kunit *test)
{
	static const u32 bits[][2] = {
		{ 0, 0 },
		{ BIT(8), 0x8 },
		{ BIT(12), 0x10 },
		{ BIT(14), 0x40 },
		{ BIT(15), 0x8080 },
		{ BIT(28), 0x800 },
		{ BIT(29), 0x1000 },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(bits); i++) {
		struct tw_config config = { .options = bits[i][0] };

		KUNIT_EXPECT_EQ(test, compile(test, &full, &config)->configr, bits[i][1]);
	}
}

static void option_that_the_unit_lacks_is_named(struct kunit *test)
{
	static const struct {
		u32 option, idr, missing;
		const char *word;
	} lacks[] = {
		{ BIT(8), 0, BIT(5), "branch_broadcast" },
		{ BIT(12), 0, BIT(7), "cycacc" },
		{ BIT(29), 0, BIT(9), "retstack" },
		{ BIT(28), 0, GENMASK(28, 24), "timestamp" },
		{ BIT(14), 2, GENMASK(9, 5), "CONTEXTIDR_EL1" },
		{ BIT(15), 2, GENMASK(14, 10), "CONTEXTIDR_EL2" },
		{ BIT(15), 2, GENMASK(30, 29), "CONTEXTIDR_EL2" },
	};
	struct etm4_features features;
	struct tw_config config = {};

	for (unsigned int i = 0; i < ARRAY_SIZE(lacks); i++) {
		features = full;
		features.idr[lacks[i].idr] &= ~lacks[i].missing;
		config.options = 0;
		KUNIT_EXPECT_NULL(test, tw_etm4_check(&features, &config));
		config.options = lacks[i].option;
		KUNIT_EXPECT_NOT_NULL_MSG(
			test, strstr(tw_etm4_check(&features, &config) ?: "", lacks[i].word), "%s",
			lacks[i].word);
	}
	features = full;
	features.kernel_at_el2 = false;
	KUNIT_EXPECT_NOT_NULL(test, tw_etm4_check(&features, &config));
}

static void levels_follow_the_kernels(struct kunit *test)
{
	static const struct {
		bool at_el2, user, kernel;
		u32 victlr, trfcr;
	} levels[] = {
		{ true, true, false, 0x6b0201, 0x61 },	{ true, false, true, 0x3b0201, 0x62 },
		{ true, true, true, 0x2b0201, 0x63 },	{ false, true, false, 0x6b0201, 0x21 },
		{ false, false, true, 0x5b0201, 0x22 },
	};
	struct etm4_features features = full;

	for (unsigned int i = 0; i < ARRAY_SIZE(levels); i++) {
		struct tw_config config = { .host = { levels[i].user, levels[i].kernel } };
		struct etm4_program *program;

		config.started = true;
		features.kernel_at_el2 = levels[i].at_el2;
		program = compile(test, &features, &config);
		KUNIT_EXPECT_EQ(test, program->victlr, levels[i].victlr);
		KUNIT_EXPECT_EQ(test, program->trfcr, levels[i].trfcr);
	}
}

static void guests_are_parted_by_trfcr_or_by_a_restart(struct kunit *test)
{
	struct tw_config config = { .host.user = true };
	struct etm4_features features = full;

	KUNIT_EXPECT_TRUE(test, tw_etm4_needs_guest_restart(&features, &config));
	config.in_guest = true;
	KUNIT_EXPECT_EQ(test, compile(test, &features, &config)->victlr, 0x7b0001);
	config.guest = (struct tw_levels){ true, true };
	KUNIT_EXPECT_FALSE(test, tw_etm4_needs_guest_restart(&features, &config));
	KUNIT_EXPECT_EQ(test, compile(test, &features, &config)->victlr, 0x4b0001);

	features.has_trfcr = true;
	config = (struct tw_config){ .guest.user = true };
	KUNIT_EXPECT_FALSE(test, tw_etm4_needs_guest_restart(&features, &config));
	KUNIT_EXPECT_EQ(test, compile(test, &features, &config)->victlr, 0x6b0001);
	KUNIT_EXPECT_EQ(test, compile(test, &features, &config)->trfcr, 0x60);
	KUNIT_EXPECT_EQ(test, compile(test, &features, &config)->guest_trfcr, 0x61);
	features.kernel_at_el2 = false;
	KUNIT_EXPECT_TRUE(test, tw_etm4_needs_guest_restart(&features, &config));
}

static void bursts_take_two_counters_and_keep_their_phase(struct kunit *test)
{
	struct tw_config config = { .burst_cycles = 5000, .burst_period = 64 };
	struct etm4_program *program = compile(test, &full, &config);
	struct etm4_features features = full;

	KUNIT_EXPECT_EQ(test, program->victlr & 0xff, 3);
	KUNIT_EXPECT_TRUE(test, program->rsctlr[0] == 0x20001 && program->rsctlr[1] == 0x20002);
	KUNIT_EXPECT_TRUE(test, program->cntctlr[0] == 0x10001 && program->cntctlr[1] == 0x8102);
	KUNIT_EXPECT_TRUE(test, program->cntrldvr[0] == 4999 && program->cntrldvr[1] == 64);
	KUNIT_EXPECT_TRUE(test, program->cntvr[0] == 4999 && program->cntvr[1] == 0);

	program->cntvr[0] = 123;
	program->cntvr[1] = 45;
	tw_etm4_save_state(program, &config);
	program = compile(test, &full, &config);
	KUNIT_EXPECT_TRUE(test, program->cntvr[0] == 123 && program->cntvr[1] == 45);

	features.idr[5] = 0x18c70000;
	KUNIT_EXPECT_NOT_NULL(test, tw_etm4_check(&features, &config));
}

static void cycle_threshold_has_a_default_and_a_floor(struct kunit *test)
{
	static const u16 thresholds[][2] = { { 0, 256 }, { 1, 4 }, { 4095, 4095 } };

	for (unsigned int i = 0; i < ARRAY_SIZE(thresholds); i++) {
		struct tw_config config = { .options = BIT(12), .cc_threshold = thresholds[i][0] };

		KUNIT_EXPECT_EQ(test, compile(test, &full, &config)->ccctlr, thresholds[i][1]);
	}
}

static void timestamps_use_a_counter_where_there_is_one(struct kunit *test)
{
	const struct tw_config config = { .options = BIT(28) };
	struct etm4_program *program = compile(test, &full, &config);
	struct etm4_features features = full;

	KUNIT_EXPECT_EQ(test, program->cntctlr[0], 0x10001);
	KUNIT_EXPECT_EQ(test, program->rsctlr[0], 0x20001);
	KUNIT_EXPECT_EQ(test, program->tsctlr, 2);
	features.idr[5] = 0;
	program = compile(test, &features, &config);
	KUNIT_EXPECT_EQ(test, program->count[ETM4_COUNTERS], 0);
	KUNIT_EXPECT_EQ(test, program->tsctlr, 0);
}

static void timestamps_have_the_interval_asked_for(struct kunit *test)
{
	static const u16 reloads[][2] = { { 0, 4095 }, { 1, 0 }, { 7, 63 }, { 14, 8191 } };
	struct tw_config config = { .options = BIT(28) };
	struct etm4_features counterless = full;

	for (unsigned int i = 0; i < ARRAY_SIZE(reloads); i++) {
		config.timestamp_interval = reloads[i][0];
		KUNIT_EXPECT_EQ(test, compile(test, &full, &config)->cntrldvr[0], reloads[i][1]);
	}
	counterless.idr[5] = 0;
	KUNIT_EXPECT_NOT_NULL(test, tw_etm4_check(&counterless, &config));
	config.timestamp_interval = 15;
	KUNIT_EXPECT_NULL(test, tw_etm4_check(&counterless, &config));
	KUNIT_EXPECT_EQ(test, compile(test, &full, &config)->tsctlr, 0);
}

static void ranges_take_pairs_of_comparators(struct kunit *test)
{
	struct tw_config config = {
		.host.user = true,
		.nr_filters = 2,
		.filters = { { TW_FILTER_RANGE, 0x100, 0x1ff }, { TW_FILTER_RANGE, 0x400, 0x403 } },
	};
	const struct etm4_program *program = compile(test, &full, &config);
	const u64 addresses[] = { 0x100, 0x1ff, 0x400, 0x403 };

	KUNIT_EXPECT_EQ(test, program->count[ETM4_COMPARATORS], 4);
	KUNIT_EXPECT_MEMEQ(test, program->acvr, addresses, sizeof(addresses));
	KUNIT_EXPECT_EQ(test, program->acatr[3], 0x6b00);
	KUNIT_EXPECT_EQ(test, program->viiectlr, 0x3);
	KUNIT_EXPECT_EQ(test, program->vissctlr, 0);

	config.nr_filters = 4;
	KUNIT_EXPECT_NULL(test, tw_etm4_check(&full, &config));
	config.nr_filters = 5;
	KUNIT_EXPECT_NOT_NULL(test, tw_etm4_check(&full, &config));
}

static void start_and_stop_take_one_comparator_each(struct kunit *test)
{
	const struct tw_config config = {
		.nr_filters = 3,
		.filters = { { TW_FILTER_STOP, 8 },
			     { TW_FILTER_START, 4 },
			     { TW_FILTER_STOP, 12 } },
	};
	const struct etm4_program *program = compile(test, &full, &config);

	KUNIT_EXPECT_EQ(test, program->count[ETM4_COMPARATORS], 3);
	KUNIT_EXPECT_EQ(test, program->acvr[1], 4);
	KUNIT_EXPECT_EQ(test, program->vissctlr, 0x50002);
	KUNIT_EXPECT_EQ(test, program->viiectlr, 0);
	KUNIT_EXPECT_EQ(test, program->victlr & BIT(9), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(each_option_sets_the_bits_that_perf_expects),
	KUNIT_CASE(option_that_the_unit_lacks_is_named),
	KUNIT_CASE(levels_follow_the_kernels),
	KUNIT_CASE(guests_are_parted_by_trfcr_or_by_a_restart),
	KUNIT_CASE(bursts_take_two_counters_and_keep_their_phase),
	KUNIT_CASE(cycle_threshold_has_a_default_and_a_floor),
	KUNIT_CASE(timestamps_use_a_counter_where_there_is_one),
	KUNIT_CASE(timestamps_have_the_interval_asked_for),
	KUNIT_CASE(ranges_take_pairs_of_comparators),
	KUNIT_CASE(start_and_stop_take_one_comparator_each),
	{},
};

static struct kunit_suite suite = { .name = "tracewell-etm4-config", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests of Tracewell's ETMv4 driver");
MODULE_IMPORT_NS(EXPORTED_FOR_KUNIT_TESTING);
MODULE_LICENSE("GPL");
