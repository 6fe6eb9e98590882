/* SPDX-License-Identifier: GPL-2.0 */
/* Writes pprof's profile.proto, gzipped, to standard output as its samples come. */
#ifndef TRACEWELL_EXPORT_PPROF_FILE_H
#define TRACEWELL_EXPORT_PPROF_FILE_H

#include <zlib.h>

#include "base/text.h"
#include "export/functions.h"

#define VARINT_BYTES 10

/* It starts as zeros, and nothing is written before the first sample. */
struct pprof_file {
	bool is_sampled; /* its values are samples and their latency, and not instructions */
	u64 total; /* of the samples so far */

	bool is_open;
	z_stream stream;
	struct text out, message, part;
	struct strings texts;
	struct builds builds;
	struct hash strings, mappings, functions;
	u64 nr_locations;
	const char *thread; /* of the last sample */
	u64 thread_key, thread_number;
	struct hash locations, by_address; /* of the current recording */
};

/*
 * Returns the number of the location that holds @address, or with 0 of the whole function. It lowers
 * any @end to where that may end. Only a sampled profile has addresses and inlined functions.
 */
u64 pprof_location(struct pprof_file *file, const struct function *function, u64 address, u64 *end);
/* Writes a location just before the list of callers at @outer, and returns its size. */
size_t pprof_put_caller(u8 *outer, u64 location);
void pprof_sample(struct pprof_file *file, u64 location, struct span callers, const char *thread,
		  u64 count, u64 latency);
/* Call this before a recording's functions or binaries are freed. */
void pprof_end_recording(struct pprof_file *file);
void pprof_close(struct pprof_file *file);

#endif
