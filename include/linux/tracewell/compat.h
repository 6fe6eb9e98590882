/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes each kernel look like the newest. Stable and vendor kernels gain interfaces by backport, so
 * nothing here reads a version: compat/probes.c decides each TW_HAVE_X.
 */
#ifndef _LINUX_TRACEWELL_COMPAT_H
#define _LINUX_TRACEWELL_COMPAT_H

#include <linux/cleanup.h>
#include <linux/container_of.h>
#include <linux/mm.h>
#include <linux/platform_device.h>
#include <linux/task_work.h>
#include <tracewell-features.h>

/* The language and the library */

#ifndef __counted_by
#define __counted_by(...)
#endif

#ifndef container_of_const
#define container_of_const container_of
#endif

/* At first, a kernel without KUnit had this under another name. */
#include <kunit/static_stub.h>
#ifndef KUNIT_STATIC_STUB_REDIRECT
#define KUNIT_STATIC_STUB_REDIRECT(...)
#endif

#if TW_HAVE_NAMESPACE_STRINGS
#define TRACEWELL		   "TRACEWELL"
#define EXPORTED_FOR_KUNIT_TESTING "EXPORTED_FOR_KUNIT_TESTING"
#endif

#if !TW_HAVE_SHORT_STRSCPY
#include <linux/string.h>
static inline ssize_t __tw_strscpy(char *to, const char *from, size_t size)
{
	return strscpy(to, from, size);
}

#define __tw_strscpy_sized(to, from, size, ...) __tw_strscpy(to, from, size)
#define strscpy(to, ...)			__tw_strscpy_sized(to, __VA_ARGS__, sizeof(to))
#endif

#if !TW_HAVE_KREALLOC_ARRAY
#include <linux/slab.h>
#define krealloc_array(block, count, size, flags) krealloc(block, array_size(count, size), flags)
#endif

#if !TW_HAVE_CPUS_GUARD
#include <linux/cpu.h>
DEFINE_LOCK_GUARD_0(cpus_read_lock, cpus_read_lock(), cpus_read_unlock())
#endif

#if !TW_HAVE_FREE_KVFREE
#include <linux/slab.h>
DEFINE_FREE(kvfree, void *, kvfree(_T))
#endif

#if !TW_HAVE_CAP_ISIDENTICAL
#define cap_isidentical(a, b) (cap_issubset(a, b) && cap_issubset(b, a))
#endif

#if !TW_HAVE_HRTIMER_SETUP
#include <linux/hrtimer.h>
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#include <linux/lockdep.h>
#ifndef lockdep_assert_not_held
#define lockdep_assert_not_held(lock) ((void)(lock))
#endif

/* CPUs and interrupts */

#ifndef in_hardirq
#define in_hardirq in_irq
#endif

/* A CPU stops being active early on its way down. */
#if !TW_HAVE_CPU_DYING
#define cpu_dying(cpu) (!cpu_active(cpu))
#endif

#include <linux/irq_work.h>
#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(function) \
	((struct irq_work){ .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (function) })
#endif

#include <linux/smp.h>
#ifndef INIT_CSD
#define INIT_CSD(call, function, arg) \
	(*(call) = (call_single_data_t){ .func = (function), .info = (arg) })
#endif

/* Tasks */

#if !TW_HAVE_INIT_PID_NS
#include <linux/pid_namespace.h>
#define task_is_in_init_pid_ns(task) (task_active_pid_ns(task) == &init_pid_ns)
#endif

/* A probe's type must match its tracepoint's exactly, where the kernel checks indirect calls. */
#if TW_HAVE_SWITCH_STATE
#define SCHED_SWITCH_ARGS \
	bool preempt, struct task_struct *prev, struct task_struct *next, unsigned int prev_state
#else
#define SCHED_SWITCH_ARGS bool preempt, struct task_struct *prev, struct task_struct *next
#endif

/* A sleeper used to tell the freezer by a call, and not by its state. */
#include <linux/freezer.h>
#ifdef TASK_FREEZABLE
#define schedule_freezable schedule_timeout
#else
#define TASK_FREEZABLE	      0
#define TASK_FREEZABLE_UNSAFE 0
static inline void schedule_freezable(long timeout)
{
	if (timeout == MAX_SCHEDULE_TIMEOUT)
		freezable_schedule_unsafe();
	else
		freezable_schedule_timeout(timeout);
}
#endif

/* A task that finds no signal clears this flag too. */
#ifndef TIF_NOTIFY_SIGNAL
#define TIF_NOTIFY_SIGNAL TIF_SIGPENDING
#endif

/* Whether a vCPU's thread runs its task work before it enters the guest, if there are any. */
#define TW_HAVE_GUEST_WORK                                                        \
	(!IS_ENABLED(CONFIG_KVM) || IS_ENABLED(CONFIG_VIRT_XFER_TO_GUEST_WORK) || \
	 IS_ENABLED(CONFIG_KVM_XFER_TO_GUEST_WORK))

#ifndef PF_USER_WORKER
#define PF_USER_WORKER 0
#endif

/*
 * Has @task run @work when it next returns to user space or a guest, or as it exits. Returns false if
 * that is too late. Only some distributions export the function for this, and under KASAN it may
 * allocate. So the work can also be linked in directly, since the list takes new entries with no lock.
 */
static inline bool task_work_add_atomic(struct task_struct *task, struct callback_head *work)
{
	if (TW_HAVE_TASK_WORK_ADD && !IS_ENABLED(CONFIG_KASAN))
		return !task_work_add(task, work, TWA_RESUME);
	do {
		/* A task sets the flag, and drops its memory, before it closes its list. */
		work->next = smp_load_acquire(&task->task_works);
		if (READ_ONCE(task->flags) & PF_EXITING && (task != current || !task->mm))
			return false;
	} while (cmpxchg(&task->task_works, work->next, work) != work->next);
	set_tsk_thread_flag(task, TIF_NOTIFY_RESUME);
	return true;
}

/* Memory and modules */

#if !TW_HAVE_RESERVE_MEM
#define reserve_mem_find_by_name(name, start, size) ((void)(name), *(start) = *(size) = 0)
#endif

/* A kernel has the note if it has /proc/kcore or kdump. */
#if defined(CONFIG_VMCORE_INFO) || defined(CONFIG_CRASH_CORE)
#include <linux/kexec.h>
#define vmcoreinfo_note_or_null() phys_to_virt(paddr_vmcoreinfo_note())
#else
#define vmcoreinfo_note_or_null() NULL
#endif

/* Each part of a module used to lie in one allocation with its data. */
#if TW_HAVE_MODULE_MEMORY
#define module_text(module, init)      (&(module)->mem[(init) ? MOD_INIT_TEXT : MOD_TEXT])
#define module_text_size(module, init) (module_text(module, init)->size)
#else
#define module_text(module, init)      ((init) ? &(module)->init_layout : &(module)->core_layout)
#define module_text_size(module, init) (module_text(module, init)->text_size)
#endif

/* Devices */

/* These are const only where the kernel takes them so. */
#define tw_bin_attribute typeof(**((struct attribute_group *)NULL)->bin_attrs)
#define tw_bus_type	 typeof(platform_bus_type)

#include <linux/pm_runtime.h>
#ifndef RUNTIME_PM_OPS
#define RUNTIME_PM_OPS(suspend, resume, idle) \
	.runtime_suspend = (suspend), .runtime_resume = (resume), .runtime_idle = (idle),
#define SYSTEM_SLEEP_PM_OPS SET_SYSTEM_SLEEP_PM_OPS
#endif

#if !TW_HAVE_DEVM_RUNTIME_PM
static inline void tw_runtime_pm_disable(void *dev)
{
	pm_runtime_disable(dev);
}

static inline int devm_pm_runtime_enable(struct device *dev)
{
	pm_runtime_enable(dev);
	return devm_add_action_or_reset(dev, tw_runtime_pm_disable, dev);
}
#endif

#ifdef CONFIG_ACPI
#include <linux/acpi.h>
#if !TW_HAVE_ACPI_PARENT
#define acpi_dev_parent(device) ((device)->parent)
#endif

#if !TW_HAVE_ACPI_FETCH
static inline struct acpi_device *acpi_fetch_acpi_dev(acpi_handle handle)
{
	struct acpi_device *device;

	return acpi_bus_get_device(handle, &device) ? NULL : device;
}
#endif
#endif

#if !TW_HAVE_PLATFORM_MOD_NAME
#define __platform_driver_register(driver, owner, ...) __platform_driver_register(driver, owner)
#endif

#if !TW_HAVE_AMBA_OWNER
#include <linux/amba/bus.h>
static inline int __amba_driver_register(struct amba_driver *driver, struct module *owner)
{
	driver->drv.owner = owner;
	return amba_driver_register(driver);
}
#endif

/* Each set of CPUs used to have an interrupt number of its own. */
#if !TW_HAVE_IRQ_AFFINITY
#include <linux/irq.h>
static inline int platform_get_irq_affinity(struct platform_device *pdev, unsigned int index,
					    const struct cpumask **affinity)
{
	struct cpumask *cpus = devm_kzalloc(&pdev->dev, sizeof(*cpus), GFP_KERNEL);
	int irq = cpus ? platform_get_irq(pdev, index) : -ENOMEM;

	if (irq >= 0 && irq_get_percpu_devid_partition(irq, cpus))
		cpumask_copy(cpus, cpu_possible_mask);
	*affinity = cpus;
	return irq;
}

#define request_percpu_irq_affinity(irq, handler, name, affinity, data) \
	((void)(affinity), request_percpu_irq(irq, handler, name, data))
#endif

/* At first KVM knew nothing of the TRBE, and then it read the unit's state for itself. */
#include <asm/kvm_arm.h>
#ifdef MDCR_EL2_E2TB_MASK
#define KVM_STOPS_TRBE true
#else
#define KVM_STOPS_TRBE false
#endif

#if !TW_HAVE_KVM_TRBE
static inline void kvm_enable_trbe(void)
{
}

static inline void kvm_disable_trbe(void)
{
}
#endif

#include "compat-arm.h"
#include "compat-perf.h"

#endif
