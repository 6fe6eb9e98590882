/* SPDX-License-Identifier: GPL-2.0 */
/* Reads what a sink captured through sysfs. */
#ifndef TRACEWELL_LIVE_PACK_CAPTURE_H
#define TRACEWELL_LIVE_PACK_CAPTURE_H

#include "live/pack/writer.h"

/* Takes the trace from @dump, or else from the sink's own file. @capture must be zeroed. */
bool capture_read(struct capture *capture, const char *sink, const char *dump);

#endif
