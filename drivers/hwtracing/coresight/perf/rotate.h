/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_PERF_ROTATE_H
#define _TW_PERF_ROTATE_H

#include <linux/tracewell/cpu-timer.h>

#include "../core/session.h"

/**
 * struct tw_pace - how fast a sink fills
 * @rate: in bytes a millisecond. It rises at once, and falls slowly.
 * @min_rate: the rate at which a quiet source is assumed to start again
 * @min_delay: between two polls, in nanoseconds, so that rotating leaves time for the traced work
 * @max_delay: likewise, but @min_delay comes first; or 0
 */
struct tw_pace {
	u64 rate;
	u64 min_rate;
	u64 min_delay;
	u64 max_delay;
};

/* See the diagram in rotate.c. */
enum tw_rotation_state {
	TW_ROTATION_FILLING,
	TW_ROTATION_RENDEZVOUS,
	TW_ROTATION_MISSED,
};

/**
 * struct tw_rotation_cpu - a CPU's part in rotating the sink that it runs into
 * @node: in the rotation's list, while its path is enabled
 * @timer: its function must call tw_rotate_poll(), and pause the CPU if that says so
 * @last_turn: when it was last the collector
 * @polls: the session for which @timer was last started, or NULL; only ever compared
 */
struct tw_rotation_cpu {
	struct list_head node;
	struct tw_cpu_timer timer;
	ktime_t last_turn;
	const struct tw_session *polls;
};

/**
 * struct tw_rotation - the state of a session's shared sink; guarded by the sink's run lock
 * @state: also read with no lock
 * @due: when to poll the sink's level, or to try the rendezvous again; also read with no lock
 * @cpus: those that run into the sink
 * @collector: the one that is to leave last, and so gets the trace
 * @misses: how many rendezvous have failed in a row
 * @called: when the last one began
 * @pace: sets @due
 * @polled: when the level was last read
 * @level: what it was
 * @taken: the bytes taken from the sink since
 */
struct tw_rotation {
	enum tw_rotation_state state;
	ktime_t due;
	struct list_head cpus;
	const struct tw_rotation_cpu *collector;
	unsigned int misses;
	ktime_t called;
	struct tw_pace pace;
	ktime_t polled;
	size_t level;
	u64 taken;
};

u64 tw_pace_delay(const struct tw_pace *pace, const struct tw_buffer *buffer, size_t level);

void tw_rotate_init(struct tw_session *session);
void tw_rotate_poll_within(struct tw_session *session, size_t bytes);
bool tw_rotate_sink(struct tw_device *sink);

/* Whether the sink is due to be emptied, and some CPU has yet to leave it. */
static inline bool tw_rotate_was_missed(const struct tw_session *session)
{
	return READ_ONCE(((const struct tw_rotation *)session->priv)->state) == TW_ROTATION_MISSED;
}

/* These follow tw_path_enable() and tw_path_disable(), under the same hold of the run lock. */
void tw_rotate_join(struct tw_session *session, struct tw_rotation_cpu *cpu);
void tw_rotate_leave(struct tw_session *session, struct tw_rotation_cpu *cpu,
		     const struct tw_buffer *buffer);

/* These run on @cpu, with interrupts off. */
bool tw_rotate_poll(struct tw_session *session, struct tw_rotation_cpu *cpu);
bool tw_rotate_wait_to_leave(struct tw_session *session, const struct tw_rotation_cpu *cpu);
bool tw_rotate_wait_to_join(struct tw_session *session);

#endif
