// SPDX-License-Identifier: GPL-2.0
#include "base/text.h"
#include "file/pmus.h"

#define FEATURE_PMU_MAPPINGS 16
#define FEATURE_PMU_CAPS     31
#define MAX_PMUS	     64 /* one for each model of CPU */
#define WORDS_PER_CAP	     8
#define QUOTED		     60

char *pmus_parse_description(struct tw_spe_description *description, const char *text, size_t len)
{
	struct tw_spe_text bad;
	const char *why = tw_spe_parse_description(text, len, description, &bad);
	char *entry, *problem;

	if (!why)
		return NULL;
	entry = span_strdup((struct span){ (const u8 *)bad.at, min(bad.end - bad.at, QUOTED) });
	problem = concat("'", entry, "': ", why, NULL);
	free(entry);
	return problem;
}

static char *take_string(struct span *data)
{
	return span_strdup(span_take(data, span_u32(data)));
}

/* Takes the name that comes next. */
static struct pmu *take_pmu(struct pmus *pmus, struct span *data)
{
	char *name = take_string(data);
	struct pmu *found = NULL;

	vec_for_each(pmu, &pmus->all)
		if (!strcmp(pmu->name, name))
			found = pmu;
	if (found || !starts_with(name, "arm_spe") || pmus->all.len == MAX_PMUS) {
		free(name);
		return found;
	}
	found = vec_push(&pmus->all);
	found->name = name;
	found->type = UNKNOWN;
	return found;
}

/* The lowest word comes last. */
static void read_cpus(u32 *cpus, const char *name, char *mask)
{
	u64 number = strtoull(strchr(name, '_') + 1, NULL, 10);

	if (number >= MAX_CPUS / 32 / WORDS_PER_CAP)
		return;
	for (int i = 0; i < WORDS_PER_CAP; i++) {
		char *comma = strrchr(mask, ',');

		cpus[number * WORDS_PER_CAP + i] = strtoul(comma ? comma + 1 : mask, NULL, 16);
		if (!comma)
			break;
		*comma = '\0';
	}
}

static void read_caps(struct pmu *pmu, struct span caps)
{
	struct text entries = {};

	while (caps.size) {
		char *name = take_string(&caps), *value = take_string(&caps);

		if (starts_with(name, "data_source_")) {
			text_add(&entries, value, strlen(value));
			text_add(&entries, "\n", 1);
		} else if (starts_with(name, "cpus_")) {
			read_cpus(pmu->cpus, name, value);
		} else if (starts_with(name, "biased_")) {
			read_cpus(pmu->biased, name, value);
		} else if (!strcmp(name, "bias_erratum")) {
			pmu->bias_erratum = strtoul(value, NULL, 10);
		} else if (!strcmp(name, "encoding") && !pmu->encoding) {
			pmu->encoding = xstrdup(value);
		}
		free(value);
		free(name);
	}
	if (entries.len && !pmu->problem)
		pmu->problem = pmus_parse_description(&pmu->description, entries.data, entries.len);
	free(entries.data);
}

/* A PMU's name follows its caps. */
static void take_caps(struct pmus *pmus, struct span *data)
{
	u64 nr_strings = 2ULL * span_u32(data);
	struct span caps = *data;
	struct pmu *pmu;

	while (nr_strings-- && !data->overrun)
		span_take(data, span_u32(data));
	caps.size -= data->size;
	pmu = take_pmu(pmus, data);
	if (pmu)
		read_caps(pmu, caps);
}

static void take_type(struct pmus *pmus, struct span *data)
{
	u32 type = span_u32(data);
	char *name = take_string(&(struct span){ data->data, data->size });
	struct pmu *pmu = take_pmu(pmus, data);

	if (pmu || !strcmp(name, "cs_etm"))
		*vec_push(&pmus->trace_types) = type;
	free(name);
	if (pmu)
		pmu->type = type;
}

void pmus_read_feature(struct pmus *pmus, u64 feature, struct span data)
{
	if (feature != FEATURE_PMU_CAPS && feature != FEATURE_PMU_MAPPINGS)
		return;
	for (u32 count = span_u32(&data); count && data.size; count--)
		(feature == FEATURE_PMU_CAPS ? take_caps : take_type)(pmus, &data);
}
