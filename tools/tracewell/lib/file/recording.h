/* SPDX-License-Identifier: GPL-2.0 */
/* A recording, read and indexed. Decoding threads share it and do not change it. */
#ifndef TRACEWELL_FILE_RECORDING_H
#define TRACEWELL_FILE_RECORDING_H

#include "base/reason.h"
#include "file/aux.h"
#include "file/clocks.h"
#include "file/metadata.h"
#include "file/pmus.h"
#include "task/schedule.h"
#include "task/tasks.h"
#include "task/waits.h"

/* What the trace event asked for. Not every driver obeys. */
struct scope {
	bool kernel, host;
	bool inherited;
	bool bursts;
	bool contextidr_el2;
	struct {
		bool loads, stores;
		u64 events, without_events, without_sources, min_latency;
	} spe; /* its filters */
};

struct recording {
	struct span file; /* all of it, no longer compressed */
	char *perf_version, *os_release;
	/* The file has perf's or simpleperf's decode in place of the trace. */
	bool injected, branch_list;
	bool other_clock; /* perf record -k: timestamps cannot be converted to the records' clock */
	bool ids_withheld; /* the event asked for thread IDs, and the trace has none */
	bool is_settled; /* a pass has judged its files, and found no guest */
	struct scope scope;
	u64 start_time; /* of the first trace; 0 if unknown */
	u64 end_time; /* of the last record */
	struct clocks clocks;
	struct clock_link shown_clock; /* from --clock */
	enum clock_name shown_clock_name;
	struct metadata metadata;
	struct pmus pmus;
	struct tw_spe_description given_encoding; /* from --data-source; it may be empty */
	struct dsos dsos;
	struct tasks tasks;
	struct schedule schedule;
	struct waits waits;
	struct aux aux;
	u64 reasons[NR_REASONS];
};

/* Timestamps of an unknown source are taken for perf's clock if @time lies within the recording. */
static inline bool recording_has_time(const struct recording *recording,
				      const struct fragment *fragment, u64 time)
{
	return recording->start_time && time >= recording->start_time && time <= fragment->end_time;
}

static inline bool recording_lacks_thread_ids(const struct recording *recording)
{
	return recording->metadata.thread_register == THREAD_UNTRACED || recording->ids_withheld;
}

/* An MMAP2 record has one of the two. */
struct mapped_file {
	struct span build_id;
	struct inode inode;
};

/* Takes what lies between such a record's offset and its path. */
struct mapped_file recording_read_mapped_file(struct span *body, u16 misc);

/* @path is a file, "-" or a directory from perf record --kcore. @recording must be zeroed. */
bool recording_open(struct recording *recording, const char *path, const struct search *search);
/* Asks this machine for any that the recording and its bundle lack. Not thread-safe. */
const struct clocks *recording_clocks(struct recording *recording);

#endif
