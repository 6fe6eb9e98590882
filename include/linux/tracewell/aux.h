/* SPDX-License-Identifier: GPL-2.0 */
/* perf's AUX buffer, as both PMUs use it: its lifetime, its mapping, its records and its holes. */
#ifndef _LINUX_TRACEWELL_AUX_H
#define _LINUX_TRACEWELL_AUX_H

#include <linux/perf_event.h>
#include <linux/tracewell/compat.h>
#include <linux/tracewell/hole.h>
#include <linux/workqueue.h>

/**
 * struct tw_aux - the first member of what a PMU's setup_aux() returns, which comes from kzalloc()
 * @pmu: that PMU. Another driver's data has room for this member, and something else in it.
 * @hole_flags: the PERF_AUX_FLAG_* bits of a hole's record
 * @unsent_holes: a bit for the cause of each hole that the reader has yet to be told of
 * @release: optional; undoes the PMU's own setup, and may sleep. If hardware may still write to the
 *	buffer, it returns false and is called again later.
 * @view: the buffer in the kernel's address space, after tw_aux_map()
 * @scratch: a page that nobody reads, below a @view that wraps
 * @control: perf's control page, where only that shows whether a record was dropped
 * @watched: by tw_multiplex_watch()
 * @release_work: for a release that cannot finish in free_aux()
 * @rcu: a CPU may still look at this after its last record, until it takes interrupts again
 */
struct tw_aux {
	const struct pmu *pmu;
	u64 hole_flags;
	unsigned long unsent_holes;
	bool (*release)(struct tw_aux *aux);
	void *view;
	struct page *scratch;
	struct page *control;
	bool watched;
	struct delayed_work release_work;
	struct rcu_head rcu;
};

/**
 * struct tw_aux_output - an event's access to its AUX buffer, from tw_aux_begin() to tw_aux_end()
 * @event: the event
 * @handle: the perf core's
 * @aux: the buffer. It becomes NULL if the user unmaps it, and then nothing more is written.
 * @open: @handle is open. Each record closes it, and tw_aux_reopen() opens it again.
 */
struct tw_aux_output {
	struct perf_event *event;
	struct perf_output_handle handle;
	struct tw_aux *aux;
	bool open;
};

void tw_aux_init(struct tw_aux *aux, struct perf_event *event, u64 hole_flags);
int tw_aux_map(struct tw_aux *aux, void **pages, size_t nr_pages, bool wraps);
void tw_aux_free(void *aux);

/* These run on the event's CPU, with interrupts off. */
bool tw_aux_begin(struct tw_aux_output *output, struct perf_event *event);
bool tw_aux_reopen(struct tw_aux_output *output);
bool tw_aux_commit(struct tw_aux_output *output, size_t size, u64 flags);
void __tw_aux_send_holes(struct tw_aux_output *output);
void tw_aux_end(struct tw_aux_output *output);

#if IS_ENABLED(CONFIG_KUNIT)
void *tw_aux_perf_begin(struct perf_output_handle *handle, struct perf_event *event);
void tw_aux_perf_end(struct perf_output_handle *handle, size_t size);
#endif

/* Writes the records of the holes that have none yet. This may close the handle. */
static inline void tw_aux_send_holes(struct tw_aux_output *output)
{
	if (unlikely(output->aux && output->aux->unsent_holes))
		__tw_aux_send_holes(output);
}

/* Marks a hole at the buffer's head. This may close the handle. */
static inline void tw_aux_hole(struct tw_aux_output *output, enum tw_hole cause)
{
	if (output->aux)
		output->aux->unsent_holes |= BIT(cause);
	tw_aux_send_holes(output);
}

/*
 * Whether a PMU's stop(), if it is no pause, only throttles the event's group. That comes from the
 * overflow handler of another member: in an NMI, perhaps, or inside the driver itself. An AUX event
 * takes no such interrupts, so it has nothing to hold back and goes on. The stops after which a
 * buffer may be freed come from a task or its cross-call, and ask for an update.
 */
static inline bool tw_aux_only_throttled(int flags)
{
	return in_nmi() || !(flags & PERF_EF_UPDATE);
}

#endif
