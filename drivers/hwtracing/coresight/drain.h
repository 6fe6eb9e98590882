/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_DRAIN_H
#define _TW_DRAIN_H

#include <linux/ktime.h>
#include <linux/tracewell/coresight.h>

struct tw_path;
struct tw_session;

/**
 * struct tw_pace - how fast a sink fills
 * @rate: in bytes a millisecond. It rises at once, and falls slowly.
 * @least_rate: what a quiet source is taken to burst into
 * @least_delay: in nanoseconds, so that draining leaves time for the work that it traces
 */
struct tw_pace {
	u64 rate;
	u64 least_rate;
	u64 least_delay;
};

/**
 * struct tw_drain - empties a session's sink while it runs; guarded by the sink's run lock
 * @due: when to look at the sink's level next; also read with no lock
 * @wanted: a drain is under way
 * @collector: the path that is to get its trace
 * @pace: sets @due
 * @looked: when the last look was
 * @level: what it saw
 * @collected: the bytes taken from the sink since
 */
struct tw_drain {
	ktime_t due;
	bool wanted;
	const struct tw_path *collector;
	struct tw_pace pace;
	ktime_t looked;
	size_t level;
	u64 collected;
};

/* Returns the nanoseconds until the level should be looked at again, or 0 to drain now. */
u64 tw_pace_delay(const struct tw_pace *pace, const struct tw_buffer *buffer, size_t level);

void tw_drain_init(struct tw_drain *drain);
void tw_drain_window(struct tw_session *session);
void tw_drain_soon(void);
void tw_drain_cpu_returns(void);

/* These need the sink's run lock. */
void tw_drain_opened(struct tw_path *path);
void tw_drain_closed(struct tw_path *path, const struct tw_buffer *buffer);

/* A restart calls these before and after it closes its path. */
void tw_drain_take_turn(struct tw_path *path);
void tw_drain_wait(struct tw_session *session);

void tw_drain_load(void);
void tw_drain_unload(void);

#endif
