// SPDX-License-Identifier: GPL-2.0
/*
 * Rotates a shared sink: gives it a fresh buffer before it wraps, while its CPUs go on tracing.
 *
 * A decoder starts afresh at each piece of trace, and a source sends a sync point when it starts. So
 * all the sink's CPUs meet in a rendezvous, in an interrupt. Each stops its source and disables its
 * path; the last one gets the trace; and all start again, into another buffer. No user code runs
 * meanwhile, so none is lost. The CPUs take turns to be last, which fills their AUX buffers evenly.
 *
 *              the level nears the watermark, the sink
 *              interrupts, or somebody needs it emptied
 *    FILLING  ----------------------------------------->  RENDEZVOUS
 *       ^  ^                                               |   |  ^
 *       |  '------------ the last CPU leaves --------------'   |  | a timer,
 *       |                                 a CPU has waited for |  | soon
 *       |                                        a millisecond v  |
 *       '--------------- the last CPU leaves ---------------  MISSED
 *
 * A CPU may be slow to come because it has interrupts off, perhaps while it waits for one of those
 * that wait for it. After a miss the others go on tracing into the same buffer, and nothing is lost
 * unless that wraps; or their tasks wait, if they may. Each CPU has its own timer, so none can fill
 * the sink while another is slow to poll it.
 */
#include <kunit/visibility.h>
#include <linux/delay.h>
#include <linux/sizes.h>

#include "rotate.h"

#define MIN_DELAY (50 * NSEC_PER_USEC)
#define MAX_DELAY NSEC_PER_MSEC

/* The CPUs flush the sink one after another as they leave, so each adds to the wait. */
#define WAIT_LIMIT_US USEC_PER_MSEC
#define FLUSH_TIME_US 20

/* After this many misses, the CPUs run for as long between two tries as they wait in one. */
#define EAGER_RETRIES 20

/* Bytes a millisecond, from a CPU that runs user code with many branches. */
#define BURST_RATE SZ_256K

static struct tw_rotation *tw_rotation_of(struct tw_session *session)
{
	return (struct tw_rotation *)session->priv;
}

static u64 tw_pace_time_for(size_t bytes, u64 rate)
{
	return div64_u64((u64)bytes * NSEC_PER_MSEC, rate ?: 1);
}

/*
 * Returns the nanoseconds until the level should be polled again, or 0 to rotate now. The trace may
 * come twice as fast as it did, and still not reach the buffer's end unseen.
 */
u64 tw_pace_delay(const struct tw_pace *pace, const struct tw_buffer *buffer, size_t level)
{
	u64 to_watermark, to_end;

	if (level >= buffer->watermark)
		return 0;
	to_watermark = tw_pace_time_for(buffer->watermark - level, pace->rate);
	if (level && to_watermark < pace->min_delay)
		return 0;
	to_end = tw_pace_time_for(buffer->size - level, max(2 * pace->rate, pace->min_rate));
	return clamp_t(u64, min3(to_watermark, to_end, pace->max_delay ?: U64_MAX), pace->min_delay,
		       MAX_DELAY);
}
EXPORT_SYMBOL_IF_KUNIT(tw_pace_delay);

/* For a new session, whose private data must begin with a struct tw_rotation. */
void tw_rotate_init(struct tw_session *session)
{
	struct tw_rotation *rotation = tw_rotation_of(session);

	INIT_LIST_HEAD(&rotation->cpus);
	rotation->pace.min_delay = MIN_DELAY;
}
EXPORT_SYMBOL_IF_KUNIT(tw_rotate_init);

/* Has even a quiet sink polled before a sudden burst can add @bytes to it. */
void tw_rotate_poll_within(struct tw_session *session, size_t bytes)
{
	raw_spin_lock_irq(&session->sink->run_lock);
	tw_rotation_of(session)->pace.max_delay = tw_pace_time_for(bytes, BURST_RATE);
	raw_spin_unlock_irq(&session->sink->run_lock);
}

/* Begins a rendezvous, and interrupts every CPU for it but @caller. */
static void tw_rotate_call(struct tw_rotation *rotation, const struct tw_rotation_cpu *caller)
{
	struct tw_rotation_cpu *cpu, *collector = NULL;

	list_for_each_entry(cpu, &rotation->cpus, node)
		if (!collector || ktime_before(cpu->last_turn, collector->last_turn))
			collector = cpu;
	WRITE_ONCE(rotation->collector, collector);
	rotation->called = ktime_get();
	WRITE_ONCE(rotation->state, TW_ROTATION_RENDEZVOUS);
	list_for_each_entry(cpu, &rotation->cpus, node)
		if (cpu != caller)
			tw_cpu_timer_fire(&cpu->timer);
}

/* Has a shared sink rotated soon. Returns false unless it runs for a perf recording. */
bool tw_rotate_sink(struct tw_device *sink)
{
	struct tw_session *session;
	unsigned long flags;
	bool runs;

	raw_spin_lock_irqsave(&sink->run_lock, flags);
	raw_spin_lock(&sink->hold_lock);
	/* An ETF may be held as a link, and then its holder's sink has another run lock. */
	session = atomic_read(&sink->holds) && sink->holder->sink == sink ? sink->holder : NULL;
	runs = session && session->owner.init_priv == tw_rotate_init;
	/* One that is not running is being rotated already, and can end once this lock is dropped. */
	if (runs && !session->running)
		session = NULL;
	raw_spin_unlock(&sink->hold_lock);
	if (runs && session && tw_rotation_of(session)->state == TW_ROTATION_FILLING)
		tw_rotate_call(tw_rotation_of(session), NULL);
	raw_spin_unlock_irqrestore(&sink->run_lock, flags);
	return runs;
}
EXPORT_SYMBOL_IF_KUNIT(tw_rotate_sink);

static void tw_rotate_start_timer(const struct tw_session *session, struct tw_rotation_cpu *cpu,
				  s64 delay)
{
	cpu->polls = session;
	tw_cpu_timer_start(&cpu->timer, max_t(s64, delay, MIN_DELAY));
}

void tw_rotate_join(struct tw_session *session, struct tw_rotation_cpu *cpu)
{
	struct tw_rotation *rotation = tw_rotation_of(session);

	list_add_tail(&cpu->node, &rotation->cpus);
	if (unlikely(rotation->state == TW_ROTATION_RENDEZVOUS)) {
		tw_cpu_timer_fire(&cpu->timer);
	} else if (unlikely(rotation->state == TW_ROTATION_MISSED)) {
		tw_rotate_start_timer(session, cpu, rotation->due - ktime_get());
	} else if (session->sink->component.sink->level &&
		   (cpu->polls != session || !tw_cpu_timer_pending(&cpu->timer))) {
		rotation->pace.min_rate = (session->buffers[0] ?: session->filling)->size;
		tw_rotate_start_timer(session, cpu,
				      tw_pace_delay(&rotation->pace, session->filling, 0));
	}
}
EXPORT_SYMBOL_IF_KUNIT(tw_rotate_join);

/* @buffer is the sink's buffer if @cpu was the last to leave, for whatever reason; else NULL. */
void tw_rotate_leave(struct tw_session *session, struct tw_rotation_cpu *cpu,
		     const struct tw_buffer *buffer)
{
	struct tw_rotation *rotation = tw_rotation_of(session);

	list_del(&cpu->node);
	if (!buffer)
		return;
	WRITE_ONCE(rotation->due, 0);
	rotation->taken += buffer->length;
	if (rotation->state == TW_ROTATION_FILLING)
		return;
	rotation->pace.min_delay = clamp_t(u64, 2 * (ktime_get() - rotation->called), MIN_DELAY,
					   MAX_DELAY);
	rotation->misses = 0;
	cpu->last_turn = rotation->called;
	WRITE_ONCE(rotation->state, TW_ROTATION_FILLING);
}
EXPORT_SYMBOL_IF_KUNIT(tw_rotate_leave);

/* Reads the sink's level. Returns true if it is time to rotate, and otherwise sets the next poll. */
static bool tw_rotate_read_level(struct tw_session *session)
{
	const struct tw_component *sink = &session->sink->component;
	struct tw_rotation *rotation = tw_rotation_of(session);
	size_t level = sink->sink->level(sink->priv, session->filling);
	u64 total = rotation->taken + level, delay;
	u64 bytes = total - min_t(u64, total, rotation->level);
	ktime_t now = ktime_get();

	rotation->pace.rate = max(div64_u64(bytes * NSEC_PER_MSEC, now - rotation->polled ?: 1),
				  rotation->pace.rate * 3 / 4);
	rotation->polled = now;
	rotation->level = level;
	rotation->taken = 0;
	delay = tw_pace_delay(&rotation->pace, session->filling, level);
	WRITE_ONCE(rotation->due, now + delay);
	return !delay;
}

static bool tw_rotate_is_due(const struct tw_rotation *rotation, ktime_t now)
{
	return READ_ONCE(rotation->state) != TW_ROTATION_RENDEZVOUS &&
	       !ktime_before(now, READ_ONCE(rotation->due));
}

/* Returns true if @cpu must pause for a rendezvous. Otherwise its timer has been started again. */
bool tw_rotate_poll(struct tw_session *session, struct tw_rotation_cpu *cpu)
{
	struct tw_rotation *rotation = tw_rotation_of(session);
	bool has_level = session->sink->component.sink->level;
	ktime_t now = ktime_get();
	enum tw_rotation_state state;

	if (tw_rotate_is_due(rotation, now)) {
		raw_spin_lock(&session->sink->run_lock);
		if (tw_rotate_is_due(rotation, now) &&
		    (rotation->state == TW_ROTATION_MISSED ||
		     (has_level && session->awake && tw_rotate_read_level(session))))
			tw_rotate_call(rotation, cpu);
		raw_spin_unlock(&session->sink->run_lock);
	}
	state = READ_ONCE(rotation->state);
	if (state == TW_ROTATION_RENDEZVOUS)
		return true;
	if (has_level || state == TW_ROTATION_MISSED)
		tw_rotate_start_timer(session, cpu, READ_ONCE(rotation->due) - now);
	return false;
}
EXPORT_SYMBOL_IF_KUNIT(tw_rotate_poll);

/* Waits until only @running CPUs are left. Whoever has waited too long ends the rendezvous for all. */
static bool tw_rotate_wait(struct tw_session *session, unsigned int running)
{
	struct tw_rotation *rotation = tw_rotation_of(session);
	unsigned int limit_us = WAIT_LIMIT_US + FLUSH_TIME_US * READ_ONCE(session->running);

	for (unsigned int waited_us = 0; waited_us < limit_us; waited_us++) {
		enum tw_rotation_state state = READ_ONCE(rotation->state);

		if (state != TW_ROTATION_RENDEZVOUS || READ_ONCE(session->running) == running)
			return state != TW_ROTATION_MISSED;
		udelay(1);
	}
	raw_spin_lock(&session->sink->run_lock);
	if (rotation->state == TW_ROTATION_RENDEZVOUS) {
		u64 delay = ++rotation->misses > EAGER_RETRIES ? MAX_DELAY : MIN_DELAY;

		WRITE_ONCE(rotation->due, ktime_get() + delay);
		WRITE_ONCE(rotation->state, TW_ROTATION_MISSED);
	}
	raw_spin_unlock(&session->sink->run_lock);
	return false;
}

/* Comes before a paused CPU disables its path. Returns false if the rendezvous was missed. */
bool tw_rotate_wait_to_leave(struct tw_session *session, const struct tw_rotation_cpu *cpu)
{
	return READ_ONCE(tw_rotation_of(session)->collector) != cpu || tw_rotate_wait(session, 1);
}
EXPORT_SYMBOL_IF_KUNIT(tw_rotate_wait_to_leave);

/* Comes before it enables the path again. Returns false if the rendezvous was missed. */
bool tw_rotate_wait_to_join(struct tw_session *session)
{
	return tw_rotate_wait(session, 0);
}
EXPORT_SYMBOL_IF_KUNIT(tw_rotate_wait_to_join);
