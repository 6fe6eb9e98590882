/* SPDX-License-Identifier: GPL-2.0 */
/* The map that meter.bpf.c fills and meter.c reads. */
#ifndef TRACEWELL_BPF_COUNTS_H
#define TRACEWELL_BPF_COUNTS_H

#include <linux/types.h>

#define METER_MAX_KEYS 4096
/* The pid of the entry, with an empty sink, that takes the counts once the map is full. */
#define METER_OTHERS (-1)

struct meter_key {
	char sink[16];
	__s64 pid; /* of the recording's opener; 0 for a sysfs capture */
};

enum meter_count {
	METER_TAKEN,
	METER_RELEASED,
	METER_BYTES,
	METER_HOLES,
	METER_LOST_BYTES,
	NR_METER_COUNTS
};

struct meter_counts {
	__u64 of[NR_METER_COUNTS];
	char process[16];
};

#endif
