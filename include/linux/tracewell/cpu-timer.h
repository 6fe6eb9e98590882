/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LINUX_TRACEWELL_CPU_TIMER_H
#define _LINUX_TRACEWELL_CPU_TIMER_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/smp.h>

/**
 * struct tw_cpu_timer - calls a function on one CPU, in a hard interrupt, later or at once
 * @function: looks at its CPU's state and does what is due. It must bear a call too many.
 * @cpu: the CPU
 * @hrtimer: for tw_cpu_timer_start()
 * @local: for tw_cpu_timer_fire() on @cpu
 * @remote: for tw_cpu_timer_fire() on any other
 * @remote_busy: bit 0 is set while @remote is on its way
 */
struct tw_cpu_timer {
	void (*function)(void);
	unsigned int cpu;
	struct hrtimer hrtimer;
	struct irq_work local;
	call_single_data_t remote;
	unsigned long remote_busy;
};

void tw_cpu_timer_init(struct tw_cpu_timer *timer, unsigned int cpu, void (*function)(void));
void tw_cpu_timer_fire(struct tw_cpu_timer *timer);
void tw_cpu_timer_destroy(struct tw_cpu_timer *timer);

/*
 * Runs on the timer's CPU, and replaces any earlier start. Waking from a system suspend comes here
 * too, while only the fast clock may be read.
 */
static inline void tw_cpu_timer_start(struct tw_cpu_timer *timer, u64 delay_ns)
{
	hrtimer_start(&timer->hrtimer, ktime_get_mono_fast_ns() + delay_ns,
		      HRTIMER_MODE_ABS_PINNED_HARD);
}

static inline bool tw_cpu_timer_pending(struct tw_cpu_timer *timer)
{
	return hrtimer_is_queued(&timer->hrtimer);
}

#endif
