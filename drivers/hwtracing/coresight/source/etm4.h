/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_ETM4_H
#define _TW_ETM4_H

#include "etm4-config.h"

#define ETM4_ACPI_ID "ARMHC500"

/**
 * struct etm4 - a trace unit; only its own CPU touches its registers
 * @io: in memory or in system registers
 * @cpu: the CPU
 * @features: read once, so that sysfs never wakes the unit
 * @authstatus: likewise
 * @devarch: likewise
 * @has_os_lock: it has an OS lock of its own; the kernel keeps the CPU's clear
 * @requests_power: TRCPDCR is there, and safe to use
 * @slows_core: the core would outrun it at full speed
 * @claimed: it was left claimed and programmed, and still is unless it has lost power
 * @config: what it was last asked for, while it is claimed
 * @program: what its registers hold, as far as that is known
 */
struct etm4 {
	struct tw_io io;
	unsigned int cpu;
	struct etm4_features features;
	u32 authstatus;
	u32 devarch;
	bool has_os_lock;
	bool requests_power;
	bool slows_core;
	bool claimed;
	struct tw_config config;
	struct etm4_program program;
};

/* Which clock its timestamps have, as perf numbers them, or -1 if that is unknown. */
static inline int tw_etm4_ts_source(const struct etm4 *etm)
{
	return etm->features.has_trfcr ? TRFCR_TS_VIRTUAL : -1;
}

static inline bool tw_is_ete(const struct etm4 *etm)
{
	return (etm->devarch & TRCDEVARCH_ID) == TRCDEVARCH_ETE;
}

/* etm4-devices.c */
int tw_etm4_add_acpi_devices(void);
int tw_etm4_add_undescribed_devices(const char *driver);
void tw_etm4_remove_devices(void);

/* etm4-hw.c */
extern const struct tw_source_ops tw_etm4_ops;
const char *tw_etm4_identify(struct etm4 *etm);

/* etm4-sysreg.S */
u64 tw_etm4_sysreg_read(unsigned long offset);
void tw_etm4_sysreg_write(unsigned long offset, u64 value);

#endif
