/* SPDX-License-Identifier: GPL-2.0 */
/* The SPE front end: a record, with its thread, its code and the meaning of its data source. */
#ifndef TRACEWELL_SPE_SAMPLE_H
#define TRACEWELL_SPE_SAMPLE_H

#include <linux/tracewell/spe-source.h>

#include "code/fields.h"
#include "file/spe.h"
#include "visit/worker.h"

struct sample {
	struct spe_record record;
	struct context context;
	u64 time; /* 0 if unknown */
	struct dso *dso;
	u64 offset; /* the PC's address in the binary */
	struct tw_spe_code source;
	struct view view; /* the maps in which its addresses are looked up */
};

void spe_plan(const struct recording *recording, struct plan *plan);
void spe_scan_guests(struct worker *worker, const struct job *job);
void spe_decode(struct worker *worker, const struct job *job);

/* The data address in the terms of the code's binary, if it may lie in that; else NOT_STATIC. */
u64 sample_static_address(const struct sample *sample);

/* The kernel's perf_mem_data_src word. */
u64 sample_data_src(const struct sample *sample);

#endif
