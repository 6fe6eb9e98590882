/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes each kernel look like the newest. Stable and vendor kernels gain interfaces by backport, so
 * nothing here reads a version: compat/probes.c decides each TW_HAVE_X.
 */
#ifndef _LINUX_TRACEWELL_COMPAT_H
#define _LINUX_TRACEWELL_COMPAT_H

#include <asm/cputype.h>
#include <asm/sysreg.h>
#include <linux/bits.h>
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

#if TW_HAVE_SHORT_KVREALLOC
#define kvrealloc_from(block, old_size, size, flags) \
	((void)(old_size), kvrealloc(block, size, flags))
#else
#define kvrealloc_from kvrealloc
#endif

#if !TW_HAVE_CPUS_GUARD
#include <linux/cpu.h>
DEFINE_LOCK_GUARD_0(cpus_read_lock, cpus_read_lock(), cpus_read_unlock())
#endif

#if !TW_HAVE_FREE_FWNODE
#include <linux/property.h>
DEFINE_FREE(fwnode_handle, struct fwnode_handle *, fwnode_handle_put(_T))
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

/* Tasks */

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

/* KVM used to read the TRBE's state for itself. */
#if !TW_HAVE_KVM_TRBE
static inline void kvm_enable_trbe(void)
{
}

static inline void kvm_disable_trbe(void)
{
}
#endif

/* perf */

/* Before this flag, every AUX ring was made of large blocks. */
#if !TW_HAVE_AUX_PREFER_LARGE
#define PERF_PMU_CAP_AUX_PREFER_LARGE 0
#endif

#if TW_HAVE_AUX_PAUSE
#define perf_aux_is_paused(event) READ_ONCE((event)->hw.aux_paused)
#define perf_resumes_aux(event)	  ((event)->attr.aux_resume)
#else
#define perf_aux_is_paused(event) ((void)(event), false)
#define perf_resumes_aux(event)	  ((void)(event), false)
#define PERF_PMU_CAP_AUX_PAUSE	  0
#define PERF_EF_PAUSE		  0
#define PERF_EF_RESUME		  0
#endif

/* The perf of a kernel without config3 rejects a whole PMU that names it in a format. */
#if TW_HAVE_CONFIG3
#define perf_attr_config3(attr) ((attr)->config3)
#else
#define perf_attr_config3(attr) ((void)(attr), 0ULL)
#endif

#if TW_HAVE_CONFIG4
#define perf_attr_config4(attr) ((attr)->config4)
#else
#define perf_attr_config4(attr) ((void)(attr), 0ULL)
#endif

/* Readers then assume legacy trace IDs, and events that get any other are refused. */
#if !TW_HAVE_HW_ID
#include <linux/perf_event.h>
#define perf_report_aux_output_id(event, id) ((void)(event), (void)(id))
#endif

/* Groups with a hardware event used to have their own context, and an uncore PMU's went with it. */
#if TW_HAVE_ONE_TASK_CONTEXT
#define perf_task_context(task)		READ_ONCE((task)->perf_event_ctxp)
#define perf_task_hw_context(task)	((void)(task), (struct perf_event_context *)NULL)
#define perf_cpu_context_lasts(context) ((void)(context), true)
#else
#define perf_task_context(task)		READ_ONCE((task)->perf_event_ctxp[perf_sw_context])
#define perf_task_hw_context(task)	READ_ONCE((task)->perf_event_ctxp[perf_hw_context])
#define perf_cpu_context_lasts(context) ((context)->pmu->task_ctx_nr != perf_invalid_context)
#endif

/* While this is not 0, a switch between tasks with the same inherited events reaches their PMUs. */
#if TW_HAVE_NO_SWITCH_FAST
#define perf_no_switch_fast(context) (&(context)->nr_no_switch_fast)
#else
#define perf_no_switch_fast(context) (&(context)->nr_pending)
#endif

/* Returns the first page of a mapping of perf's, with a reference. They used to be faulted in. */
static inline struct page *perf_get_first_page(struct vm_area_struct *vma)
{
	struct page *page = NULL;
#if TW_HAVE_FOLLOW_PFNMAP
	struct follow_pfnmap_args found = { .vma = vma, .address = vma->vm_start };

	if (!follow_pfnmap_start(&found)) {
		page = pfn_to_page(found.pfn);
		get_page(page);
		follow_pfnmap_end(&found);
		return page;
	}
#endif
	return get_user_page_fast_only(vma->vm_start, 0, &page) ? page : NULL;
}

/* Where modules cannot read perf_event_paranoid, only the capability counts. */
#if !TW_HAVE_PERF_ALLOW_KERNEL
#include <linux/perf_event.h>
#define perf_allow_kernel() (perfmon_capable() ? 0 : -EACCES)
#endif

#if TW_HAVE_PMU_PARENT
#define perf_pmu_set_parent(pmu, device) ((pmu)->parent = (device))
#else
#define perf_pmu_set_parent(pmu, device) ((void)(pmu), (void)(device))
#endif

/* The architecture */

#if TW_HAVE_MIDR_OF_THIS_CPU
#define this_cpu_in_midr_ranges is_midr_in_range_list
#else
#define this_cpu_in_midr_ranges(ranges) is_midr_in_range_list(read_cpuid_id(), ranges)
#endif

#ifndef MIDR_CORTEX_A520
#define MIDR_CORTEX_A520 MIDR_CPU_MODEL(ARM_CPU_IMP_ARM, 0xd80)
#endif

#ifndef MIDR_CORTEX_X4
#define MIDR_CORTEX_X4 MIDR_CPU_MODEL(ARM_CPU_IMP_ARM, 0xd82)
#endif

#ifndef MIDR_MICROSOFT_AZURE_COBALT_100
#define MIDR_MICROSOFT_AZURE_COBALT_100 MIDR_CPU_MODEL(0x6d, 0xd49)
#endif

#ifndef SYS_PMSCR_EL12
#define SYS_PMSCR_EL12 sys_reg(3, 5, 9, 9, 0)
#endif

#ifndef SYS_PMSDSFR_EL1
#define SYS_PMSDSFR_EL1 sys_reg(3, 0, 9, 10, 4)
#endif

#ifndef PMSCR_EL1_E0SPE
#define PMBIDR_EL1_ALIGN		GENMASK_ULL(3, 0)
#define PMBIDR_EL1_P			BIT_ULL(4)
#define PMBLIMITR_EL1_E			BIT_ULL(0)
#define PMBLIMITR_EL1_FM		GENMASK_ULL(2, 1)
#define PMBLIMITR_EL1_FM_SHIFT		1
#define PMBLIMITR_EL1_FM_DISCARD	2ULL
#define PMBSR_EL1_BUF_BSC_MASK		GENMASK_ULL(5, 0)
#define PMBSR_EL1_BUF_BSC_FULL		1ULL
#define PMBSR_EL1_COLL			BIT_ULL(16)
#define PMBSR_EL1_S			BIT_ULL(17)
#define PMBSR_EL1_EA			BIT_ULL(18)
#define PMBSR_EL1_DL			BIT_ULL(19)
#define PMBSR_EL1_EC			GENMASK_ULL(31, 26)
#define PMBSR_EL1_EC_BUF		0ULL
#define PMSCR_EL1_E0SPE			BIT_ULL(0)
#define PMSCR_EL1_E1SPE			BIT_ULL(1)
#define PMSCR_EL1_CX			BIT_ULL(3)
#define PMSCR_EL1_PA			BIT_ULL(4)
#define PMSCR_EL1_TS			BIT_ULL(5)
#define PMSCR_EL1_PCT			GENMASK_ULL(7, 6)
#define PMSFCR_EL1_FE			BIT_ULL(0)
#define PMSFCR_EL1_FT			BIT_ULL(1)
#define PMSFCR_EL1_FL			BIT_ULL(2)
#define PMSFCR_EL1_FnE			BIT_ULL(3)
#define PMSFCR_EL1_B			BIT_ULL(16)
#define PMSFCR_EL1_LD			BIT_ULL(17)
#define PMSFCR_EL1_ST			BIT_ULL(18)
#define PMSIDR_EL1_FE			BIT_ULL(0)
#define PMSIDR_EL1_FT			BIT_ULL(1)
#define PMSIDR_EL1_FL			BIT_ULL(2)
#define PMSIDR_EL1_ARCHINST		BIT_ULL(3)
#define PMSIDR_EL1_ERND			BIT_ULL(5)
#define PMSIDR_EL1_FnE			BIT_ULL(6)
#define PMSIDR_EL1_INTERVAL		GENMASK_ULL(11, 8)
#define PMSIDR_EL1_MAXSIZE		GENMASK_ULL(15, 12)
#define PMSIDR_EL1_COUNTSIZE		GENMASK_ULL(19, 16)
#define PMSIDR_EL1_COUNTSIZE_16_BIT_SAT 3ULL
#define PMSIRR_EL1_RND			BIT_ULL(0)
#define PMSIRR_EL1_INTERVAL_MASK	GENMASK_ULL(31, 8)
#define PMSLATFR_EL1_MINLAT		GENMASK_ULL(15, 0)
#endif

#ifndef TRBLIMITR_EL1_E
#define TRBIDR_EL1_Align_MASK GENMASK_ULL(3, 0)
#define TRBIDR_EL1_P	      BIT_ULL(4)
#define TRBLIMITR_EL1_E	      BIT_ULL(0)
#define TRBLIMITR_EL1_FM_MASK GENMASK_ULL(2, 1)
#define TRBLIMITR_EL1_FM_FILL 0ULL
#define TRBLIMITR_EL1_FM_CBUF 3ULL
#define TRBLIMITR_EL1_TM_MASK GENMASK_ULL(4, 3)
#define TRBLIMITR_EL1_TM_IRQ  1ULL
#define TRBLIMITR_EL1_TM_IGNR 3ULL
#define TRBSR_EL1_S	      BIT_ULL(17)
#define TRBSR_EL1_EA	      BIT_ULL(18)
#define TRBSR_EL1_WRAP	      BIT_ULL(20)
#define TRBSR_EL1_TRG	      BIT_ULL(21)
#define TRBSR_EL1_IRQ	      BIT_ULL(22)
#define TRBSR_EL1_EC_MASK     GENMASK_ULL(31, 26)
#endif

#endif
