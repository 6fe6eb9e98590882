/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_SESSION_H
#define _TW_SESSION_H

#include <linux/sched.h>

#include "device.h"

#define TW_NR_BUFFERS	   2
#define TW_OWNER_NAME_SIZE (TASK_COMM_LEN + sizeof("[2147483647]"))

/**
 * struct tw_owner - who makes a recording
 * @process: the thread group that opened it; NULL for an exclusive one
 * @cred: its credentials then
 * @key: 0, or any number that sets this recording apart from the process's others
 * @exclusive: it shares no device with other recordings, even while it is stopped
 * @yields: it has paths only while no other recording has any; see tw_path_in_demand()
 * @priv_size: how many bytes its client wants for itself in each of its sessions
 * @init_priv: optional; sets those up in a new session, and so also tells whose they are
 * @name: for messages; printable
 */
struct tw_owner {
	struct pid *process;
	const struct cred *cred;
	u64 key;
	bool exclusive;
	bool yields;
	size_t priv_size;
	void (*init_priv)(struct tw_session *session);
	char name[TW_OWNER_NAME_SIZE];
};

/**
 * struct tw_session - one recording's use of one sink
 * @node: in the sink's list
 * @sink: the sink
 * @owner: the recording, with references to its process and credentials
 * @refs: its paths
 * @reservations: the users of @buffers
 * @reserved: the size that was asked for when @buffers were allocated
 * @failed: a device has failed and lost trace. The client clears this when it marks the hole.
 * @ticket: its place among the sessions that wait for a turn, or 0
 * @buffers: for this recording's trace, and no other's. One can fill while the other is emptied.
 *	The sink's run lock guards this and the next five.
 * @sequence: counts the times that the sink starts
 * @filling: one of @buffers or a window, while the sink runs
 * @running: its enabled paths
 * @awake: those of them whose CPU is not in deep idle
 * @late: the sink has failed to stop, and may still write to what was @filling
 * @halted: the sink has been stopped for good, while paths are still enabled
 * @priv: the client's, zeroed at first
 */
struct tw_session {
	struct list_head node;
	struct tw_device *sink;
	struct tw_owner owner;
	unsigned int refs;
	unsigned int reservations;
	size_t reserved;
	bool failed;
	u64 ticket;

	struct tw_buffer *buffers[TW_NR_BUFFERS];
	u64 sequence;
	struct tw_buffer *filling;
	unsigned int running;
	unsigned int awake;
	bool late;
	bool halted;

	u64 priv[];
};

void tw_owner_from_current(struct tw_owner *owner);
bool tw_owner_equal(const struct tw_owner *a, const struct tw_owner *b);
void tw_owner_copy(struct tw_owner *copy, const struct tw_owner *owner);
void tw_owner_put(struct tw_owner *copy);

/* These three need tw_mutex. */
struct tw_session *tw_session_get(struct tw_device *sink, const struct tw_owner *owner);
void tw_session_put(struct tw_session *session);
int tw_session_reserve_locked(struct tw_session *session, size_t size, unsigned int count);

int tw_session_reserve(struct tw_session *session, size_t size, unsigned int count);
void tw_session_unreserve(struct tw_session *session);

/* A client reports what became of the trace, for the sink's counters and the tracepoints. */
void tw_session_count_trace(const struct tw_session *session, size_t bytes);
void tw_session_count_hole(const struct tw_session *session, size_t bytes);
void tw_session_count_lost(const struct tw_session *session, size_t bytes);

static inline bool tw_buffer_in_use(const struct tw_buffer *buffer)
{
	/* Pairs with tw_buffer_emptied(). */
	return smp_load_acquire(&buffer->in_use);
}

/* For a client that cannot empty the buffer yet. No sink waits for it then. */
static inline void tw_buffer_keep(struct tw_buffer *buffer)
{
	WRITE_ONCE(buffer->kept, true);
}

static inline void tw_buffer_emptied(struct tw_buffer *buffer)
{
	/* The trace has been read before the sink may write again. */
	smp_store_release(&buffer->in_use, false);
}

static inline pid_t tw_session_pid(const struct tw_session *session)
{
	return pid_nr(session->owner.process);
}

#endif
