/* SPDX-License-Identifier: GPL-2.0 */
/* Where a bundle keeps its files. Users store bundles, so none of this may change. */
#ifndef TRACEWELL_CODE_BUNDLE_H
#define TRACEWELL_CODE_BUNDLE_H

#include "code/dso.h"

/* The recording and kcore_dir are as perf record --kcore lays them out. */
#define BUNDLE_RECORDING "data"
#define BUNDLE_INDEX	 "tracewell-bundle"
#define BUNDLE_VERSION	 "format 1\n"
#define BUNDLE_BINARIES	 "binaries"

/* The files in a binary's folder */
#define BUNDLED_IMAGE	     "elf"
#define BUNDLED_DEBUG	     "debug"
#define BUNDLED_SHARED_DEBUG "shared-debug"
#define BUNDLED_LIST	     "list" /* kallsyms, perf-PID.map or a jitdump */

/* The caller frees it. With an empty @file, it is the binary's folder. */
char *bundle_path(const char *bundle, const struct dso *dso, const char *file);

#endif
