/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_PERF_ATTR_H
#define _TW_PERF_ATTR_H

#include <linux/perf_event.h>
#include <linux/tracewell/coresight.h>

#define TW_CONTEXT_OPTIONS (BIT(TW_BIT_CONTEXTID1) | BIT(TW_BIT_CONTEXTID2))

extern const struct attribute_group tw_format_group;
extern const struct attribute_group tw_events_group;

u32 tw_attr_sink_id(const struct perf_event_attr *attr);
bool tw_attr_waits(const struct perf_event *event);

static inline bool tw_attr_insists_on_waiting(const struct perf_event_attr *attr)
{
	return attr->config1 & BIT(TW_BIT1_WAIT);
}

static inline bool tw_attr_has_trigger(const struct perf_event_attr *attr)
{
	return attr->config1 & BIT(TW_BIT1_TRIGGER);
}

/* These return why they refuse, with the remedy, or NULL. */
const char *tw_attr_to_config(const struct perf_event_attr *attr, struct tw_config *config);
const char *tw_filters_to_config(const struct list_head *filters,
				 const struct perf_addr_filter_range *ranges,
				 struct tw_config *config);

int tw_confine_config(struct tw_config *config, bool vhe, bool privileged, const char **cause);

#endif
