/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a perf.data file of one stretch of formatted CoreSight trace. */
#ifndef TRACEWELL_LIVE_PACK_WRITER_H
#define TRACEWELL_LIVE_PACK_WRITER_H

#include <stdio.h>

#include "base/text.h"
#include "code/image.h"
#include "file/metadata.h"

struct map_range {
	u64 start, end, offset;
};

struct capture {
	struct metadata metadata; /* with at least one unit, all on one sink */
	u64 options; /* the bits of an event's config */
	struct span trace;
	bool whole;
};

/* These add to @records. A @pid of UNKNOWN is the kernel. */
void writer_add_comm(struct text *records, int pid, int tid, const char *name);
void writer_add_mmap(struct text *records, int pid, const struct map_range *range, const char *path,
		     struct span build_id);

/* Writes in order, and leaves errors in @file. */
void writer_write(FILE *file, const struct capture *capture, const struct text *records);

#endif
