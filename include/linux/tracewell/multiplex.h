/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The perf core runs a group as a whole, so an AUX event stops while another member finds no
 * counter. It does not tell the PMU why. These calls find that out, so that it can mark a hole.
 */
#ifndef _LINUX_TRACEWELL_MULTIPLEX_H
#define _LINUX_TRACEWELL_MULTIPLEX_H

#include <linux/perf_event.h>

/**
 * struct tw_multiplex_client - a driver of AUX events. It leaves their hw.prev_count alone.
 * @node: in the list of clients
 * @owns: whether an event is the driver's
 * @mark: marks a hole for an event that does not run. Is called on its CPU, with interrupts off.
 */
struct tw_multiplex_client {
	struct list_head node;
	bool (*owns)(const struct perf_event *event);
	void (*mark)(struct perf_event *event);
};

void tw_multiplex_register(struct tw_multiplex_client *client);
void tw_multiplex_unregister(struct tw_multiplex_client *client);

void __tw_multiplex_add(struct tw_multiplex_client *client, struct perf_event *event);
void __tw_multiplex_del(struct perf_event *event);

static inline bool tw_is_grouped(const struct perf_event *event)
{
	return event->group_leader != event || event->nr_siblings;
}

/* For add(), before the event starts. */
static inline void tw_multiplex_add(struct tw_multiplex_client *client, struct perf_event *event)
{
	if (unlikely(tw_is_grouped(event)))
		__tw_multiplex_add(client, event);
}

/* For del(). */
static inline void tw_multiplex_del(struct perf_event *event)
{
	if (unlikely(tw_is_grouped(event)))
		__tw_multiplex_del(event);
}

/* Whether it records all that its CPU runs, and so stays on at a context switch. */
static inline bool tw_is_cpu_wide(const struct perf_event *event)
{
#ifdef CONFIG_CGROUP_PERF
	if (event->cgrp)
		return false;
#endif
	return !event->hw.target;
}

#endif
