/* SPDX-License-Identifier: GPL-2.0 */
/* Coverage of lines, functions and branches, over any number of recordings, in LCOV's format. */
#ifndef TRACEWELL_EXPORT_LCOV_H
#define TRACEWELL_EXPORT_LCOV_H

#include "code/builds.h"
#include "export/hits.h"

/* It starts as zeros. */
struct coverage {
	struct hash items;
	struct strings names;
};

/* Adds all the code of @dso, whether or not it ran. Returns false if it has no lines. */
bool coverage_add(struct coverage *coverage, const struct hits *hits, struct dso *dso);
/* Also frees it. */
void coverage_print(struct coverage *coverage);

#endif
