/* SPDX-License-Identifier: GPL-2.0 */
/* Decoding of CoreSight trace, as the rest of the tool sees it. */
#ifndef TRACEWELL_ETM_ETM_H
#define TRACEWELL_ETM_ETM_H

#include "visit/worker.h"

void etm_plan(const struct recording *recording, struct plan *plan);
/* A driver leaves out thread IDs in a PID namespace, which perf does not know. */
bool etm_withholds_ids(const struct recording *recording, const struct plan *plan);
void etm_order(const struct recording *recording, struct plan *plan);
/* Whether the timestamps can be converted to perf's clock. This may read the whole trace. */
bool etm_has_perf_time(const struct recording *recording);
void etm_scan_guests(struct worker *worker, const struct job *job);
void etm_decode(struct worker *worker, const struct job *job);
void etm_finish(struct worker *worker);

#endif
