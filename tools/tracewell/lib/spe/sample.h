/* SPDX-License-Identifier: GPL-2.0 */
/* The SPE front end: a record, with its thread, its code and the meaning of its data source. */
#ifndef TRACEWELL_SPE_SAMPLE_H
#define TRACEWELL_SPE_SAMPLE_H

#include <linux/tracewell/spe-source.h>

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

/* The kernel's perf_mem_data_src word. */
u64 sample_data_src(const struct sample *sample);

#endif
