/* SPDX-License-Identifier: GPL-2.0 */
/* Scans packets ahead of the walk, for facts that it needs before it reaches them. */
#ifndef TRACEWELL_ETM_PRESCAN_H
#define TRACEWELL_ETM_PRESCAN_H

#include "etm/job.h"

struct prescan {
	u64 system_calls;
	bool restarts; /* a system call "returns" to the first address, as only an exec does */
	bool kernel_at_el2;

	bool at_el2;
	u64 first_address;
	int addresses_since_call;
};

void prescan_job(struct prescan *prescan, const struct metadata *metadata, const struct job *job);

/* Finds the level of the host's kernel, and whether a guest could show in the trace. */
void prescan_host(const struct recording *recording, struct plan *plan);

#endif
