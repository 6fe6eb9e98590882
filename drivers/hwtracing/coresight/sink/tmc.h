/* SPDX-License-Identifier: GPL-2.0 */
/* The Trace Memory Controller. Its registers have their names from Arm DDI 0461. */
#ifndef _TW_TMC_H
#define _TW_TMC_H

#include <linux/tracewell/coresight.h>

#define TMC_RSZ 0x004 /* in 32-bit words */

#define TMC_STS	       0x00c
#define TMC_STS_FULL   BIT(0)
#define TMC_STS_READY  BIT(2)
#define TMC_STS_MEMERR BIT(5)

#define TMC_RRD	      0x010
#define TMC_RRD_EMPTY 0xffffffff

#define TMC_RRP 0x014
#define TMC_RWP 0x018

#define TMC_CTL		0x020
#define TMC_CTL_CAPTURE BIT(0)

#define TMC_MODE	  0x028
#define TMC_MODE_CIRCULAR 0
#define TMC_MODE_HW_FIFO  2

#define TMC_CBUFLEVEL 0x030 /* in 32-bit words */
#define TMC_BUFWM     0x034
#define TMC_RRPHI     0x038
#define TMC_RWPHI     0x03c

#define TMC_AXICTL		  0x110
#define TMC_AXICTL_NON_SECURE	  BIT(1)
#define TMC_AXICTL_WRITE_BACK	  GENMASK(5, 2)
#define TMC_AXICTL_ALLOCATE	  GENMASK(5, 4) /* without these, that is not cacheable */
#define TMC_AXICTL_SCATTER_GATHER BIT(7)
#define TMC_AXICTL_BURST	  GENMASK(11, 8)
#define TMC_AXICTL_READ_CACHED	  GENMASK(19, 16) /* SoC-600 */

#define TMC_DBALO 0x118
#define TMC_DBAHI 0x11c

#define TMC_FFCR	       0x304
#define TMC_FFCR_FORMAT	       GENMASK(1, 0) /* continuous mode; no trigger is enabled */
#define TMC_FFCR_FLUSH	       BIT(6)
#define TMC_FFCR_STOP_ON_FLUSH BIT(12)

#define TMC_AUTHSTATUS_NSID GENMASK(1, 0)

#define TMC_DEVID_KIND		GENMASK(7, 6)
#define TMC_DEVID_WIDTH_VALID	BIT(16)
#define TMC_DEVID_ADDRESS_WIDTH GENMASK(23, 17)
#define TMC_DEVID_NO_SCATTER	BIT(24)

/* The registers that only software changes, and that need not be written again for each run. */
enum tmc_setting {
	TMC_SET_RSZ,
	TMC_SET_MODE,
	TMC_SET_BUFWM,
	TMC_SET_AXICTL,
	TMC_SET_DBALO,
	TMC_SET_DBAHI,
	TMC_SET_FFCR,
	TMC_NR_SETTINGS,
};

/**
 * struct tmc - an ETB, ETF or ETR
 * @io: its registers
 * @soc600: it keeps its pointers from one run to the next, and has more AXI controls
 * @sram_size: of an ETB or ETF
 * @axictl: how an ETR uses its bus
 * @can_scatter: an ETR can follow a table of pages
 * @known: a bit for each of @settings that is valid
 * @settings: what was last written
 */
struct tmc {
	struct tw_io io;
	bool soc600;
	size_t sram_size;
	u32 axictl;
	bool can_scatter;
	unsigned long known;
	u32 settings[TMC_NR_SETTINGS];
};

/* tmc-hw.c: what the three kinds share */
void __tw_tmc_set(struct tmc *tmc, enum tmc_setting setting, u32 value);
void tw_tmc_forget(void *priv);
int tw_tmc_prepare(void *priv);
void tw_tmc_run(struct tmc *tmc, u32 mode);
size_t tw_tmc_level(void *priv, const struct tw_buffer *buffer);
int tw_tmc_flush(void *priv);
int tw_tmc_flush_and_stop(struct tmc *tmc);
void tw_tmc_disable(const struct tmc *tmc);

/* Each completes @tmc and @component for its kind. */
int tw_etb_describe(struct tmc *tmc, struct tw_component *component);
int tw_etf_describe(struct tmc *tmc, struct tw_component *component);
int tw_etr_describe(struct tmc *tmc, struct tw_component *component);

/* catu.c */
int tw_catu_probe(const struct tw_io *io);

/* ctcu.c. The filters of a CTCU's ETRs follow one another. */
struct ctcu_layout {
	u32 filters;
	unsigned int nr_etrs;
};

int tw_ctcu_probe(const struct tw_io *io, const struct ctcu_layout *layout);

/* Writes a register unless it has that value, as most do at a context switch. */
static inline void tw_tmc_set(struct tmc *tmc, enum tmc_setting setting, u32 value)
{
	if (!(tmc->known & BIT(setting)) || tmc->settings[setting] != value)
		__tw_tmc_set(tmc, setting, value);
}

#endif
