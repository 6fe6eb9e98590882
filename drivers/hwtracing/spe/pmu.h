/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_SPE_PMU_H
#define _TW_SPE_PMU_H

#include <linux/perf_event.h>

#include "model.h"
#include "sources.h"

/* The profilers of a group of like CPUs. */
struct spe_pmu {
	struct pmu pmu;
	struct list_head link;
	struct spe_model model;
	cpumask_t cpus;
	cpumask_t biased; /* those of a revision that is known to sample unevenly */
	struct spe_sources sources;
	bool polled; /* they have no known interrupt */
	int number;
	char name[sizeof("arm_spe_2147483647")];
};

static inline struct spe_pmu *to_spe_pmu(struct pmu *pmu)
{
	return container_of(pmu, struct spe_pmu, pmu);
}

static inline struct spe_pmu *dev_to_spe_pmu(struct device *dev)
{
	return to_spe_pmu(dev_get_drvdata(dev));
}

void tw_spe_pmus_init(void);
void tw_spe_pmus_exit(void);
struct spe_pmu *tw_spe_pmu_create(struct device *parent, const struct spe_model *model,
				  bool polled);
void tw_spe_pmu_destroy(struct spe_pmu *spe);

#endif
