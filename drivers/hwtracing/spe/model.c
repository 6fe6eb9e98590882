// SPDX-License-Identifier: GPL-2.0
/* What a CPU's profiler can do. Both functions return NULL, or why it cannot be used. */
#include <asm/cputype.h>
#include <asm/sysreg.h>
#include <kunit/visibility.h>
#include <linux/bitfield.h>
#include <linux/export.h>
#include <linux/kernel.h>
#include <linux/sizes.h>

#include "model.h"

const char *tw_spe_read_ids(struct spe_ids *ids)
{
	ids->midr = read_cpuid_id() & MIDR_CPU_MODEL_MASK;
	ids->version = SYS_FIELD_GET(ID_AA64DFR0_EL1, PMSVer, read_cpuid(ID_AA64DFR0_EL1));
	if (!ids->version)
		return "the firmware describes SPE, but the CPU has none";

	/* The other registers trap unless the buffer is ours. */
	ids->pmbidr = read_sysreg_s(SYS_PMBIDR_EL1);
	if (ids->pmbidr & PMBIDR_EL1_P)
		return "the firmware or hypervisor keeps SPE to itself; look for a setting there";
	ids->pmsidr = read_sysreg_s(SYS_PMSIDR_EL1);

	/* Events that cannot be filtered read as zero. */
	write_sysreg_s(U64_MAX, SYS_PMSEVFR_EL1);
	ids->events = read_sysreg_s(SYS_PMSEVFR_EL1);
	return NULL;
}

const char *tw_spe_describe(const struct spe_ids *ids, struct spe_model *model)
{
	static const u16 intervals[16] = { 256, 0, 512, 768, 1024, 1536, 2048, 3072, 4096 };
	u64 count_size = FIELD_GET(PMSIDR_EL1_COUNTSIZE, ids->pmsidr);

	*model = (struct spe_model){
		.ids = *ids,
		.features = ids->pmsidr & ~SPE_HAS_DISCARD,
		.align = 1U << FIELD_GET(PMBIDR_EL1_ALIGN, ids->pmbidr),
		.max_record = 1U << FIELD_GET(PMSIDR_EL1_MAXSIZE, ids->pmsidr),
		.min_interval = intervals[FIELD_GET(PMSIDR_EL1_INTERVAL, ids->pmsidr)] ?: 4096,
		.count_size = count_size == PMSIDR_EL1_COUNTSIZE_16_BIT_SAT ? 16 : 12,
	};
	if (ids->version >= ID_AA64DFR0_EL1_PMSVer_V1P2)
		model->features |= SPE_HAS_DISCARD;

	if (model->align > SZ_2K || model->max_record < 16 || model->max_record > SZ_2K)
		return "its record size or alignment is one that the architecture reserves";
	return NULL;
}
EXPORT_SYMBOL_IF_KUNIT(tw_spe_describe);
