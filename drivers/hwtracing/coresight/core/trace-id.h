/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_TRACE_ID_H
#define _TW_TRACE_ID_H

#include <linux/bitmap.h>
#include <linux/tracewell/compat.h>
#include <linux/types.h>

/* The architecture reserves 0x00, and 0x70 upwards. */
#define TW_ID_FIRST 0x01
#define TW_ID_END   0x70
#define TW_NR_IDS   (TW_ID_END - TW_ID_FIRST)

/* A perf that gets no HW_ID records assumes these. From CPU 48 on they are out of range. */
#define TW_ID_LEGACY_BASE 0x10

static inline unsigned int tw_id_legacy(unsigned int cpu)
{
	return TW_ID_LEGACY_BASE + 2 * cpu;
}

/* How many sinks hold each ID, so that maps can avoid each other's while some are left. */
struct tw_id_census {
	unsigned int sinks[TW_ID_END];
};

/**
 * struct tw_id_map - the trace IDs of one sink
 * @census: shared by all maps
 * @held: IDs that have users
 * @in_flight: IDs whose trace may lie in the sink or its links
 * @clock: counts the IDs freed
 * @ids: for each ID, its users, its present or last CPU, and when it was freed
 * @nr_cpus: entries in @id_of
 * @id_of: the ID that each CPU holds or last held, or 0
 *
 * The caller serializes takes and releases on all maps of a census. The marks in @in_flight may
 * change beside them.
 */
struct tw_id_map {
	struct tw_id_census *census;
	DECLARE_BITMAP(held, TW_ID_END);
	DECLARE_BITMAP(in_flight, TW_ID_END);
	u64 clock;
	struct {
		unsigned int users;
		unsigned int cpu;
		u64 freed;
	} ids[TW_ID_END];
	unsigned int nr_cpus;
	u8 id_of[] __counted_by(nr_cpus);
};

struct tw_id_map *tw_id_map_alloc(struct tw_id_census *census, unsigned int nr_cpus);
void tw_id_map_free(struct tw_id_map *map);
int tw_id_take(struct tw_id_map *map, unsigned int cpu);
void tw_id_release(struct tw_id_map *map, u8 id);

/* A source is about to send trace with an ID that it holds. */
static inline void tw_id_sent(struct tw_id_map *map, u8 id)
{
	set_bit(id, map->in_flight);
}

/* The sink and its links are empty. */
static inline void tw_id_flushed(struct tw_id_map *map)
{
	bitmap_zero(map->in_flight, TW_ID_END);
}

#endif
