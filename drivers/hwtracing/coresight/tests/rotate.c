// SPDX-License-Identifier: GPL-2.0
/* The rendezvous of two CPUs, which one task acts out step by step. */
#include <linux/delay.h>

#include "rig.h"

struct actor {
	struct tw_path *path;
	struct tw_rotation_cpu cpu;
};

struct stage {
	struct rig *rig;
	struct tw_session *session;
	struct tw_rotation *rotation;
	struct actor actors[2];
};

static atomic_t interrupts[2];

static void count_interrupt(void)
{
	atomic_inc(&interrupts[smp_processor_id()]);
}

static int join(struct stage *stage, struct actor *actor)
{
	struct tw_device *sink = stage->session->sink;
	int err;

	raw_spin_lock_irq(&sink->run_lock);
	err = tw_path_enable(actor->path, &(struct tw_target){}, &stage->rig->conflict);
	/* The timer of a CPU is started only there, which this task cannot do for both. */
	if (!err && stage->rotation->state == TW_ROTATION_MISSED)
		list_add_tail(&actor->cpu.node, &stage->rotation->cpus);
	else if (!err)
		tw_rotate_join(stage->session, &actor->cpu);
	raw_spin_unlock_irq(&sink->run_lock);
	return err;
}

/* Returns whether it got the trace. */
static bool leave(struct stage *stage, struct actor *actor)
{
	struct tw_device *sink = stage->session->sink;
	struct tw_buffer *buffer;

	raw_spin_lock_irq(&sink->run_lock);
	buffer = tw_path_disable(actor->path);
	tw_rotate_leave(stage->session, &actor->cpu, buffer);
	raw_spin_unlock_irq(&sink->run_lock);
	if (buffer)
		tw_buffer_emptied(buffer);
	return buffer;
}

static bool may_leave(struct stage *stage, struct actor *actor)
{
	guard(irq)();
	return tw_rotate_wait_to_leave(stage->session, &actor->cpu);
}

static bool may_join(struct stage *stage)
{
	guard(irq)();
	return tw_rotate_wait_to_join(stage->session);
}

static bool must_pause(struct stage *stage, struct actor *actor)
{
	guard(irq)();
	return tw_rotate_poll(stage->session, &actor->cpu);
}

static void await_interrupt(unsigned int cpu)
{
	while (!atomic_xchg(&interrupts[cpu], 0))
		msleep(20);
}

static void end_stage(void *arg)
{
	struct stage *stage = arg;

	for (unsigned int cpu = 0; cpu < 2; cpu++) {
		leave(stage, &stage->actors[cpu]);
		tw_cpu_timer_destroy(&stage->actors[cpu].cpu.timer);
	}
	kick_all_cpus_sync();
}

/* Both CPUs run into one sink. */
static struct stage *set_stage(struct kunit *test)
{
	struct stage *stage = kunit_kzalloc(test, sizeof(*stage), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, stage);
	stage->rig = rig_build(test, "c0:0>r0:0 c1:0>r0:1");
	stage->actors[0].path = rig_path(stage->rig, "c0", "r0", 1);
	stage->actors[1].path = rig_path(stage->rig, "c1", "r0", 1);
	stage->session = stage->actors[0].path->session;
	stage->rotation = &to_perf_session(stage->session)->rotation;
	for (unsigned int cpu = 0; cpu < 2; cpu++) {
		atomic_set(&interrupts[cpu], 0);
		tw_cpu_timer_init(&stage->actors[cpu].cpu.timer, cpu, count_interrupt);
		KUNIT_ASSERT_EQ(test, join(stage, &stage->actors[cpu]), 0);
	}
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, end_stage, stage), 0);
	stage->rig->log[0] = '\0';
	return stage;
}

static void meet(struct stage *stage, struct actor *other, struct actor *collector)
{
	struct kunit *test = stage->rig->test;

	KUNIT_EXPECT_TRUE(test, must_pause(stage, other) && must_pause(stage, collector));
	KUNIT_EXPECT_PTR_EQ(test, stage->rotation->collector, &collector->cpu);
	KUNIT_EXPECT_TRUE(test, may_leave(stage, other));
	KUNIT_EXPECT_FALSE(test, leave(stage, other));
	KUNIT_EXPECT_TRUE(test, may_leave(stage, collector));
	KUNIT_EXPECT_TRUE(test, leave(stage, collector));
	KUNIT_EXPECT_TRUE(test, may_join(stage));
	KUNIT_EXPECT_EQ(test, join(stage, other), 0);
	KUNIT_EXPECT_EQ(test, join(stage, collector), 0);
	KUNIT_EXPECT_FALSE(test, must_pause(stage, other));
}

static void cpus_are_interrupted_and_take_turns_to_collect(struct kunit *test)
{
	struct stage *stage = set_stage(test);

	KUNIT_EXPECT_FALSE(test, must_pause(stage, &stage->actors[0]));
	for (unsigned int round = 0; round < 4; round++) {
		KUNIT_ASSERT_TRUE(test, tw_rotate_sink(stage->session->sink));
		await_interrupt(0);
		await_interrupt(1);
		meet(stage, &stage->actors[(round + 1) % 2], &stage->actors[round % 2]);
		EXPECT_LOG(stage->rig, "r0:flush r0:stop r0:start");
	}
}

static void missed_rendezvous_is_tried_again_and_is_no_failure(struct kunit *test)
{
	struct stage *stage = set_stage(test);
	struct actor *absent = &stage->actors[0], *present = &stage->actors[1];
	const struct tw_buffer *buffer = stage->session->filling;

	KUNIT_ASSERT_TRUE(test, tw_rotate_sink(stage->session->sink));
	await_interrupt(0);
	KUNIT_EXPECT_FALSE(test, leave(stage, present));
	KUNIT_EXPECT_FALSE(test, may_join(stage));
	KUNIT_EXPECT_EQ(test, stage->rotation->state, TW_ROTATION_MISSED);
	KUNIT_EXPECT_EQ(test, join(stage, present), 0);
	EXPECT_LOG(stage->rig, "r0:flush");
	KUNIT_EXPECT_PTR_EQ(test, stage->session->filling, buffer);

	while (ktime_before(ktime_get(), stage->rotation->due))
		cpu_relax();
	KUNIT_EXPECT_TRUE(test, must_pause(stage, present));
	await_interrupt(0);
	meet(stage, present, absent);
	EXPECT_LOG(stage->rig, "r0:flush r0:stop r0:start");
	KUNIT_EXPECT_FALSE(test, stage->session->failed);
	KUNIT_EXPECT_EQ(test, stage->session->sink->backoff_end, 0);
}

static void collector_gives_up_on_a_cpu_that_does_not_come(struct kunit *test)
{
	struct stage *stage = set_stage(test);

	KUNIT_ASSERT_TRUE(test, tw_rotate_sink(stage->session->sink));
	KUNIT_EXPECT_FALSE(test, may_leave(stage, &stage->actors[0]));
	KUNIT_EXPECT_EQ(test, stage->rotation->state, TW_ROTATION_MISSED);
}

static void cpu_that_joins_a_rendezvous_is_interrupted_too(struct kunit *test)
{
	struct stage *stage = set_stage(test);

	KUNIT_EXPECT_FALSE(test, leave(stage, &stage->actors[1]));
	KUNIT_ASSERT_TRUE(test, tw_rotate_sink(stage->session->sink));
	await_interrupt(0);
	KUNIT_EXPECT_EQ(test, atomic_read(&interrupts[1]), 0);
	KUNIT_EXPECT_EQ(test, join(stage, &stage->actors[1]), 0);
	await_interrupt(1);
}

static void only_a_sink_that_runs_for_perf_is_rotated(struct kunit *test)
{
	struct rig *rig = rig_build(test, "c0:0>f0:0 f0:0>r0:0");
	struct tw_path *path = rig_path(rig, "c0", "r0", 0);

	KUNIT_EXPECT_FALSE(test, tw_rotate_sink(rig_part(rig, "r0")->device));
	KUNIT_ASSERT_EQ(test, rig_start(rig, path), 0);
	KUNIT_EXPECT_FALSE(test, tw_rotate_sink(rig_part(rig, "r0")->device));
	rig_stop(rig, path);
	rig_drop(rig, path);

	path = rig_path(rig, "c0", "r0", 1);
	KUNIT_ASSERT_EQ(test, rig_start(rig, path), 0);
	KUNIT_EXPECT_FALSE(test, tw_rotate_sink(rig_part(rig, "f0")->device));
	rig_stop(rig, path);
}

static void pace_follows_the_rate(struct kunit *test)
{
	static const struct {
		u64 bytes_per_ms, level, delay_us;
	} paces[] = {
		{ 0, 0, 1000 }, /* quiet */
		{ 400000, 0, 500 }, /* until the watermark */
		{ 400000, 100000, 250 },
		{ 400000, 190000, 0 }, /* too near to poll again */
		{ 0, 200000, 0 },
		{ 0, 100000, 750 }, /* a sudden burst must not reach the end */
		{ 100000000, 0, 50 }, /* the work must go on */
	};
	const struct tw_buffer buffer = { .size = 400000, .watermark = 200000 };

	for (unsigned int i = 0; i < ARRAY_SIZE(paces); i++) {
		struct tw_pace pace = { paces[i].bytes_per_ms, buffer.size, 50 * NSEC_PER_USEC };

		KUNIT_EXPECT_EQ_MSG(test, tw_pace_delay(&pace, &buffer, paces[i].level),
				    paces[i].delay_us * NSEC_PER_USEC, "row %u", i);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(cpus_are_interrupted_and_take_turns_to_collect),
	KUNIT_CASE(missed_rendezvous_is_tried_again_and_is_no_failure),
	KUNIT_CASE(collector_gives_up_on_a_cpu_that_does_not_come),
	KUNIT_CASE(cpu_that_joins_a_rendezvous_is_interrupted_too),
	KUNIT_CASE(only_a_sink_that_runs_for_perf_is_rotated),
	KUNIT_CASE(pace_follows_the_rate),
	{},
};

static struct kunit_suite suite = { .name = "tracewell-rotate", .test_cases = cases };
kunit_test_suite(suite);
