/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What can be seen of the CPUs, and of what runs below the kernel. Linux hides the CPUs' tracing
 * features from user space, so only their model is known.
 */
#ifndef TRACEWELL_LIVE_HOST_H
#define TRACEWELL_LIVE_HOST_H

#include "base/cpus.h"
#include "live/klog.h"

struct cpu_model {
	u64 midr; /* 0 if unknown */
	const char *name; /* NULL if unknown */
	bool lacks_spe; /* by its design; any other model may or may not have it */
	struct cpus cpus;
};

struct host {
	struct cpus online;
	DECLARE_VEC(struct cpu_model) models;
	const char *hypervisor_sign; /* NULL if there is none */
	bool kpti; /* it is seen to be on; without the log it may be on unseen */
};

void host_read(struct host *host, const struct klog *log);

/* Opens a perf event that counts nothing. Returns its file, or -1 with errno. */
int dummy_event_open(pid_t pid, int cpu, bool kernel);

#endif
