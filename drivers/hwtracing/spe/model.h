/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_SPE_MODEL_H
#define _TW_SPE_MODEL_H

#include <linux/bits.h>
#include <linux/tracewell/compat.h>
#include <linux/types.h>

/* Features are the flags of PMSIDR_EL1, and one that the version implies. */
#define SPE_HAS_FDS	BIT_ULL(7)
#define SPE_HAS_EFT	BIT_ULL(26)
#define SPE_HAS_DISCARD BIT_ULL(63)

/* CPUs that agree in all of these share a PMU. */
struct spe_ids {
	u64 midr; /* with no variant or revision */
	u64 version;
	u64 pmsidr;
	u64 pmbidr;
	u64 events; /* the bits that the event filters implement */
};

struct spe_model {
	struct spe_ids ids;
	u64 features;
	unsigned int align;
	unsigned int max_record;
	unsigned int min_interval;
	unsigned int count_size;
};

const char *tw_spe_read_ids(struct spe_ids *ids);
const char *tw_spe_describe(const struct spe_ids *ids, struct spe_model *model);

#endif
