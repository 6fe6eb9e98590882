// SPDX-License-Identifier: GPL-2.0
/*
 * Events start and stop under the scheduler's locks, where printk() can deadlock. So messages
 * wait in a queue until interrupts are on again.
 */
#include <linux/irq_work.h>
#include <linux/jhash.h>
#include <linux/kfifo.h>
#include <linux/ratelimit.h>
#include <linux/tracewell/coresight.h>

#include "log.h"

#define LINE_SIZE 320
#define INTERVAL  (5 * HZ)
#define BURST	  20

struct line {
	char text[LINE_SIZE];
};

static DEFINE_KFIFO(queue, struct line, 64);
static DEFINE_RAW_SPINLOCK(queue_lock);

static bool next_line(struct line *line)
{
	unsigned long flags;
	bool found;

	raw_spin_lock_irqsave(&queue_lock, flags);
	found = kfifo_get(&queue, line);
	raw_spin_unlock_irqrestore(&queue_lock, flags);
	return found;
}

static void print_queue(struct irq_work *work)
{
	struct line line;

	while (next_line(&line))
		pr_warn("tracewell: %s\n", line.text);
}

static DEFINE_IRQ_WORK(printer, print_queue);

static bool enqueue(const struct line *line, struct ratelimit_state *limit)
{
	static unsigned long last_time;
	static u32 last_hash;
	u32 hash = jhash(line->text, strlen(line->text), 0);

	/* perf retries a refused event with fewer features, which is no news. */
	if (hash == last_hash && time_before(jiffies, last_time + INTERVAL))
		return true;
	if (!___ratelimit(limit, "tracewell") || !kfifo_put(&queue, *line))
		return false;
	last_hash = hash;
	last_time = jiffies;
	irq_work_queue(&printer);
	return true;
}

__printf(2, 0) static bool add_line(struct ratelimit_state *limit, const char *format, va_list args)
{
	unsigned long flags;
	struct line line;
	bool taken;

	vsnprintf(line.text, sizeof(line.text), format, args);
	/* The holder may be the code that was interrupted. */
	if (in_nmi() && raw_spin_is_locked(&queue_lock))
		return false;
	raw_spin_lock_irqsave(&queue_lock, flags);
	taken = enqueue(&line, limit);
	raw_spin_unlock_irqrestore(&queue_lock, flags);
	return taken;
}

/**
 * tw_log() - tell the user what went wrong and what to do, from any context
 * @format: one line, with no newline. perf tells users to search the log for the word "perf".
 *
 * Return: false if the line was dropped, so that nobody can flood the log.
 */
bool tw_log(const char *format, ...)
{
	static DEFINE_RATELIMIT_STATE(limit, INTERVAL, BURST);
	va_list args;
	bool taken;

	va_start(args, format);
	taken = add_line(&limit, format, args);
	va_end(args);
	return taken;
}
EXPORT_SYMBOL_NS_GPL(tw_log, TRACEWELL);

/* The same for a device that fails, with a limit that users' mistakes cannot use up. */
bool tw_log_fault(const char *format, ...)
{
	static DEFINE_RATELIMIT_STATE(limit, INTERVAL, BURST);
	va_list args;
	bool taken;

	va_start(args, format);
	taken = add_line(&limit, format, args);
	va_end(args);
	return taken;
}
EXPORT_SYMBOL_NS_GPL(tw_log_fault, TRACEWELL);

void tw_log_exit(void)
{
	irq_work_sync(&printer);
}
