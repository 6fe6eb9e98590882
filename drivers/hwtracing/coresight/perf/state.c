// SPDX-License-Identifier: GPL-2.0
/* Carries a source's state from one run of an event to the next. Inherited events have their own. */
#include "attr.h"
#include "event.h"
#include "state.h"

/* In hw.flags. hw.config has the phase of the bursts. */
#define FILTER_STATE_SAVED BIT(0)
#define FILTER_STARTED	   BIT(1)

void tw_state_load(struct perf_event *event, struct tw_config *config)
{
	struct perf_addr_filters_head *filters = perf_event_addr_filters(event);

	memcpy(config, &to_tw_event(event)->config, offsetof(struct tw_config, filters));
	config->burst_phase = event->hw.config;
	config->started = true;
	/* The perf core restarts an event whose filters change. */
	if (list_empty(&filters->list))
		return;
	raw_spin_lock(&filters->lock);
	tw_filters_to_config(&filters->list, event->addr_filter_ranges, config);
	/* New filters, or a new place for them, begin afresh. */
	if (event->hw.addr_filters_gen != event->addr_filters_gen) {
		event->hw.addr_filters_gen = event->addr_filters_gen;
		event->hw.flags = 0;
	}
	raw_spin_unlock(&filters->lock);
	if (event->hw.flags & FILTER_STATE_SAVED)
		config->started = event->hw.flags & FILTER_STARTED;
}

/* perf gives a task an event for each CPU. The task may run under any of them next. */
static void share_filter_state(struct perf_event *event, const struct tw_config *config)
{
	struct perf_event *other;

	if (!event->hw.target || !config->nr_filters || config->filters[0].kind == TW_FILTER_RANGE)
		return;
	rcu_read_lock();
	list_for_each_entry_rcu(other, &event->ctx->event_list, event_entry) {
		if (other == event || other->pmu != event->pmu ||
		    to_tw_event(other)->pid != to_tw_event(event)->pid)
			continue;
		other->hw.addr_filters_gen = other->addr_filters_gen;
		other->hw.flags = event->hw.flags;
	}
	rcu_read_unlock();
}

void tw_state_save(struct perf_event *event, const struct tw_config *config)
{
	event->hw.config = config->burst_phase;
	event->hw.flags = FILTER_STATE_SAVED | (config->started ? FILTER_STARTED : 0);
	share_filter_state(event, config);
}
