/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The whole history of threads and their address spaces.
 *
 * History is counted in moments: moment N is the state after N changes: forks, execs, mmaps
 * and those of the kernel's code. Moments exist even in a recording that has no times.
 */
#ifndef TRACEWELL_TASK_TASKS_H
#define TRACEWELL_TASK_TASKS_H

#include "base/hash.h"
#include "task/maps.h"
#include "task/pokes.h"

/* Something happened at one of these moments, both included. */
struct window {
	u32 from, to;
};

/* The executable maps of a process, from its fork or exec to the next. */
struct space {
	struct maps maps;
	struct maps jit; /* functions within its anonymous maps; one with no binary is ambiguous */
	u32 born;
	bool forked;
	const char *name_before; /* the process's name before the exec that created this space */
	const struct space *parent; /* the space whose maps it inherited at the fork */
	struct space *before, *after; /* with the same process ID */
};

struct thread {
	int pid, tid;
	const char *name; /* its most recent name */
	u32 born;
};

/* What may lie at an address that belongs to no known binary. */
enum unknown_code {
	UNKNOWN_OF_PROCESS,
	UNKNOWN_OF_THREAD,
	UNKNOWN_OF_KERNEL,
	UNKNOWN_OF_FIRMWARE,
	UNKNOWN_OF_GUEST_USER,
	UNKNOWN_OF_GUEST_KERNEL,
	UNKNOWN_OF_BARE_TRACE,
	NR_UNKNOWN_CODE
};

struct tasks {
	struct hash ids;
	struct space kernel, guest_kernel;
	bool is_bare; /* no kernel described the trace, and all its maps are in @bare */
	struct space bare;
	struct pokes pokes;
	struct dso *unknown[NR_UNKNOWN_CODE]; /* stand-ins, so that every hole has a name */
	DECLARE_VEC(u64) times; /* at which each moment after 0 began */
	DECLARE_VEC(u64) reuses; /* moments at which a process got other code at an address */
	DECLARE_VEC(char *) names;
	u32 nr_threads;
};

void tasks_init(struct tasks *tasks, struct dsos *dsos);

/* These build the history, and must come in order. tasks_name() takes over @name. */
void tasks_fork(struct tasks *tasks, u64 time, int pid, int tid, int parent_tid, int parent_pid);
void tasks_exec(struct tasks *tasks, u64 time, int pid);
void tasks_map(struct tasks *tasks, u64 time, int pid, int tid, const struct map *map);
/* The kernel made or freed some code. Its maps from tasks_map() were there from the start. */
void tasks_change_kernel(struct tasks *tasks, u64 time, const struct map *map);
/* Adds a function from a jitdump. With a @time, it replaces other code from then on. */
void tasks_add_jit(struct tasks *tasks, u64 time, int pid, const struct map *map);
void tasks_poke(struct tasks *tasks, u64 time, u64 address, struct span before, struct span after);
void tasks_name(struct tasks *tasks, int pid, int tid, char *name);

const struct thread *tasks_thread(const struct tasks *tasks, int tid, struct window window);
const struct space *tasks_space(const struct tasks *tasks, const struct thread *thread, u32 moment);

static inline bool is_kernel_address(u64 address)
{
	return address & BIT(55);
}

static inline u32 tasks_now(const struct tasks *tasks)
{
	return tasks->times.len;
}

static inline u32 tasks_moment(const struct tasks *tasks, u64 time)
{
	return vec_count_up_to(&tasks->times, time);
}

static inline bool tasks_reuse_within(const struct tasks *tasks, struct window window)
{
	return vec_count_up_to(&tasks->reuses, window.to) >
	       vec_count_up_to(&tasks->reuses, window.from);
}

#endif
