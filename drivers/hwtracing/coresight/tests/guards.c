// SPDX-License-Identifier: GPL-2.0
/* What no test from user space can reach without a warning from the perf core, or a broken device. */
#include <kunit/test.h>
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/tracewell/aux.h>
#include <linux/tracewell/coresight.h>

static DECLARE_COMPLETION(released);
static bool could_sleep;
static int references;

static int own_references(void)
{
#ifdef MODULE
	return module_refcount(THIS_MODULE);
#else
	return 0;
#endif
}

static bool release(struct tw_aux *aux)
{
	could_sleep = in_task() && !irqs_disabled();
	references = own_references();
	complete(&released);
	return true;
}

static struct tw_aux *new_aux(struct kunit *test)
{
	static struct pmu pmu = { .module = THIS_MODULE };
	static struct perf_event event = { .pmu = &pmu, .group_leader = &event };
	struct tw_aux *aux = kzalloc(sizeof(*aux), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, aux);
	tw_aux_init(aux, &event, 0);
	aux->release = release;
	return aux;
}

/* The driver's code must not drop the reference that keeps it loaded. */
static void aux_is_released_with_its_module_pinned_where_that_may_sleep(struct kunit *test)
{
	int before = own_references();
	struct tw_aux *aux;

	tw_aux_free(new_aux(test));
	KUNIT_EXPECT_TRUE(test, try_wait_for_completion(&released));
	KUNIT_EXPECT_EQ(test, own_references(), before);

	aux = new_aux(test);
	scoped_guard(irq)
		tw_aux_free(aux);
	wait_for_completion(&released);
	KUNIT_EXPECT_TRUE(test, could_sleep);
	KUNIT_EXPECT_EQ(test, references, before + __is_defined(MODULE));
	while (own_references() != before)
		msleep(20);
}

static unsigned int reads;

static u64 read_stuck_bit(unsigned long offset)
{
	reads++;
	return 0;
}

/* Each read may take a microsecond or more, on top of the delays. */
static void wait_for_a_stuck_bit_takes_few_reads(struct kunit *test)
{
	static struct device dev = { .init_name = "KUnit" };
	const struct tw_io io = { .dev = &dev, .read = read_stuck_bit };

	reads = 0;
	KUNIT_EXPECT_EQ(test, tw_wait(&io, TW_DEVID, BIT(0), BIT(0)), -ETIMEDOUT);
	KUNIT_EXPECT_LT(test, reads, 64);
}

static void refusals_do_not_hide_a_fault(struct kunit *test)
{
	unsigned int lines = 0;

	while (tw_log("KUnit line %u", lines))
		KUNIT_ASSERT_LT(test, ++lines, 1000);
	KUNIT_EXPECT_TRUE(test, tw_log_fault("KUnit fault"));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(aux_is_released_with_its_module_pinned_where_that_may_sleep),
	KUNIT_CASE(wait_for_a_stuck_bit_takes_few_reads),
	KUNIT_CASE(refusals_do_not_hide_a_fault),
	{},
};

static struct kunit_suite suite = { .name = "tracewell-guards", .test_cases = cases };
kunit_test_suite(suite);
