/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_FIRMWARE_H
#define _TW_FIRMWARE_H

#include "../device.h"

/**
 * struct tw_dialect - how one kind of firmware describes components
 * @cpu: returns the CPU that @dev belongs to, or an error
 * @outputs: gives each output of @device to tw_firmware_add_output()
 */
struct tw_dialect {
	int (*cpu)(struct device *dev);
	int (*outputs)(struct tw_device *device);
};

extern const struct tw_dialect tw_device_tree, tw_acpi;

int tw_firmware_add_output(struct tw_device *device, u32 port, struct fwnode_handle *remote,
			   u32 remote_port);

int tw_firmware_read(struct tw_device *device);
void tw_firmware_free(struct tw_device *device);

#endif
