// SPDX-License-Identifier: GPL-2.0
/*
 * Funnels and TNOCs, which merge trace, and replicators, which copy it. The static kinds have no registers.
 * A TPIU is here only to be stopped: until then, one with no trace clock holds up its replicator.
 */
#include <linux/bitfield.h>
#include <linux/module.h>
#include <linux/tracewell/coresight.h>
#include <linux/tracewell/driver.h>

#define FUNNEL_CTRL	      0x000
#define FUNNEL_CTRL_PORTS     GENMASK(7, 0)
#define FUNNEL_CTRL_HOLD_TIME GENMASK(11, 8)
#define FUNNEL_PRIORITY	      0x004
/* Longer turns mean fewer changes of ID, each of which costs the formatter a byte. */
#define FUNNEL_TURN 8

/* Each bit discards 16 trace IDs. */
#define REPLICATOR_IDFILTER(port) (4 * (port))
#define REPLICATOR_DISCARD_ALL	  0xff
#define REPLICATOR_OUTPUTS	  2

/* Qualcomm's trace network on chip. Its own packets are for sources that nothing here enables. */
#define TNOC_CTRL	 0x008
#define TNOC_CTRL_OUTPUT BIT(0)

#define TPIU_FFSR		0x300
#define TPIU_FFSR_STOPPED	BIT(1)
#define TPIU_FFCR		0x304
#define TPIU_FFCR_FLUSH		BIT(6)
#define TPIU_FFCR_STOP_ON_FLUSH BIT(12)

static int tw_funnel_route(void *io, u32 inputs, u32 outputs)
{
	tw_write(io, FUNNEL_CTRL,
		 FIELD_PREP(FUNNEL_CTRL_HOLD_TIME, FUNNEL_TURN - 1) |
			 FIELD_PREP(FUNNEL_CTRL_PORTS, inputs));
	/* Firmware or a debugger may have ranked the inputs, which lets one starve another. */
	if (inputs)
		tw_write(io, FUNNEL_PRIORITY, 0);
	return 0;
}

static int tw_tnoc_route(void *io, u32 inputs, u32 outputs)
{
	tw_write(io, TNOC_CTRL, outputs ? TNOC_CTRL_OUTPUT : 0);
	return 0;
}

/* Writes both filters, since after a reset both pass everything. */
static int tw_replicator_route(void *io, u32 inputs, u32 outputs)
{
	for (unsigned int port = 0; port < REPLICATOR_OUTPUTS; port++)
		tw_write(io, REPLICATOR_IDFILTER(port),
			 outputs & BIT(port) ? 0 : REPLICATOR_DISCARD_ALL);
	return 0;
}

/* A debugger that has claimed the port gives it a clock, and wants its trace. */
static int tw_tpiu_stop(void *io)
{
	int err;

	if (tw_read(io, TPIU_FFSR) & TPIU_FFSR_STOPPED || tw_debugger_has(io))
		return 0;
	tw_unlock(io);
	tw_write(io, TPIU_FFCR, TPIU_FFCR_STOP_ON_FLUSH);
	tw_write(io, TPIU_FFCR, TPIU_FFCR_STOP_ON_FLUSH | TPIU_FFCR_FLUSH);
	err = tw_wait(io, TPIU_FFSR, TPIU_FFSR_STOPPED, TPIU_FFSR_STOPPED);
	tw_lock(io);
	return err;
}

static const struct tw_component funnel = {
	.prefix = "funnel",
	.link = &(const struct tw_link_ops){ tw_funnel_route },
	.nr_inputs = 8,
	.nr_outputs = 1,
};

static const struct tw_component replicator = {
	.prefix = "replicator",
	.link = &(const struct tw_link_ops){ tw_replicator_route },
	.nr_inputs = 1,
	.nr_outputs = REPLICATOR_OUTPUTS,
};

static const struct tw_component tnoc = {
	.prefix = "traceNoc",
	.link = &(const struct tw_link_ops){ tw_tnoc_route },
	.nr_inputs = UINT_MAX,
	.nr_outputs = 1,
	.inputs_stay_open = true,
};

static const struct tw_component tpiu = { .prefix = "tpiu", .stop_port = tw_tpiu_stop };
static const struct tw_component static_funnel = { .prefix = "funnel" };
static const struct tw_component static_replicator = { .prefix = "replicator" };

static int tw_link_probe(const struct tw_io *io, const void *kind)
{
	struct tw_component component = *(const struct tw_component *)kind;

	if (!component.link && !component.stop_port)
		return tw_register(io->dev, &component);
	if (!io->base)
		return dev_err_probe(io->dev, -EINVAL, "firmware gives it no registers\n");
	component.priv = devm_kmemdup(io->dev, io, sizeof(*io), GFP_KERNEL);
	/* A TNOC has no claim tags. */
	component.io = kind == &tnoc ? NULL : component.priv;
	if (!component.priv)
		return -ENOMEM;
	/* If this fails, each path that needs it tries again. */
	if (component.stop_port)
		component.stop_port(component.priv);
	return tw_register(io->dev, &component);
}

static const struct amba_id programmable_ids[] = {
	TW_AMBA_ID(0x000bb908, &funnel),
	TW_AMBA_ID(0x000bb9eb, &funnel), /* SoC-600 */
	TW_AMBA_ID(0x000bb909, &replicator),
	TW_AMBA_ID(0x000bb9ec, &replicator), /* SoC-600 */
	TW_AMBA_ID(0x000bb912, &tpiu),
	TW_AMBA_ID(0x0004b912, &tpiu), /* these two have another designer code */
	TW_AMBA_ID(0x000cb912, &tpiu),
	TW_AMBA_ID(0x000bb9e7, &tpiu), /* SoC-600 */
	TW_AMBA_MASKED_ID(0x000f0c00, 0x00efff00, &tnoc), /* two revisions */
	{},
};
MODULE_DEVICE_TABLE(amba, programmable_ids);

static const struct of_device_id of_ids[] = {
	{ .compatible = "arm,coresight-static-funnel", .data = &static_funnel },
	{ .compatible = "arm,coresight-static-replicator", .data = &static_replicator },
	{ .compatible = "arm,coresight-replicator", .data = &static_replicator }, /* older trees */
	{ .compatible = "qcom,coresight-itnoc", .data = &tnoc },
	{},
};
MODULE_DEVICE_TABLE(of, of_ids);

static const struct acpi_device_id acpi_ids[] = {
	{ "ARMHC9FF", (kernel_ulong_t)&funnel },
	{ "ARMHC9FE", (kernel_ulong_t)&static_funnel },
	{ "ARMHC98D", (kernel_ulong_t)&replicator },
	{ "ARMHC985", (kernel_ulong_t)&static_replicator },
	{ "ARMHC979", (kernel_ulong_t)&tpiu },
	{},
};
MODULE_DEVICE_TABLE(acpi, acpi_ids);

static struct tw_driver link_driver = {
	.name = "tracewell-link",
	.amba_ids = programmable_ids,
	.of_ids = of_ids,
	.acpi_ids = acpi_ids,
	.probe = tw_link_probe,
};
module_tw_driver(link_driver);

MODULE_DESCRIPTION("Tracewell CoreSight funnels, replicators, TNOCs and TPIUs");
MODULE_IMPORT_NS(TRACEWELL);
MODULE_LICENSE("GPL");
