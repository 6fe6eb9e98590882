// SPDX-License-Identifier: GPL-2.0
/* Starts the framework's parts, and introduces each new device to them. */
#include <kunit/visibility.h>
#include <linux/module.h>

#include "capture/capture.h"
#include "drain.h"
#include "firmware/firmware.h"
#include "graph.h"
#include "hotplug.h"
#include "idle.h"
#include "log.h"
#include "perf/pmu.h"
#include "users.h"

#define CREATE_TRACE_POINTS
#include <trace/events/tracewell.h>

const struct tw_step tw_steps[] = {
	/* What these two allocate is freed in the device's release. */
	{ tw_firmware_read },
	{ tw_device_add_ids },
	{ tw_device_add, tw_device_del },
	{ tw_graph_add, tw_graph_remove },
	{ tw_users_publish, tw_users_withdraw },
	{ tw_pmu_publish, tw_pmu_withdraw },
	/* Nothing may fail after this one, which cannot be undone inside the CPU hotplug lock. */
	{ tw_capture_publish, tw_capture_withdraw },
	{},
};
EXPORT_SYMBOL_IF_KUNIT(tw_steps);

static void unregister(void *device)
{
	tw_device_destroy(device, tw_steps);
}

/**
 * tw_register() - put a component on the coresight bus until its driver lets go
 * @parent: the device being probed, whose firmware node has the connections
 * @component: copied
 *
 * Return: 0 or an error, which has been logged.
 */
int tw_register(struct device *parent, const struct tw_component *component)
{
	struct tw_device *device = tw_device_create(parent, component, tw_steps);

	if (IS_ERR(device))
		return dev_err_probe(parent, PTR_ERR(device), "cannot join the coresight bus\n");
	return devm_add_action_or_reset(parent, unregister, device);
}
EXPORT_SYMBOL_NS_GPL(tw_register, TRACEWELL);

/* Kconfig lets this be built in only where they are off. */
static bool __init in_tree_drivers_present(void)
{
#ifdef MODULE
	if (__symbol_get("coresight_register")) {
		__symbol_put("coresight_register");
		return true;
	}
#endif
	return false;
}

static int __init tracewell_init(void)
{
	int err;

	if (in_tree_drivers_present()) {
		pr_err("tracewell: the in-tree CoreSight drivers already serve perf; %s\n",
		       IS_BUILTIN(CONFIG_CORESIGHT) ? "build the kernel without them" :
						      "unload the coresight modules");
		return -EBUSY;
	}
	tw_drain_load();
	err = bus_register(&tw_bus);
	if (err)
		return err;
	err = tw_capture_init();
	if (err)
		goto undo_bus;
	err = tw_hotplug_init();
	if (err)
		goto undo_capture;
	err = tw_idle_init();
	if (err)
		goto undo_hotplug;
	err = tw_pmu_init();
	if (!err)
		return 0;

	tw_idle_exit();
undo_hotplug:
	tw_hotplug_exit();
undo_capture:
	tw_capture_exit();
undo_bus:
	bus_unregister(&tw_bus);
	return err;
}
module_init(tracewell_init);

static void __exit tracewell_exit(void)
{
	tw_pmu_exit();
	tw_idle_exit();
	tw_hotplug_exit();
	tw_capture_exit();
	bus_unregister(&tw_bus);
	tw_drain_unload();
	tw_log_exit();
}
module_exit(tracewell_exit);

MODULE_DESCRIPTION("Tracewell CoreSight framework and cs_etm PMU");
MODULE_IMPORT_NS(TRACEWELL);
MODULE_LICENSE("GPL");
