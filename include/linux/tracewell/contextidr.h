/* SPDX-License-Identifier: GPL-2.0 */
/* Trace hardware learns the running thread from CONTEXTIDR, which not every kernel fills. */
#ifndef _LINUX_TRACEWELL_CONTEXTIDR_H
#define _LINUX_TRACEWELL_CONTEXTIDR_H

#include <linux/errno.h>

int __tw_contextidr_get(void);
void __tw_contextidr_put(void);

/*
 * From a get that returns 0 until its put, the register holds the thread's ID in the initial PID
 * namespace. Both may sleep, and take the CPU hotplug lock.
 */
static inline int tw_contextidr_get(void)
{
	if (IS_ENABLED(CONFIG_PID_IN_CONTEXTIDR))
		return 0;
	return IS_ENABLED(CONFIG_TRACEPOINTS) ? __tw_contextidr_get() : -EOPNOTSUPP;
}

static inline void tw_contextidr_put(void)
{
	if (!IS_ENABLED(CONFIG_PID_IN_CONTEXTIDR) && IS_ENABLED(CONFIG_TRACEPOINTS))
		__tw_contextidr_put();
}

#endif
