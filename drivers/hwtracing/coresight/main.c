// SPDX-License-Identifier: GPL-2.0
/* Starts and stops the core and its clients. */
#include <linux/module.h>

#include "capture/capture.h"
#include "capture/recorder.h"
#include "core/bus.h"
#include "perf/pmu.h"

/*
 * Capture comes last, so that no other client fails after it: its removal of a device takes the CPU
 * hotplug lock, inside which a CPU's devices register.
 */
static const struct tw_client *const tw_coresight_clients[] = { &tw_pmu_client, &tw_recorder_client,
								&tw_capture_client, NULL };

/* Kconfig lets this be built in only where they are off. */
static bool __init tw_in_tree_drivers_present(void)
{
#ifdef MODULE
	if (__symbol_get("coresight_register")) {
		__symbol_put("coresight_register");
		return true;
	}
#endif
	return false;
}

static int __init tw_coresight_init(void)
{
	int err;

	if (tw_in_tree_drivers_present()) {
		pr_err("tracewell: the in-tree CoreSight drivers already serve perf; %s\n",
		       IS_BUILTIN(CONFIG_CORESIGHT) ? "build the kernel without them" :
						      "unload the coresight modules");
		return -EBUSY;
	}
	err = tw_bus_init(tw_coresight_clients);
	if (err)
		return err;
	err = tw_capture_init();
	if (err)
		goto exit_bus;
	err = tw_recorder_files_init();
	if (err)
		goto exit_capture;
	err = tw_pmu_init();
	if (!err)
		return 0;

	tw_recorder_files_exit();
exit_capture:
	tw_capture_exit();
exit_bus:
	tw_bus_exit();
	return err;
}
module_init(tw_coresight_init);

static void __exit tw_coresight_exit(void)
{
	tw_pmu_exit();
	tw_recorder_files_exit();
	tw_capture_exit();
	tw_bus_exit();
}
module_exit(tw_coresight_exit);

MODULE_DESCRIPTION("Tracewell CoreSight framework and cs_etm PMU");
MODULE_IMPORT_NS(TRACEWELL);
MODULE_LICENSE("GPL");
