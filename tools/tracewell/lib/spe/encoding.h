/* SPDX-License-Identifier: GPL-2.0 */
/* What a CPU's model means for its samples: the codes of data sources, and a known bias. */
#ifndef TRACEWELL_SPE_ENCODING_H
#define TRACEWELL_SPE_ENCODING_H

#include "file/recording.h"

enum encoding_origin {
	ENCODING_FROM_USER,
	ENCODING_FROM_CAPS,
	ENCODING_FROM_MIDR,
};

struct encoding {
	enum encoding_origin origin;
	const char *name;
	const struct tw_spe_code *codes; /* NULL if they are unknown */
	const struct pmu *pmu; /* or NULL */
	u64 midr; /* 0 if the file has none for the CPU */
};

/* @cpu may be UNKNOWN. */
struct encoding spe_encoding(const struct recording *recording, int cpu);

struct bias {
	u32 erratum; /* 0 if none is known */
	bool unsure; /* the file may lack the CPU's revision, or not say which CPU ran */
};

struct bias spe_bias(const struct recording *recording, int cpu);

#endif
