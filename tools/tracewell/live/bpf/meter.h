/* SPDX-License-Identifier: GPL-2.0 */
/* Counts the driver's tracepoints. meter.c does so with BPF; no-meter.c says why it cannot. */
#ifndef TRACEWELL_BPF_METER_H
#define TRACEWELL_BPF_METER_H

#include "counts.h"

struct meter;

typedef void (*meter_visit_t)(void *context, const struct meter_key *key,
			      const struct meter_counts *counts);

/* Returns NULL, after printing the cause and the remedy, if it cannot count on this machine. */
struct meter *meter_open(void);
/* Visits each key that has counted since the last call, with the increase. */
void meter_read(struct meter *meter, meter_visit_t visit, void *context);
void meter_close(struct meter *meter);

#endif
