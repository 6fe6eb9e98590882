// SPDX-License-Identifier: GPL-2.0
/*
 * Makes a traced task wait before its next user instruction, until its trace has somewhere to go.
 *
 * The wait is task work, so it holds up no other user of the kernel. Nothing tells a driver when the
 * reader has read, so one timer for each recording looks on behalf of its sleeping tasks. They do not
 * look for themselves, since each context switch would add records to the very buffer that is full. A
 * task that wakes may be on another CPU, and so asks afresh what it has to wait for.
 *
 * No task waits for a reader or a rival that stands still for a second. It runs on, its event marks
 * a hole, and no other task of the recording waits for that cause until it has moved.
 */
#include <linux/cred.h>
#include <linux/freezer.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "../core/turn.h"
#include "event.h"
#include "wait.h"

#define PATIENCE      NSEC_PER_SEC
#define SAMPLE_PERIOD (20 * NSEC_PER_MSEC)

/* A timer that is later than this shows that the machine stood still, and the reader with it. */
#define MAX_LATENESS (10 * NSEC_PER_MSEC)

/* The timer slows down as a wait goes on, and so makes it an eighth longer at most. */
#define MIN_POLL_DELAY (100 * NSEC_PER_USEC)
#define MAX_POLL_DELAY NSEC_PER_MSEC

/* This bounds the time with interrupts off. */
#define SLEEPERS_PER_POLL 64

/**
 * struct tw_waiter - a task's wait, from when it is queued until the task may run on
 * @work: the task work
 * @node: among the recording's waiters or spares
 * @recording: of which it has a reference while it is queued
 * @task: which cannot end before its work has run
 * @wait: the pointers in it are good while @sleeping is linked
 * @sleeping: among the recording's sleepers; whoever wakes the task unlinks it
 * @asleep_since: when it fell asleep, until that sleep has its record; else 0
 * @patient_since: when it began to wait, or last saw its session get a turn, by the clock of
 *	its recording's patience
 * @sequence: that of its session then
 */
struct tw_waiter {
	struct callback_head work;
	struct hlist_node node;
	struct tw_recording *recording;
	struct task_struct *task;
	struct tw_wait_for wait;
	struct list_head sleeping;
	u64 asleep_since;
	u64 patient_since;
	u64 sequence;
};

static LIST_HEAD(tw_recordings);

/* The reader */

/* Returns when the reader was last seen to read any of the recording's buffers. */
static u64 tw_wait_sample_readers(struct tw_recording *recording)
{
	const struct tw_reader *reader;
	u64 position = 0;

	lockdep_assert_held(&recording->lock);
	list_for_each_entry(reader, &recording->readers, node)
		position += tw_reader_position(reader);
	if (position != recording->position) {
		recording->position = position;
		recording->progress = READ_ONCE(recording->patience);
		recording->reader_gone = false;
	}
	return recording->progress;
}

void tw_wait_add_reader(struct tw_recording *recording, struct tw_reader *reader)
{
	raw_spin_lock_irq(&recording->lock);
	list_add(&reader->node, &recording->readers);
	raw_spin_unlock_irq(&recording->lock);
}

/* Afterwards, no waiter looks at the reader's control page. */
void tw_wait_remove_reader(struct tw_recording *recording, struct tw_reader *reader)
{
	raw_spin_lock_irq(&recording->lock);
	list_del_init(&reader->node);
	raw_spin_unlock_irq(&recording->lock);
	tw_wait_wake_all(recording);
}

/* Sleepers */

static void tw_waiter_wake(struct tw_waiter *waiter)
{
	/* The task takes the lock that is held here before it gives up its waiter. */
	list_del_init_careful(&waiter->sleeping);
	wake_up_process(waiter->task);
}

/* For a caller who is about to free a path or a reader that sleepers may know. */
void tw_wait_wake_all(struct tw_recording *recording)
{
	LIST_HEAD(sleepers);

	raw_spin_lock_irq(&recording->sleep_lock);
	list_splice_init(&recording->sleepers, &sleepers);
	while (!list_empty(&sleepers)) {
		tw_waiter_wake(list_first_entry(&sleepers, struct tw_waiter, sleeping));
		raw_spin_unlock_irq(&recording->sleep_lock);
		cond_resched();
		raw_spin_lock_irq(&recording->sleep_lock);
	}
	raw_spin_unlock_irq(&recording->sleep_lock);
}

static bool tw_waiter_gives_up_on_turn(struct tw_waiter *waiter, u64 now)
{
	struct tw_session *session = waiter->wait.path->session;

	if (waiter->sequence != READ_ONCE(session->sequence)) {
		waiter->sequence = READ_ONCE(session->sequence);
		waiter->patient_since = now;
	}
	if (now >= waiter->patient_since + PATIENCE)
		WRITE_ONCE(to_perf_session(session)->turn_overdue, true);
	return READ_ONCE(to_perf_session(session)->turn_overdue);
}

static bool tw_waiter_gives_up_on_reader(struct tw_waiter *waiter, u64 now)
{
	struct tw_recording *recording = waiter->recording;
	bool gone;

	raw_spin_lock(&recording->lock);
	if (recording->reader_gone || now - recording->sampled >= SAMPLE_PERIOD) {
		recording->sampled = now;
		if (now >= max(waiter->patient_since, tw_wait_sample_readers(recording)) + PATIENCE)
			recording->reader_gone = true;
	}
	gone = recording->reader_gone;
	raw_spin_unlock(&recording->lock);
	return gone;
}

static bool tw_waiter_should_wake(struct tw_waiter *waiter, u64 now)
{
	const struct tw_wait_for *wait = &waiter->wait;

	/* The reader may be frozen too. */
	if (freezing(waiter->task)) {
		waiter->patient_since = now;
		return false;
	}
	if (wait->cause == TW_MARK_WAIT_TURN)
		return tw_waiter_gives_up_on_turn(waiter, now) || tw_turn_request(wait->path);
	return tw_waiter_gives_up_on_reader(waiter, now) ||
	       (!tw_reader_is_behind(wait->reader, wait->backlog) &&
		!tw_rotate_was_missed(wait->path->session));
}

static enum hrtimer_restart tw_wait_poll(struct hrtimer *timer)
{
	struct tw_recording *recording = container_of(timer, struct tw_recording, timer);
	unsigned int count = 0;
	LIST_HEAD(still_asleep);
	u64 now;

	raw_spin_lock(&recording->sleep_lock);
	now = max3(ktime_get_mono_fast_ns(), recording->newest, recording->polled);
	WRITE_ONCE(recording->patience,
		   recording->patience + min_t(u64, now - recording->polled, MAX_LATENESS));
	recording->polled = now;
	while (!list_empty(&recording->sleepers) && count++ < SLEEPERS_PER_POLL) {
		struct tw_waiter *waiter = list_first_entry(&recording->sleepers, struct tw_waiter,
							    sleeping);

		if (tw_waiter_should_wake(waiter, recording->patience))
			tw_waiter_wake(waiter);
		else
			list_move_tail(&waiter->sleeping, &still_asleep);
	}
	list_splice_tail(&still_asleep, &recording->sleepers);

	recording->polling = !list_empty(&recording->sleepers);
	if (recording->polling)
		hrtimer_start(timer,
			      clamp_t(u64, (now - recording->newest) / 8, MIN_POLL_DELAY,
				      MAX_POLL_DELAY),
			      HRTIMER_MODE_REL_HARD);
	raw_spin_unlock(&recording->sleep_lock);
	return HRTIMER_NORESTART;
}

/* Its event cannot go while interrupts are off, and an AUX buffer's memory stays as long. */
static void tw_waiter_join_sleepers(struct tw_waiter *waiter, const struct tw_wait_for *wait)
{
	struct tw_recording *recording = waiter->recording;

	lockdep_assert_held(&recording->sleep_lock);
	if (list_empty_careful(&wait->reader->node))
		return;
	recording->newest = ktime_get_mono_fast_ns();
	if (wait->cause != waiter->wait.cause)
		waiter->patient_since = recording->patience;
	waiter->wait = *wait;
	waiter->asleep_since = recording->newest;
	list_add_tail(&waiter->sleeping, &recording->sleepers);
	if (recording->polling)
		return;
	recording->polling = true;
	recording->polled = recording->newest;
	hrtimer_start(&recording->timer, MIN_POLL_DELAY, HRTIMER_MODE_REL_HARD);
}

/* A vCPU's thread is frozen here with the mutex of its own vCPU, which no suspend needs. */
static void tw_waiter_sleep(struct tw_waiter *waiter)
{
	struct tw_recording *recording = waiter->recording;
	bool woken;

	do {
		raw_spin_lock_irq(&recording->sleep_lock);
		woken = list_empty(&waiter->sleeping) || fatal_signal_pending(current);
		if (woken)
			list_del_init(&waiter->sleeping);
		else
			set_current_state(TASK_KILLABLE | TASK_NOLOAD | TASK_FREEZABLE_UNSAFE);
		raw_spin_unlock_irq(&recording->sleep_lock);
		if (!woken)
			schedule_freezable(MAX_SCHEDULE_TIMEOUT);
	} while (!woken);
}

/* Waiters */

int tw_wait_reserve(struct tw_recording *recording)
{
	struct tw_waiter *waiter = kmalloc(sizeof(*waiter), GFP_KERNEL_ACCOUNT);

	if (!waiter)
		return -ENOMEM;
	raw_spin_lock_irq(&recording->lock);
	hlist_add_head(&waiter->node, &recording->spares);
	raw_spin_unlock_irq(&recording->lock);
	return 0;
}

static struct tw_waiter *tw_wait_take_spare(struct tw_recording *recording)
{
	struct tw_waiter *waiter = hlist_entry_safe(recording->spares.first, struct tw_waiter,
						    node);

	if (waiter)
		hlist_del(&waiter->node);
	return waiter;
}

void tw_wait_unreserve(struct tw_recording *recording)
{
	struct tw_waiter *waiter;

	raw_spin_lock_irq(&recording->lock);
	waiter = tw_wait_take_spare(recording);
	recording->surplus += !waiter;
	raw_spin_unlock_irq(&recording->lock);
	kfree(waiter);
}

static struct tw_waiter *tw_wait_find_own(struct tw_recording *recording)
{
	struct tw_waiter *waiter;

	hash_for_each_possible(recording->waiters, waiter, node, (unsigned long)current)
		if (waiter->task == current)
			return waiter;
	return NULL;
}

/* Returns the waiter if it is to be freed. */
static struct tw_waiter *tw_waiter_release(struct tw_waiter *waiter)
{
	struct tw_recording *recording = waiter->recording;

	lockdep_assert_held(&recording->lock);
	hash_del(&waiter->node);
	WRITE_ONCE(recording->nr_waiters, recording->nr_waiters - 1);
	if (recording->surplus) {
		recording->surplus--;
		return waiter;
	}
	hlist_add_head(&waiter->node, &recording->spares);
	return NULL;
}

/* Such a task runs no more user code. */
static bool tw_wait_is_needless(void)
{
	return current->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER | PF_EXITING) ||
	       fatal_signal_pending(current);
}

/* From the last look until the waiter is released, interrupts stay off: no new cause can go unseen. */
static void tw_waiter_work(struct callback_head *work)
{
	struct tw_waiter *waiter = container_of(work, struct tw_waiter, work);
	struct tw_recording *recording = waiter->recording;

	for (;;) {
		struct tw_wait_for wait;

		local_irq_disable();
		wait = recording->retry(recording, waiter->asleep_since);
		if (!wait.cause || tw_wait_is_needless())
			break;
		raw_spin_lock(&recording->sleep_lock);
		tw_waiter_join_sleepers(waiter, &wait);
		raw_spin_unlock_irq(&recording->sleep_lock);
		tw_waiter_sleep(waiter);
	}
	raw_spin_lock(&recording->lock);
	waiter = tw_waiter_release(waiter);
	raw_spin_unlock_irq(&recording->lock);
	kfree(waiter);
	tw_recording_put(recording);
}

/* CAP_PERFMON lets its holder trace tasks to which they could not send SIGSTOP. */
bool tw_wait_may_stop_current(const struct tw_recording *recording)
{
	const struct cred *owner = recording->owner.cred, *own = current_real_cred();

	if (is_global_init(current))
		return false;
	if (uid_eq(owner->uid, own->uid) || uid_eq(owner->uid, own->suid) ||
	    uid_eq(owner->euid, own->uid) || uid_eq(owner->euid, own->suid))
		return true;
	/* Whoever creates a user namespace has every capability in it. */
	for (const struct user_namespace *ns = own->user_ns; ns; ns = ns->parent) {
		if (ns == owner->user_ns)
			return recording->may_kill;
		if (ns->parent == owner->user_ns && uid_eq(ns->owner, owner->euid))
			return true;
	}
	return false;
}

static bool tw_wait_is_hopeless(struct tw_recording *recording, const struct tw_wait_for *wait)
{
	if (wait->cause == TW_MARK_WAIT_TURN)
		return READ_ONCE(to_perf_session(wait->path->session)->turn_overdue);
	if (recording->reader_gone)
		tw_wait_sample_readers(recording);
	return recording->reader_gone;
}

static bool tw_wait_queue_spare(struct tw_recording *recording)
{
	struct tw_waiter *waiter = tw_wait_take_spare(recording);

	if (!waiter)
		return false;
	*waiter = (struct tw_waiter){ .recording = recording, .task = current };
	INIT_LIST_HEAD(&waiter->sleeping);
	init_task_work(&waiter->work, tw_waiter_work);
	task_work_add_atomic(current, &waiter->work);
	hash_add(recording->waiters, &waiter->node, (unsigned long)current);
	WRITE_ONCE(recording->nr_waiters, recording->nr_waiters + 1);
	kref_get(&recording->refs);
	return true;
}

/**
 * tw_wait_queue() - have the current task wait on its way to user space
 * @recording: of its event
 * @wait: why
 *
 * This is safe inside the scheduler.
 *
 * Return: true if the task will run no user code before @recording->retry has let it.
 */
bool tw_wait_queue(struct tw_recording *recording, const struct tw_wait_for *wait)
{
	bool queued;

	if (tw_wait_is_needless())
		return true;
	if (!tw_wait_may_stop_current(recording))
		return false;

	raw_spin_lock(&recording->lock);
	queued = !tw_wait_is_hopeless(recording, wait) &&
		 (tw_wait_find_own(recording) || tw_wait_queue_spare(recording));
	raw_spin_unlock(&recording->lock);
	return queued;
}

/* Returns the flags for the record of a sleep that has just ended, or 0. */
u64 tw_wait_take_mark(struct tw_recording *recording)
{
	struct tw_waiter *waiter;
	u64 slept;

	raw_spin_lock(&recording->lock);
	waiter = tw_wait_find_own(recording);
	raw_spin_unlock(&recording->lock);
	if (!waiter || !waiter->asleep_since ||
	    (!list_empty_careful(&waiter->sleeping) && !fatal_signal_pending(current)))
		return 0;
	slept = max_t(s64, ktime_get_mono_fast_ns() - waiter->asleep_since, 0);
	waiter->asleep_since = 0;
	return TW_MARK(waiter->wait.cause, min_t(u64, slept / NSEC_PER_USEC, U32_MAX));
}

/* Recordings */

struct tw_recording *tw_recording_get(const struct tw_owner *owner,
				      struct tw_wait_for (*retry)(const struct tw_recording *,
								  bool))
{
	struct tw_recording *recording;

	guard(mutex)(&tw_mutex);
	list_for_each_entry(recording, &tw_recordings, node) {
		if (tw_owner_equal(&recording->owner, owner)) {
			kref_get(&recording->refs);
			return recording;
		}
	}
	recording = kzalloc(sizeof(*recording), GFP_KERNEL_ACCOUNT);
	if (!recording)
		return NULL;
	kref_init(&recording->refs);
	tw_owner_copy(&recording->owner, owner);
	recording->may_kill = ns_capable_noaudit(current_user_ns(), CAP_KILL);
	recording->retry = retry;
	mutex_init(&recording->exit.mutex);
	INIT_LIST_HEAD(&recording->exit.events);
	raw_spin_lock_init(&recording->lock);
	INIT_LIST_HEAD(&recording->readers);
	INIT_LIST_HEAD(&recording->backlogs);
	raw_spin_lock_init(&recording->sleep_lock);
	INIT_LIST_HEAD(&recording->sleepers);
	hrtimer_setup(&recording->timer, tw_wait_poll, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	list_add(&recording->node, &tw_recordings);
	return recording;
}

static void tw_recording_free(struct kref *refs)
{
	struct tw_recording *recording = container_of(refs, struct tw_recording, refs);

	list_del(&recording->node);
	mutex_unlock(&tw_mutex);
	hrtimer_cancel(&recording->timer);
	tw_owner_put(&recording->owner);
	kfree(recording);
}

void tw_recording_put(struct tw_recording *recording)
{
	kref_put_mutex(&recording->refs, tw_recording_free, &tw_mutex);
}

/* Returns a task that still has work queued, with a reference; or NULL. */
static struct task_struct *tw_wait_find_any(void)
{
	struct tw_recording *recording;
	struct task_struct *task = NULL;
	struct tw_waiter *waiter;
	unsigned int bucket;

	list_for_each_entry(recording, &tw_recordings, node) {
		raw_spin_lock_irq(&recording->lock);
		hash_for_each(recording->waiters, bucket, waiter, node)
			task = task ?: get_task_struct(waiter->task);
		if (recording->exit.task)
			task = task ?: get_task_struct(recording->exit.task);
		raw_spin_unlock_irq(&recording->lock);
	}
	return task;
}

/*
 * A module cannot cancel task work. A task may have gone to sleep in a system call with some queued,
 * so it is made to leave that call, as for a signal that has no handler.
 */
void tw_wait_exit(void)
{
	for (;;) {
		struct task_struct *task;

		scoped_guard(mutex, &tw_mutex) {
			if (list_empty(&tw_recordings))
				goto done;
			task = tw_wait_find_any();
		}
		if (task) {
			set_tsk_thread_flag(task, TIF_NOTIFY_SIGNAL);
			wake_up_process(task);
			put_task_struct(task);
		}
		schedule_timeout_idle(1);
	}
done:
	/* The last of them may not have returned from this module yet. */
	synchronize_rcu_tasks();
}
