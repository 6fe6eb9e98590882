// SPDX-License-Identifier: GPL-2.0
/* A TMC that writes trace to system memory. */
#include <linux/bitfield.h>
#include <linux/dma-mapping.h>
#include <linux/iopoll.h>
#include <linux/ioport.h>
#include <linux/moduleparam.h>
#include <linux/property.h>
#include <linux/sizes.h>

#include "etr-buffer.h"
#include "tmc.h"

/* Contiguous memory beyond this is scarce, so it is left to those who cannot do without. */
#define EASY_FLAT_SIZE SZ_1M

/* The width of a table's addresses, and of SoC-400's pointers. */
#define SOC400_ADDRESS_BITS 40

#define SOC600_ALIGNMENT SZ_4K

/* Enough for a burst of writes on a healthy bus. */
#define DISABLE_TIME_US 10

static unsigned int address_bits;
module_param(address_bits, uint, 0444);
MODULE_PARM_DESC(address_bits, "The bus width of ETRs that do not tell theirs, from 32 to 40");

/* With scatter-gather, a running ETR has no register that tells its level. */
static struct tw_buffer *tw_etr_alloc(void *priv, size_t wanted, bool polled)
{
	const struct tmc *tmc = priv;
	bool may_scatter = tmc->can_scatter && !polled;
	struct device *dev = tmc->io.dev;
	struct etr_buffer *etr = NULL;
	size_t size = wanted;

	if (size <= EASY_FLAT_SIZE || !may_scatter)
		etr = tw_etr_buffer_alloc(dev, size, false);
	if (!etr && may_scatter)
		etr = tw_etr_buffer_alloc(dev, size, true);
	while (!etr && !may_scatter && size > (polled ? PAGE_SIZE : EASY_FLAT_SIZE)) {
		size = PAGE_ALIGN(size / 2);
		etr = tw_etr_buffer_alloc(dev, size, false);
	}
	if (etr && size < wanted)
		tw_log("%s found only %zu of %zu KiB in one piece, so perf may see more holes; boot with a larger cma=",
		       dev_name(dev), size / SZ_1K, wanted / SZ_1K);
	return etr ? &etr->buffer : NULL;
}

static void tw_etr_free(void *priv, struct tw_buffer *buffer)
{
	const struct tmc *tmc = priv;

	tw_etr_buffer_free(tmc->io.dev, to_etr_buffer(buffer));
}

static void tw_etr_write_address(const struct tmc *tmc, u32 low, u32 high, dma_addr_t address)
{
	tw_write(&tmc->io, low, lower_32_bits(address));
	tw_write(&tmc->io, high, upper_32_bits(address));
}

static int tw_etr_start(void *priv, struct tw_buffer *buffer)
{
	const struct etr_buffer *etr = buffer->is_window ? NULL : to_etr_buffer(buffer);
	dma_addr_t base = etr ? etr->base : buffer->address;
	struct tmc *tmc = priv;
	u32 axictl = tmc->axictl & ~(buffer->is_persistent ? TMC_AXICTL_ALLOCATE : 0);
	int err = tw_tmc_prepare(tmc);

	if (err)
		return err;
	tw_tmc_set(tmc, TMC_SET_RSZ, buffer->size / sizeof(u32));
	/* The mode decides what the pointers mean, so it comes before them. */
	tw_tmc_set(tmc, TMC_SET_MODE, TMC_MODE_CIRCULAR);
	tw_tmc_set(tmc, TMC_SET_AXICTL,
		   axictl | (etr && etr->table ? TMC_AXICTL_SCATTER_GATHER : 0));
	tw_tmc_set(tmc, TMC_SET_DBALO, lower_32_bits(base));
	tw_tmc_set(tmc, TMC_SET_DBAHI, upper_32_bits(base));
	if (tmc->soc600) {
		tw_etr_write_address(tmc, TMC_RRP, TMC_RRPHI, base);
		tw_etr_write_address(tmc, TMC_RWP, TMC_RWPHI, base);
		tw_write(&tmc->io, TMC_STS, 0);
	}
	/* The table is written and the last trace read before the ETR touches either. */
	mb();
	tw_tmc_run(tmc, TMC_MODE_CIRCULAR);
	return 0;
}

static dma_addr_t tw_etr_write_pointer(const struct tmc *tmc)
{
	return (u64)tw_read(&tmc->io, TMC_RWPHI) << 32 | tw_read(&tmc->io, TMC_RWP);
}

static int tw_etr_find_trace(const struct tmc *tmc, struct tw_buffer *buffer)
{
	u32 status = tw_read(&tmc->io, TMC_STS);
	dma_addr_t end = tw_etr_write_pointer(tmc);

	if (status & TMC_STS_MEMERR || tw_etr_buffer_locate(buffer, end, status & TMC_STS_FULL)) {
		tw_log_fault(
			"%s could not write its buffer, so perf loses trace; check its IOMMU and address width",
			dev_name(tmc->io.dev));
		return -EIO;
	}
	/* The trace is read only after the registers that say it is there. */
	rmb();
	if (!buffer->is_window)
		tw_etr_buffer_sync(tmc->io.dev, to_etr_buffer(buffer));
	return 0;
}

static int tw_etr_stop(void *priv, struct tw_buffer *buffer)
{
	int err = tw_tmc_flush_and_stop(priv) ?: tw_etr_find_trace(priv, buffer);

	tw_tmc_disable(priv);
	return err;
}

/* One that was disabled before it had stopped is ready only once its last write has completed. */
static bool tw_etr_has_stopped(void *priv)
{
	const struct tmc *tmc = priv;
	u32 status;

	return !read_poll_timeout_atomic(tw_read, status, status & TMC_STS_READY, 1,
					 DISABLE_TIME_US, false, &tmc->io, TMC_STS);
}

static const struct tw_sink_ops etr_ops = {
	.alloc = tw_etr_alloc,
	.free = tw_etr_free,
	.start = tw_etr_start,
	.level = tw_tmc_level,
	.flush = tw_tmc_flush,
	.stop = tw_etr_stop,
	.has_stopped = tw_etr_has_stopped,
	.reset = tw_tmc_prepare,
};

/*
 * An ETR may be wired to fewer address lines than its pointers have bits, and then writes to the
 * wrong memory in silence. One that does not tell is known only to reach some memory.
 */
static unsigned int tw_etr_known_width(const struct tmc *tmc, u32 devid)
{
	if (devid & TMC_DEVID_WIDTH_VALID)
		return clamp_t(u32, FIELD_GET(TMC_DEVID_ADDRESS_WIDTH, devid), 32,
			       tmc->can_scatter ? SOC400_ADDRESS_BITS : 64);
	if (address_bits)
		return clamp_t(u32, address_bits, 32, SOC400_ADDRESS_BITS);
	if (region_intersects(0, SZ_4G, IORESOURCE_SYSTEM_RAM, IORES_DESC_NONE) == REGION_DISJOINT)
		return SOC400_ADDRESS_BITS;
	return 32;
}

int tw_etr_describe(struct tmc *tmc, struct tw_component *component)
{
	u32 devid = tw_read(&tmc->io, TW_DEVID), burst = FIELD_MAX(TMC_AXICTL_BURST), limit;
	struct device *dev = tmc->io.dev;
	u8 allowed;

	if ((tw_read(&tmc->io, TW_AUTHSTATUS) & TMC_AUTHSTATUS_NSID) != TMC_AUTHSTATUS_NSID)
		return dev_err_probe(dev, -EACCES, "firmware forbids it to write to memory\n");

	tmc->can_scatter =
		!(devid & TMC_DEVID_NO_SCATTER) &&
		(device_property_present(dev, "arm,scatter-gather") ||
		 (!device_property_read_u8(dev, "arm-armhc97c-sg-enable", &allowed) && allowed));
	if (!device_property_read_u32(dev, "arm,max-burst-size", &limit))
		burst = min(burst, limit);
	tmc->axictl = TMC_AXICTL_NON_SECURE | TMC_AXICTL_WRITE_BACK |
		      FIELD_PREP(TMC_AXICTL_BURST, burst) |
		      (tmc->soc600 ? TMC_AXICTL_READ_CACHED : 0);

	component->prefix = "tmc_etr";
	component->sink = &etr_ops;
	component->rank = TW_SINK_MEMORY;
	component->caps = TW_SINK_DMA_WINDOW;
	component->alignment = tmc->soc600 ? SOC600_ALIGNMENT : TW_FRAME_SIZE;
	return dma_set_mask_and_coherent(dev, DMA_BIT_MASK(tw_etr_known_width(tmc, devid)));
}
