// SPDX-License-Identifier: GPL-2.0
/* The rings here have tiny pages, so that every position can be tried. */
#include <kunit/test.h>

#include "../records.h"
#include "../ring.h"

#define PAGE	  32
#define RECORD	  16
#define ALIGNMENT 4
#define STALE	  0xee

static struct spe_ring make_ring(struct kunit *test, size_t pages, bool snapshot)
{
	u8 *base = kunit_kmalloc(test, pages * PAGE, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, base);
	return (struct spe_ring){
		{ .view = base }, pages * PAGE, PAGE, ALIGNMENT, RECORD, snapshot
	};
}

/* Walks from one page boundary to the next, where the driver calculates. */
static size_t expected_window(const struct spe_ring *ring, u64 head, u64 tail, u64 wakeup)
{
	size_t window = 0;

	for (u64 limit = head - head % PAGE + PAGE; limit - tail < ring->size - 1; limit += PAGE) {
		if (limit - head >= RECORD)
			window = limit - head;
		if (limit % ring->size == 0 || (window && limit >= wakeup))
			break;
	}
	return window;
}

static void window_at_every_position(struct kunit *test)
{
	for (size_t pages = SPE_RING_MIN_PAGES; pages <= 4; pages *= 2) {
		struct spe_ring ring = make_ring(test, pages, false);
		u64 lap = (1ULL << 32) - ring.size;

		for (u64 head = lap; head < lap + ring.size; head++)
			for (u64 tail = head - ring.size + 1; tail <= head; tail++)
				for (u64 wakeup = head - 1; wakeup <= head + ring.size; wakeup++) {
					size_t space = ring.size - 1 - (head - tail);
					size_t window = tw_spe_ring_window(&ring, head, space,
									   wakeup);

					if (window != expected_window(&ring, head, tail, wakeup))
						KUNIT_FAIL_AND_ABORT(test,
								     "%zu at %llu, %llu, %llu",
								     window, head, tail, wakeup);
				}
	}
}

/* Whatever the CPU wrote, the next window opens at once if the reader keeps up. */
static void check_seal(struct kunit *test, struct spe_ring *ring, u64 head, size_t window,
		       size_t used)
{
	u8 *start = tw_spe_ring_at(ring, head);
	size_t sealed, padded;

	memset(ring->aux.view, STALE, ring->size);
	ring->cleared = 0;
	sealed = tw_spe_ring_seal(ring, head, window, used);
	padded = ring->snapshot && used ? window : sealed;

	KUNIT_ASSERT_TRUE(test, used <= sealed && sealed <= window && sealed < used + 2 * RECORD);
	KUNIT_ASSERT_EQ(test, (head + sealed) % ALIGNMENT, 0);
	KUNIT_ASSERT_NULL(test,
			  memchr_inv(ring->aux.view, STALE, start + used - (u8 *)ring->aux.view));
	KUNIT_ASSERT_NULL(test, memchr_inv(start + used, SPE_PADDING, padded - used));
	KUNIT_ASSERT_NULL(test, memchr_inv(start + padded, STALE,
					   (u8 *)ring->aux.view + ring->size - start - padded));
	KUNIT_ASSERT_GE(test, tw_spe_ring_window(ring, head + sealed, ring->size - 1, 0), RECORD);
}

static void seal_at_every_position(struct kunit *test)
{
	struct spe_ring ring = make_ring(test, 4, false);

	for (u64 head = ring.size; head + RECORD <= 2 * ring.size; head += ALIGNMENT) {
		size_t window = tw_spe_ring_window(&ring, head, ring.size - 1, U32_MAX);

		for (size_t used = 0; used <= window; used++)
			check_seal(test, &ring, head, window, used);
	}
}

static void snapshot_at_every_position(struct kunit *test)
{
	for (size_t pages = SPE_RING_MIN_PAGES; pages <= 16; pages *= 2) {
		struct spe_ring ring = make_ring(test, pages, true);
		size_t segment = pages == 16 ? 2 * PAGE : PAGE;

		for (u64 head = ring.size; head < 2 * ring.size; head += ALIGNMENT) {
			size_t window = tw_spe_ring_window(&ring, head, 0, 0);

			KUNIT_ASSERT_EQ(test, window, segment - head % segment);
			for (size_t used = 0; window >= RECORD && used <= window; used++)
				check_seal(test, &ring, head, window, used);
		}
	}
}

static void records_cut_at_every_byte(struct kunit *test)
{
	/* The payloads look like ends of records. */
	static const char data[] = "\xb0\1\1\1\1\1\1\1\1"
				   "\x49\x71"
				   "\x01" /* ends at 12 */
				   "\0\0"
				   "\x21\x98\1\1"
				   "\x64\1\1\1\1"
				   "\x71\1\1\1\1\1\1\1\1" /* ends at 32 */
				   "\x52\x71\1";

	for (size_t size = 0; size < sizeof(data); size++)
		KUNIT_EXPECT_EQ(test, tw_spe_whole_records((const u8 *)data, size),
				size >= 32 ? 32 :
				size >= 12 ? 12 :
					     0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(window_at_every_position),
	KUNIT_CASE(seal_at_every_position),
	KUNIT_CASE(snapshot_at_every_position),
	KUNIT_CASE(records_cut_at_every_byte),
	{},
};

static struct kunit_suite suite = { .name = "tracewell-spe-ring", .test_cases = cases };
kunit_test_suite(suite);
