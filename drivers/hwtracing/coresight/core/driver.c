// SPDX-License-Identifier: GPL-2.0
/*
 * Binds a driver to its components. A device tree makes AMBA devices of those that have registers
 * in memory, and platform devices of the others. ACPI makes either kind, by the kernel's age.
 *
 * A component has its clocks and its power while it is probed, and while a path leads through it.
 */
#include <linux/clk.h>
#include <linux/module.h>
#include <linux/pm_qos.h>
#include <linux/pm_runtime.h>
#include <linux/property.h>
#include <linux/smp.h>
#include <linux/tracewell/driver.h>

#include "bus.h"

#define SEPARATORS ", \t\n"

static char *skip;
module_param(skip, charp, 0444);
MODULE_PARM_DESC(skip, "Devices never to touch, with commas, such as 20070000.etr or ARMHC97C:01");

struct tw_clocks {
	struct clk_bulk_data *all;
	int count;
	bool running;
};

static bool tw_driver_is_skipped(const struct device *dev)
{
	const char *name = dev_name(dev), *word = skip ?: "";

	while (*(word += strspn(word, SEPARATORS))) {
		size_t length = strcspn(word, SEPARATORS);

		if (length == strlen(name) && !strncasecmp(word, name, length))
			return true;
		word += length;
	}
	return false;
}

static int tw_driver_start_clocks(struct device *dev)
{
	struct tw_clocks *clocks = dev_get_drvdata(dev);
	int err = clk_bulk_prepare_enable(clocks->count, clocks->all);

	clocks->running = !err;
	return err;
}

static void tw_driver_disable_clocks(void *arg)
{
	struct tw_clocks *clocks = arg;

	if (clocks->running)
		clk_bulk_disable_unprepare(clocks->count, clocks->all);
	clocks->running = false;
}

static int tw_driver_stop_clocks(struct device *dev)
{
	tw_driver_disable_clocks(dev_get_drvdata(dev));
	return 0;
}

/* clang-format off */
static const struct dev_pm_ops tw_driver_pm_ops = {
	.prepare = tw_bus_prepare,
	.complete = tw_bus_complete,
	SYSTEM_SLEEP_PM_OPS(pm_runtime_force_suspend, pm_runtime_force_resume)
	RUNTIME_PM_OPS(tw_driver_stop_clocks, tw_driver_start_clocks, NULL)
};

/* clang-format on */

static int tw_driver_take_clocks(struct device *dev)
{
	struct tw_clocks *clocks = devm_kzalloc(dev, sizeof(*clocks), GFP_KERNEL);

	if (!clocks)
		return -ENOMEM;
	clocks->count = devm_clk_bulk_get_all(dev, &clocks->all);
	if (clocks->count < 0)
		return clocks->count;
	dev_set_drvdata(dev, clocks);
	return tw_driver_start_clocks(dev) ?:
		       devm_add_action_or_reset(dev, tw_driver_disable_clocks, clocks);
}

/* The component may lose power when its cluster sleeps, and which that is shows only later. */
static int tw_driver_probe_with_cpus_awake(const struct tw_driver *driver, const struct tw_io *io,
					   const void *data)
{
	struct pm_qos_request no_deep_idle = {};
	int err;

	cpu_latency_qos_add_request(&no_deep_idle, 0);
	kick_all_cpus_sync();
	err = driver->probe(io, data);
	cpu_latency_qos_remove_request(&no_deep_idle);
	return err;
}

static int tw_driver_bind(const struct tw_driver *driver, struct device *dev,
			  const struct resource *registers, const void *data)
{
	struct tw_io io = { .dev = dev };
	int err;

	if (tw_driver_is_skipped(dev)) {
		dev_info(dev, "skipped, as tracewell_coresight.skip asks\n");
		return -ENODEV;
	}
	err = tw_driver_take_clocks(dev);
	if (err)
		return dev_err_probe(dev, err, "cannot start its clocks\n");
	if (!registers)
		return driver->probe(&io, data);
	io.base = devm_ioremap_resource(dev, registers);
	return IS_ERR(io.base) ? PTR_ERR(io.base) :
				 tw_driver_probe_with_cpus_awake(driver, &io, data);
}

/* The AMBA core has powered it up, and leaves the reference to the driver. */
static int tw_driver_amba_probe(struct amba_device *adev, const struct amba_id *id)
{
	const struct tw_driver *driver = container_of(adev->dev.driver, struct tw_driver, amba.drv);
	const struct amba_cs_uci_id *part = id->data;
	int err;

	if (driver->recognizes && !driver->recognizes(adev))
		return -ENODEV;
	err = tw_driver_bind(driver, &adev->dev, &adev->res, part ? part->data : NULL);
	if (!err)
		pm_runtime_put(&adev->dev);
	return err;
}

static int tw_driver_platform_probe(struct platform_device *pdev)
{
	struct device *dev = &pdev->dev;
	const struct tw_driver *driver = container_of(dev->driver, struct tw_driver,
						      platform.driver);
	int err;

	pm_runtime_get_noresume(dev);
	pm_runtime_set_active(dev);
	err = tw_driver_bind(driver, dev, platform_get_resource(pdev, IORESOURCE_MEM, 0),
			     device_get_match_data(dev));
	if (!err)
		err = devm_pm_runtime_enable(dev);
	/* The driver core lets it idle once the probe is over. */
	pm_runtime_put_noidle(dev);
	return err;
}

int tw_driver_register(struct tw_driver *driver, struct module *owner)
{
	const struct device_driver common = {
		.name = driver->name,
		.pm = pm_ptr(&tw_driver_pm_ops),
		/* Nothing could refuse an unbind, and events may be using the device. */
		.suppress_bind_attrs = true,
	};
	int err;

	driver->amba.drv = common;
	driver->amba.probe = tw_driver_amba_probe;
	driver->amba.id_table = driver->amba_ids;
	driver->platform.driver = common;
	driver->platform.driver.of_match_table = driver->of_ids;
	driver->platform.driver.acpi_match_table = driver->acpi_ids;
	driver->platform.probe = tw_driver_platform_probe;

	tw_bus_begin_probes();
	err = driver->amba_ids ? __amba_driver_register(&driver->amba, owner) : 0;
	if (!err) {
		err = __platform_driver_register(&driver->platform, owner, NULL);
		if (err && driver->amba_ids)
			amba_driver_unregister(&driver->amba);
	}
	tw_bus_end_probes();
	return err;
}
EXPORT_SYMBOL_NS_GPL(tw_driver_register, TRACEWELL);

void tw_driver_unregister(struct tw_driver *driver, struct module *owner)
{
	platform_driver_unregister(&driver->platform);
	if (driver->amba_ids)
		amba_driver_unregister(&driver->amba);
}
EXPORT_SYMBOL_NS_GPL(tw_driver_unregister, TRACEWELL);
