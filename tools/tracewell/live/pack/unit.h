/* SPDX-License-Identifier: GPL-2.0 */
/* Describes the running machine's trace units, as a recording's metadata does. */
#ifndef TRACEWELL_LIVE_PACK_UNIT_H
#define TRACEWELL_LIVE_PACK_UNIT_H

#include "file/metadata.h"

/* The TRCCONFIGR for the bits of an event's config. */
u32 unit_config_for(u64 options);
/* Sets its protocol by its registers, and its kind of time by the value of its ts_source. */
void unit_set_kind(struct trace_unit *unit, int ts_source);
/* Fills in what sysfs has on the source of @unit->cpu. It says why it fails. */
bool unit_read_registers(struct trace_unit *unit);

#endif
