/* SPDX-License-Identifier: GPL-2.0 */
/* Decoding of CoreSight trace, as the rest of the tool sees it. */
#ifndef TRACEWELL_ETM_ETM_H
#define TRACEWELL_ETM_ETM_H

#include "visit/worker.h"

void etm_plan(const struct recording *recording, struct plan *plan);
/*
 * Unknown to perf, a driver leaves out thread IDs in a PID namespace, and takes them from CONTEXTIDR_EL2
 * for a perf that cannot ask for that. Returns true if it has corrected the recording.
 */
bool etm_find_thread_ids(struct recording *recording, const struct plan *plan);
void etm_order(const struct recording *recording, struct plan *plan);
/* Whether the timestamps can be converted to perf's clock. This may read the whole trace. */
bool etm_has_perf_time(const struct recording *recording);
void etm_scan_guests(struct worker *worker, const struct job *job);
void etm_decode(struct worker *worker, const struct job *job);
void etm_finish(struct worker *worker);

#endif
