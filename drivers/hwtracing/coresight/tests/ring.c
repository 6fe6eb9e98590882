// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/mm.h>
#include <linux/prandom.h>
#include <linux/sizes.h>

#include "../perf/ring.h"

#define RING_PAGES 8
#define RING_SIZE  (RING_PAGES * PAGE_SIZE)

static const struct tw_ring shape = {
	.size = RING_SIZE,
	.block_size = PAGE_SIZE,
	.alignment = TW_RING_ALIGNMENT,
};

static struct tw_ring new_ring(struct kunit *test)
{
	struct tw_ring ring = shape;

	ring.pages = kunit_kcalloc(test, RING_PAGES, sizeof(void *), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, ring.pages);
	for (unsigned int n = 0; n < RING_PAGES; n++) {
		ring.pages[n] = kunit_kzalloc(test, PAGE_SIZE, GFP_KERNEL);
		KUNIT_ASSERT_NOT_NULL(test, ring.pages[n]);
	}
	return ring;
}

static u8 byte_at(const struct tw_ring *ring, size_t position)
{
	return ((u8 *)ring->pages[position / PAGE_SIZE % RING_PAGES])[position % PAGE_SIZE];
}

static size_t below(struct rnd_state *random, size_t limit, size_t step)
{
	return prandom_u32_state(random) % (limit / step) * step;
}

static void padded_trace_never_fills_the_ring(struct kunit *test)
{
	struct tw_ring ring = new_ring(test);

	for (size_t free = 1; free < RING_SIZE; free++) {
		size_t capacity = tw_ring_capacity(&ring, free);

		KUNIT_ASSERT_GE(test, capacity + 2 * TW_RING_ALIGNMENT, free);
		if (capacity)
			KUNIT_ASSERT_LT(test, tw_ring_pad(&ring, 0, capacity, capacity, false),
					free);
	}
}

static void padding_decodes_as_nothing(struct kunit *test)
{
	const size_t head = RING_SIZE - 64;
	struct tw_ring ring = new_ring(test);

	KUNIT_EXPECT_EQ(test, tw_ring_pad(&ring, head, 49, RING_SIZE, true), 128);
	for (size_t at = 48; at <= 128; at++)
		KUNIT_ASSERT_EQ(test, byte_at(&ring, head + at), at > 48 && at < 128 ? 0x70 : 0);
	KUNIT_EXPECT_EQ(test, tw_ring_pad(&ring, head, 64, RING_SIZE, false), 128);
	for (size_t at = 64; at < 128; at++)
		KUNIT_ASSERT_EQ(test, byte_at(&ring, head + at), at == 64);
}

static void window_begins_only_where_its_etr_can(struct kunit *test)
{
	struct tw_ring ring = new_ring(test);

	ring.block_size = RING_SIZE;
	ring.dma_alignment = SZ_4K;
	KUNIT_EXPECT_GT(test, tw_ring_plan_dma(&ring, SZ_4K, RING_SIZE).window, 0);
	KUNIT_EXPECT_EQ(test, tw_ring_plan_dma(&ring, SZ_4K + 64, RING_SIZE).window, 0);
	KUNIT_EXPECT_EQ(test, tw_ring_pad(&ring, 64, 64, RING_SIZE, false), 128);
	KUNIT_EXPECT_EQ(test, tw_ring_pad(&ring, 64, SZ_16K, RING_SIZE, false),
			SZ_16K + SZ_4K - 64);
	KUNIT_EXPECT_EQ(test, tw_ring_pad(&ring, 64, SZ_16K, SZ_16K, false), SZ_16K + 64);
}

static void copy_keeps_the_oldest_or_for_a_snapshot_the_newest(struct kunit *test)
{
	struct tw_buffer buffer = { .size = 3 * PAGE_SIZE };
	struct tw_ring ring = new_ring(test);
	struct rnd_state random;
	u8 *data = kunit_kmalloc(test, buffer.size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, data);
	buffer.data = data;
	prandom_seed_state(&random, 1);
	prandom_bytes_state(&random, data, buffer.size);
	for (unsigned int round = 0; round < 100; round++) {
		size_t head = below(&random, 3 * RING_SIZE, TW_RING_ALIGNMENT);
		size_t capacity = below(&random, buffer.size, TW_RING_ALIGNMENT), size, first,
		       at = 0;

		ring.overwrite = round % 2;
		buffer.start = below(&random, buffer.size, TW_FRAME_SIZE);
		buffer.length = below(&random, buffer.size, TW_FRAME_SIZE);
		size = tw_ring_copy(&ring, head, capacity, &buffer);
		KUNIT_ASSERT_EQ(test, size, min(capacity, buffer.length));
		first = buffer.start + (ring.overwrite ? buffer.length - size : 0);
		while (at < size && byte_at(&ring, head + at) == data[(first + at) % buffer.size])
			at++;
		KUNIT_ASSERT_EQ(test, at, size);
	}
}

static void dma_stays_in_its_block_and_in_free_space(struct kunit *test)
{
	static const struct {
		size_t block, head, capacity;
		struct tw_plan plan;
	} rows[] = {
		{ SZ_512K, 0, SZ_1M, { SZ_512K, SZ_256K } },
		{ SZ_512K, SZ_512K + SZ_256K, SZ_1M, { SZ_256K, SZ_128K } },
		{ SZ_512K, 0, SZ_256K + 64, { SZ_256K + 64, SZ_128K + 64 } },
		{ SZ_512K, SZ_512K - SZ_128K, SZ_1M, { 0, SZ_128K } }, /* copies up to the next */
		{ SZ_512K, SZ_512K - 64, SZ_1M, { 0, SZ_64K } },
		{ SZ_512K, 0, SZ_128K, { 0, SZ_256K } },
		{ SZ_64K, 0, SZ_1M, { 0, SZ_256K } },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(rows); i++) {
		const struct tw_ring ring = { .size = SZ_1M, .block_size = rows[i].block };
		struct tw_plan plan = tw_ring_plan_dma(&ring, rows[i].head, rows[i].capacity);

		KUNIT_EXPECT_EQ_MSG(test, plan.window, rows[i].plan.window, "row %u", i);
		KUNIT_EXPECT_EQ_MSG(test, plan.watermark, rows[i].plan.watermark, "row %u", i);
	}
}

static void check_virtual(struct kunit *test, size_t head, size_t used, size_t granule,
			  size_t overshoot)
{
	const struct tw_component sink = { .granule = granule, .overshoot = overshoot };
	size_t capacity = tw_ring_capacity(&shape, RING_SIZE - 1 - used);
	size_t wakeup = round_up(head + 1, RING_SIZE / 2);
	struct tw_plan plan = tw_ring_plan_virtual(&shape, head, capacity, wakeup, &sink);

	/* It waits only for a reader that has been woken. */
	if (!plan.window) {
		KUNIT_ASSERT_GE(test, used, RING_SIZE / 2);
		KUNIT_ASSERT_LT(test, capacity, 2 * granule + overshoot);
		return;
	}
	KUNIT_ASSERT_TRUE(test, IS_ALIGNED(head + plan.window, granule));
	KUNIT_ASSERT_LE(test, plan.window + overshoot, capacity);
	KUNIT_ASSERT_TRUE(test, plan.watermark && IS_ALIGNED(plan.watermark, shape.alignment));
	KUNIT_ASSERT_LE(test, plan.watermark,
			min(plan.window - plan.window / 4, wakeup - head + granule));
}

static void virtual_window_ends_on_a_free_granule_after_its_goal(struct kunit *test)
{
	const size_t step = PAGE_SIZE / 8 + TW_RING_ALIGNMENT;

	for (size_t head = 0; head < 2 * RING_SIZE; head += step) {
		for (size_t used = 0; used < RING_SIZE; used += step) {
			check_virtual(test, head, used, PAGE_SIZE / 4, 0);
			check_virtual(test, head, used, PAGE_SIZE, 0);
			check_virtual(test, head, used, PAGE_SIZE, PAGE_SIZE);
		}
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(padded_trace_never_fills_the_ring),
	KUNIT_CASE(padding_decodes_as_nothing),
	KUNIT_CASE(window_begins_only_where_its_etr_can),
	KUNIT_CASE(copy_keeps_the_oldest_or_for_a_snapshot_the_newest),
	KUNIT_CASE(dma_stays_in_its_block_and_in_free_space),
	KUNIT_CASE(virtual_window_ends_on_a_free_granule_after_its_goal),
	{},
};

static struct kunit_suite suite = { .name = "tracewell-ring", .test_cases = cases };
kunit_test_suite(suite);
