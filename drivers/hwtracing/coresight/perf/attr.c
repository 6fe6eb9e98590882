// SPDX-License-Identifier: GPL-2.0
/* The options of a cs_etm event: their names in sysfs, and what they ask of a source. */
#include <kunit/visibility.h>
#include <linux/bitfield.h>

#include "../core/guest.h"
#include "attr.h"

#define ATTR_PRESET		GENMASK_ULL(3, 0)
#define ATTR_TIMESTAMP_INTERVAL GENMASK_ULL(7, 4)
#define ATTR2_SINK_ID		GENMASK_ULL(31, 0)
#define ATTR2_CONFIG_ID		GENMASK_ULL(63, 32)
#define ATTR3_CC_THRESHOLD	GENMASK_ULL(11, 0)

#define OPTIONS                                                                   \
	(BIT(TW_BIT_BRANCH_BROADCAST) | BIT(TW_BIT_CYCACC) | TW_CONTEXT_OPTIONS | \
	 BIT(TW_BIT_TIMESTAMP) | BIT(TW_BIT_RETSTACK))

#define WAIT_OPTIONS (BIT(TW_BIT1_WAIT) | BIT(TW_BIT1_NOWAIT))
#define TRIGGER_OPTIONS \
	(BIT(TW_BIT1_TRIGGER) | BIT(TW_BIT1_HOLD) | GENMASK_ULL(63, TW_CONFIG1_LIMIT_SHIFT))

#define BURST_CYCLES 5000

/* By preset. These are the periods that AutoFDO's users know. */
static const u16 burst_periods[] = { 10000, 2, 4, 8, 16, 64, 128, 512, 1024, 4096 };

struct format {
	struct device_attribute attr;
	const char *word;
	u64 mask;
};

static ssize_t tw_attr_format_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct format *format = container_of(attr, struct format, attr);
	/* "contextid" is whichever register holds the thread. */
	u64 mask = format->mask ?:
			   BIT(is_kernel_in_hyp_mode() ? TW_BIT_CONTEXTID2 : TW_BIT_CONTEXTID1);
	DECLARE_BITMAP(bits, 64);

	bitmap_from_u64(bits, mask);
	return sysfs_emit(buf, "%s:%*pbl\n", format->word, 64, bits);
}

#define FORMAT(name, word, mask)                                                          \
	(&(&(struct format){ __ATTR(name, 0444, tw_attr_format_show, NULL), word, mask }) \
		  ->attr.attr)

static struct attribute *formats[] = {
	FORMAT(preset, "config", ATTR_PRESET),
	FORMAT(branch_broadcast, "config", BIT(TW_BIT_BRANCH_BROADCAST)),
	FORMAT(cycacc, "config", BIT(TW_BIT_CYCACC)),
	FORMAT(contextid, "config", 0),
	FORMAT(contextid1, "config", BIT(TW_BIT_CONTEXTID1)),
	FORMAT(contextid2, "config", BIT(TW_BIT_CONTEXTID2)),
	FORMAT(timestamp, "config", BIT(TW_BIT_TIMESTAMP)),
	FORMAT(timestamp_interval, "config", ATTR_TIMESTAMP_INTERVAL),
	FORMAT(retstack, "config", BIT(TW_BIT_RETSTACK)),
	FORMAT(wait, "config1", BIT(TW_BIT1_WAIT)),
	FORMAT(nowait, "config1", BIT(TW_BIT1_NOWAIT)),
	FORMAT(sinkid, "config2", ATTR2_SINK_ID),
	FORMAT(configid, "config2", ATTR2_CONFIG_ID),
	TW_HAVE_CONFIG3 ? FORMAT(cc_threshold, "config3", ATTR3_CC_THRESHOLD) : NULL,
	NULL,
};

const struct attribute_group tw_format_group = {
	.name = "format",
	.attrs = formats,
};

PMU_EVENT_ATTR_STRING(autofdo, autofdo_attr, "configid=" __stringify(TW_CONFIG_AUTOFDO));

static struct attribute *events[] = { &autofdo_attr.attr.attr, NULL };

const struct attribute_group tw_events_group = {
	.name = "events",
	.attrs = events,
};

u32 tw_attr_sink_id(const struct perf_event_attr *attr)
{
	return FIELD_GET(ATTR2_SINK_ID, attr->config2);
}

const char *tw_attr_to_config(const struct perf_event_attr *attr, struct tw_config *config)
{
	struct tw_levels levels = { !attr->exclude_user, !attr->exclude_kernel };
	u32 config_id = FIELD_GET(ATTR2_CONFIG_ID, attr->config2);
	unsigned int preset = FIELD_GET(ATTR_PRESET, attr->config);

	if (config_id && config_id != TW_CONFIG_AUTOFDO)
		return "no configuration has that configid; name one in cs_etm's events folder";
	if (preset && !config_id)
		return "a preset belongs to a configuration; use cs_etm/autofdo,preset=N/";
	if (preset >= ARRAY_SIZE(burst_periods))
		return "autofdo has no such preset; use 1 to 9";
	if ((attr->config & ~(OPTIONS | ATTR_PRESET | ATTR_TIMESTAMP_INTERVAL)) ||
	    (attr->config1 & ~(tw_attr_has_trigger(attr) ? TRIGGER_OPTIONS : WAIT_OPTIONS)) ||
	    (perf_attr_config3(attr) & ~ATTR3_CC_THRESHOLD) || perf_attr_config4(attr))
		return "it sets unknown config bits; use the options in cs_etm's format folder";
	if (attr->config & ATTR_TIMESTAMP_INTERVAL && !(attr->config & BIT(TW_BIT_TIMESTAMP)))
		return "timestamp_interval needs timestamps; add timestamp";
	if (attr->config & ATTR_TIMESTAMP_INTERVAL && config_id)
		return "each of autofdo's bursts has one timestamp; leave out timestamp_interval";
	if (attr->config1 == WAIT_OPTIONS)
		return "wait and nowait contradict each other; leave out one";
	if (attr->exclude_host && attr->exclude_guest)
		return "it excludes both the host and guests; use the H or G modifier";
	if (attr->exclude_user && attr->exclude_kernel)
		return "it excludes both user space and the kernel; use the u or k modifier";
	if (attr->exclude_idle)
		return "the idle task cannot be excluded; leave out the I modifier";
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		return "branch stacks come from decoding; leave out -b, and report with --itrace=l";

	*config = (struct tw_config){
		.options = attr->config & OPTIONS,
		.cc_threshold = perf_attr_config3(attr),
		.timestamp_interval = FIELD_GET(ATTR_TIMESTAMP_INTERVAL, attr->config),
	};
	if (!attr->exclude_host)
		config->host = levels;
	if (!attr->exclude_guest)
		config->guest = levels;
	if (config_id) {
		config->burst_cycles = BURST_CYCLES;
		config->burst_period = burst_periods[preset];
	}
	return NULL;
}
EXPORT_SYMBOL_IF_KUNIT(tw_attr_to_config);

/* Whether the event's task waits rather than lose trace. By default, only a launched program does. */
bool tw_attr_waits(const struct perf_event *event)
{
	if (event->attr.config1 || !event->hw.target)
		return tw_attr_insists_on_waiting(&event->attr);
	return event->group_leader->attr.enable_on_exec &&
	       !FIELD_GET(ATTR2_CONFIG_ID, event->attr.config2);
}

/**
 * tw_confine_config() - keep guests from those who cannot or may not see them
 * @config: loses its guest levels then
 * @vhe: the kernel runs at EL2. Otherwise a guest's trace looks just like the host's.
 * @privileged: the user may watch the whole machine
 * @cause: is set if anything is refused or left out
 *
 * Newer perf asks for guests by default, so only an event that wants nothing else is refused.
 *
 * Return: 0, -ENXIO or -EACCES.
 */
int tw_confine_config(struct tw_config *config, bool vhe, bool privileged, const char **cause)
{
	/* Before 5.12, perf asks for the host's threads by a register that only guests then use. */
	if (vhe && tw_any_level(config->host) && config->options & BIT(TW_BIT_CONTEXTID1)) {
		config->options |= BIT(TW_BIT_CONTEXTID2);
		if (!privileged || !tw_any_level(config->guest))
			config->options &= ~BIT(TW_BIT_CONTEXTID1);
	}
	if (vhe && privileged && tw_guest_drop_if_ambiguous(config))
		*cause =
			"a guest's user space would pass for the host's; use GH with the kernel and no bursts, or G or H";
	if (!tw_any_level(config->guest) || (vhe && privileged))
		return 0;
	config->guest = (struct tw_levels){};
	*cause = vhe ? "tracing guests needs CAP_PERFMON; get that, or use the H modifier" :
		       "tracing guests needs a kernel at EL2 (VHE); use the H modifier";
	if (tw_any_level(config->host))
		return 0;
	return vhe ? -EACCES : -ENXIO;
}
EXPORT_SYMBOL_IF_KUNIT(tw_confine_config);

static enum tw_filter_kind tw_attr_kind_of(const struct perf_addr_filter *filter)
{
	switch (filter->action) {
	case PERF_ADDR_FILTER_ACTION_START:
		return TW_FILTER_START;
	case PERF_ADDR_FILTER_ACTION_STOP:
		return TW_FILTER_STOP;
	default:
		return TW_FILTER_RANGE;
	}
}

/*
 * @ranges says where the filters lie in the task, and is NULL when only their kinds matter. A file
 * that is not mapped yet lies at 0, where no code runs.
 */
const char *tw_filters_to_config(const struct list_head *filters,
				 const struct perf_addr_filter_range *ranges,
				 struct tw_config *config)
{
	const struct perf_addr_filter *filter;

	config->nr_filters = 0;
	config->started = true;
	list_for_each_entry(filter, filters, entry) {
		unsigned int n = config->nr_filters;
		struct tw_filter new = { .kind = tw_attr_kind_of(filter) };
		bool is_range = new.kind == TW_FILTER_RANGE;

		if (n == TW_MAX_FILTERS)
			return "an event takes at most " __stringify(TW_MAX_FILTERS) "; join some";
		if (!is_range && filter->size)
			return "start and stop take one address; use 'filter' for a range";
		if (n && is_range != (config->filters[0].kind == TW_FILTER_RANGE))
			return "ranges do not mix with start and stop; use one kind";
		if (is_range && filter->offset + filter->size - 1 < filter->offset)
			return "a range passes the end of memory; shorten it";

		if (ranges) {
			new.first = ranges[n].start;
			new.last = new.first + max(ranges[n].size, 1UL) - 1;
		}
		if (new.kind == TW_FILTER_START)
			config->started = false;
		config->filters[config->nr_filters++] = new;
	}
	tw_guest_drop_if_ambiguous(config);
	return NULL;
}
EXPORT_SYMBOL_IF_KUNIT(tw_filters_to_config);
