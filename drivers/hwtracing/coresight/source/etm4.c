// SPDX-License-Identifier: GPL-2.0
/* Finds ETMv4 and ETE trace units, and describes them in sysfs as perf expects. */
#include <linux/module.h>
#include <linux/of.h>
#include <linux/property.h>
#include <linux/tracewell/driver.h>

#include "etm4.h"

/* Whoever made it, a CoreSight component has a JEDEC identity. TRCDEVARCH tells the rest. */
#define PERIPHID_JEDEC BIT(19)

static bool tw_etm4_any_probed;

static ssize_t cpu_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct etm4 *etm = dev_get_drvdata(dev);

	return sysfs_emit(buf, "%u\n", etm->cpu);
}
static DEVICE_ATTR_RO(cpu);

static ssize_t ts_source_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct etm4 *etm = dev_get_drvdata(dev);

	return sysfs_emit(buf, "%d\n", tw_etm4_ts_source(etm));
}
static DEVICE_ATTR_RO(ts_source);

struct register_file {
	struct device_attribute attr;
	size_t offset;
};

static ssize_t tw_etm4_register_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const u32 *value = dev_get_drvdata(dev) +
			   container_of(attr, struct register_file, attr)->offset;

	return sysfs_emit(buf, "0x%x\n", *value);
}

#define REGISTER_FILE(name, member)                                                  \
	(&(&(struct register_file){ __ATTR(name, 0444, tw_etm4_register_show, NULL), \
				    offsetof(struct etm4, member) })                 \
		  ->attr.attr)

static struct attribute *top_attrs[] = { &dev_attr_cpu.attr, &dev_attr_ts_source.attr, NULL };

static struct attribute *trcidr_attrs[] = {
	REGISTER_FILE(trcidr0, features.idr[0]), REGISTER_FILE(trcidr1, features.idr[1]),
	REGISTER_FILE(trcidr2, features.idr[2]), REGISTER_FILE(trcidr3, features.idr[3]),
	REGISTER_FILE(trcidr4, features.idr[4]), REGISTER_FILE(trcidr5, features.idr[5]),
	REGISTER_FILE(trcidr8, features.idr[8]), NULL,
};

static struct attribute *mgmt_attrs[] = {
	REGISTER_FILE(trcauthstatus, authstatus),
	REGISTER_FILE(trcdevarch, devarch),
	NULL,
};

static const struct attribute_group *groups[] = {
	&(const struct attribute_group){ .attrs = top_attrs },
	&(const struct attribute_group){ .name = "trcidr", .attrs = trcidr_attrs },
	&(const struct attribute_group){ .name = "mgmt", .attrs = mgmt_attrs },
	NULL,
};

static const char *tw_etm4_describe(struct tw_component *component)
{
	struct etm4 *etm = component->priv;
	const char *unusable = tw_etm4_identify(etm);

	component->prefix = tw_is_ete(etm) ? "ete" : "etm";
	return unusable;
}

static int tw_etm4_probe(const struct tw_io *io, const void *data)
{
	struct tw_component component = { .source = &tw_etm4_ops, .groups = groups };
	struct etm4 *etm = devm_kzalloc(io->dev, sizeof(*etm), GFP_KERNEL);
	int cpu = dev_fwnode(io->dev) ? tw_firmware_cpu(io->dev) : to_platform_device(io->dev)->id;

	WRITE_ONCE(tw_etm4_any_probed, true);
	if (!etm)
		return -ENOMEM;
	if (cpu < 0)
		return dev_err_probe(io->dev, cpu, "firmware names no CPU of this kernel for it\n");
	etm->io = *io;
	etm->io.read = tw_etm4_sysreg_read;
	etm->io.write = tw_etm4_sysreg_write;
	etm->cpu = cpu;
	etm->requests_power = io->base && !device_property_present(io->dev, "qcom,skip-power-up");
	component.priv = etm;
	component.cpu = cpu;
	return tw_register_on_cpu(io->dev, &component, tw_etm4_describe);
}

/* The AMBA core has not looked at TRCDEVARCH for other PrimeCells, or where firmware gave the ID. */
static bool tw_etm4_recognizes(const struct amba_device *adev)
{
	return adev->cid == CORESIGHT_CID ||
	       of_device_is_compatible(adev->dev.of_node, "arm,coresight-etm4x");
}

static struct amba_cs_uci_id any_etm4 = {
	.devarch = TRCDEVARCH_ETM4,
	.devarch_mask = TRCDEVARCH_ID,
	.devtype = TRCDEVTYPE_CPU,
};

static const struct amba_id mapped_ids[] = {
	{ PERIPHID_JEDEC, PERIPHID_JEDEC, &any_etm4 },
	{},
};
MODULE_DEVICE_TABLE(amba, mapped_ids);

static const struct of_device_id sysreg_ids[] = {
	{ .compatible = "arm,coresight-etm4x-sysreg" },
	{ .compatible = "arm,embedded-trace-extension" },
	{},
};
MODULE_DEVICE_TABLE(of, sysreg_ids);

static const struct acpi_device_id acpi_ids[] = { { ETM4_ACPI_ID }, {} };
MODULE_DEVICE_TABLE(acpi, acpi_ids);

static struct tw_driver etm4_driver = {
	.name = "tracewell-etm4",
	.amba_ids = mapped_ids,
	.of_ids = sysreg_ids,
	.acpi_ids = acpi_ids,
	.recognizes = tw_etm4_recognizes,
	.probe = tw_etm4_probe,
};

static void tw_etm4_exit(void)
{
	tw_driver_unregister(&etm4_driver, THIS_MODULE);
	tw_etm4_remove_devices();
}
module_exit(tw_etm4_exit);

static int __init tw_etm4_init(void)
{
	int err = tw_driver_register(&etm4_driver, THIS_MODULE);

	if (err)
		return err;
	err = tw_etm4_add_acpi_devices();
	if (!err && !READ_ONCE(tw_etm4_any_probed))
		err = tw_etm4_add_undescribed_devices(etm4_driver.name);
	if (err)
		tw_etm4_exit();
	return err;
}
module_init(tw_etm4_init);

MODULE_DESCRIPTION("Tracewell CoreSight ETMv4 and ETE driver");
MODULE_IMPORT_NS(TRACEWELL);
MODULE_LICENSE("GPL");
