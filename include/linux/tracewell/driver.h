/* SPDX-License-Identifier: GPL-2.0 */
/* One driver for a component, however the firmware describes it. */
#ifndef _LINUX_TRACEWELL_DRIVER_H
#define _LINUX_TRACEWELL_DRIVER_H

#include <linux/amba/bus.h>
#include <linux/mod_devicetable.h>
#include <linux/platform_device.h>
#include <linux/tracewell/io.h>

/**
 * struct tw_driver - a driver of CoreSight components
 * @name: on both buses
 * @amba_ids: the parts that it drives, or NULL
 * @of_ids: those that are no AMBA devices, or NULL
 * @acpi_ids: all of them, by ACPI's names
 * @recognizes: optional; rules out what @amba_ids cannot
 * @probe: gets a component with power. @io has a base if there are registers in memory, and lasts
 *	only for the call. @data comes from the row that matched.
 * @amba: the framework's
 * @platform: likewise
 */
struct tw_driver {
	const char *name;
	const struct amba_id *amba_ids;
	const struct of_device_id *of_ids;
	const struct acpi_device_id *acpi_ids;
	bool (*recognizes)(const struct amba_device *adev);
	int (*probe)(const struct tw_io *io, const void *data);
	struct amba_driver amba;
	struct platform_driver platform;
};

/* A row of an AMBA table. The AMBA core wants a CoreSight driver's @driver_data wrapped like this. */
#define TW_AMBA_MASKED_ID(part, mask, driver_data)    \
	{                                             \
		part, mask, &(struct amba_cs_uci_id)  \
		{                                     \
			.data = (void *)(driver_data) \
		}                                     \
	}
#define TW_AMBA_ID(part, driver_data) TW_AMBA_MASKED_ID(part, 0x000fffff, driver_data)

#define module_tw_driver(driver) \
	module_driver(driver, tw_driver_register, tw_driver_unregister, THIS_MODULE)

int tw_driver_register(struct tw_driver *driver, struct module *owner);
void tw_driver_unregister(struct tw_driver *driver, struct module *owner);

#endif
