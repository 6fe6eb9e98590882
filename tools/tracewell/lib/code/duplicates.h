/* SPDX-License-Identifier: GPL-2.0 */
/* Tells apart the functions of one binary that share a name, as static ones may. */
#ifndef TRACEWELL_CODE_DUPLICATES_H
#define TRACEWELL_CODE_DUPLICATES_H

#include "code/dso.h"

/* A cache, which is valid until a binary is unloaded. Not thread-safe. */
struct duplicates {
	struct hash dsos, tags;
};

/*
 * Returns the symbol's source file, or else its number in order of address, as "#2"; or NULL if
 * its name is enough. Neither depends on what ran, or on where the binary lay.
 */
const char *duplicates_tag(struct duplicates *duplicates, struct dso *dso,
			   const struct symbol *symbol);
void duplicates_free(struct duplicates *duplicates);

#endif
