/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_PERF_WAIT_H
#define _TW_PERF_WAIT_H

#include <linux/hashtable.h>
#include <linux/hrtimer.h>
#include <linux/kref.h>
#include <linux/mutex.h>

#include "../core/path.h"
#include "reader.h"

/**
 * struct tw_wait_for - what a task has to wait for
 * @cause: %TW_MARK_WAIT_READER, %TW_MARK_WAIT_TURN, or 0 for nothing
 * @backlog: its CPU has a backlog to write
 * @reader: of its CPU's buffers
 * @path: of its CPU
 */
struct tw_wait_for {
	enum tw_mark cause;
	bool backlog;
	const struct tw_reader *reader;
	const struct tw_path *path;
};

/**
 * struct tw_task_exit - how a recording's reader writes the backlogs of tasks that have exited
 * @work: the task work
 * @task: on which @work is queued, or NULL; guarded by the recording's lock
 * @linger: the work of a task that exits
 * @lingers: has bit 0 while that is queued or runs
 * @mutex: guards the rest
 * @events: the recording's opened events
 * @attached: the reader's system calls queue @work
 */
struct tw_task_exit {
	struct callback_head work;
	struct task_struct *task;
	struct callback_head linger;
	unsigned long lingers;
	struct mutex mutex;
	struct list_head events;
	bool attached;
};

/**
 * struct tw_recording - what the waiting events of one owner share
 * @node: in the list of all; guarded by tw_mutex
 * @refs: its opened events, its AUX buffers and its queued task work
 * @owner: with references to its process and credentials
 * @may_kill: the owner had CAP_KILL in its user namespace
 * @retry: runs in a waiting task, with interrupts off: says what it still has to wait for
 * @exit: see task-exit.c
 * @trigger: see trigger.c, whose mutex guards it
 * @lock: guards the members from here to @sleep_lock, and nests inside the scheduler's locks
 * @readers: of its AUX buffers
 * @position: the sum of theirs, when last seen
 * @progress: when that was last seen to change, by @patience
 * @reader_gone: a task has given up waiting for the reader, who has read nothing since
 * @waiters: those that are queued, by task
 * @nr_waiters: how many; also read with no lock
 * @spares: those that are not
 * @surplus: how many queued ones are to be freed
 * @backlogs: trace that has found no room yet, oldest first; tested for being empty with no lock
 * @sleep_lock: guards the rest. The scheduler's locks nest inside it.
 * @sleepers: the waiters that sleep
 * @timer: looks at them in turn
 * @polling: @timer will run again
 * @newest: when the last of them fell asleep
 * @polled: when @timer last ran or was started
 * @patience: a clock that runs only while @timer does, in nanoseconds
 * @sampled: when @position was last read for them, by that clock
 */
struct tw_recording {
	struct list_head node;
	struct kref refs;
	struct tw_owner owner;
	bool may_kill;
	struct tw_wait_for (*retry)(const struct tw_recording *recording, bool unmarked);
	struct tw_task_exit exit;
	struct tw_trigger *trigger;

	raw_spinlock_t lock;
	struct list_head readers;
	u64 position;
	u64 progress;
	bool reader_gone;
	DECLARE_HASHTABLE(waiters, 6);
	unsigned int nr_waiters;
	struct hlist_head spares;
	unsigned int surplus;
	struct list_head backlogs;

	raw_spinlock_t sleep_lock;
	struct list_head sleepers;
	struct hrtimer timer;
	bool polling;
	u64 newest;
	u64 polled;
	u64 patience;
	u64 sampled;
};

/* These may sleep, and take tw_mutex. */
struct tw_recording *tw_recording_get(const struct tw_owner *owner,
				      struct tw_wait_for (*retry)(const struct tw_recording *,
								  bool));
void tw_recording_put(struct tw_recording *recording);
void tw_wait_exit(void);

/* A task cannot allocate when it has to wait, so each event brings a waiter along. */
int tw_wait_reserve(struct tw_recording *recording);
void tw_wait_unreserve(struct tw_recording *recording);

void tw_wait_add_reader(struct tw_recording *recording, struct tw_reader *reader);
void tw_wait_remove_reader(struct tw_recording *recording, struct tw_reader *reader);
void tw_wait_wake_all(struct tw_recording *recording);

/* These are for the current task, with interrupts off. */
bool tw_wait_may_stop_current(const struct tw_recording *recording);
bool tw_wait_queue(struct tw_recording *recording, const struct tw_wait_for *wait);
u64 tw_wait_take_mark(struct tw_recording *recording);

#endif
