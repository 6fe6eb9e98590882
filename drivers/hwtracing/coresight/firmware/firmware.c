// SPDX-License-Identifier: GPL-2.0
/* Reads a component's CPU and its outputs. Each input is some other component's output. */
#include <linux/acpi.h>
#include <linux/slab.h>

#include "firmware.h"

static const struct tw_dialect *dialect_of(struct device *dev)
{
	return IS_ENABLED(CONFIG_ACPI) && has_acpi_companion(dev) ? &tw_acpi : &tw_device_tree;
}

int tw_firmware_cpu(struct device *dev)
{
	return dialect_of(dev)->cpu(dev);
}
EXPORT_SYMBOL_NS_GPL(tw_firmware_cpu, TRACEWELL);

int tw_firmware_add_output(struct tw_device *device, u32 port, struct fwnode_handle *remote,
			   u32 remote_port)
{
	struct tw_connection *outputs = krealloc_array(device->outputs, device->nr_outputs + 1,
						       sizeof(*outputs), GFP_KERNEL);

	if (!outputs)
		return -ENOMEM;
	outputs[device->nr_outputs++] =
		(struct tw_connection){ device, port, fwnode_handle_get(remote), remote_port };
	device->outputs = outputs;
	return 0;
}

/* Firmware does not describe the way to a CPU's own sink, so it gets the next port. */
static int add_own_output(struct tw_device *source)
{
	u32 port = 0;

	for (unsigned int i = 0; i < source->nr_outputs; i++)
		port = max(port, source->outputs[i].port + 1);
	return tw_firmware_add_output(source, port, NULL, 0);
}

int tw_firmware_read(struct tw_device *device)
{
	int err = dialect_of(device->dev.parent)->outputs(device);

	return err || !device->component.source ? err : add_own_output(device);
}

void tw_firmware_free(struct tw_device *device)
{
	for (unsigned int i = 0; i < device->nr_outputs; i++)
		fwnode_handle_put(device->outputs[i].remote);
	kfree(device->outputs);
}
