// SPDX-License-Identifier: GPL-2.0
/* Starts and stops the framework's parts. */
#include <linux/module.h>

#include "capture/capture.h"
#include "drain.h"
#include "hotplug.h"
#include "idle.h"
#include "log.h"
#include "perf/pmu.h"
#include "survey.h"

#define CREATE_TRACE_POINTS
#include <trace/events/tracewell.h>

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
	tw_survey_exit();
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
	tw_survey_exit();
	tw_capture_exit();
	bus_unregister(&tw_bus);
	tw_drain_unload();
	tw_log_exit();
}
module_exit(tracewell_exit);

MODULE_DESCRIPTION("Tracewell CoreSight framework and cs_etm PMU");
MODULE_IMPORT_NS(TRACEWELL);
MODULE_LICENSE("GPL");
