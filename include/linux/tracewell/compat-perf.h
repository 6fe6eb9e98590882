/* SPDX-License-Identifier: GPL-2.0 */
/* The part of compat.h that concerns the perf core. */
#ifndef _LINUX_TRACEWELL_COMPAT_PERF_H
#define _LINUX_TRACEWELL_COMPAT_PERF_H

#include <linux/mm.h>
#include <linux/perf_event.h>
#include <tracewell-features.h>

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

/* The driver then puts the ID into an AUX record. */
#if !TW_HAVE_HW_ID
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

#if !TW_HAVE_PENDING_IRQ
#define perf_wakeup_work(event) (&(event)->pending)
#else
#define perf_wakeup_work(event) (&(event)->pending_irq)
#endif

/*
 * While a context is pinned, a switch between tasks with the same inherited events reaches their PMUs.
 * No context is pinned twice. The oldest kernels have only a count that a lock guards, which the caller
 * may hold. A bit of our own in it can be lost to another CPU's update, but cannot spoil that.
 */
#if TW_HAVE_NO_SWITCH_FAST
#define perf_no_switch_fast(context) (&(context)->nr_no_switch_fast)
#elif TW_HAVE_NR_PENDING
#define perf_no_switch_fast(context) (&(context)->nr_pending)
#endif

#ifdef perf_no_switch_fast
#define perf_pin_context(context, pin) local_add((pin) ? 1 : -1, perf_no_switch_fast(context))
#else
static inline void perf_pin_context(struct perf_event_context *context, bool pin)
{
	if (pin)
		atomic_or(BIT(30), (atomic_t *)&context->pin_count);
	else
		atomic_andnot(BIT(30), (atomic_t *)&context->pin_count);
}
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

/* For setup_aux(): returns the event's control page in this process, with a reference; or NULL. */
static inline struct page *perf_get_control_page(struct perf_event *event, size_t *data_size)
{
	struct vm_area_struct *vma;

	for (vma = find_vma(current->mm, 0); vma; vma = find_vma(current->mm, vma->vm_end)) {
		struct page *page;

		if (!vma->vm_file || vma->vm_file->private_data != event || vma->vm_pgoff)
			continue;
		*data_size = vma->vm_end - vma->vm_start - PAGE_SIZE;
		page = perf_get_first_page(vma);
		if (page)
			return page;
	}
	return NULL;
}

/*
 * The perf core drops a record for which the data buffer has no room, and tells no caller. So a writer
 * takes a stamp before its record, and asks afterwards. Where the core keeps no count, the control page
 * shows that its head stood still. It also does so inside another writer, but then there is room.
 */
#if TW_HAVE_LOST_SAMPLES
static inline u64 perf_output_stamp(const struct perf_event *event, struct page *control)
{
	return atomic64_read(&(event->parent ?: event)->lost_samples);
}

#define perf_output_dropped(event, control, stamp) (perf_output_stamp(event, control) != (stamp))
#else
#define TW_MAX_RECORD_SIZE 256

static inline u64 perf_output_stamp(const struct perf_event *event, struct page *control)
{
	const struct perf_event_mmap_page *page = control ? page_address(control) : NULL;

	return page ? READ_ONCE(page->data_head) : 0;
}

static inline bool perf_output_dropped(struct perf_event *event, struct page *control, u64 stamp)
{
	const struct perf_event_mmap_page *page = control ? page_address(control) : NULL;

	return page && !is_write_backward(event) && READ_ONCE(page->data_head) == stamp &&
	       stamp - READ_ONCE(page->data_tail) + TW_MAX_RECORD_SIZE > READ_ONCE(page->data_size);
}
#endif

#ifndef PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW
#define PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW 0x0100
#endif

/* Where modules cannot read perf_event_paranoid, only the capability counts. */
#if !TW_HAVE_PERF_ALLOW_KERNEL
#define perf_allow_kernel() (perfmon_capable() ? 0 : -EACCES)
#endif

#if TW_HAVE_PMU_PARENT
#define perf_pmu_set_parent(pmu, device) ((pmu)->parent = (device))
#else
#define perf_pmu_set_parent(pmu, device) ((void)(pmu), (void)(device))
#endif

#endif
