/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_SPE_ATTR_H
#define _TW_SPE_ATTR_H

#include <linux/perf_event.h>

#include "model.h"

#define SPE_MIN_PERIOD 256ULL
#define SPE_MAX_PERIOD PMSIRR_EL1_INTERVAL_MASK

/* PMSFCR_EL1's fields for FEAT_SPE_FDS and FEAT_SPE_EFT, which older kernels do not name. */
#define SPE_FILTER_SOURCES   BIT_ULL(4)
#define SPE_FILTER_FP	     BIT_ULL(19)
#define SPE_FILTER_SIMD	     BIT_ULL(20)
#define SPE_FILTER_B_MASK    BIT_ULL(48)
#define SPE_FILTER_LD_MASK   BIT_ULL(49)
#define SPE_FILTER_ST_MASK   BIT_ULL(50)
#define SPE_FILTER_FP_MASK   BIT_ULL(51)
#define SPE_FILTER_SIMD_MASK BIT_ULL(52)

struct spe_regs {
	u64 pmscr;
	u64 pmsirr;
	u64 pmsfcr;
	u64 pmsevfr;
	u64 pmsnevfr;
	u64 pmslatfr;
	u64 barred_sources; /* the inverse of PMSDSFR_EL1 */
	u64 pmblimitr; /* the mode alone */
};

struct spe_refusal {
	char why[128];
};

extern const struct attribute_group tw_spe_format_group;

int tw_spe_check_attr(const struct perf_event_attr *attr, const struct spe_model *model,
		      struct spe_refusal *refusal);
void tw_spe_attr_to_regs(const struct perf_event_attr *attr, bool context, struct spe_regs *regs);

#endif
