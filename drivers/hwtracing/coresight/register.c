// SPDX-License-Identifier: GPL-2.0
/* Introduces each new device to the framework's parts. */
#include <kunit/visibility.h>

#include "account.h"
#include "capture/capture.h"
#include "firmware/firmware.h"
#include "graph.h"
#include "holders.h"
#include "perf/pmu.h"
#include "register.h"

const struct tw_step tw_steps[] = {
	/* What these two allocate is freed in the device's release. */
	{ tw_firmware_read },
	{ tw_device_add_ids },
	{ tw_device_add, tw_device_del },
	{ tw_graph_add, tw_graph_remove },
	{ tw_holders_publish, tw_holders_withdraw },
	{ tw_account_publish, tw_account_withdraw },
	{ tw_pmu_publish, tw_pmu_withdraw },
	/* Nothing may fail after this one, which cannot be undone inside the CPU hotplug lock. */
	{ tw_capture_publish, tw_capture_withdraw },
	{},
};
EXPORT_SYMBOL_IF_KUNIT(tw_steps);

/* Returns an error pointer after it has logged the failure. */
struct tw_device *tw_join(struct device *parent, const struct tw_component *component)
{
	struct tw_device *device = tw_device_create(parent, component, tw_steps);

	if (IS_ERR(device))
		dev_err_probe(parent, PTR_ERR(device), "cannot join the coresight bus\n");
	return device;
}

void tw_leave(void *device)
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
	struct tw_device *device = tw_join(parent, component);

	return PTR_ERR_OR_ZERO(device) ?: devm_add_action_or_reset(parent, tw_leave, device);
}
EXPORT_SYMBOL_NS_GPL(tw_register, TRACEWELL);
