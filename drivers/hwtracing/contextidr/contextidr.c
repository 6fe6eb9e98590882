// SPDX-License-Identifier: GPL-2.0
/* Keeps the running thread's ID in CONTEXTIDR while someone traces, for a kernel that does not. */
#include <asm/sysreg.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/smp.h>
#include <linux/tracepoint.h>
#include <linux/tracewell/compat.h>
#include <linux/tracewell/contextidr.h>

static struct tracepoint *sched_switch;
static DEFINE_MUTEX(lock);
static unsigned int users;

/* A kernel at EL2 reaches CONTEXTIDR_EL2 by this name. */
static void announce(const struct task_struct *task)
{
	write_sysreg(task->pid, contextidr_el1);
	isb();
}

static void switching(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	announce(next);
}

static void catch_up(void *unused)
{
	announce(current);
}

int __tw_contextidr_get(void)
{
	guard(mutex)(&lock);
	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !sched_switch)
		return -EOPNOTSUPP;
	if (!users) {
		int err = tracepoint_probe_register(sched_switch, switching, NULL);

		if (err)
			return err;
		/* A task that is running now may never be switched in again. */
		on_each_cpu(catch_up, NULL, true);
	}
	users++;
	return 0;
}
EXPORT_SYMBOL_NS_GPL(__tw_contextidr_get, TRACEWELL);

void __tw_contextidr_put(void)
{
	guard(mutex)(&lock);
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && !--users)
		tracepoint_probe_unregister(sched_switch, switching, NULL);
}
EXPORT_SYMBOL_NS_GPL(__tw_contextidr_put, TRACEWELL);

static void __init consider(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, "sched_switch"))
		sched_switch = tracepoint;
}

/* The scheduler does not export it. */
static int __init contextidr_init(void)
{
	if (IS_ENABLED(CONFIG_TRACEPOINTS))
		for_each_kernel_tracepoint(consider, NULL);
	return 0;
}
module_init(contextidr_init);

static void __exit contextidr_exit(void)
{
	tracepoint_synchronize_unregister();
}
module_exit(contextidr_exit);

MODULE_DESCRIPTION("Thread IDs in CONTEXTIDR, for Tracewell's CoreSight and SPE drivers");
MODULE_LICENSE("GPL");
