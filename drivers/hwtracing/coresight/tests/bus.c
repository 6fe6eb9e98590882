// SPDX-License-Identifier: GPL-2.0
#include <kunit/static_stub.h>
#include <kunit/test-bug.h>
#include <linux/delay.h>
#include <linux/workqueue.h>

#include "../core/trace-id.h"
#include "rig.h"

#define MAX_STEPS 16

struct tally {
	unsigned int maps_freed;
	bool had_map;
};

static void count_and_free(struct tw_id_map *map)
{
	struct tally *tally = kunit_get_current_test()->priv;

	tally->maps_freed++;
	kfree(map);
}

static int fail(struct tw_device *device)
{
	struct tally *tally = kunit_get_current_test()->priv;

	tally->had_map = device->ids;
	return -ENOMEM;
}

static int init(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct tally), GFP_KERNEL);
	kunit_activate_static_stub(test, tw_id_map_free, count_and_free);
	return test->priv ? 0 : -ENOMEM;
}

/* The last round fails after the last step, and so undoes them all. */
static void fail_each_step(struct kunit *test, const char *name)
{
	struct rig *rig = rig_build(test, "c0:0>l0:0 l0:0>f0:0 f0:0>r0:0");
	struct part *part = rig_part(rig, name);
	struct tw_step steps[MAX_STEPS] = {};
	struct tally *tally = test->priv;
	unsigned int n = 0;
	char old_name[16];

	strscpy(old_name, tw_name(part->device));
	do {
		struct tw_path *path;

		rig_remove(rig, name);
		*tally = (struct tally){};
		KUNIT_ASSERT_LT(test, n, MAX_STEPS - 1);
		memcpy(steps, tw_bus_steps, n * sizeof(*steps));
		steps[n] = (struct tw_step){ fail };
		KUNIT_EXPECT_PTR_EQ(test, tw_device_create(part->parent, &part->component, steps),
				    ERR_PTR(-ENOMEM));
		KUNIT_EXPECT_EQ_MSG(test, tally->maps_freed, tally->had_map, "step %u", n);

		/* Any file, link or name left behind would get in the way here. */
		rig_add(rig, name);
		KUNIT_EXPECT_STREQ(test, tw_name(part->device), old_name);
		path = rig_path(rig, "c0", NULL, 1);
		KUNIT_ASSERT_STREQ(test, rig_route(rig, path), "c0 l0 f0 r0");
		rig_drop(rig, path);
	} while (tw_bus_steps[n++].add);
	KUNIT_EXPECT_EQ(test, tally->had_map, !!part->component.sink);
}

static void source_survives_failure_at_each_step(struct kunit *test)
{
	fail_each_step(test, "c0");
}

static void link_survives_failure_at_each_step(struct kunit *test)
{
	fail_each_step(test, "l0");
}

static void sink_frees_its_map_once_at_each_step(struct kunit *test)
{
	fail_each_step(test, "f0");
}

static void map_lasts_until_the_sinks_release(struct kunit *test)
{
	struct rig *rig = rig_build(test, "c0:0>r0:0");
	struct device *dev = get_device(&rig_part(rig, "r0")->device->dev);
	struct tally *tally = test->priv;

	rig_remove(rig, "r0");
	KUNIT_EXPECT_EQ(test, tally->maps_freed, 0);
	put_device(dev);
	KUNIT_EXPECT_EQ(test, tally->maps_freed, 1);
}

static void cpu_has_one_source(struct kunit *test)
{
	struct rig *rig = rig_build(test, "c0:0>r0:0");
	struct part *part = rig_part(rig, "c0");
	struct tw_component twin = part->component;

	KUNIT_EXPECT_PTR_EQ(test, tw_device_create(part->parent, &twin, tw_bus_steps),
			    ERR_PTR(-EEXIST));
	twin.prefix = "rig_twin";
	KUNIT_EXPECT_PTR_EQ(test, tw_device_create(part->parent, &twin, tw_bus_steps),
			    ERR_PTR(-EEXIST));
	KUNIT_EXPECT_STREQ(test, rig_route(rig, rig_path(rig, "c0", NULL, 1)), "c0 r0");
}

struct removal {
	struct work_struct work;
	struct rig *rig;
};

static void remove_sink(struct work_struct *work)
{
	rig_remove(container_of(work, struct removal, work)->rig, "r0");
}

static void sink_stays_until_its_last_path_goes(struct kunit *test)
{
	struct rig *rig = rig_build(test, "c0:0>r0:0");
	struct tw_connection *output = rig_part(rig, "c0")->device->outputs;
	struct tw_path *path = rig_path(rig, "c0", NULL, 1);
	struct removal removal = { .rig = rig };

	INIT_WORK_ONSTACK(&removal.work, remove_sink);
	schedule_work(&removal.work);
	while (READ_ONCE(output->to))
		msleep(20);
	msleep(50);

	KUNIT_EXPECT_TRUE(test, work_busy(&removal.work));
	KUNIT_EXPECT_STREQ(test, rig_route(rig, rig_path(rig, "c0", NULL, 1)), "none");
	KUNIT_EXPECT_EQ(test, rig_start(rig, path), 0);
	rig_stop(rig, path);
	rig_drop(rig, path);
	flush_work(&removal.work);
	destroy_work_on_stack(&removal.work);
	KUNIT_EXPECT_NULL(test, rig_part(rig, "r0")->device);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(source_survives_failure_at_each_step),
	KUNIT_CASE(link_survives_failure_at_each_step),
	KUNIT_CASE(sink_frees_its_map_once_at_each_step),
	KUNIT_CASE(map_lasts_until_the_sinks_release),
	KUNIT_CASE(cpu_has_one_source),
	KUNIT_CASE(sink_stays_until_its_last_path_goes),
	{},
};

static struct kunit_suite suite = {
	.name = "tracewell-bus",
	.init = init,
	.test_cases = cases,
};
kunit_test_suite(suite);
