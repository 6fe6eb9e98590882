// SPDX-License-Identifier: GPL-2.0
#include <sys/auxv.h>
#include <unistd.h>

#include "claims.h"
#include "lib/files.h"
#include "recording.h"

#define FRAME_SIZE 16

#define HW_ID_TRACE_ID(value) ((value) & 0xff)
#define HW_ID_SINK_ID(value)  ((uint32_t)((value) >> 8))
#define HW_ID_VERSION(value)  ((value) >> 56)
#define VERSION_PER_SINK      0x01

struct perf_event_attr etm_attr(const struct sink *sink)
{
	struct perf_event_attr attr = event_attr(PMU);

	if (sink)
		event_set(&attr, PMU, "sinkid", sink->id);
	return attr;
}

int try_open(const struct sink *sink, pid_t thread, int cpu)
{
	struct perf_event_attr attr = etm_attr(sink);
	struct event event;

	return event_open(&event, &attr, thread, cpu);
}

struct event prepare(const struct sink *sink, pid_t thread, int cpu, size_t aux_size)
{
	struct perf_event_attr attr = etm_attr(sink);
	struct event event;

	expect_eq(event_open(&event, &attr, thread, cpu), 0);
	event_map(&event, 32 * KIB, aux_size, false);
	return event;
}

char *filter_on(const char *action, const void *code, size_t size)
{
	/* The code shares the file's first segment with its header. */
	size_t offset = (uintptr_t)code - (getauxval(AT_PHDR) & -getpagesize());

	return size ? text("%s %#zx/%#zx@%s", action, offset, size, own_path()) :
		      text("%s %#zx@%s", action, offset, own_path());
}

/* In a frame, an even byte with its low bit set names the source of the bytes that follow. */
void add_frames(struct haul *haul, const uint8_t *frames, size_t size)
{
	expect_eq(size % FRAME_SIZE, 0);
	haul->bytes += size;
	for (size_t i = 0; i < size; i += 2) {
		unsigned int id = frames[i] >> 1;

		if (frames[i] & 1 && id && id < ID_END && !haul->carries[id]) {
			haul->carries[id] = true;
			haul->nr_carried++;
		}
	}
}

static void add_id_mark(uint64_t flags, struct haul *haul)
{
	uint32_t value = flags >> TW_MARK_VALUE_SHIFT, cpu = value >> TW_MARK_ID_CPU_SHIFT;

	haul->announced[cpu].count++;
	haul->announced[cpu].id = flags >> TW_MARK_ID_SHIFT;
	for (const struct sink *sink = sinks; sink < sinks + nr_sinks; sink++)
		if ((uint16_t)sink->id == (uint16_t)value)
			haul->announced[cpu].sink_id = sink->id;
}

static void add_aux(const struct event *event, const union record *record, struct haul *haul)
{
	size_t ring = event->control->aux_size, start = record->aux.offset % ring;
	size_t size = record->aux.size, first = size < ring - start ? size : ring - start;
	enum tw_mark mark = record->aux.flags >> TW_MARK_SHIFT & TW_MARK_MASK;

	/* The perf core would disable the event. */
	expect(!(record->aux.flags & PERF_AUX_FLAG_TRUNCATED));
	if (record->aux.flags & PERF_AUX_FLAG_COLLISION) {
		expect_eq(size, 0);
		haul->holes++;
		haul->causes |= 1 << (record->aux.flags >> TW_HOLE_SHIFT & TW_HOLE_MASK);
	} else if (mark == TW_MARK_WAIT_READER || mark == TW_MARK_WAIT_TURN) {
		expect_eq(size, 0);
		haul->waits++;
		haul->microseconds_waited += (uint32_t)(record->aux.flags >> TW_MARK_VALUE_SHIFT);
	} else if (mark == TW_MARK_TRACE_ID) {
		add_id_mark(record->aux.flags, haul);
	} else if (record->aux.flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW) {
		haul->bytes += size;
		haul->raw_bytes += size;
	} else {
		add_frames(haul, event->aux + start, first);
		add_frames(haul, event->aux, size - first);
	}
	__atomic_store_n(&event->control->aux_tail, record->aux.offset + size, __ATOMIC_RELEASE);
}

static void add_hw_id(const union record *record, struct haul *haul)
{
	uint64_t value = record->hw_id.value;

	expect_eq(HW_ID_VERSION(value), VERSION_PER_SINK);
	haul->announced[record->hw_id.cpu].count++;
	haul->announced[record->hw_id.cpu].id = HW_ID_TRACE_ID(value);
	haul->announced[record->hw_id.cpu].sink_id = HW_ID_SINK_ID(value);
}

void collect(const struct event *event, struct haul *haul)
{
	uint64_t head = event_head(event);
	union record record;

	while (event_next(event, head, &record)) {
		if (record.header.type == PERF_RECORD_AUX)
			add_aux(event, &record, haul);
		else if (record.header.type == PERF_RECORD_AUX_OUTPUT_HW_ID)
			add_hw_id(&record, haul);
		else if (record.header.type == PERF_RECORD_LOST)
			haul->lost_records++;
		else if (record.header.type == PERF_RECORD_THROTTLE)
			haul->throttles++;
	}
}

void expect_traced(const struct haul *haul, const struct sink *sink, int cpu)
{
	unsigned int id = claim_of(sink, cpu).id;

	expect_eq(haul->holes, 0);
	expect(haul->announced[cpu].count);
	expect_eq(haul->announced[cpu].id, id);
	expect_eq(haul->announced[cpu].sink_id, sink->id);
	expect(sink->kind == TRBE ? haul->raw_bytes : haul->carries[id]);
}
