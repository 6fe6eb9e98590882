/* SPDX-License-Identifier: GPL-2.0 */
/* Opens cs_etm events, and sums up what they deliver. */
#ifndef SELFTESTS_RECORDING_H
#define SELFTESTS_RECORDING_H

#include <linux/tracewell/coresight.h>

#include "topology.h"

/* Enough for a short loop, and within an unprivileged user's limit. */
#define SMALL_RING (128 * KIB)

/* The least that @sink takes, where pages are that small. The oldest kernels refuse one page. */
#define LEAST_RING(sink) ((sink)->kind == TRBE ? 32 * KIB : 8 * KIB)

#define SHORT_LOOP 500

/* Each turn ends in an indirect branch, which takes at least a byte of trace. */
#define LONG_LOOP (300 * 1000)

/**
 * struct haul - what was read from rings or from a sink's file
 * @bytes: of trace
 * @raw_bytes: those of them that are in no frames
 * @holes: records that mark one
 * @causes: theirs, as bits
 * @waits: records of one
 * @microseconds_waited: their sum
 * @lost_records: times that the data ring was full
 * @throttles: times that the perf core throttled an event
 * @carries: the trace IDs that occur in the frames
 * @nr_carried: their number
 * @announced: by CPU, the records of its trace ID
 */
struct haul {
	size_t bytes;
	size_t raw_bytes;
	unsigned int holes;
	unsigned int causes;
	unsigned int waits;
	unsigned long microseconds_waited;
	unsigned int lost_records;
	unsigned int throttles;
	bool carries[ID_END];
	unsigned int nr_carried;
	struct {
		unsigned int count;
		unsigned int id;
		uint32_t sink_id;
	} announced[CPU_SETSIZE];
};

/* @sink is NULL for the default. */
struct perf_event_attr etm_attr(const struct sink *sink);
int try_open(const struct sink *sink, pid_t thread, int cpu);

/* An event that is mapped, and still disabled. */
struct event prepare(const struct sink *sink, pid_t thread, int cpu, size_t aux_size);

/* One filter, of @size bytes or else a single address, on this program's @code. */
char *filter_on(const char *action, const void *code, size_t size);

/* Empties the event's rings into @haul. */
void collect(const struct event *event, struct haul *haul);
void add_frames(struct haul *haul, const uint8_t *frames, size_t size);

/* The haul has no hole, and has trace of @cpu under the ID that it holds on @sink and was told. */
void expect_traced(const struct haul *haul, const struct sink *sink, int cpu);

#endif
