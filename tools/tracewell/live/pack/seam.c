// SPDX-License-Identifier: GPL-2.0
/*
 * Where a ring has wrapped, the newest trace runs into the oldest with nothing to mark the place, and
 * most packets there would parse. Only the first timestamp after a sync point is complete. So the trace
 * is taken from an oldest sync point up to the newest, and the few KiB around the seam are given up.
 */
#include "live/pack/seam.h"

#include "etm/job.h"

/* No trace has so many zeros in a row. */
#define UNWRITTEN 64

struct sync_point {
	u8 id;
	u64 time;
	size_t offset; /* of the frame, or the raw byte, that completes it */
};

struct seam_stream {
	struct parser parser;
	bool lacks_time;
	size_t sync;
};

struct seam_search {
	size_t offset;
	__uint128_t ids;
	DECLARE_VEC(struct sync_point) points;
	struct seam_stream streams[NR_IDS];
};

static void seam_on_bytes(void *context, u8 id, struct span bytes)
{
	struct seam_search *search = context;
	struct seam_stream *stream = &search->streams[id];
	struct packet packet;

	while (search->ids & id_bit(id) && parser_next(&stream->parser, &bytes, &packet)) {
		if (packet.type == PACKET_TRACE_INFO)
			stream->sync = search->offset;
		if (packet.type == PACKET_TIMESTAMP && stream->lacks_time)
			*vec_push(&search->points) = (struct sync_point){ id, packet.timestamp,
									  stream->sync };
		if (packet.type == PACKET_TRACE_INFO || packet.type == PACKET_TIMESTAMP ||
		    packet.type == PACKET_BAD)
			stream->lacks_time = packet.type == PACKET_TRACE_INFO;
	}
}

static void seam_read_points(struct seam_search *search, const struct metadata *metadata, int cpu,
			     struct span ring, bool raw)
{
	struct deformatter deformatter = { seam_on_bytes, search };

	vec_for_each(unit, &metadata->units) {
		if (unit->sink != metadata_unit(metadata, cpu)->sink || !parser_supports(unit))
			continue;
		search->ids |= id_bit(raw ? RAW_ID : unit->trace_id);
		search->streams[raw ? RAW_ID : unit->trace_id].parser.unit = unit;
	}
	for (; ring.size >= FRAME_SIZE; search->offset += FRAME_SIZE) {
		if (raw)
			seam_on_bytes(search, RAW_ID, span_take(&ring, FRAME_SIZE));
		else
			frames_deformat(&deformatter, span_take(&ring, FRAME_SIZE));
	}
}

/*
 * The newest point lies before the seam, and each source may have one more there, which was held up on
 * its way or which the seam has torn from its time. So a source's second point lies behind the seam. From
 * there on its times must rise, though its last may be the torn one.
 */
static bool seam_choose(struct ring_part *part, const struct seam_search *search, size_t size)
{
	const struct sync_point *points = search->points.at, *first = NULL, *newest = points;
	size_t count = search->points.len;
	__uint128_t seen = 0, fallen = 0;
	u64 times[NR_IDS] = {};
	bool has_risen = false;

	vec_for_each(point, &search->points)
		newest = point->time > newest->time ? point : newest;
	for (size_t n = 1; n <= count; n++) {
		const struct sync_point *point = &points[(newest - points + n) % count];

		if (!first && seen & id_bit(point->id))
			first = point;
		seen |= id_bit(point->id);
		if (!first)
			continue;
		if (fallen & id_bit(point->id))
			return false;
		if (point->time <= times[point->id])
			fallen |= id_bit(point->id);
		else if (times[point->id])
			has_risen = true;
		times[point->id] = point->time;
	}
	if (has_risen)
		*part = (struct ring_part){ first->offset,
					    newest->offset - first->offset +
						    (newest->offset < first->offset ? size : 0) };
	return has_risen;
}

bool seam_find(struct ring_part *part, const struct metadata *metadata, int cpu, struct span ring,
	       bool raw)
{
	struct seam_search *search;
	size_t written = ring.size;
	bool found;

	while (written && !ring.data[written - 1])
		written--;
	if (ring.size - written >= UNWRITTEN) {
		*part = (struct ring_part){ 0, written + (raw ? 0 : -written % FRAME_SIZE) };
		return true;
	}
	search = XCNEW(struct seam_search);
	seam_read_points(search, metadata, cpu, ring, raw);
	found = seam_choose(part, search, ring.size);
	free(search->points.at);
	free(search);
	return found;
}
