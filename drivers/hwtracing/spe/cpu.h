/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_SPE_CPU_H
#define _TW_SPE_CPU_H

#include <linux/irqreturn.h>
#include <linux/perf_event.h>

/* In hw.flags: the event may record which thread runs. */
#define SPE_EVENT_CONTEXT 0x1

/* TRUNCATED would disable the event, and perf often fails to enable it again. */
#define SPE_HOLE_FLAGS (PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION)

void tw_spe_cpu_init(void);
void tw_spe_cpu_exit(void);
irqreturn_t tw_spe_cpu_interrupt(int irq, void *unused);

/* These act on the calling CPU, with interrupts off. */
bool tw_spe_cpu_start(struct perf_event *event);
void tw_spe_cpu_stop(void);
void tw_spe_cpu_mark_multiplexed(struct perf_event *event);
void tw_spe_cpu_go_offline(void);
void tw_spe_cpu_power_down(void);
void tw_spe_cpu_power_up(void);

#endif
