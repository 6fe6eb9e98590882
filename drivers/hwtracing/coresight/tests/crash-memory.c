// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/mm.h>

#include "../capture/crash-memory.h"

#define NR_PAGES 8

/* Only the numbers of these pages are used. */
static struct page *page_number(unsigned long n)
{
	return pfn_to_page(page_to_pfn(ZERO_PAGE(0)) + n);
}

/* A view of NR_PAGES, from page @first of RAM that has twice as many. */
static struct tw_crash_memory view(struct kunit *test, unsigned int first)
{
	struct page **pages = kunit_kcalloc(test, NR_PAGES, sizeof(*pages), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, pages);
	for (unsigned int n = 0; n < NR_PAGES; n++)
		pages[n] = page_number(first + n);
	return (struct tw_crash_memory){ pages, test->priv + first * PAGE_SIZE,
					 (NR_PAGES - 1) * PAGE_SIZE };
}

static void publish(const struct tw_crash_memory *memory, enum tw_crash_state state)
{
	tw_crash_memory_publish(memory, &(struct tw_crash){ .length = sizeof(struct tw_crash),
							    .state = state });
}

static void only_trace_is_a_crash(struct kunit *test)
{
	struct tw_crash_memory memory = view(test, 0);

	KUNIT_EXPECT_EQ(test, tw_crash_memory_examine(&memory), TW_FOUND_BLANK);
	publish(&memory, TW_CRASH_IDLE);
	KUNIT_EXPECT_EQ(test, tw_crash_memory_examine(&memory), TW_FOUND_NONE);
	publish(&memory, TW_CRASH_RUNNING);
	KUNIT_EXPECT_EQ(test, tw_crash_memory_examine(&memory), TW_FOUND_CRASH);
	publish(&memory, TW_CRASH_STOPPED);
	KUNIT_EXPECT_EQ(test, tw_crash_memory_examine(&memory), TW_FOUND_CRASH);
}

static void any_changed_byte_is_damage(struct kunit *test)
{
	struct tw_crash_memory memory = view(test, 0);

	for (size_t offset = 0; offset < sizeof(struct tw_crash); offset++) {
		publish(&memory, TW_CRASH_STOPPED);
		((u8 *)memory.data)[offset] ^= BIT(offset % 8);
		KUNIT_EXPECT_EQ_MSG(test, tw_crash_memory_examine(&memory), TW_FOUND_DAMAGED,
				    "at byte %zu", offset);
	}
}

static void a_move_either_way_is_seen(struct kunit *test)
{
	struct tw_crash_memory old = view(test, NR_PAGES / 2);

	publish(&old, TW_CRASH_STOPPED);
	for (unsigned int first = 0; first <= NR_PAGES; first++) {
		struct tw_crash_memory new = view(test, first);

		KUNIT_EXPECT_EQ_MSG(test, tw_crash_memory_examine(&new),
				    new.data == old.data ? TW_FOUND_CRASH : TW_FOUND_MOVED,
				    "from page %u", first);
	}
	old.size -= PAGE_SIZE;
	KUNIT_EXPECT_EQ(test, tw_crash_memory_examine(&old), TW_FOUND_MOVED);
}

static void a_ring_for_dma_lies_in_one_region(struct kunit *test)
{
	static const unsigned int numbers[NR_PAGES] = { 0, 1, 2, 9, 10, 11, 20, 21 };
	struct tw_crash_memory memory = view(test, 0);
	u32 offset = PAGE_SIZE, size = (NR_PAGES - 1) * PAGE_SIZE;

	for (unsigned int n = 0; n < NR_PAGES; n++)
		memory.pages[n] = page_number(numbers[n]);
	tw_crash_memory_contiguous(&memory, &offset, &size);
	KUNIT_EXPECT_EQ(test, offset, 3 * PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, size, 3 * PAGE_SIZE);
}

static int crash_memory_init(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, 2 * NR_PAGES * PAGE_SIZE, GFP_KERNEL);
	return test->priv ? 0 : -ENOMEM;
}

static struct kunit_case cases[] = {
	KUNIT_CASE(only_trace_is_a_crash),
	KUNIT_CASE(any_changed_byte_is_damage),
	KUNIT_CASE(a_move_either_way_is_seen),
	KUNIT_CASE(a_ring_for_dma_lies_in_one_region),
	{},
};

static struct kunit_suite crash_memory_suite = {
	.name = "tracewell-crash-memory",
	.init = crash_memory_init,
	.test_cases = cases,
};

kunit_test_suite(crash_memory_suite);
