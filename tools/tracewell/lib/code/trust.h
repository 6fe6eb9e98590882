/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps or drops each binary's file, once a pass over the recording has shown how well it fits. */
#ifndef TRACEWELL_CODE_TRUST_H
#define TRACEWELL_CODE_TRUST_H

#include "code/dso.h"

/*
 * Drops the files that do not fit, so that the next candidates are tried, and merges binaries that
 * prove to be the same. Returns false if the pass must be repeated. Not thread-safe.
 */
bool trust_evaluate(struct dsos *dsos);
/* Discards the evidence of a pass that is repeated for another reason. */
void trust_reset(struct dsos *dsos);

#endif
