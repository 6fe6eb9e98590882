// SPDX-License-Identifier: GPL-2.0
#include <linux/tracewell/spe-bias.h>

#include "spe/encoding.h"

/* A per-thread recording names no CPU, but runs on one PMU. */
static const struct pmu *pmu_of(const struct recording *recording, int cpu)
{
	vec_for_each(pmu, &recording->pmus.all) {
		bool is_own = recording->pmus.all.len == 1 ||
			      pmu->type == recording->metadata.pmu_type;

		if (pmu->encoding && (cpu == UNKNOWN ? is_own : pmu_has_cpu(pmu, cpu)))
			return pmu;
	}
	return NULL;
}

static const struct tw_spe_code *table_of(u64 midr)
{
	const struct tw_spe_encoding *table = tw_spe_encoding_of(midr);

	return table ? table->codes : NULL;
}

static u64 midr_of(const struct recording *recording, const struct pmu *pmu, int cpu)
{
	const struct metadata *metadata = &recording->metadata;
	u64 midr = 0;

	/* An older perf saves only the first CPU's MIDR, which does not apply to other PMUs. */
	if (!metadata->units.len)
		return pmu && recording->pmus.all.len > 1 && !pmu_has_cpu(pmu, 0) ? 0 :
										    metadata->midr;
	if (cpu != UNKNOWN)
		return metadata_unit(metadata, cpu) ? metadata_unit(metadata, cpu)->midr : 0;
	vec_for_each(unit, &metadata->units) {
		if (pmu && !pmu_has_cpu(pmu, unit->cpu))
			continue;
		if (midr && table_of(midr) != table_of(unit->midr))
			return 0;
		midr = unit->midr;
	}
	return midr;
}

static bool encoding_describes(const struct tw_spe_description *description,
			       const struct tw_spe_code *table)
{
	unsigned int matches = 0;

	for (const struct tw_spe_code *own = description->codes; own->source; own++)
		for (const struct tw_spe_code *code = table; code && code->source; code++)
			matches += code->code == own->code && code->source == own->source &&
				   (code->flags & TW_SPE_MODIFIED) == own->flags;
	return table && matches == description->count && !table[matches].source;
}

struct encoding spe_encoding(const struct recording *recording, int cpu)
{
	const struct pmu *pmu = pmu_of(recording, cpu);
	u64 midr = midr_of(recording, pmu, cpu);
	const struct tw_spe_encoding *table = tw_spe_encoding_of(midr);
	const struct tw_spe_code *codes = table_of(midr);

	if (recording->given_encoding.count)
		return (struct encoding){ ENCODING_FROM_USER, "user",
					  recording->given_encoding.codes };
	/* The malformed caps may have overridden the table, so do not fall back on it. */
	if (pmu && pmu->problem)
		return (struct encoding){ ENCODING_FROM_CAPS, "unknown", NULL, pmu };
	if (!pmu || !pmu->description.count)
		return (struct encoding){ ENCODING_FROM_MIDR, table ? table->name : "unknown",
					  codes, pmu, midr };
	/* If the caps match the table, prefer the table: it also knows which caches are remote. */
	if (!encoding_describes(&pmu->description, codes))
		codes = pmu->description.codes;
	return (struct encoding){ ENCODING_FROM_CAPS, pmu->encoding, codes, pmu };
}

/* A per-thread recording may have run on any CPU of its PMU. */
static struct bias bias_by_caps(const struct pmu *pmu, int cpu)
{
	bool any = false;

	if (cpu != UNKNOWN)
		return (struct bias){ pmu->biased[cpu / 32] & BIT(cpu % 32) ? pmu->bias_erratum :
									      0 };
	for (size_t i = 0; i < ARRAY_SIZE(pmu->biased); i++)
		any |= pmu->biased[i] != 0;
	return (struct bias){ any ? pmu->bias_erratum : 0,
			      memcmp(pmu->biased, pmu->cpus, sizeof(pmu->cpus)) != 0 };
}

struct bias spe_bias(const struct recording *recording, int cpu)
{
	const struct pmu *pmu = pmu_of(recording, cpu);
	u64 midr = midr_of(recording, pmu, cpu);

	if (pmu && pmu->bias_erratum)
		return bias_by_caps(pmu, cpu);
	/* Some versions of perf clear the revision. */
	return (struct bias){ tw_spe_bias_erratum(midr), !(midr & TW_MIDR_REVISION_BITS) };
}
