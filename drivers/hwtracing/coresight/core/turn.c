// SPDX-License-Identifier: GPL-2.0
/*
 * Turns on a device, for the sessions that agree to take them.
 *
 * A session that cannot have its path draws a ticket, and requests the path's devices again and again.
 * Each device remembers only the request that comes first, and its holder has until the end of a turn
 * to leave. All devices rank requests alike, so two sessions never hold each other up.
 *
 * There is no queue to leave. A request lapses unless it is repeated, so a session that has ended, or
 * whose task gets no CPU time, keeps a device idle for one turn at most.
 */
#include <kunit/visibility.h>
#include <linux/cred.h>

#include "turn.h"

#define TURN_NS (10 * NSEC_PER_MSEC)

static atomic64_t tw_last_ticket;

/* This user goes behind all others, and so gains nothing by making many recordings. */
static uid_t tw_last_user;

static uid_t tw_turn_user(const struct tw_session *session)
{
	return __kuid_val(session->owner.cred->uid);
}

static bool tw_turn_precedes(const struct tw_request *a, const struct tw_request *b)
{
	uid_t last = READ_ONCE(tw_last_user);

	if ((a->user == last) != (b->user == last))
		return b->user == last;
	return a->ticket < b->ticket;
}

static bool tw_turn_is_requested(struct tw_device *device, u64 now)
{
	if (device->request.ticket && now >= device->request.lapses)
		WRITE_ONCE(device->request.ticket, 0);
	return device->request.ticket;
}

/* Whether @session must leave the device to another that has requested it. */
bool tw_turn_is_anothers(struct tw_device *device, const struct tw_session *session)
{
	u64 now = ktime_get_mono_fast_ns();

	lockdep_assert_held(&device->hold_lock);
	return tw_turn_is_requested(device, now) &&
	       device->request.ticket != READ_ONCE(session->ticket) &&
	       (device->holder != session || now >= device->turn_end);
}

static bool tw_turn_is_free(const struct tw_path *path)
{
	bool free = true;

	for (unsigned int hop = 1; free && hop < path->nr_hops; hop++) {
		struct tw_device *device = path->hops[hop].device;

		raw_spin_lock(&device->hold_lock);
		free = (!atomic_read(&device->holds) || device->holder == path->session) &&
		       !tw_turn_is_anothers(device, path->session);
		raw_spin_unlock(&device->hold_lock);
	}
	return free;
}

/* Returns true if the path can be enabled now. Otherwise the caller should ask again soon. */
bool tw_turn_request(const struct tw_path *path)
{
	struct tw_session *session = path->session;
	u64 now = ktime_get_mono_fast_ns();
	struct tw_request request;

	if (tw_turn_is_free(path))
		return true;
	if (!READ_ONCE(session->ticket))
		cmpxchg(&session->ticket, 0, atomic64_inc_return(&tw_last_ticket));
	request = (struct tw_request){ READ_ONCE(session->ticket), tw_turn_user(session),
				       now + TURN_NS };

	for (unsigned int hop = 1; request.ticket && hop < path->nr_hops; hop++) {
		struct tw_device *device = path->hops[hop].device;

		raw_spin_lock(&device->hold_lock);
		if (!tw_turn_is_requested(device, now))
			device->turn_end = now + TURN_NS;
		if (!device->request.ticket || !tw_turn_precedes(&device->request, &request))
			device->request = request;
		raw_spin_unlock(&device->hold_lock);
	}
	return false;
}
EXPORT_SYMBOL_IF_KUNIT(tw_turn_request);

/* For a path that has been enabled: gives up its session's ticket. */
void tw_turn_begin(const struct tw_path *path)
{
	u64 ticket = xchg(&path->session->ticket, 0);

	WRITE_ONCE(tw_last_user, tw_turn_user(path->session));
	for (unsigned int hop = 1; hop < path->nr_hops; hop++) {
		struct tw_device *device = path->hops[hop].device;

		raw_spin_lock(&device->hold_lock);
		if (device->request.ticket == ticket)
			WRITE_ONCE(device->request.ticket, 0);
		raw_spin_unlock(&device->hold_lock);
	}
}

/* For a path that is enabled. */
bool tw_turn_is_over(const struct tw_path *path)
{
	for (unsigned int hop = 1; hop < path->nr_hops; hop++)
		if (unlikely(READ_ONCE(path->hops[hop].device->request.ticket)))
			return !tw_turn_is_free(path);
	return false;
}
EXPORT_SYMBOL_IF_KUNIT(tw_turn_is_over);
