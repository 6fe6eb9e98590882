// SPDX-License-Identifier: GPL-2.0
/*
 * Carries an open path through deep idle, in which a CPU's source and its own sink may lose their
 * registers. The path stays open, so this costs no flush and no record. It also runs around a system
 * suspend, when no clock may be read and no timer set.
 *
 * Nothing is saved of a source that does not run: it finds its claim tag gone when it next starts.
 */
#include <linux/cpu_pm.h>
#include <linux/smp.h>

#include "flow.h"
#include "idle.h"

static void fall_asleep(struct tw_path *path)
{
	const struct tw_component *sink = &tw_path_sink(path)->component;

	path->user->doze(path, true);
	if (sink->sink->save)
		sink->sink->save(sink->priv);
}

static void wake(struct tw_path *path)
{
	const struct tw_component *sink = &tw_path_sink(path)->component;

	if (sink->sink->restore)
		sink->sink->restore(sink->priv);
	path->user->doze(path, false);
}

static int power_changes(struct notifier_block *block, unsigned long action, void *unused)
{
	struct tw_path *path = tw_flow_here();

	if (!path)
		return NOTIFY_DONE;
	if (action == CPU_PM_ENTER)
		fall_asleep(path);
	else if (action == CPU_PM_EXIT || action == CPU_PM_ENTER_FAILED)
		wake(path);
	return NOTIFY_OK;
}

static struct notifier_block notifier = { .notifier_call = power_changes };

int tw_idle_init(void)
{
	return cpu_pm_register_notifier(&notifier);
}

/* Not every kernel waits for the chain's readers when a notifier leaves it. */
void tw_idle_exit(void)
{
	cpu_pm_unregister_notifier(&notifier);
	kick_all_cpus_sync();
}
