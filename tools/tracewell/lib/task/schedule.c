// SPDX-License-Identifier: GPL-2.0
#include "task/schedule.h"

struct task_switch {
	u64 time;
	int tid;
	enum switch_kind kind;
};

struct cpu_schedule {
	u64 cpu;
	DECLARE_VEC(struct task_switch) switches;
};

void schedule_add(struct schedule *schedule, int cpu, u64 time, int tid, enum switch_kind kind)
{
	u64 key = (u32)cpu;
	struct cpu_schedule *own = hash_add(&schedule->cpus, &key, sizeof(key), sizeof(*own));

	*vec_push(&own->switches) = (struct task_switch){ time, tid, kind };
}

/* Within one tick of the clock, a thread leaves before the next comes. */
static int schedule_by_time(const void *left, const void *right)
{
	const struct task_switch *a = left, *b = right;

	return compare(a->time, b->time) ?: compare(b->kind, a->kind);
}

void schedule_sort(struct schedule *schedule)
{
	struct cpu_schedule *own;

	hash_for_each(own, &schedule->cpus)
		vec_sort(&own->switches, schedule_by_time);
}

/* Returns the thread that ran between two switch records. Either may be NULL. */
static int schedule_between(const struct task_switch *before, const struct task_switch *after,
			    int followed)
{
	if (after && after->kind == SWITCH_LOST)
		return UNKNOWN;
	if (before && before->kind == SWITCH_IN)
		return before->tid;
	if (followed == UNKNOWN)
		return !before && after && after->kind == SWITCH_OUT ? after->tid : UNKNOWN;
	/* A followed thread is profiled slightly before its switch in and after its switch out. */
	if (after)
		followed = after->tid;
	return !before || before->tid == followed ? followed : UNKNOWN;
}

struct slice schedule_find(const struct schedule *schedule, struct slice span, u64 time)
{
	const struct cpu_schedule *own = hash_find(&schedule->cpus, &(u64){ (u32)span.cpu }, 8);
	const struct task_switch *before, *after;
	size_t first = 0, end, next;

	if (!own || !own->switches.at)
		return span;
	end = own->switches.len;
	if (span.tid != UNKNOWN) {
		first = vec_count_up_to(&own->switches, span.from);
		end = max(first, vec_count_up_to(&own->switches, span.to));
	}
	next = min(max(vec_count_up_to(&own->switches, time ?: span.from), first), end);
	before = next > first ? &own->switches.at[next - 1] : NULL;
	after = next < end ? &own->switches.at[next] : NULL;
	/* Nothing is sampled before the start record. */
	if (!time && !before && after && after->kind == SWITCH_IN)
		span.tid = after->tid;
	else
		span.tid = schedule_between(before, after, span.tid);

	if (time) {
		span.from = before ? before->time : 0;
		span.to = after ? after->time - 1 : UINT64_MAX;
		return span;
	}
	for (; next < end && own->switches.at[next].time <= span.to; next++)
		if (own->switches.at[next].tid != span.tid)
			span.tid = UNKNOWN;
	return span;
}
