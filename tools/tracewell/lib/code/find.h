/* SPDX-License-Identifier: GPL-2.0 */
/* Where the files of a binary are looked for, and which are accepted. */
#ifndef TRACEWELL_CODE_FIND_H
#define TRACEWELL_CODE_FIND_H

#include "code/dso.h"

/* Sets the image and the separate debug file of @dso, or says why one was rejected. */
void find_images(struct dso *dso);

/* Returns the separate debug file of @dso, or NULL. If none is at hand, it asks debuginfod. */
const struct image *find_debug_anywhere(struct dso *dso);
/* Returns the file that @debug names in its .gnu_debugaltlink, or NULL. */
const struct image *find_shared_debug(struct dso *dso, const struct image *debug);

/* Notes the file of @dso in search.found, for other recordings that have its build ID. */
void find_share(const struct dso *dso);
bool find_has_shared(const struct dso *dso);

/* Reads the kallsyms or perf-PID.map of a @dso that has no ELF symbols. */
void find_symbol_list(struct dso *dso);
/* Sets the list_path of a jitdump's @dso to a file that it has not refused, if there is one. */
bool find_jitdump(struct dso *dso);

#endif
