/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_PERF_CPU_H
#define _TW_PERF_CPU_H

#include <linux/perf_event.h>

#include "wait.h"

/* The PMU's callbacks */
int tw_cpu_add(struct perf_event *event, int flags);
void tw_cpu_del(struct perf_event *event);
void tw_cpu_start(struct perf_event *event, int flags);
void tw_cpu_stop(struct perf_event *event, int flags);

/* These are for this CPU, with interrupts off. */
bool tw_cpu_is_off(void);
void tw_cpu_idle(bool entering);
void tw_cpu_guest(bool entering);
bool tw_cpu_sink_interrupt(struct tw_device *sink);
void tw_cpu_tick(void);
struct tw_wait_for tw_cpu_retry(const struct tw_recording *recording, bool unmarked);

struct tw_trigger *tw_cpu_trigger(void);
void tw_cpu_interrupt_all(struct tw_trigger *trigger);
void tw_cpu_tick_all(struct tw_trigger *trigger);

void tw_cpu_restart_all(void);
void tw_cpu_init(void);
void tw_cpu_exit(void);

#endif
