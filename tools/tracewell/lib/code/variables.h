/* SPDX-License-Identifier: GPL-2.0 */
/* The names of a binary's static data. */
#ifndef TRACEWELL_CODE_VARIABLES_H
#define TRACEWELL_CODE_VARIABLES_H

#include "base/hash.h"
#include "code/dso.h"

struct variables {
	struct hash by_dso;
};

/* Returns the variable at @address of @dso, or NULL. @dso may be NULL. Not thread-safe. */
struct symbol *variables_find(struct variables *variables, struct dso *dso, u64 address);
void variables_free(struct variables *variables);

#endif
