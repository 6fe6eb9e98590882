/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_FIRMWARE_H
#define _TW_FIRMWARE_H

#include <linux/acpi.h>

#include "../graph.h"

/**
 * struct tw_firmware_ops - how one kind of firmware describes components
 * @cpu: returns the CPU that @dev belongs to, or an error
 * @outputs: gives each output of @device to tw_graph_add_output(). Inputs need no reading, since
 *	each is some other component's output.
 */
struct tw_firmware_ops {
	int (*cpu)(struct device *dev);
	int (*outputs)(struct tw_device *device);
};

extern const struct tw_firmware_ops tw_of_ops, tw_acpi_ops;

static inline const struct tw_firmware_ops *tw_firmware_of(struct device *dev)
{
	return IS_ENABLED(CONFIG_ACPI) && has_acpi_companion(dev) ? &tw_acpi_ops : &tw_of_ops;
}

#endif
