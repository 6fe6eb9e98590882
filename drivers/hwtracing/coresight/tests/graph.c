// SPDX-License-Identifier: GPL-2.0
#include "../core/trace-id.h"
#include "rig.h"

#define CLASSIC "c0:0>l0:0 c1:0>l0:2 l0:0>f0:0 f0:0>l1:0 l1:1>r0:0"

static void expect_route(struct rig *rig, const char *source, const char *sink, const char *route)
{
	KUNIT_EXPECT_STREQ(rig->test, rig_route(rig, rig_path(rig, source, sink, 1)), route);
}

static void default_sink_is_an_etr_beyond_a_nearer_etf(struct kunit *test)
{
	struct rig *rig = rig_build(test, CLASSIC);

	expect_route(rig, "c1", NULL, "c1 l0 f0 l1 r0");
	expect_route(rig, "c1", "f0", "c1 l0 f0");
}

static void default_sink_is_the_nearest_of_its_kind(struct kunit *test)
{
	struct rig *rig = rig_build(test, "c0:0>l0:0 l0:0>l1:0 l1:0>r0:0 l0:1>r1:0");

	expect_route(rig, "c0", NULL, "c0 l0 r1");
}

static void sink_of_another_cpu_is_out_of_reach(struct kunit *test)
{
	struct rig *rig = rig_build(test, "c0:0>r0:0 c1:0>r1:0");

	expect_route(rig, "c0", "r1", "none");
	expect_route(rig, "c1", NULL, "c1 r1");
}

static void nothing_passes_through_an_etr(struct kunit *test)
{
	expect_route(rig_build(test, "c0:0>r0:0 r0:0>r1:0"), "c0", "r1", "none");
}

static void loop_ends_the_search(struct kunit *test)
{
	struct rig *rig = rig_build(test, "c0:0>l0:0 l0:0>l1:0 l1:0>l0:1 l1:1>r0:0 c1:0>r1:0");

	expect_route(rig, "c0", NULL, "c0 l0 l1 r0");
	expect_route(rig, "c0", "r1", "none");
}

static void port_that_a_link_lacks_is_not_used(struct kunit *test)
{
	struct rig *rig = rig_build(test, "c0:0>l0:4 c1:0>l0:3 l0:0>r0:0");

	expect_route(rig, "c0", NULL, "none");
	expect_route(rig, "c1", NULL, "c1 l0 r0");
}

static void port_that_is_used_twice_connects_once(struct kunit *test)
{
	struct rig *rig = rig_describe(test, "c0:0>l0:0 c1:0>l0:1 l0:0>r0:0");

	rig_add(rig, "c0");
	rig_add(rig, "c1");
	rig_part(rig, "c1")->device->outputs[0].remote_port = 0;
	rig_add(rig, "l0");
	rig_add(rig, "r0");
	expect_route(rig, "c0", NULL, "c0 l0 r0");
	expect_route(rig, "c1", NULL, "none");
}

static void devices_join_in_any_order_and_leave(struct kunit *test)
{
	struct rig *rig = rig_describe(test, "c0:0>l0:0 l0:0>r0:0 l0:1>r1:0");

	rig_add(rig, "r0");
	rig_add(rig, "c0");
	expect_route(rig, "c0", NULL, "none");
	rig_add(rig, "l0");
	rig_remove(rig, "l0");
	expect_route(rig, "c0", NULL, "none");
	/* r1 has no driver, and blocks nothing. */
	rig_add(rig, "l0");
	expect_route(rig, "c0", NULL, "c0 l0 r0");
}

static void path_holds_the_static_links_of_its_side_branches(struct kunit *test)
{
	struct rig *rig = rig_build(test, "c0:0>s0:0 s0:0>r0:0 s0:1>s1:0 c1:0>s1:1 s1:0>r1:0");

	expect_route(rig, "c0", "r0", "c0 s0 r0 +s1");
	expect_route(rig, "c1", "r1", "c1 s1 r1");
}

static void each_sink_has_its_own_ids(struct kunit *test)
{
	struct rig *rig = rig_build(test, CLASSIC);
	struct tw_id_map *etf = rig_part(rig, "f0")->device->ids;
	struct tw_id_map *etr = rig_part(rig, "r0")->device->ids;
	struct tw_path *first = rig_path(rig, "c1", "r0", 1),
		       *second = rig_path(rig, "c1", "r0", 2);

	KUNIT_EXPECT_EQ(test, first->trace_id, 0x12);
	KUNIT_EXPECT_EQ(test, second->trace_id, 0x12);
	KUNIT_EXPECT_TRUE(test, bitmap_empty(etf->held, TW_ID_END));
	rig_drop(rig, first);
	KUNIT_EXPECT_TRUE(test, test_bit(0x12, etr->held));
	rig_drop(rig, second);
	KUNIT_EXPECT_TRUE(test, bitmap_empty(etr->held, TW_ID_END));
}

static void exclusive_recording_shares_no_device(struct kunit *test)
{
	struct rig *rig = rig_build(test, CLASSIC);
	struct tw_path *path = rig_path(rig, "c0", "f0", 1);

	KUNIT_EXPECT_PTR_EQ(test, rig_path(rig, "c1", "r0", 0), ERR_PTR(-EBUSY));
	KUNIT_EXPECT_STREQ(test, rig->conflict.device, tw_name(rig_part(rig, "l0")->device));
	KUNIT_EXPECT_STREQ(test, rig->conflict.holder, "recording 1");
	KUNIT_EXPECT_EQ(test, rig_part(rig, "c1")->device->pins, 0);

	rig_drop(rig, path);
	KUNIT_EXPECT_NOT_ERR_OR_NULL(test, rig_path(rig, "c1", "r0", 0));
	KUNIT_EXPECT_PTR_EQ(test, rig_path(rig, "c0", "f0", 1), ERR_PTR(-EBUSY));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(default_sink_is_an_etr_beyond_a_nearer_etf),
	KUNIT_CASE(default_sink_is_the_nearest_of_its_kind),
	KUNIT_CASE(sink_of_another_cpu_is_out_of_reach),
	KUNIT_CASE(nothing_passes_through_an_etr),
	KUNIT_CASE(loop_ends_the_search),
	KUNIT_CASE(port_that_a_link_lacks_is_not_used),
	KUNIT_CASE(port_that_is_used_twice_connects_once),
	KUNIT_CASE(devices_join_in_any_order_and_leave),
	KUNIT_CASE(path_holds_the_static_links_of_its_side_branches),
	KUNIT_CASE(each_sink_has_its_own_ids),
	KUNIT_CASE(exclusive_recording_shares_no_device),
	{},
};

static struct kunit_suite suite = { .name = "tracewell-graph", .test_cases = cases };
kunit_test_suite(suite);
