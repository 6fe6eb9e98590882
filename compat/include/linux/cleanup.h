/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Found only where the kernel has no such header. Every kind of guard is the same struct here, with a
 * pointer to its unlocking function, which the compiler resolves.
 */
#ifndef _TW_COMPAT_CLEANUP_H
#define _TW_COMPAT_CLEANUP_H

#include <linux/atomic.h>
#include <linux/irqflags.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/preempt.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>

struct tw_guard {
	void (*unlock)(struct tw_guard *guard);
	struct mutex *mutex;
	unsigned long flags;
	bool ran;
};

static __always_inline void tw_guard_end(struct tw_guard *held)
{
	held->unlock(held);
}

#define TW_GUARD(variable, kind) \
	struct tw_guard variable __attribute__((cleanup(tw_guard_end))) = tw_guard_##kind

#define guard(kind) TW_GUARD(__UNIQUE_ID(held), kind)
#define scoped_guard(kind, ...) \
	for (TW_GUARD(__held, kind)(__VA_ARGS__); !__held.ran; __held.ran = true)

#define TW_DEFINE_GUARD(kind, parameter, take, drop)                         \
	static __always_inline void tw_unguard_##kind(struct tw_guard *held) \
	{                                                                    \
		drop;                                                        \
	}                                                                    \
	static __always_inline struct tw_guard tw_guard_##kind(parameter)    \
	{                                                                    \
		struct tw_guard new = { tw_unguard_##kind };                 \
		take;                                                        \
		return new;                                                  \
	}

#define DEFINE_LOCK_GUARD_0(kind, take, drop) TW_DEFINE_GUARD(kind, void, take, drop)

TW_DEFINE_GUARD(mutex, struct mutex *mutex, mutex_lock(new.mutex = mutex),
		mutex_unlock(held->mutex))
DEFINE_LOCK_GUARD_0(irq, local_irq_disable(), local_irq_enable())
DEFINE_LOCK_GUARD_0(irqsave, local_irq_save(new.flags), local_irq_restore(held->flags))
DEFINE_LOCK_GUARD_0(preempt, preempt_disable(), preempt_enable())
DEFINE_LOCK_GUARD_0(rcu, rcu_read_lock(), rcu_read_unlock())

/* The drivers free only memory this way, and kvfree() takes either kind. */
static inline void tw_guard_free(void *variable)
{
	kvfree(*(void **)variable);
}

#define __free(...) __attribute__((cleanup(tw_guard_free)))
#define DEFINE_FREE(...)
#define no_free_ptr(pointer) xchg_relaxed(&(pointer), NULL)

#endif
