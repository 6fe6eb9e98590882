/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes with OpenCSD what our walk does not: AArch32, ETMv3 and PTM, and all with --opencsd. */
#ifndef TRACEWELL_ETM_OPENCSD_H
#define TRACEWELL_ETM_OPENCSD_H

#include "etm/walk.h"

/* One worker's decoders. They are kept, since making one is slow and leaks a little in OpenCSD. */
struct opencsd {
	struct hash decoders; /* by trace unit */
};

/* Call this before any thread decodes. */
void opencsd_init(void);

/*
 * Decodes what the walks of @ids left of @job, and reports it to their flows. @walks is indexed by
 * trace ID. Returns the IDs that OpenCSD cannot decode, or is known to decode wrongly.
 */
__uint128_t opencsd_decode(struct opencsd *opencsd, const struct job *job, struct walk *walks,
			   __uint128_t ids);
void opencsd_free(struct opencsd *opencsd);

#endif
