// SPDX-License-Identifier: GPL-2.0
/* Keeps the running thread's ID in CONTEXTIDR while someone traces, for a kernel that does not. */
#include <asm/sysreg.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/smp.h>
#include <linux/tracewell/compat.h>
#include <linux/tracewell/contextidr.h>
#include <linux/tracewell/tracepoint.h>

static struct tracepoint *sched_switch __ro_after_init;
static DEFINE_MUTEX(lock);
static unsigned int users;

/* A kernel at EL2 reaches CONTEXTIDR_EL2 by this name. */
static void tw_contextidr_write_pid(const struct task_struct *task)
{
	write_sysreg(task->pid, contextidr_el1);
	isb();
}

static void tw_contextidr_sched_switch(void *data, SCHED_SWITCH_ARGS)
{
	tw_contextidr_write_pid(next);
}

static void tw_contextidr_write_current(void *unused)
{
	tw_contextidr_write_pid(current);
}

int __tw_contextidr_get(void)
{
	guard(mutex)(&lock);
	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !sched_switch)
		return -EOPNOTSUPP;
	if (!users) {
		int err = tracepoint_probe_register(sched_switch, tw_contextidr_sched_switch, NULL);

		if (err)
			return err;
		/* A task that is running now may never be switched in again. */
		on_each_cpu(tw_contextidr_write_current, NULL, true);
	}
	users++;
	return 0;
}
EXPORT_SYMBOL_NS_GPL(__tw_contextidr_get, TRACEWELL);

void __tw_contextidr_put(void)
{
	guard(mutex)(&lock);
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && !--users)
		tracepoint_probe_unregister(sched_switch, tw_contextidr_sched_switch, NULL);
}
EXPORT_SYMBOL_NS_GPL(__tw_contextidr_put, TRACEWELL);

static int __init tw_contextidr_init(void)
{
	sched_switch = tw_tracepoint_find("sched_switch");
	return 0;
}
module_init(tw_contextidr_init);

static void __exit tw_contextidr_exit(void)
{
	tracepoint_synchronize_unregister();
}
module_exit(tw_contextidr_exit);

MODULE_DESCRIPTION("Thread IDs in CONTEXTIDR, for Tracewell's CoreSight and SPE drivers");
MODULE_LICENSE("GPL");
