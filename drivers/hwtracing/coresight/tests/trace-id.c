// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../core/trace-id.h"

#define CPUS  128
#define SINKS 2

struct machine {
	struct tw_id_census census;
	struct tw_id_map *sink[SINKS];
};

static int init(struct kunit *test)
{
	struct machine *machine = kunit_kzalloc(test, sizeof(*machine), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, machine);
	test->priv = machine;
	for (unsigned int i = 0; i < SINKS; i++) {
		machine->sink[i] = tw_id_map_alloc(&machine->census, CPUS);
		KUNIT_ASSERT_NOT_NULL(test, machine->sink[i]);
	}
	return 0;
}

static void release_all(struct kunit *test)
{
	struct machine *machine = test->priv;

	for (unsigned int i = 0; machine && i < SINKS && machine->sink[i]; i++) {
		for (unsigned int id = 0; id < TW_ID_END; id++)
			while (machine->sink[i]->ids[id].users)
				tw_id_release(machine->sink[i], id);
		tw_id_map_free(machine->sink[i]);
	}
}

static struct tw_id_map *sink(struct kunit *test, unsigned int n)
{
	return ((struct machine *)test->priv)->sink[n];
}

static struct tw_id_map *full_sink(struct kunit *test)
{
	for (unsigned int cpu = 0; cpu < 111; cpu++)
		KUNIT_ASSERT_GT(test, tw_id_take(sink(test, 0), cpu), 0);
	return sink(test, 0);
}

static void cpus_get_their_legacy_ids_in_any_order(struct kunit *test)
{
	/* The 63 CPUs before them must leave those IDs alone. */
	for (int cpu = 110; cpu >= 48; cpu--)
		tw_id_take(sink(test, 0), cpu);
	for (int cpu = 47; cpu >= 0; cpu--)
		KUNIT_EXPECT_EQ(test, tw_id_take(sink(test, 0), cpu), 0x10 + 2 * cpu);
}

static void any_111_cpus_fit_with_no_reserved_id(struct kunit *test)
{
	DECLARE_BITMAP(seen, 256) = {};

	for (unsigned int cpu = CPUS - 111; cpu < CPUS; cpu++) {
		int id = tw_id_take(sink(test, 0), cpu);

		KUNIT_ASSERT_TRUE_MSG(test, id >= 0x01 && id <= 0x6f, "CPU %u got %d", cpu, id);
		KUNIT_EXPECT_FALSE(test, __test_and_set_bit(id, seen));
	}
	KUNIT_EXPECT_EQ(test, tw_id_take(sink(test, 0), 0), -ENOSPC);
	KUNIT_EXPECT_GT(test, tw_id_take(sink(test, 0), CPUS - 1), 0);
	KUNIT_EXPECT_EQ(test, tw_id_take(sink(test, 1), 0), 0x10);
}

static void id_returns_with_its_last_user(struct kunit *test)
{
	struct tw_id_map *map = full_sink(test);

	KUNIT_EXPECT_EQ(test, tw_id_take(map, 3), 0x16);
	tw_id_release(map, 0x16);
	KUNIT_EXPECT_EQ(test, tw_id_take(map, 120), -ENOSPC);
	tw_id_release(map, 0x16);
	KUNIT_EXPECT_EQ(test, tw_id_take(map, 120), 0x16);
	KUNIT_EXPECT_EQ(test, tw_id_take(map, 3), -ENOSPC);
}

static void id_freed_longest_ago_is_reused_first(struct kunit *test)
{
	static const u8 order[] = { 0x31, 0x05, 0x6f, 0x11 };
	struct tw_id_map *map = full_sink(test);

	for (unsigned int i = 0; i < ARRAY_SIZE(order); i++)
		tw_id_release(map, order[i]);
	for (unsigned int i = 0; i < ARRAY_SIZE(order); i++)
		KUNIT_EXPECT_EQ(test, tw_id_take(map, 120 + i), order[i]);
}

static void ids_repeat_across_sinks_only_when_they_run_out(struct kunit *test)
{
	DECLARE_BITMAP(seen, TW_ID_END) = {};

	for (unsigned int cpu = 0; cpu < CPUS; cpu++) {
		int id = tw_id_take(sink(test, cpu % SINKS), cpu);

		KUNIT_ASSERT_GT(test, id, 0);
		KUNIT_EXPECT_EQ_MSG(test, __test_and_set_bit(id, seen), cpu >= 111, "CPU %u", cpu);
	}
}

static void id_in_flight_waits_for_its_cpu_or_a_flush(struct kunit *test)
{
	struct tw_id_map *map = full_sink(test);
	int id = map->id_of[60];

	tw_id_sent(map, id);
	tw_id_release(map, id);
	KUNIT_EXPECT_EQ(test, tw_id_take(map, 120), -EAGAIN);
	KUNIT_EXPECT_EQ(test, tw_id_take(map, 60), id);
	tw_id_release(map, id);
	tw_id_flushed(map);
	KUNIT_EXPECT_EQ(test, tw_id_take(map, 120), id);
}

/* Knows the promises, and nothing of how an ID is chosen. */
struct model {
	u8 id[CPUS];
	unsigned int users[CPUS];
	bool in_flight[CPUS];
};

static void model_take(struct kunit *test, struct model *model, struct tw_id_map *map, u32 cpu)
{
	unsigned int held = 0, bound = 0;
	int id = tw_id_take(map, cpu);

	for (unsigned int other = 0; other < CPUS; other++) {
		if (other == cpu || (!model->users[other] && !model->in_flight[other]))
			continue;
		held += !!model->users[other];
		bound++;
		KUNIT_ASSERT_NE(test, id, model->id[other]);
	}
	if (model->users[cpu] || model->in_flight[cpu])
		KUNIT_ASSERT_EQ(test, id, model->id[cpu]);
	else if (bound == 111)
		KUNIT_ASSERT_EQ(test, id, held == 111 ? -ENOSPC : -EAGAIN);
	else
		KUNIT_ASSERT_TRUE(test, id >= 0x01 && id <= 0x6f);
	if (id > 0) {
		model->id[cpu] = id;
		model->users[cpu]++;
	}
}

static void random_use_agrees_with_a_model(struct kunit *test)
{
	struct model *models = kunit_kcalloc(test, SINKS, sizeof(*models), GFP_KERNEL);
	unsigned int rounds_full = 0;
	struct rnd_state random;

	KUNIT_ASSERT_NOT_NULL(test, models);
	prandom_seed_state(&random, 2026);
	for (unsigned int round = 0; round < 20000; round++) {
		u32 n = prandom_u32_state(&random) % SINKS, cpu = prandom_u32_state(&random) % CPUS;
		u32 action = prandom_u32_state(&random) % 100;
		struct tw_id_map *map = sink(test, n);
		struct model *model = &models[n];

		/* Takes and releases lead in turn, so the sinks fill up and empty again. */
		if (action < (round / 4000 % 2 ? 20 : 55)) {
			model_take(test, model, map, cpu);
		} else if (action < 85 && model->users[cpu]) {
			tw_id_release(map, model->id[cpu]);
			model->users[cpu]--;
		} else if (action < 99 && model->users[cpu]) {
			tw_id_sent(map, model->id[cpu]);
			model->in_flight[cpu] = true;
		} else if (action == 99) {
			tw_id_flushed(map);
			memset(model->in_flight, 0, sizeof(model->in_flight));
		}
		rounds_full += bitmap_weight(map->held, TW_ID_END) == 111;
	}
	KUNIT_EXPECT_GT(test, rounds_full, 100);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(cpus_get_their_legacy_ids_in_any_order),
	KUNIT_CASE(any_111_cpus_fit_with_no_reserved_id),
	KUNIT_CASE(id_returns_with_its_last_user),
	KUNIT_CASE(id_freed_longest_ago_is_reused_first),
	KUNIT_CASE(ids_repeat_across_sinks_only_when_they_run_out),
	KUNIT_CASE(id_in_flight_waits_for_its_cpu_or_a_flush),
	KUNIT_CASE(random_use_agrees_with_a_model),
	{},
};

static struct kunit_suite suite = {
	.name = "tracewell-trace-id",
	.init = init,
	.exit = release_all,
	.test_cases = cases,
};
kunit_test_suite(suite);
