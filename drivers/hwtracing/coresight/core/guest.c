// SPDX-License-Identifier: GPL-2.0
/*
 * Follows KVM into and out of guests, for sources that cannot tell them from the host. From
 * kvm_entry to kvm_exit the task stays on its CPU, and no host user code runs.
 */
#include <linux/mutex.h>
#include <linux/tracewell/tracepoint.h>
#include <linux/workqueue.h>

#include "guest.h"

static void (*tw_guest_notify)(bool entering) __ro_after_init;

static void tw_guest_enter(void *data, unsigned long pc)
{
	guard(irqsave)();
	tw_guest_notify(true);
}

static void tw_guest_leave(void *data, int ret, unsigned int exception_class, unsigned long pc)
{
	guard(irqsave)();
	tw_guest_notify(false);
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
static unsigned int attached;
static atomic_t watchers;

/* Returns false if there may be guests that it cannot follow. */
bool tw_guest_watch(void)
{
	guard(mutex)(&lock);
	atomic_inc(&watchers);
	for (; IS_ENABLED(CONFIG_TRACEPOINTS) && attached < ARRAY_SIZE(probes); attached++) {
		const struct probe *probe = &probes[attached];

		if (!probe->tracepoint ||
		    tracepoint_probe_register(probe->tracepoint, probe->function, NULL))
			break;
	}
	return attached == ARRAY_SIZE(probes) || !IS_ENABLED(CONFIG_KVM);
}

void tw_guest_watch_again(void)
{
	atomic_inc(&watchers);
}

static void tw_guest_detach(struct work_struct *work)
{
	guard(mutex)(&lock);
	while (IS_ENABLED(CONFIG_TRACEPOINTS) && !atomic_read(&watchers) && attached) {
		const struct probe *probe = &probes[--attached];

		tracepoint_probe_unregister(probe->tracepoint, probe->function, NULL);
	}
}

static DECLARE_WORK(detach_work, tw_guest_detach);

/* A capture can end inside the CPU hotplug lock, which detaching takes. */
void tw_guest_unwatch(void)
{
	if (atomic_dec_and_test(&watchers))
		schedule_work(&detach_work);
}

void __init tw_guest_init(void (*notify)(bool entering))
{
	tw_guest_notify = notify;
	for (unsigned int i = 0; i < ARRAY_SIZE(probes); i++)
		probes[i].tracepoint = tw_tracepoint_find(probes[i].name);
}

void tw_guest_exit(void)
{
	flush_work(&detach_work);
	tracepoint_synchronize_unregister();
}
