// SPDX-License-Identifier: GPL-2.0
/* Chooses trace IDs; Documentation/user/trace-ids.rst gives the reasons. */
#include <kunit/static_stub.h>
#include <kunit/visibility.h>
#include <linux/slab.h>

#include "trace-id.h"

static bool tw_id_is_legacy(const struct tw_id_map *map, unsigned int id)
{
	return id >= TW_ID_LEGACY_BASE && id % 2 == 0 && id < tw_id_legacy(map->nr_cpus);
}

struct tw_id_map *tw_id_map_alloc(struct tw_id_census *census, unsigned int nr_cpus)
{
	struct tw_id_map *map = kzalloc(struct_size(map, id_of, nr_cpus), GFP_KERNEL);

	if (map) {
		map->census = census;
		map->nr_cpus = nr_cpus;
	}
	return map;
}
EXPORT_SYMBOL_IF_KUNIT(tw_id_map_alloc);

void tw_id_map_free(struct tw_id_map *map)
{
	KUNIT_STATIC_STUB_REDIRECT(tw_id_map_free, map);

	WARN_ON(!bitmap_empty(map->held, TW_ID_END));
	kfree(map);
}
EXPORT_SYMBOL_IF_KUNIT(tw_id_map_free);

/* A CPU gets the free ID of the lowest cost. */
static u64 tw_id_cost(const struct tw_id_map *map, unsigned int id, unsigned int cpu)
{
	if (id == tw_id_legacy(cpu))
		return 0;
	return (map->census->sinks[id] ? BIT_ULL(63) : 0) |
	       (tw_id_is_legacy(map, id) ? BIT_ULL(62) : 0) | (map->ids[id].freed + 1);
}

static int tw_id_choose(const struct tw_id_map *map, unsigned int cpu)
{
	unsigned int id = map->id_of[cpu];
	int best = -ENOSPC;

	/* While an ID has users or trace under way, it belongs to its CPU. */
	if (id && map->ids[id].cpu == cpu && (map->ids[id].users || test_bit(id, map->in_flight)))
		return id;

	for (id = TW_ID_FIRST; id < TW_ID_END; id++) {
		if (test_bit(id, map->held))
			continue;
		if (test_bit(id, map->in_flight))
			best = best < 0 ? -EAGAIN : best;
		else if (best < 0 || tw_id_cost(map, id, cpu) < tw_id_cost(map, best, cpu))
			best = id;
	}
	return best;
}

/**
 * tw_id_take() - take a reference to a CPU's ID on a sink
 * @map: the sink's
 * @cpu: the CPU
 *
 * Return: the ID; -EAGAIN if emptying the sink would free one; else -ENOSPC.
 */
int tw_id_take(struct tw_id_map *map, unsigned int cpu)
{
	int id = tw_id_choose(map, cpu);

	if (id < 0 || map->ids[id].users++)
		return id;
	__set_bit(id, map->held);
	map->census->sinks[id]++;
	map->ids[id].cpu = cpu;
	map->id_of[cpu] = id;
	return id;
}
EXPORT_SYMBOL_IF_KUNIT(tw_id_take);

void tw_id_release(struct tw_id_map *map, u8 id)
{
	if (WARN_ON(!map->ids[id].users) || --map->ids[id].users)
		return;
	__clear_bit(id, map->held);
	map->census->sinks[id]--;
	map->ids[id].freed = ++map->clock;
}
EXPORT_SYMBOL_IF_KUNIT(tw_id_release);
