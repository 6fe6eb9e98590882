// SPDX-License-Identifier: GPL-2.0
/* What no test from user space can reach without a warning from the perf core, or a broken device. */
#include <kunit/test.h>
#include <linux/completion.h>
#include <linux/tracewell/coresight.h>
#include <linux/tracewell/perf-aux.h>

static DECLARE_COMPLETION(released);
static bool could_sleep;

static void release(struct tw_aux *aux)
{
	could_sleep = in_task() && !irqs_disabled();
	complete(&released);
}

static void ring_is_released_where_that_may_sleep(struct kunit *test)
{
	static struct tw_aux aux = { .release = release };

	tw_aux_free(&aux);
	KUNIT_EXPECT_TRUE(test, try_wait_for_completion(&released));

	scoped_guard(irq)
		tw_aux_free(&aux);
	wait_for_completion(&released);
	KUNIT_EXPECT_TRUE(test, could_sleep);
}

static void refusals_do_not_hide_a_fault(struct kunit *test)
{
	unsigned int lines = 0;

	while (tw_log("KUnit line %u", lines))
		KUNIT_ASSERT_LT(test, ++lines, 1000);
	KUNIT_EXPECT_TRUE(test, tw_log_fault("KUnit fault"));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(ring_is_released_where_that_may_sleep),
	KUNIT_CASE(refusals_do_not_hide_a_fault),
	{},
};

static struct kunit_suite suite = { .name = "tracewell-guards", .test_cases = cases };
kunit_test_suite(suite);
