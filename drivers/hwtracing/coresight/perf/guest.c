// SPDX-License-Identifier: GPL-2.0
/*
 * Follows KVM into and out of guests, for sources that cannot tell them from the host. From
 * kvm_entry to kvm_exit the task stays on its CPU, and no host user code runs.
 */
#include <linux/mutex.h>
#include <linux/tracewell/tracepoint.h>

#include "cpu.h"
#include "guest.h"

static void tw_guest_enter(void *data, unsigned long pc)
{
	guard(irqsave)();
	tw_cpu_guest(true);
}

static void tw_guest_leave(void *data, int ret, unsigned int exception_class, unsigned long pc)
{
	guard(irqsave)();
	tw_cpu_guest(false);
}

/* They are attached in this order and detached in the other, so that no entry lacks its exit. */
static struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
} probes[] __ro_after_init = {
	{ "kvm_exit", tw_guest_leave },
	{ "kvm_entry", tw_guest_enter },
};

static DEFINE_MUTEX(lock);
static unsigned int watchers, attached;

/* Returns false if there may be guests that it cannot follow. */
bool tw_guest_watch(void)
{
	guard(mutex)(&lock);
	watchers++;
	for (; IS_ENABLED(CONFIG_TRACEPOINTS) && attached < ARRAY_SIZE(probes); attached++) {
		const struct probe *probe = &probes[attached];

		if (!probe->tracepoint ||
		    tracepoint_probe_register(probe->tracepoint, probe->function, NULL))
			break;
	}
	return attached == ARRAY_SIZE(probes) || !IS_ENABLED(CONFIG_KVM);
}

void tw_guest_unwatch(void)
{
	guard(mutex)(&lock);
	watchers--;
	while (IS_ENABLED(CONFIG_TRACEPOINTS) && !watchers && attached) {
		const struct probe *probe = &probes[--attached];

		tracepoint_probe_unregister(probe->tracepoint, probe->function, NULL);
	}
}

void __init tw_guest_init(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(probes); i++)
		probes[i].tracepoint = tw_tracepoint_find(probes[i].name);
}

void tw_guest_exit(void)
{
	tracepoint_synchronize_unregister();
}
