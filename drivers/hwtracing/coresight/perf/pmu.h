/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_PERF_PMU_H
#define _TW_PERF_PMU_H

#include "../core/bus.h"

extern struct pmu tw_pmu;
extern const struct tw_client tw_pmu_client;

int tw_pmu_init(void);
void tw_pmu_exit(void);

#endif
