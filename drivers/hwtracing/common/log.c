// SPDX-License-Identifier: GPL-2.0
/*
 * The drivers' log. Events start and stop under the scheduler's locks, where printk() can deadlock,
 * so a line waits in a queue until interrupts are on again.
 */
#include <linux/irq_work.h>
#include <linux/jhash.h>
#include <linux/kfifo.h>
#include <linux/ratelimit.h>
#include <linux/tracewell/compat.h>
#include <linux/tracewell/log.h>

#include "common.h"

#define LINE_SIZE 320
#define INTERVAL  (5 * HZ)
#define BURST	  20

struct tw_log_line {
	char text[LINE_SIZE];
};

static DEFINE_KFIFO(tw_log_queue, struct tw_log_line, 64);
static DEFINE_RAW_SPINLOCK(tw_log_lock);

static bool tw_log_dequeue(struct tw_log_line *line)
{
	unsigned long flags;
	bool found;

	raw_spin_lock_irqsave(&tw_log_lock, flags);
	found = kfifo_get(&tw_log_queue, line);
	raw_spin_unlock_irqrestore(&tw_log_lock, flags);
	return found;
}

static void tw_log_print(struct irq_work *work)
{
	struct tw_log_line line;

	while (tw_log_dequeue(&line))
		pr_warn("tracewell: %s\n", line.text);
}

static DEFINE_IRQ_WORK(tw_log_work, tw_log_print);

static bool tw_log_enqueue(const struct tw_log_line *line, struct ratelimit_state *limit, pid_t pid)
{
	static struct {
		unsigned long time;
		u32 hash;
	} last;
	u32 hash = jhash(line->text, strlen(line->text), pid);

	/* perf retries a refused event many times, which must not use up the rate limit. */
	if (hash == last.hash && time_before(jiffies, last.time + INTERVAL))
		return true;
	if (!___ratelimit(limit, "tracewell") || !kfifo_put(&tw_log_queue, *line))
		return false;
	last.hash = hash;
	last.time = jiffies;
	return true;
}

/* A line is dropped if it repeats the last one, for the same @pid. */
__printf(3, 0) static bool tw_log_add(struct ratelimit_state *limit, pid_t pid, const char *format,
				      va_list args)
{
	struct tw_log_line line;
	unsigned long flags;
	bool taken;

	/* The flight recorder stops devices in a kernel that has crashed, and may take no lock. */
	if (oops_in_progress)
		return false;
	vsnprintf(line.text, sizeof(line.text), format, args);
	/* The lock's holder may be the code that this NMI interrupted. */
	if (in_nmi() && raw_spin_is_locked(&tw_log_lock))
		return false;
	raw_spin_lock_irqsave(&tw_log_lock, flags);
	taken = tw_log_enqueue(&line, limit, pid);
	raw_spin_unlock_irqrestore(&tw_log_lock, flags);

	/* The reason for a refusal is in the log by the time that the system call returns. */
	if (irqs_disabled())
		irq_work_queue(&tw_log_work);
	else
		tw_log_print(NULL);
	return taken;
}

/**
 * tw_log() - tell the user what went wrong and what to do, from any context
 * @format: one line, with no newline. perf tells users to search the log for the word "perf".
 * @...: its arguments
 *
 * Return: false if the line was dropped, so that nobody can flood the log.
 */
bool tw_log(const char *format, ...)
{
	static DEFINE_RATELIMIT_STATE(limit, INTERVAL, BURST);
	va_list args;
	bool taken;

	va_start(args, format);
	taken = tw_log_add(&limit, irqs_disabled() ? 0 : current->pid, format, args);
	va_end(args);
	return taken;
}
EXPORT_SYMBOL_NS_GPL(tw_log, TRACEWELL);

/**
 * tw_log_fault() - like tw_log(), for a device that fails
 * @format: one line, with no newline
 * @...: its arguments
 *
 * It has a rate limit of its own, which users' mistakes cannot use up.
 *
 * Return: false if the line was dropped.
 */
bool tw_log_fault(const char *format, ...)
{
	static DEFINE_RATELIMIT_STATE(limit, INTERVAL, BURST);
	va_list args;
	bool taken;

	va_start(args, format);
	taken = tw_log_add(&limit, 0, format, args);
	va_end(args);
	return taken;
}
EXPORT_SYMBOL_NS_GPL(tw_log_fault, TRACEWELL);

void tw_log_module_exit(void)
{
	irq_work_sync(&tw_log_work);
}
