// SPDX-License-Identifier: GPL-2.0
#include "file/aux.h"
#include "file/parts.h"
#include "file/perf.h"

#define AUX_FLAG_RAW 0x100
#define PERF_PADDING 8

struct buffer {
	u64 offset;
	struct span data;
};

/* The range that an AUX record announces: a fragment whose bytes have not been found yet. */
struct extent {
	u64 offset;
	bool is_aside; /* it says nothing of when the sink was emptied */
	bool is_part, is_last_part;
	u32 part_number;
	struct fragment fragment;
};

/* One AUX ring, which belongs to a CPU or to a thread. */
struct ring {
	u64 key;
	int cpu, tid;
	DECLARE_VEC(struct buffer) buffers;
	DECLARE_VEC(struct extent) extents;
};

struct thread_end {
	u64 tid;
	u32 moment;
};

static u64 ring_key(int cpu, int tid)
{
	return cpu == UNKNOWN ? BIT(32) | (u32)tid : (u32)cpu;
}

void aux_add_buffer(struct aux *aux, struct span body, struct span payload)
{
	struct buffer buffer = { .data = payload };
	struct ring *ring;
	int cpu, tid;
	u64 key;

	span_u64(&body);
	buffer.offset = span_u64(&body);
	span_take(&body, sizeof(u64) + sizeof(u32));
	tid = (int)span_u32(&body);
	cpu = (int)span_u32(&body);
	if (body.overrun || !payload.size)
		return;

	key = ring_key(cpu, tid);
	ring = hash_add(&aux->rings, &key, sizeof(key), sizeof(*ring));
	ring->cpu = cpu;
	ring->tid = tid;
	*vec_push(&ring->buffers) = buffer;
	aux->per_thread = cpu == UNKNOWN;
	aux->follows_threads = tid != UNKNOWN;
}

/*
 * A hole, or a later part of a piece, may come while other trace is in the sink. So it does not end a
 * time window.
 */
static struct fragment new_fragment(const struct ring *ring, const struct extent *before)
{
	const struct fragment *last = before ? &before->fragment : &(struct fragment){};

	return (struct fragment){
		.cpu = ring->cpu,
		.tid = ring->tid,
		.per_thread = ring->cpu == UNKNOWN,
		.window.from = before && before->is_aside ? last->window.from : last->window.to,
		.start_time = before && before->is_aside ? last->start_time : last->end_time,
		.loss = REASON_WRAPPED,
	};
}

static bool is_hole(const struct aux_record *record)
{
	return !record->size && record->flags & PERF_AUX_FLAG_COLLISION;
}

static void name_cause(struct fragment *hole, u64 flags)
{
	static const struct {
		enum reason reason;
		bool of_sink;
	} causes[] = {
		[TW_HOLE_UNKNOWN] = { REASON_UNEXPLAINED },
		[TW_HOLE_OVERRUN] = { REASON_WRAPPED, true },
		[TW_HOLE_NO_ROOM] = { REASON_SLOW_READER, true },
		[TW_HOLE_BUSY] = { REASON_BUSY },
		[TW_HOLE_NO_PATH] = { REASON_NO_SINK },
		[TW_HOLE_HARDWARE] = { REASON_DEVICE_FAILED, true },
		[TW_HOLE_DRAIN] = { REASON_DRAIN },
		[TW_HOLE_GUEST] = { REASON_GUEST_ENTRY },
		[TW_HOLE_IDLE] = { REASON_IDLE },
		[TW_HOLE_OFFLINE] = { REASON_OFFLINE },
		[TW_HOLE_MULTIPLEXED] = { REASON_MULTIPLEXED },
		[TW_HOLE_THROTTLED] = { REASON_THROTTLED },
		[TW_HOLE_RESTART] = { REASON_RESTART },
		[TW_HOLE_WAIT] = { REASON_WAIT },
		[TW_HOLE_TRIGGER] = { REASON_TRIGGER },
	};
	u64 cause = flags >> TW_HOLE_SHIFT & TW_HOLE_MASK;

	if (cause >= ARRAY_SIZE(causes))
		cause = TW_HOLE_UNKNOWN;
	hole->loss = causes[cause].reason;
	hole->sink_lost = causes[cause].of_sink;
}

void aux_add_record(struct aux *aux, const struct aux_record *record, u64 *reasons)
{
	u64 key = ring_key(aux->per_thread ? UNKNOWN : record->cpu, record->tid);
	struct ring *ring = hash_find(&aux->rings, &key, sizeof(key));
	bool lost = record->flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL);
	struct extent extent = { record->offset, is_hole(record) };
	struct fragment *fragment = &extent.fragment;
	u64 tid = (u32)record->tid;
	struct thread_end *end;

	extent.is_last_part = aux_mark(record) == TW_MARK_LAST_PART;
	extent.is_part = aux_mark(record) == TW_MARK_PART || extent.is_last_part;
	extent.part_number = aux_mark_value(record);
	extent.is_aside |= extent.is_part && extent.part_number % BIT(TW_PART_BITS);
	aux->nr_records++;
	aux->raw |= !!(record->flags & AUX_FLAG_RAW);
	aux->snapshot |= !!(record->flags & PERF_AUX_FLAG_OVERWRITE);
	if (!ring && !lost && !extent.is_part && !(record->flags & PERF_AUX_FLAG_COLLISION)) {
		reasons[REASON_NO_PAYLOAD] += aux->snapshot ? 0 : record->size;
		return;
	}
	/* A ring may have nothing but holes. */
	if (!ring) {
		ring = hash_add(&aux->rings, &key, sizeof(key), sizeof(*ring));
		ring->cpu = aux->per_thread ? UNKNOWN : record->cpu;
		ring->tid = aux->follows_threads ? record->tid : UNKNOWN;
	}

	*fragment = new_fragment(ring, ring->extents.len ?
					       &ring->extents.at[ring->extents.len - 1] :
					       NULL);
	fragment->size = min(record->size, UINT32_MAX);
	fragment->window.to = record->moment;
	fragment->end_time = record->time;
	fragment->order = aux->nr_records;
	fragment->raw = record->flags & AUX_FLAG_RAW;
	fragment->lost_after = lost || record->flags & PERF_AUX_FLAG_COLLISION;
	if (is_hole(record) || record->flags >> TW_HOLE_SHIFT & TW_HOLE_MASK)
		name_cause(fragment, record->flags);
	if (record->cpu != UNKNOWN)
		fragment->cpu = record->cpu;
	if (ring->tid != UNKNOWN && record->tid != UNKNOWN)
		fragment->tid = record->tid;
	if (record->flags & PERF_AUX_FLAG_OVERWRITE) {
		fragment->size = min(fragment->size, extent.offset);
		extent.offset -= fragment->size;
	}

	end = hash_add(&aux->thread_ends, &tid, sizeof(tid), sizeof(*end));
	fragment->thread_since = end->moment;
	if (!extent.is_aside)
		end->moment = record->moment;
	*vec_push(&ring->extents) = extent;
}

/* Whether the first @size bytes of @after are the last of @before, as far as that reaches. */
static bool aux_repeats(struct span before, struct span after, u64 size)
{
	u64 start = size - min(size, before.size);

	/* A driver may clear the oldest part of a ring, so that it begins with a whole record. */
	while (start < size && !after.data[start])
		start++;
	return start < size && !memcmp(before.data + before.size - (size - start),
				       after.data + start, size - start);
}

/* How many bytes at the front of @after had been saved when @before was. */
static u64 saved_already(const struct aux *aux, struct buffer before, struct buffer after)
{
	u64 lap = 1;

	while (lap < after.data.size)
		lap *= 2;
	/* @before may end in perf's padding, which was not in the ring. */
	for (int i = 0; i < PERF_PADDING && before.data.size; i++) {
		u64 size = before.offset + before.data.size - after.offset;

		if (aux->snapshot && aux->head_may_wrap)
			size = (size - 1) % lap + 1;
		if (size <= after.data.size && aux_repeats(before.data, after.data, size))
			return size;
		if (before.data.data[--before.data.size])
			break;
	}
	return 0;
}

/*
 * Removes perf's padding where the next buffer starts inside it, and bytes that snapshots repeat.
 */
static void drop_overlaps(const struct aux *aux, struct ring *ring)
{
	for (size_t i = ring->buffers.len; i > 1; i--) {
		struct buffer *after = &ring->buffers.at[i - 1], *before = after - 1;
		u64 repeated = 0, overlap = before->offset + before->data.size - after->offset;

		if (overlap >= PERF_PADDING || (aux->snapshot && aux->head_may_wrap))
			repeated = saved_already(aux, *before, *after);
		span_take(&after->data, repeated);
		after->offset += repeated;
		overlap -= repeated;
		if (overlap < min(PERF_PADDING, before->data.size))
			before->data.size -= overlap;
	}
}

/* Progress through one ring. */
struct splitter {
	struct aux *aux;
	const struct ring *ring;
	size_t next; /* the index of the next extent */
	u64 given; /* bytes found for that extent so far */
	bool begun, skipped; /* some trace was emitted; and some was missing after that */
	u32 last_moment;
	u64 *reasons;
};

static void aux_emit(struct aux *aux, struct fragment fragment, struct span data)
{
	fragment.data = data.data;
	fragment.size = data.size;
	*vec_push(&aux->fragments) = fragment;
	aux->bytes += data.size;
}

/* Bytes that no AUX record announces are padding, or else trace whose record was lost. */
static void emit_unannounced(struct splitter *splitter, struct span data)
{
	const struct extent *next = splitter->ring->extents.at + splitter->next;
	struct fragment fragment = new_fragment(splitter->ring, splitter->next ? next - 1 : NULL);
	bool is_last = splitter->next == splitter->ring->extents.len;

	if (data.size < PERF_PADDING || !memcmp(data.data, data.data + 1, data.size - 1))
		return;
	fragment.window.to = is_last ? splitter->last_moment : next->fragment.window.to;
	fragment.order = is_last ? UINT32_MAX : next->fragment.order;
	fragment.raw = splitter->aux->raw;
	aux_emit(splitter->aux, fragment, data);
}

/* A part counts only if all of it was saved. */
static void keep_part(struct aux *aux, const struct extent *extent, struct span data)
{
	struct aux_part part = { extent->part_number, extent->is_last_part, extent->fragment };

	part.fragment.data = data.data;
	if (data.size == part.fragment.size)
		*vec_push(&aux->parts) = part;
}

static void close_extent(struct splitter *splitter)
{
	const struct extent *extent = &splitter->ring->extents.at[splitter->next++];
	const struct fragment *fragment = &extent->fragment;

	/* A snapshot is meant to keep only the newest trace. */
	if (!splitter->aux->snapshot)
		splitter->reasons[REASON_NO_PAYLOAD] += fragment->size - splitter->given;
	if (extent->is_part && !fragment->size)
		keep_part(splitter->aux, extent, (struct span){ (const u8 *)"" });
	else if (!splitter->given && fragment->lost_after)
		aux_emit(splitter->aux, *fragment, (struct span){ (const u8 *)"" });
	splitter->skipped |= splitter->begun && splitter->given < fragment->size &&
			     !fragment->lost_after;
	splitter->given = 0;
	vec_release(&splitter->ring->extents, splitter->next - 1);
}

static void cut_buffer(struct splitter *splitter, struct buffer buffer)
{
	while (buffer.data.size && splitter->next < splitter->ring->extents.len) {
		const struct extent *extent = &splitter->ring->extents.at[splitter->next];
		struct fragment fragment = extent->fragment;
		u64 end = extent->offset + fragment.size,
		    start = max(extent->offset, buffer.offset);

		if (start < end) {
			u64 skip = start - buffer.offset, size;

			if (skip >= buffer.data.size)
				break;
			emit_unannounced(splitter, span_take(&buffer.data, skip));
			size = min(end - start, buffer.data.size);
			fragment.lost_before = splitter->skipped ||
					       start > extent->offset + splitter->given;
			splitter->begun = true;
			splitter->skipped = false;
			if (extent->is_part)
				keep_part(splitter->aux, extent, span_take(&buffer.data, size));
			else
				aux_emit(splitter->aux, fragment, span_take(&buffer.data, size));
			buffer.offset = start + size;
			splitter->given = min(splitter->given + size, fragment.size);
			if (buffer.offset < end)
				return;
		}
		close_extent(splitter);
	}
	emit_unannounced(splitter, buffer.data);
}

static int aux_by_order(const void *left, const void *right)
{
	const struct fragment *a = left, *b = right;

	return compare(a->order, b->order) ?: compare((uintptr_t)a->data, (uintptr_t)b->data);
}

void aux_cut(struct aux *aux, u32 last_moment, u64 *reasons)
{
	struct ring *ring;

	hash_for_each(ring, &aux->rings) {
		struct splitter splitter = { aux, ring, .last_moment = last_moment,
					     .reasons = reasons };

		drop_overlaps(aux, ring);
		vec_for_each(buffer, &ring->buffers)
			cut_buffer(&splitter, *buffer);
		while (splitter.next < ring->extents.len)
			close_extent(&splitter);
		free(ring->buffers.at);
		free(ring->extents.at);
	}
	hash_free(&aux->rings);
	hash_free(&aux->thread_ends);
	parts_join(aux);
	vec_sort(&aux->fragments, aux_by_order);
}
