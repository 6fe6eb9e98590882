// SPDX-License-Identifier: GPL-2.0
/*
 * perf's AUX buffer, as both PMUs use it.
 *
 * A hole is an empty AUX record with its cause in the flags. The perf core drops that record like
 * any other if the data buffer is full, which is just when holes are likely. So the buffer remembers
 * each hole until its record has been written, and sends it again ahead of any later trace.
 */
#include <kunit/static_stub.h>
#include <kunit/visibility.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/tracewell/aux.h>
#include <linux/tracewell/compat.h>
#include <linux/vmalloc.h>

#include "common.h"

#define RELEASE_RETRY_DELAY (HZ / 10)

/* Our own, so that unloading can wait for work that has dropped a driver's last reference. */
static struct workqueue_struct *tw_aux_workqueue __ro_after_init;

static void tw_aux_release(struct tw_aux *aux)
{
	struct module *driver = aux->pmu->module;

	if (aux->release && !aux->release(aux)) {
		queue_delayed_work(tw_aux_workqueue, &aux->release_work, RELEASE_RETRY_DELAY);
		return;
	}
	if (aux->watched)
		tw_multiplex_unwatch();
	vunmap(aux->view);
	if (aux->scratch)
		__free_page(aux->scratch);
	if (aux->control)
		put_page(aux->control);
	kfree_rcu(aux, rcu);
	module_put(driver);
}

static void tw_aux_release_work(struct work_struct *work)
{
	/* Waits for the CPU that wrote the last record to take interrupts again. */
	synchronize_rcu();
	tw_aux_release(container_of(to_delayed_work(work), struct tw_aux, release_work));
}

/*
 * For setup_aux(); from here on, only tw_aux_free() frees @aux. It pins the PMU's module, since
 * another event can keep the buffer mapped after @event has closed.
 */
void tw_aux_init(struct tw_aux *aux, struct perf_event *event, u64 hole_flags)
{
	size_t data_size;

	if (!TW_HAVE_LOST_SAMPLES)
		aux->control = perf_get_control_page(event, &data_size);
	aux->pmu = event->pmu;
	aux->hole_flags = hole_flags;
	aux->watched = tw_multiplex_watch(event);
	INIT_DELAYED_WORK(&aux->release_work, tw_aux_release_work);
	__module_get(event->pmu->module);
}
EXPORT_SYMBOL_NS_GPL(tw_aux_init, TRACEWELL);

/*
 * Sets @aux->view. A view that @wraps has a scratch page and then the buffer twice in a row, so that
 * hardware can write across the buffer's end.
 */
int tw_aux_map(struct tw_aux *aux, void **pages, size_t nr_pages, bool wraps)
{
	size_t count = wraps ? 1 + 2 * nr_pages : nr_pages;
	struct page **mapped __free(kvfree) = kvmalloc_array(count, sizeof(*mapped), GFP_KERNEL);

	if (wraps)
		aux->scratch = alloc_page(GFP_KERNEL_ACCOUNT);
	if (!mapped || (wraps && !aux->scratch))
		return -ENOMEM;
	mapped[0] = aux->scratch;
	for (size_t n = wraps; n < count; n++)
		mapped[n] = virt_to_page(pages[(n - wraps) % nr_pages]);
	aux->view = vmap(mapped, count, VM_MAP, PAGE_KERNEL);
	return aux->view ? 0 : -ENOMEM;
}
EXPORT_SYMBOL_NS_GPL(tw_aux_map, TRACEWELL);

/*
 * A PMU's free_aux(). The perf core does not stop the children of an event that leaves a buffer, so
 * one of them can be its last user, with interrupts off and inside the scheduler. Work that is queued
 * with a delay wakes no task, and so is safe there.
 */
void tw_aux_free(void *data)
{
	struct tw_aux *aux = data;

	if (irqs_disabled())
		queue_delayed_work(tw_aux_workqueue, &aux->release_work, 1);
	else
		tw_aux_release(aux);
}
EXPORT_SYMBOL_NS_GPL(tw_aux_free, TRACEWELL);

/* Only a process can map a real AUX buffer, so KUnit replaces these two. */
VISIBLE_IF_KUNIT void *tw_aux_perf_begin(struct perf_output_handle *handle,
					 struct perf_event *event)
{
	KUNIT_STATIC_STUB_REDIRECT(tw_aux_perf_begin, handle, event);
	return perf_aux_output_begin(handle, event);
}
EXPORT_SYMBOL_IF_KUNIT(tw_aux_perf_begin);

VISIBLE_IF_KUNIT void tw_aux_perf_end(struct perf_output_handle *handle, size_t size)
{
	KUNIT_STATIC_STUB_REDIRECT(tw_aux_perf_end, handle, size);
	perf_aux_output_end(handle, size);
}
EXPORT_SYMBOL_IF_KUNIT(tw_aux_perf_end);

/* Writes a record of @size bytes at the open handle's head. Returns false if it was dropped. */
bool tw_aux_commit(struct tw_aux_output *output, size_t size, u64 flags)
{
	/* The buffer outlasts its last record for as long as interrupts are off. */
	struct page *control = output->aux->control;
	u64 stamp = perf_output_stamp(output->event, control);

	perf_aux_output_flag(&output->handle, flags);
	/* In a snapshot, the perf core takes the new head from the handle. */
	output->handle.head += size;
	tw_aux_perf_end(&output->handle, size);
	output->open = false;
	return !perf_output_dropped(output->event, control, stamp);
}
EXPORT_SYMBOL_NS_GPL(tw_aux_commit, TRACEWELL);

/* Opens the handle if a record has closed it. Returns false if the buffer has gone meanwhile. */
bool tw_aux_reopen(struct tw_aux_output *output)
{
	struct tw_aux *aux;

	if (output->open || !output->aux)
		return output->open;
	aux = tw_aux_perf_begin(&output->handle, output->event);
	output->open = aux == output->aux;
	if (output->open)
		return true;
	if (aux)
		tw_aux_perf_end(&output->handle, 0);
	output->aux = NULL;
	return false;
}
EXPORT_SYMBOL_NS_GPL(tw_aux_reopen, TRACEWELL);

void __tw_aux_send_holes(struct tw_aux_output *output)
{
	while (output->aux && output->aux->unsent_holes && tw_aux_reopen(output)) {
		u64 cause = __ffs(output->aux->unsent_holes);

		if (!tw_aux_commit(output, 0, output->aux->hole_flags | cause << TW_HOLE_SHIFT))
			break;
		output->aux->unsent_holes &= ~BIT(cause);
	}
}
EXPORT_SYMBOL_NS_GPL(__tw_aux_send_holes, TRACEWELL);

/* Returns true with the handle open, or false if the event has no buffer. */
bool tw_aux_begin(struct tw_aux_output *output, struct perf_event *event)
{
	struct tw_aux *aux = tw_aux_perf_begin(&output->handle, event);

	/* By way of an event with no AUX data, the perf core lets one into another PMU's buffer. */
	if (unlikely(aux && aux->pmu != event->pmu)) {
		tw_aux_perf_end(&output->handle, 0);
		aux = NULL;
	}
	output->event = event;
	output->aux = aux;
	output->open = aux;
	if (likely(!aux || !aux->unsent_holes))
		return aux;
	tw_aux_send_holes(output);
	return tw_aux_reopen(output);
}
EXPORT_SYMBOL_NS_GPL(tw_aux_begin, TRACEWELL);

void tw_aux_end(struct tw_aux_output *output)
{
	tw_aux_send_holes(output);
	if (output->open)
		tw_aux_perf_end(&output->handle, 0);
	output->open = false;
	output->aux = NULL;
}
EXPORT_SYMBOL_NS_GPL(tw_aux_end, TRACEWELL);

int __init tw_aux_module_init(void)
{
	tw_aux_workqueue = alloc_workqueue("tracewell", WQ_UNBOUND, 0);
	return tw_aux_workqueue ? 0 : -ENOMEM;
}

void tw_aux_module_exit(void)
{
	destroy_workqueue(tw_aux_workqueue);
	/* A task may have been preempted in tw_aux_free(), after it dropped the last reference. */
	synchronize_rcu_tasks();
}
