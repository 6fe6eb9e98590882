// SPDX-License-Identifier: GPL-2.0
/* Makes platform devices for the system-register trace units to which the kernel has given none. */
#include <linux/acpi.h>
#include <linux/platform_device.h>
#include <linux/tracewell/cpu-units.h>
#include <linux/xarray.h>

#include "etm4.h"

static DEFINE_XARRAY_ALLOC(tw_etm4_devices);

static int tw_etm4_add_device(const struct platform_device_info *info)
{
	struct platform_device *pdev = platform_device_register_full(info);
	u32 index;
	int err;

	if (IS_ERR(pdev))
		return PTR_ERR(pdev);
	err = xa_alloc(&tw_etm4_devices, &index, pdev, xa_limit_32b, GFP_KERNEL);
	if (err)
		platform_device_unregister(pdev);
	return err;
}

#ifdef CONFIG_ACPI
static acpi_status tw_etm4_adopt(acpi_handle handle, u32 level, void *result, void **unused)
{
	struct acpi_device *unit = acpi_fetch_acpi_dev(handle);
	int *err = result;

	if (unit && !unit->physical_node_count && !acpi_has_method(handle, METHOD_NAME__CRS))
		*err = tw_etm4_add_device(&(struct platform_device_info){
			.fwnode = acpi_fwnode_handle(unit),
			.name = dev_name(&unit->dev),
			.id = PLATFORM_DEVID_NONE,
		});
	return *err ? AE_CTRL_TERMINATE : AE_OK;
}
#endif

/* Before 6.6, the kernel makes only AMBA devices of ACPI's trace units, and those need an address. */
int tw_etm4_add_acpi_devices(void)
{
	int err = 0;

#ifdef CONFIG_ACPI
	if (!acpi_disabled)
		acpi_get_devices(ETM4_ACPI_ID, tw_etm4_adopt, &err, NULL);
#endif
	return err;
}

/* Each has its CPU's number as its ID. With no description, only a TRBE can take its trace. */
int tw_etm4_add_undescribed_devices(const char *driver)
{
	unsigned int cpu;
	int err = 0;

	for_each_cpu_and(cpu, tw_undescribed_cpus(TW_UNIT_TRACE), tw_undescribed_cpus(TW_UNIT_TRBE))
		err = err   ?:
			      tw_etm4_add_device(
				      &(struct platform_device_info){ .name = driver, .id = cpu });
	return err;
}

void tw_etm4_remove_devices(void)
{
	struct platform_device *pdev;
	unsigned long index;

	xa_for_each(&tw_etm4_devices, index, pdev)
		platform_device_unregister(pdev);
	xa_destroy(&tw_etm4_devices);
}
