/* SPDX-License-Identifier: GPL-2.0 */
/* The perf.data container, in its file and pipe forms: attributes, features and records. */
#ifndef TRACEWELL_FILE_PERF_H
#define TRACEWELL_FILE_PERF_H

#include <linux/perf_event.h>

#include "base/reason.h"
#include "base/span.h"

#define PERF_MAGIC "PERFILE2"

/* Records that perf itself writes, and kernel records newer than some systems' headers. */
enum {
	RECORD_HW_ID = 21,
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_ID_INDEX = 69,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_TIME_CONV = 79,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

/* What the headers of Linux 5.10 lack. The attribute's bit lies in the word after read_format. */
#define ATTR_BUILD_ID BIT(34)
#ifndef PERF_ATTR_SIZE_VER7
#define PERF_ATTR_SIZE_VER7 128
#endif
#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID BIT(14)
#endif
#ifndef PERF_MEM_SNOOPX_PEER
#define PERF_MEM_SNOOPX_PEER 0x02
#endif
#ifndef PERF_MEM_LVLNUM_IO
#define PERF_MEM_LVLNUM_IO 0x0a
#endif

enum {
	FEATURE_BUILD_ID = 2,
	FEATURE_OS_RELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_CPUID = 9,
	FEATURE_BPF_PROGRAMS = 25,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_BRANCH_LIST = 133, /* simpleperf's */
	FEATURE_INIT_MAP,
	/*
	 * Ours: the files of perf's kcore_dir. Two u64 give the sizes of kallsyms and modules, which
	 * follow, and the rest is kcore.
	 */
	FEATURE_KERNEL_COPY = 254,
	/*
	 * Ours: the trace is bare, and so has one address space for all levels and threads. Each dump
	 * of its memory is three u64, for its address and the sizes of its name and its bytes, and then
	 * those two.
	 */
	FEATURE_BARE_MEMORY = 255,
};

struct record {
	u32 type;
	u16 misc;
	struct span body;
	struct span payload; /* the trace that follows an AUXTRACE record */
	/* Where and when a kernel record was written, as far as its event says. */
	int tid, cpu;
	bool timed;
	u64 time;
};

/* Both forms of the file reach a client alike: build IDs as records, features by number. */
struct perf_client {
	void (*attr)(struct perf_client *client, const struct perf_event_attr *attr,
		     struct span newer); /* the fields from config3 on */
	void (*feature)(struct perf_client *client, u64 feature, struct span data);
	void (*record)(struct perf_client *client, struct record *record);
	u64 *reasons;
	bool has_samples; /* the file has sample records, which are not passed on */
};

/* Fails only if the header is unusable. Damage after it is counted in the client's reasons. */
bool perf_read(struct span file, const char *name, struct perf_client *client);

#endif
