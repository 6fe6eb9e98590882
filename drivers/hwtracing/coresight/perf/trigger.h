/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_PERF_TRIGGER_H
#define _TW_PERF_TRIGGER_H

#include <linux/hashtable.h>
#include <linux/workqueue.h>

#include "event.h"

/**
 * struct tw_trigger - what the events of one owner share that stop at a trigger
 * @recording: of which it has a reference
 * @refs: its opened events and its callers; guarded by tw_trigger_mutex
 * @callers: by task; guarded likewise
 * @work: waits for the CPUs to stop, tells the reader, and looks for calls that do not return
 * @limit: the nanoseconds that a call may last, or 0 if entering it is the trigger
 * @holds: a task waits after its trigger
 * @lock: guards the rest, and nests inside the scheduler's locks
 * @event: whose count the reader reads, or NULL once that has closed. It changes under both locks.
 * @cause: the count for the trigger that has stopped the trace, or 0
 * @reported: the reader has been given @cause, so a count of 0 is its answer
 * @asked: when the count was last set, in jiffies
 */
struct tw_trigger {
	struct tw_recording *recording;
	unsigned int refs;
	DECLARE_HASHTABLE(callers, 6);
	struct delayed_work work;
	u64 limit;
	bool holds;

	raw_spinlock_t lock;
	struct perf_event *event;
	u64 cause;
	bool reported;
	unsigned long asked;
};

/* For an opened event. */
int tw_trigger_open(struct tw_event *tw, struct tw_recording *recording);
void tw_trigger_close(struct tw_event *tw);

/* For that, and for each one that inherits from it. */
void tw_trigger_add_event(struct perf_event *event);
void tw_trigger_remove_event(struct perf_event *event);
void tw_trigger_schedule_in(struct perf_event *event);
void tw_trigger_schedule_out(struct perf_event *event);

long tw_trigger_sample(struct perf_event *event, struct perf_output_handle *handle,
		       unsigned long size);

/* With its lock held: goes on if the reader has answered. */
static inline void tw_trigger_update(struct tw_trigger *trigger)
{
	if (!trigger->reported || !trigger->event || local64_read(&trigger->event->count))
		return;
	trigger->reported = false;
	WRITE_ONCE(trigger->cause, 0);
}

/* Whether the trace must stay stopped. This is for a caller with interrupts off. */
static inline bool tw_trigger_has_fired(struct tw_trigger *trigger)
{
	if (!READ_ONCE(trigger->cause))
		return false;
	raw_spin_lock(&trigger->lock);
	tw_trigger_update(trigger);
	raw_spin_unlock(&trigger->lock);
	return READ_ONCE(trigger->cause);
}

#endif
