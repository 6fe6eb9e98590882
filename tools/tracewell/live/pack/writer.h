/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a perf.data file of CoreSight trace that perf did not record. */
#ifndef TRACEWELL_LIVE_PACK_WRITER_H
#define TRACEWELL_LIVE_PACK_WRITER_H

#include <stdio.h>

#include "base/text.h"
#include "code/image.h"
#include "file/metadata.h"
#include "file/perf.h"

struct map_range {
	u64 start, end, offset;
};

/* What one sink or AUX buffer held, oldest first. */
struct capture_buffer {
	struct span trace;
	int cpu; /* any that writes to it */
	bool raw; /* one source's bytes, with no formatter frames */
	bool whole; /* else it begins with a hole */
	bool stops_when_full; /* then it ends with that hole instead */
	u64 offset; /* where it began in an AUX buffer */
};

struct memory_dump {
	const char *name;
	u64 address;
	struct span bytes;
};

struct capture {
	struct metadata metadata; /* with at least one unit */
	u64 options; /* the bits of an event's config */
	DECLARE_VEC(struct capture_buffer) buffers;
	/*
	 * 0 for whole CPUs. Else the buffers are snapshots of this process's user space, and the
	 * kernel's own AUX records describe them in place of @raw and @whole.
	 */
	int pid;
	bool has_switches; /* the records have every context switch of that process */
	bool is_bare; /* it is of another machine, and has no processes */
	DECLARE_VEC(struct memory_dump) dumps; /* of that machine */
	struct text kernel_copy; /* or else the data of FEATURE_KERNEL_COPY, if there is any */
};

#define WRITER_SAMPLE_TYPE                                                       \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_IDENTIFIER)

/* These add to @records. A @pid of UNKNOWN is the kernel. */
void writer_add_comm(struct text *records, int pid, int tid, const char *name);
void writer_add_start(struct text *records, int pid, u64 time);
void writer_add_mmap(struct text *records, int pid, const struct map_range *range, const char *path,
		     struct span build_id);
/* In these two, @record is from an event with WRITER_SAMPLE_TYPE and sample_id_all. */
void writer_add_copy(struct text *records, const struct perf_event_header *record);

static inline u64 writer_time_of(const struct perf_event_header *record)
{
	return load_le((const u8 *)record + record->size - 3 * sizeof(u64), sizeof(u64));
}

/* Writes in order, and leaves errors in @file. */
void writer_write(FILE *file, const struct capture *capture, const struct text *records);

#endif
