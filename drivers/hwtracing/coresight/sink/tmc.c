// SPDX-License-Identifier: GPL-2.0
/* Finds TMCs and their helpers, and tells their kinds apart. */
#include <linux/bitfield.h>
#include <linux/module.h>
#include <linux/tracewell/driver.h>

#include "tmc.h"

#define PERIPHID_PART GENMASK(11, 0)

#define PART_SOC400_TMC 0x961
#define PART_SOC600_ETR 0x9e8
#define PART_SOC600_ETB 0x9e9
#define PART_SOC600_ETF 0x9ea
#define PART_CATU	0x9ee

#define ARM_PART(number) TW_AMBA_ID(0xbb000 | (number), NULL)

/* By TMC_DEVID_KIND. The fourth kind streams trace off the chip. */
static int (*const describers[])(struct tmc *tmc, struct tw_component *component) = {
	tw_etb_describe,
	tw_etr_describe,
	tw_etf_describe,
};

static int tw_tmc_register(const struct tw_io *io, u16 part)
{
	unsigned int kind = FIELD_GET(TMC_DEVID_KIND, tw_read(io, TW_DEVID));
	struct tmc *tmc = devm_kzalloc(io->dev, sizeof(*tmc), GFP_KERNEL);
	struct tw_component component = { .priv = tmc, .forget = tw_tmc_forget };

	if (!tmc)
		return -ENOMEM;
	if (kind >= ARRAY_SIZE(describers))
		return -ENODEV;
	tmc->io = *io;
	tmc->soc600 = part != PART_SOC400_TMC;
	component.io = &tmc->io;
	return describers[kind](tmc, &component) ?: tw_register(io->dev, &component);
}

/* ACPI's names do not tell the generations apart. */
static int tw_tmc_probe(const struct tw_io *io, const void *data)
{
	u16 part;

	if (!io->base)
		return dev_err_probe(io->dev, -EINVAL, "firmware gives it no registers\n");
	if (data)
		return tw_ctcu_probe(io, data);
	part = tw_peripheral_id(io) & PERIPHID_PART;
	switch (part) {
	case PART_SOC400_TMC:
	case PART_SOC600_ETR:
	case PART_SOC600_ETB:
	case PART_SOC600_ETF:
		return tw_tmc_register(io, part);
	case PART_CATU:
		return tw_catu_probe(io);
	default:
		return dev_err_probe(io->dev, -ENODEV,
				     "part %#x is no known TMC; check its address and power\n",
				     part);
	}
}

static const struct amba_id amba_ids[] = {
	ARM_PART(PART_SOC400_TMC), ARM_PART(PART_SOC600_ETR), ARM_PART(PART_SOC600_ETB),
	ARM_PART(PART_SOC600_ETF), ARM_PART(PART_CATU),	      {},
};
MODULE_DEVICE_TABLE(amba, amba_ids);

static const struct ctcu_layout sa8775p_ctcu = { .filters = 0xf8, .nr_etrs = 2 };

static const struct of_device_id ctcu_ids[] = {
	{ .compatible = "qcom,sa8775p-ctcu", .data = &sa8775p_ctcu },
	{},
};
MODULE_DEVICE_TABLE(of, ctcu_ids);

static const struct acpi_device_id acpi_ids[] = { { "ARMHC97C" },
						  { "ARMHC501" },
						  { "ARMHC9CA" },
						  {} };
MODULE_DEVICE_TABLE(acpi, acpi_ids);

static struct tw_driver tmc_driver = {
	.name = "tracewell-tmc",
	.amba_ids = amba_ids,
	.of_ids = ctcu_ids,
	.acpi_ids = acpi_ids,
	.probe = tw_tmc_probe,
};
module_tw_driver(tmc_driver);

MODULE_DESCRIPTION("Tracewell CoreSight Trace Memory Controller driver");
MODULE_IMPORT_NS(TRACEWELL);
MODULE_LICENSE("GPL");
