// SPDX-License-Identifier: GPL-2.0
/* Tells recordings apart, and gives each its own buffers on each sink that it uses. */
#include <kunit/visibility.h>
#include <linux/cred.h>
#include <linux/ctype.h>
#include <linux/pid.h>
#include <linux/slab.h>

#include "graph.h"
#include "session.h"

#define CREATE_TRACE_POINTS
#include <trace/events/tracewell.h>

/* Takes no references, so @owner is good until the system call returns. */
void tw_owner_from_current(struct tw_owner *owner)
{
	char comm[TASK_COMM_LEN];

	*owner = (struct tw_owner){ .process = task_tgid(current), .cred = current_cred() };
	get_task_comm(comm, current->group_leader);
	for (char *c = comm; *c; c++)
		if (!isascii(*c) || !isprint(*c))
			*c = '?';
	snprintf(owner->name, sizeof(owner->name), "%s[%d]", comm, task_tgid_nr(current));
}
EXPORT_SYMBOL_IF_KUNIT(tw_owner_from_current);

/* Threads can have equal credentials at different addresses. */
static bool tw_owner_same_rights(const struct cred *a, const struct cred *b)
{
	return a == b ||
	       (uid_eq(a->uid, b->uid) && uid_eq(a->euid, b->euid) && gid_eq(a->egid, b->egid) &&
		a->user_ns == b->user_ns && cap_isidentical(a->cap_effective, b->cap_effective));
}

bool tw_owner_equal(const struct tw_owner *a, const struct tw_owner *b)
{
	return a->process == b->process && a->key == b->key &&
	       tw_owner_same_rights(a->cred, b->cred);
}

/* The copy has references, until tw_owner_put(). */
void tw_owner_copy(struct tw_owner *copy, const struct tw_owner *owner)
{
	*copy = *owner;
	get_pid(copy->process);
	get_cred(copy->cred);
}

void tw_owner_put(struct tw_owner *copy)
{
	put_pid(copy->process);
	put_cred(copy->cred);
}

struct tw_session *tw_session_get(struct tw_device *sink, const struct tw_owner *owner)
{
	struct tw_session *session;

	lockdep_assert_held(&tw_mutex);
	list_for_each_entry(session, &sink->sessions, node) {
		if (tw_owner_equal(&session->owner, owner)) {
			session->refs++;
			return session;
		}
	}
	session = kzalloc(sizeof(*session) + owner->priv_size, GFP_KERNEL_ACCOUNT);
	if (!session)
		return NULL;
	session->sink = sink;
	tw_owner_copy(&session->owner, owner);
	session->refs = 1;
	if (owner->init_priv)
		owner->init_priv(session);
	list_add(&session->node, &sink->sessions);
	return session;
}

static void tw_session_free_buffers(struct tw_device *sink, struct tw_buffer **buffers)
{
	for (unsigned int i = 0; i < TW_NR_BUFFERS && buffers[i]; i++)
		sink->component.sink->free(sink->component.priv, buffers[i]);
}

void tw_session_put(struct tw_session *session)
{
	lockdep_assert_held(&tw_mutex);
	if (--session->refs)
		return;
	list_del(&session->node);
	tw_session_free_buffers(session->sink, session->buffers);
	tw_owner_put(&session->owner);
	kfree(session);
}

static bool tw_session_is_busy(const struct tw_session *session)
{
	for (unsigned int i = 0; i < TW_NR_BUFFERS; i++)
		if (session->buffers[i] && tw_buffer_in_use(session->buffers[i]))
			return true;
	return session->running || session->late;
}

/* Frees the session's old buffers. If it is using them, it keeps them and frees @buffers. */
static void tw_session_replace_buffers(struct tw_session *session, struct tw_buffer **buffers,
				       size_t size)
{
	raw_spin_lock_irq(&session->sink->run_lock);
	if (!tw_session_is_busy(session)) {
		for (unsigned int i = 0; i < TW_NR_BUFFERS; i++)
			swap(buffers[i], session->buffers[i]);
		session->reserved = size;
	}
	raw_spin_unlock_irq(&session->sink->run_lock);
	tw_session_free_buffers(session->sink, buffers);
}

/*
 * Gives a session @count buffers of up to @size bytes, until it is unreserved or it ends. It takes
 * two to empty a sink while its CPUs run.
 */
int tw_session_reserve_locked(struct tw_session *session, size_t size, unsigned int count)
{
	const struct tw_component *sink = &session->sink->component;
	struct tw_buffer *buffers[TW_NR_BUFFERS] = {};

	lockdep_assert_held(&tw_mutex);
	if (sink->sink->alloc && size > session->reserved) {
		for (unsigned int i = 0; i < count; i++) {
			buffers[i] = sink->sink->alloc(sink->priv, size, count > 1);
			if (!buffers[i]) {
				tw_session_free_buffers(session->sink, buffers);
				return -ENOMEM;
			}
		}
		tw_session_replace_buffers(session, buffers, size);
	}
	WRITE_ONCE(session->reservations, session->reservations + 1);
	return 0;
}

int tw_session_reserve(struct tw_session *session, size_t size, unsigned int count)
{
	guard(mutex)(&tw_mutex);
	return tw_session_reserve_locked(session, size, count);
}
EXPORT_SYMBOL_IF_KUNIT(tw_session_reserve);

void tw_session_unreserve(struct tw_session *session)
{
	struct tw_buffer *none[TW_NR_BUFFERS] = {};

	guard(mutex)(&tw_mutex);
	WRITE_ONCE(session->reservations, session->reservations - 1);
	if (!session->reservations)
		tw_session_replace_buffers(session, none, 0);
}
EXPORT_SYMBOL_IF_KUNIT(tw_session_unreserve);

void tw_session_count_trace(const struct tw_session *session, size_t bytes)
{
	atomic64_add(bytes, &session->sink->bytes);
	if (trace_tracewell_delivered_enabled())
		trace_tracewell_delivered(tw_name(session->sink), tw_session_pid(session), bytes);
}

/* @bytes were dropped, in a hole that has been counted. What was never collected is unknown. */
void tw_session_count_lost(const struct tw_session *session, size_t bytes)
{
	trace_tracewell_lost(tw_name(session->sink), tw_session_pid(session), bytes);
}

/* A new hole begins, with the dropping of @bytes. */
void tw_session_count_hole(const struct tw_session *session, size_t bytes)
{
	atomic64_inc(&session->sink->holes);
	trace_tracewell_hole(tw_name(session->sink), tw_session_pid(session), bytes);
	tw_session_count_lost(session, bytes);
}
