// SPDX-License-Identifier: GPL-2.0
/*
 * The timer by which a CPU retries an event that could not start, or looks at its sink. Nobody
 * cancels it when the event stops: letting it run out is cheaper at a context switch.
 */
#include <linux/export.h>
#include <linux/tracewell/compat.h>
#include <linux/tracewell/cpu-timer.h>

static void tw_cpu_timer_local(struct irq_work *work)
{
	container_of(work, struct tw_cpu_timer, local)->function();
}

static void tw_cpu_timer_remote(void *arg)
{
	struct tw_cpu_timer *timer = arg;

	/* Fully ordered, so that the function sees the work of each caller that found it busy. */
	xchg(&timer->remote_busy, 0);
	timer->function();
}

/*
 * Has the function called as soon as its CPU takes interrupts. The caller has interrupts off. It may
 * be in an NMI only on the timer's own CPU.
 */
void tw_cpu_timer_fire(struct tw_cpu_timer *timer)
{
	if (timer->cpu == smp_processor_id())
		irq_work_queue(&timer->local);
	else if (!test_and_set_bit(0, &timer->remote_busy) &&
		 smp_call_function_single_async(timer->cpu, &timer->remote))
		clear_bit(0, &timer->remote_busy);
}
EXPORT_SYMBOL_NS_GPL(tw_cpu_timer_fire, TRACEWELL);

static enum hrtimer_restart tw_cpu_timer_expired(struct hrtimer *hrtimer)
{
	struct tw_cpu_timer *timer = container_of(hrtimer, struct tw_cpu_timer, hrtimer);

	/* The timers of a CPU that goes offline move to another, and it may be back by now. */
	if (likely(timer->cpu == smp_processor_id()))
		timer->function();
	else
		tw_cpu_timer_fire(timer);
	return HRTIMER_NORESTART;
}

void tw_cpu_timer_init(struct tw_cpu_timer *timer, unsigned int cpu, void (*function)(void))
{
	timer->function = function;
	timer->cpu = cpu;
	hrtimer_setup(&timer->hrtimer, tw_cpu_timer_expired, CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS_PINNED_HARD);
	timer->local = IRQ_WORK_INIT_HARD(tw_cpu_timer_local);
	INIT_CSD(&timer->remote, tw_cpu_timer_remote, timer);
}
EXPORT_SYMBOL_NS_GPL(tw_cpu_timer_init, TRACEWELL);

/* For a module that unloads. Nobody may start or fire the timer any more. */
void tw_cpu_timer_destroy(struct tw_cpu_timer *timer)
{
	hrtimer_cancel(&timer->hrtimer);
	irq_work_sync(&timer->local);
	/* The call is over by the time that its module goes, which takes a grace period. */
	while (test_bit(0, &timer->remote_busy))
		cpu_relax();
}
EXPORT_SYMBOL_NS_GPL(tw_cpu_timer_destroy, TRACEWELL);
