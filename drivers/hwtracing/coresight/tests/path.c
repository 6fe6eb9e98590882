// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>

#include "../core/trace-id.h"
#include "rig.h"

#define FORKED "c0:0>l0:0 c1:0>l0:2 l0:0>y0:0 y0:0>r0:0 y0:1>r1:0"

static void opens_from_the_sink_and_closes_after_a_flush(struct kunit *test)
{
	struct rig *rig = rig_build(test, FORKED);
	struct tw_path *path = rig_path(rig, "c1", "r1", 1);

	KUNIT_ASSERT_EQ(test, rig_start(rig, path), 0);
	EXPECT_LOG(rig, "r1:start y0:1>2 l0:4>1 c1:on=12");
	rig_stop(rig, path);
	EXPECT_LOG(rig, "c1:off r1:stop l0:0>0 r1:collect");
}

static void links_with_one_input_stay_open_until_their_last_path_goes(struct kunit *test)
{
	struct rig *rig = rig_build(test, FORKED);
	struct tw_path *path = rig_path(rig, "c1", "r1", 1);

	KUNIT_ASSERT_EQ(test, rig_start(rig, path), 0);
	rig_stop(rig, path);
	rig->log[0] = '\0';
	KUNIT_ASSERT_EQ(test, rig_start(rig, path), 0);
	rig_stop(rig, path);
	EXPECT_LOG(rig, "r1:start l0:4>1 c1:on=12 c1:off r1:stop l0:0>0 r1:collect");
	rig_drop(rig, path);
	EXPECT_LOG(rig, "c1:release y0:0>0");
}

static void next_recording_shuts_the_way_to_the_last(struct kunit *test)
{
	struct rig *rig = rig_build(test, FORKED);
	struct tw_path *last = rig_path(rig, "c1", "r1", 1), *next = rig_path(rig, "c1", "r0", 2);

	KUNIT_ASSERT_EQ(test, rig_start(rig, last), 0);
	rig_stop(rig, last);
	rig->log[0] = '\0';
	KUNIT_ASSERT_EQ(test, rig_start(rig, next), 0);
	EXPECT_LOG(rig, "r0:start y0:1>1 l0:4>1 c1:on=12");
	rig_stop(rig, next);
}

static void links_shut_where_a_static_one_forks(struct kunit *test)
{
	struct rig *rig = rig_build(test, "c0:0>s0:0 s0:0>f0:0 s0:1>f1:0 f0:0>r0:0 f1:0>r1:0");
	struct tw_path *path = rig_path(rig, "c0", "r0", 1);

	KUNIT_ASSERT_EQ(test, rig_start(rig, path), 0);
	rig_stop(rig, path);
	EXPECT_LOG(rig, "r0:start f0:1>1 c0:on=10 c0:off r0:stop f0:0>0 r0:collect");
}

static void window_takes_no_second_path(struct kunit *test)
{
	struct rig *rig = rig_build(test, FORKED);
	struct tw_path *first = rig_path(rig, "c0", "r0", 1),
		       *second = rig_path(rig, "c1", "r0", 1);
	struct tw_buffer window = { .is_window = true };

	rig->window = &window;
	KUNIT_ASSERT_EQ(test, rig_start(rig, first), 0);
	KUNIT_EXPECT_PTR_EQ(test, first->session->filling, &window);
	rig->window = NULL;
	KUNIT_EXPECT_EQ(test, rig_start(rig, second), -ENOBUFS);
	rig_stop(rig, first);
	KUNIT_ASSERT_EQ(test, rig_start(rig, second), 0);
	rig_stop(rig, second);
}

static void last_source_collects_for_all(struct kunit *test)
{
	struct rig *rig = rig_build(test, FORKED);
	struct tw_path *first = rig_path(rig, "c0", "r0", 1),
		       *second = rig_path(rig, "c1", "r0", 1);
	const struct tw_id_map *ids = rig_part(rig, "r0")->device->ids;

	KUNIT_ASSERT_EQ(test, rig_start(rig, first), 0);
	KUNIT_ASSERT_EQ(test, rig_start(rig, second), 0);
	EXPECT_LOG(rig, "r0:start y0:1>1 l0:1>1 c0:on=10 l0:5>1 c1:on=12");
	rig_stop(rig, first);
	EXPECT_LOG(rig, "c0:off r0:flush l0:4>1");
	KUNIT_EXPECT_TRUE(test, test_bit(0x10, ids->in_flight));
	rig_stop(rig, second);
	EXPECT_LOG(rig, "c1:off r0:stop l0:0>0 r0:collect");
	KUNIT_EXPECT_TRUE(test, bitmap_empty(ids->in_flight, TW_ID_END));
}

static void take_turns(struct kunit *test, const char *wires, const char *sink, const char *device)
{
	struct rig *rig = rig_build(test, wires);
	struct tw_path *winner = rig_path(rig, "c0", "r0", 1),
		       *loser = rig_path(rig, "c1", sink, 2);

	KUNIT_ASSERT_EQ(test, rig_start(rig, winner), 0);
	rig->log[0] = '\0';
	KUNIT_EXPECT_EQ(test, rig_start(rig, loser), -EBUSY);
	EXPECT_LOG(rig, "");
	KUNIT_EXPECT_STREQ(test, rig->conflict.device, tw_name(rig_part(rig, device)->device));
	KUNIT_EXPECT_STREQ(test, rig->conflict.holder, "recording 1");
	KUNIT_EXPECT_PTR_NE(test, winner->session->buffers[0], loser->session->buffers[0]);

	rig_stop(rig, winner);
	KUNIT_ASSERT_EQ(test, rig_start(rig, loser), 0);
	rig_stop(rig, loser);
}

static void recordings_take_turns_on_a_sink(struct kunit *test)
{
	take_turns(test, "c0:0>r0:0 c1:0>r0:1", "r0", "r0");
}

static void recordings_take_turns_on_a_link(struct kunit *test)
{
	take_turns(test, FORKED, "r1", "l0");
}

static void recordings_take_turns_on_a_side_branch(struct kunit *test)
{
	take_turns(test, "c0:0>s0:0 s0:0>r0:0 s0:1>s1:0 c1:0>s1:1 s1:0>r1:0", "r1", "s1");
}

static void end_backoff(struct rig *rig, const char *name)
{
	rig_part(rig, name)->device->backoff_end = get_jiffies_64();
}

static void failed_start_leaves_nothing_held(struct kunit *test)
{
	static const char *const failures[][2] = {
		{ "r0", "r0:start" },
		{ "y0", "r0:start y0:1>1 r0:stop" },
		{ "l0", "r0:start y0:1>1 l0:1>1 r0:stop y0:0>0" },
		{ "c0", "r0:start y0:1>1 l0:1>1 c0:on=10 r0:stop l0:0>0" },
	};
	struct rig *rig = rig_build(test, FORKED);

	for (unsigned int i = 0; i < ARRAY_SIZE(failures); i++) {
		struct tw_path *path = rig_path(rig, "c0", "r0", 1);
		struct tw_path *next = rig_path(rig, "c0", "r0", 2);

		rig_part(rig, failures[i][0])->fails = true;
		KUNIT_EXPECT_EQ(test, rig_start(rig, path), -EIO);
		EXPECT_LOG(rig, failures[i][1]);
		end_backoff(rig, failures[i][0]);
		KUNIT_ASSERT_EQ(test, rig_start(rig, next), 0);
		rig_stop(rig, next);
		rig_drop(rig, path);
		rig_drop(rig, next);
		rig->log[0] = '\0';
	}
}

static void failed_stop_loses_trace_and_still_closes(struct kunit *test)
{
	static const char *const parts[] = { "c0", "r0" };
	struct rig *rig = rig_build(test, FORKED);
	struct tw_path *path = rig_path(rig, "c0", "r0", 1);

	for (unsigned int i = 0; i < ARRAY_SIZE(parts); i++) {
		KUNIT_ASSERT_EQ(test, rig_start(rig, path), 0);
		rig->log[0] = '\0';
		path->session->failed = false;
		rig_part(rig, parts[i])->fails = true;
		rig_stop(rig, path);
		EXPECT_LOG(rig, "c0:off r0:stop l0:0>0 y0:0>0 r0:collect");
		KUNIT_EXPECT_TRUE(test, path->session->failed);
		end_backoff(rig, parts[i]);
	}
}

static void failed_device_is_left_alone_and_the_others_work(struct kunit *test)
{
	struct rig *rig = rig_build(test, FORKED);
	struct tw_path *path = rig_path(rig, "c0", "r0", 1), *other = rig_path(rig, "c0", "r1", 1);

	rig_part(rig, "r0")->fails = true;
	KUNIT_EXPECT_EQ(test, rig_start(rig, path), -EIO);
	KUNIT_ASSERT_NE(test, rig_part(rig, "r0")->device->backoff_end, 0);
	rig_part(rig, "r0")->device->backoff_end += 600 * HZ;
	KUNIT_EXPECT_EQ(test, rig_start(rig, path), -EIO);
	EXPECT_LOG(rig, "r0:start");
	KUNIT_ASSERT_EQ(test, rig_start(rig, other), 0);
	rig_stop(rig, other);

	/* A new recording need not wait. */
	rig_drop(rig, path);
	path = rig_path(rig, "c0", "r0", 2);
	KUNIT_ASSERT_EQ(test, rig_start(rig, path), 0);
	rig_stop(rig, path);
}

static void late_sink_keeps_its_path_and_buffers(struct kunit *test)
{
	struct rig *rig = rig_build(test, FORKED);
	struct tw_path *path = rig_path(rig, "c0", "r0", 1), *next;
	struct tw_session *session = path->session;
	struct part *sink = rig_part(rig, "r0");

	KUNIT_ASSERT_EQ(test, rig_start(rig, path), 0);
	sink->fails = true;
	sink->late = true;
	rig_stop(rig, path);
	tw_session_unreserve(session);
	rig_drop(rig, path);
	KUNIT_ASSERT_EQ(test, sink->device->pins, 1);
	KUNIT_EXPECT_NOT_NULL(test, session->buffers[0]);
	next = rig_path(rig, "c1", "r0", 2);
	KUNIT_EXPECT_EQ(test, rig_start(rig, next), -EIO);
	rig_drop(rig, next);
	next = rig_path(rig, "c0", "r1", 0);
	KUNIT_ASSERT_EQ(test, rig_start(rig, next), 0);
	rig_stop(rig, next);
	rig_drop(rig, next);

	WRITE_ONCE(sink->late, false);
	while (READ_ONCE(sink->device->pins))
		msleep(20);
	next = rig_path(rig, "c1", "r0", 2);
	KUNIT_ASSERT_EQ(test, rig_start(rig, next), 0);
	rig_stop(rig, next);
}

static void busy_session_grows_its_buffers_at_the_next_request(struct kunit *test)
{
	struct rig *rig = rig_build(test, FORKED);
	struct tw_path *path = rig_path(rig, "c0", "r0", 1);
	struct tw_session *session = path->session;

	KUNIT_ASSERT_EQ(test, rig_start(rig, path), 0);
	KUNIT_EXPECT_EQ(test, tw_session_reserve(session, 2 * PAGE_SIZE, TW_NR_BUFFERS), 0);
	KUNIT_EXPECT_EQ(test, session->buffers[0]->size, PAGE_SIZE);
	rig_stop(rig, path);
	KUNIT_EXPECT_EQ(test, tw_session_reserve(session, 2 * PAGE_SIZE, TW_NR_BUFFERS), 0);
	KUNIT_EXPECT_EQ(test, session->buffers[0]->size, 2 * PAGE_SIZE);
}

static void stuck_sink_is_not_flushed_again(struct kunit *test)
{
	struct rig *rig = rig_build(test, FORKED);
	struct tw_path *first = rig_path(rig, "c0", "r0", 1),
		       *second = rig_path(rig, "c1", "r0", 1);

	KUNIT_ASSERT_EQ(test, rig_start(rig, first), 0);
	KUNIT_ASSERT_EQ(test, rig_start(rig, second), 0);
	rig_part(rig, "r0")->device->backoff_end = get_jiffies_64() + 600 * HZ;
	rig->log[0] = '\0';
	rig_stop(rig, first);
	EXPECT_LOG(rig, "c0:off l0:4>1");
	KUNIT_EXPECT_TRUE(test, first->session->failed);
	rig_stop(rig, second);
}

static void helper_is_enabled_for_longer_than_its_sink(struct kunit *test)
{
	struct rig *rig = rig_build(test, "c0:0>r0:0 r0:0>h0:0");
	struct tw_path *path = rig_path(rig, "c0", NULL, 1);

	KUNIT_ASSERT_EQ(test, rig_start(rig, path), 0);
	rig_stop(rig, path);
	rig_drop(rig, path);
	EXPECT_LOG(rig,
		   "r0:reset h0:on r0:start c0:on=10 c0:off r0:stop r0:collect c0:release h0:off");
}

static void buffer_goes_with_its_last_user(struct kunit *test)
{
	struct rig *rig = rig_build(test, FORKED);
	struct tw_path *path = rig_path(rig, "c0", "r0", 1);

	KUNIT_ASSERT_PTR_EQ(test, rig_path(rig, "c1", "r0", 1)->session, path->session);
	tw_session_unreserve(path->session);
	KUNIT_EXPECT_NOT_NULL(test, path->session->buffers[1]);
	tw_session_unreserve(path->session);
	KUNIT_EXPECT_NULL(test, path->session->buffers[0]);
	KUNIT_EXPECT_EQ(test, rig_start(rig, path), -ENOBUFS);
}

static void trace_port_stops_before_trace_can_reach_it(struct kunit *test)
{
	struct rig *rig = rig_build(test, "c0:0>l0:0 l0:0>s0:0 s0:0>r0:0 s0:1>y0:0 y0:0>p0:0");
	struct tw_path *path = rig_path(rig, "c0", "r0", 1);

	KUNIT_ASSERT_EQ(test, rig_start(rig, path), 0);
	EXPECT_LOG(rig, "r0:start p0:stop l0:1>1 c0:on=10");
	rig_stop(rig, path);
	rig_part(rig, "p0")->fails = true;
	rig->log[0] = '\0';
	KUNIT_EXPECT_EQ(test, rig_start(rig, path), -EIO);
	EXPECT_LOG(rig, "r0:start p0:stop r0:stop");
}

static void sleeping_cpu_leaves_its_links_empty_and_closed(struct kunit *test)
{
	struct rig *rig = rig_build(test, FORKED);
	struct tw_path *path = rig_path(rig, "c1", "r0", 1);

	KUNIT_ASSERT_EQ(test, rig_start(rig, path), 0);
	rig->log[0] = '\0';
	rig_sleep(path);
	EXPECT_LOG(rig, "c1:off r0:flush l0:0>0");
	KUNIT_EXPECT_EQ(test, rig_wake(path), 0);
	EXPECT_LOG(rig, "l0:4>1 c1:on=12");
	rig_stop(rig, path);
}

static void etf_is_saved_while_none_of_its_cpus_is_awake(struct kunit *test)
{
	struct rig *rig = rig_build(test, "c0:0>l0:0 c1:0>l0:1 l0:0>f0:0");
	struct tw_path *first = rig_path(rig, "c0", "f0", 1),
		       *second = rig_path(rig, "c1", "f0", 1);

	KUNIT_ASSERT_EQ(test, rig_start(rig, first), 0);
	rig->log[0] = '\0';
	rig_sleep(first);
	EXPECT_LOG(rig, "c0:off f0:save l0:0>0");
	KUNIT_ASSERT_EQ(test, rig_start(rig, second), 0);
	rig_stop(rig, second);
	EXPECT_LOG(rig, "f0:restore l0:2>1 c1:on=12 c1:off f0:save l0:0>0");
	KUNIT_EXPECT_EQ(test, rig_wake(first), 0);
	rig_stop(rig, first);
	EXPECT_LOG(rig, "f0:restore l0:1>1 c0:on=10 c0:off f0:stop l0:0>0 f0:collect");
}

static void failed_waking_starts_no_source_and_keeps_the_trace(struct kunit *test)
{
	static const char *const failures[][3] = {
		{ "f0", "f0", "f0:restore c0:off f0:collect" },
		{ "f0", "l0", "f0:restore l0:1>1 f0:save c0:off f0:collect" },
		{ "r0", "l0", "l0:1>1 r0:flush f0:0>0 c0:off r0:stop r0:collect" },
	};
	struct rig *rig = rig_build(test, "c0:0>l0:0 l0:0>f0:0 f0:0>r0:0");

	for (unsigned int i = 0; i < ARRAY_SIZE(failures); i++) {
		struct tw_path *path = rig_path(rig, "c0", failures[i][0], 1);

		KUNIT_ASSERT_EQ(test, rig_start(rig, path), 0);
		rig_sleep(path);
		rig->log[0] = '\0';
		rig_part(rig, failures[i][1])->fails = true;
		KUNIT_EXPECT_EQ(test, rig_wake(path), -EIO);
		rig_stop(rig, path);
		EXPECT_LOG(rig, failures[i][2]);
		rig_drop(rig, path);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(opens_from_the_sink_and_closes_after_a_flush),
	KUNIT_CASE(links_with_one_input_stay_open_until_their_last_path_goes),
	KUNIT_CASE(next_recording_shuts_the_way_to_the_last),
	KUNIT_CASE(links_shut_where_a_static_one_forks),
	KUNIT_CASE(window_takes_no_second_path),
	KUNIT_CASE(last_source_collects_for_all),
	KUNIT_CASE(recordings_take_turns_on_a_sink),
	KUNIT_CASE(recordings_take_turns_on_a_link),
	KUNIT_CASE(recordings_take_turns_on_a_side_branch),
	KUNIT_CASE(failed_start_leaves_nothing_held),
	KUNIT_CASE(failed_stop_loses_trace_and_still_closes),
	KUNIT_CASE(failed_device_is_left_alone_and_the_others_work),
	KUNIT_CASE(late_sink_keeps_its_path_and_buffers),
	KUNIT_CASE(busy_session_grows_its_buffers_at_the_next_request),
	KUNIT_CASE(stuck_sink_is_not_flushed_again),
	KUNIT_CASE(helper_is_enabled_for_longer_than_its_sink),
	KUNIT_CASE(buffer_goes_with_its_last_user),
	KUNIT_CASE(trace_port_stops_before_trace_can_reach_it),
	KUNIT_CASE(sleeping_cpu_leaves_its_links_empty_and_closed),
	KUNIT_CASE(etf_is_saved_while_none_of_its_cpus_is_awake),
	KUNIT_CASE(failed_waking_starts_no_source_and_keeps_the_trace),
	{},
};

static struct kunit_suite suite = { .name = "tracewell-path", .test_cases = cases };
kunit_test_suite(suite);
