/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_CRASH_RINGS_H
#define _TW_CRASH_RINGS_H

#include "../core/session.h"
#include "crash-memory.h"

/**
 * struct tw_crash_sink - how a sink's trace reaches the flight recorder's memory
 * @session: the recorder's, on that sink
 * @ring: its entry in the description
 * @data: the ring
 * @window: the ring, for a sink that writes there itself. Any other fills the session's buffer.
 * @stopped: what the sink was filling, once it has stopped
 */
struct tw_crash_sink {
	struct tw_session *session;
	struct tw_crash_ring *ring;
	void *data;
	struct tw_buffer window;
	struct tw_buffer *stopped;
};

static inline struct tw_buffer *tw_crash_sink_window(struct tw_crash_sink *sink)
{
	return sink->window.is_window ? &sink->window : NULL;
}

/* These two need tw_mutex. The ring has its offset and size, which the first may narrow. */
int tw_crash_sink_init(struct tw_crash_sink *sink, const struct tw_crash_memory *memory);
void tw_crash_sink_exit(struct tw_crash_sink *sink);

/* Empties the ring, before the sink starts. */
void tw_crash_sink_clear(struct tw_crash_sink *sink);
/* Completes the ring and its entry, if the sink has stopped. It runs in any context. */
void tw_crash_sink_save(struct tw_crash_sink *sink);
/* Then covers the newest of its trace, up to @most bytes. */
void tw_crash_sink_checksum(struct tw_crash_sink *sink, u32 most);

#endif
