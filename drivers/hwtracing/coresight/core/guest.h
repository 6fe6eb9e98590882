/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_GUEST_H
#define _TW_GUEST_H

#include <asm/virt.h>
#include <linux/tracewell/coresight.h>

/* @notify runs with interrupts off, as KVM enters and leaves a guest while there is a watch. */
void tw_guest_init(void (*notify)(bool entering));
void tw_guest_exit(void);

/* This takes the CPU hotplug lock. Each watch needs an unwatch, whatever it returns. */
bool tw_guest_watch(void);
/* Adds a watch for a caller who has one. This and tw_guest_unwatch() take no lock. */
void tw_guest_watch_again(void);
void tw_guest_unwatch(void);

/* Near a guest, only a kernel at EL2 has anything to trace: the host kernel, or the guest itself. */
static inline bool tw_guest_is_traced_near(const struct tw_config *config)
{
	return is_kernel_in_hyp_mode() && (config->host.kernel || tw_any_level(config->guest));
}

/*
 * A guest's user space looks just like the host's. Only unbroken trace of the kernels around it tells
 * them apart, so without that it is left out. Returns true if it was.
 */
static inline bool tw_guest_drop_if_ambiguous(struct tw_config *config)
{
	if (!config->host.user || !config->guest.user ||
	    (config->host.kernel && !config->nr_filters && !config->burst_cycles))
		return false;
	config->guest.user = false;
	return true;
}

#endif
