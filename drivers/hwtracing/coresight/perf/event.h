/* SPDX-License-Identifier: GPL-2.0 */
/* What the cs_etm PMU keeps for an open event, and for each session of its recording. */
#ifndef _TW_PERF_EVENT_H
#define _TW_PERF_EVENT_H

#include <linux/perf_event.h>

#include "../core/path.h"
#include "rotate.h"

struct tw_recording;
struct tw_trigger;

/**
 * struct tw_slot - what an event needs to trace one CPU
 * @path: NULL where it has none
 * @id_sent_to: the serial number of the AUX buffer whose reader knows the path's trace ID
 */
struct tw_slot {
	struct tw_path *path;
	u64 id_sent_to;
};

/**
 * struct tw_event - what an opened event shares with those that inherit from it
 * @node: in the list of open events
 * @refs: the opened event, and those that inherit from it and have brought a waiter
 * @opened: the opened event, which lasts as long as any that inherits from it can run
 * @pid: of the process that opened it
 * @name: that process's name, for messages
 * @config: its options, without the filters
 * @recording: NULL unless its tasks wait
 * @exit_node: among the opened events of @recording
 * @trigger: NULL unless it stops at one
 * @logged_no_path: the log has said why it cannot trace some CPU
 * @watches_guests: some slot may need a restart around guests
 * @first_cpu: the CPU of the first slot
 * @nr_slots: 1, or for a per-thread event all CPUs
 * @slots: by CPU
 */
struct tw_event {
	struct list_head node;
	refcount_t refs;
	struct perf_event *opened;
	pid_t pid;
	char name[TW_OWNER_NAME_SIZE];
	struct tw_config config;
	struct tw_recording *recording;
	struct list_head exit_node;
	struct tw_trigger *trigger;
	bool logged_no_path;
	bool watches_guests;
	unsigned int first_cpu;
	unsigned int nr_slots;
	struct tw_slot slots[] __counted_by(nr_slots);
};

/**
 * struct tw_backlog - what is left of a piece of trace that did not fit into an AUX buffer
 * @node: in the list of its recording, whose lock then guards all this
 * @session: which keeps @buffer meanwhile
 * @buffer: the trace
 * @part: the value for the mark of its next part
 */
struct tw_backlog {
	struct list_head node;
	struct tw_session *session;
	struct tw_buffer *buffer;
	u32 part;
};

/**
 * struct tw_perf_session - the PMU's part of a struct tw_session
 * @rotation: empties its sink, if that is shared. It comes first, where rotate.c finds it.
 * @backlogs: one for each of its buffers
 * @turn_overdue: a task has given up waiting for a turn, and the session has had none since
 * @logged_busy: the log has said which recording kept it waiting
 * @unmarked_loss: trace came for an AUX buffer that was being unmapped, so another must mark the hole
 * @no_room_next: the sequence number of the sink's run after the last one that found no room
 */
struct tw_perf_session {
	struct tw_rotation rotation;
	struct tw_backlog backlogs[TW_NR_BUFFERS];
	bool turn_overdue;
	bool logged_busy;
	bool unmarked_loss;
	u64 no_room_next;
};

static inline struct tw_event *to_tw_event(const struct perf_event *event)
{
	return event->pmu_private;
}

/* The slot of this CPU, on which the event must be able to run. */
static inline struct tw_slot *tw_event_slot(const struct perf_event *event)
{
	struct tw_event *tw = to_tw_event(event);

	return &tw->slots[smp_processor_id() - tw->first_cpu];
}

static inline struct tw_perf_session *to_perf_session(struct tw_session *session)
{
	return (struct tw_perf_session *)session->priv;
}

#endif
