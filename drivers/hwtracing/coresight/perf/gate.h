/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_PERF_GATE_H
#define _TW_PERF_GATE_H

#include "event.h"

/* All are for this CPU, with interrupts off. */
int tw_gate_open(struct perf_event *event, const struct tw_slot *slot, struct tw_config *config);
unsigned long tw_gate_close(bool for_drain);
void tw_gate_settle(void);
void tw_gate_doze(struct tw_path *path, bool asleep);
void tw_gate_guest(bool entering);

#endif
