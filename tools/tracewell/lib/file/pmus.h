/* SPDX-License-Identifier: GPL-2.0 */
/* The PMUs that a recording's header describes. Documentation/user/spe.rst has the caps' form. */
#ifndef TRACEWELL_FILE_PMUS_H
#define TRACEWELL_FILE_PMUS_H

#include <linux/tracewell/spe-description.h>

#include "file/metadata.h"

struct pmu {
	char *name;
	int64_t type; /* UNKNOWN if the file does not say */
	char *encoding; /* the cap of that name; NULL unless the driver is Tracewell's */
	char *problem; /* why its description is not used */
	struct tw_spe_description description;
	u32 cpus[MAX_CPUS / 32];
	u32 biased[MAX_CPUS / 32]; /* the CPUs that have the erratum below */
	u32 bias_erratum; /* 0 if the caps do not tell */
};

struct pmus {
	DECLARE_VEC(struct pmu) all; /* of SPE */
	DECLARE_VEC(u64) trace_types; /* the PMU types of those, and of cs_etm */
};

/* Takes any feature of the header. */
void pmus_read_feature(struct pmus *pmus, u64 feature, struct span data);

static inline bool pmu_has_cpu(const struct pmu *pmu, int cpu)
{
	return cpu >= 0 && cpu < MAX_CPUS && pmu->cpus[cpu / 32] & BIT(cpu % 32);
}

/* Returns NULL, or what is wrong, which the caller frees. */
char *pmus_parse_description(struct tw_spe_description *description, const char *text, size_t len);

#endif
