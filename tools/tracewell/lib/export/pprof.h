/* SPDX-License-Identifier: GPL-2.0 */
/* Gathers pprof's samples: instructions by call stack and line, or SPE's samples by address. */
#ifndef TRACEWELL_EXPORT_PPROF_H
#define TRACEWELL_EXPORT_PPROF_H

#include "export/hits.h"
#include "export/pprof-file.h"
#include "export/stack.h"

/* It starts as zeros, but for file.is_sampled. End it with pprof_close(). */
struct pprof {
	struct pprof_file file;
	/* Of the current recording */
	struct hits hits;
	struct hash functions, nodes, samples;
	struct call_node **guess; /* at the next node to be entered */
};

/* For branch trace. Fill @pprof->hits first. The listener writes a recording's samples at its end. */
struct stack_listener pprof_listener(struct pprof *pprof);

/* For SPE. Call pprof_write_samples() after each recording. */
void pprof_visit(struct pprof *pprof, struct visitor *visitor);
void pprof_write_samples(struct pprof *pprof, const struct choice *choice);

#endif
