// SPDX-License-Identifier: GPL-2.0
/* What cannot be done is refused at once, with its errno and one line in the log. */
#include <errno.h>
#include <unistd.h>

#include "lib/claims.h"
#include "lib/files.h"
#include "lib/klog.h"
#include "lib/loops.h"
#include "lib/recording.h"

#define UNUSED_BIT	   (1ULL << 40)
#define NR_RANGES(trcidr4) ((trcidr4) & 0xf)

/* What is added to a good event. The line must have the remedy. */
static const struct bad_event {
	const char *name;
	const char *remedy;
	const char *option;
	struct perf_event_attr attr;
} bad_events[] = {
	{ "a preset alone", "cs_etm/autofdo,preset=N", "preset" },
	{ "an unknown configuration", "events folder", "configid" },
	{ "an unknown bit in config", "format folder", .attr.config = UNUSED_BIT },
	{ "an unknown bit in config1", "format folder", .attr.config1 = UNUSED_BIT },
#if HAVE_CONFIG3
	{ "an unknown bit in config3", "format folder", .attr.config3 = UNUSED_BIT },
#endif
	{ "no machine", "use the H or G modifier", .attr.exclude_host = 1 },
	{ "no exception level", "use the u or k modifier", .attr.exclude_user = 1 },
	{ "excluding idle", "leave out the I modifier", .attr.exclude_idle = 1 },
	{ "a branch stack", "leave out -b", .attr.sample_type = PERF_SAMPLE_BRANCH_STACK,
	  .attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY },
}, *bad_event;

/* Where the ID registers say that the hardware has an option. */
static const struct feature {
	const char *option;
	const char *id_register;
	unsigned long mask;
} features[] = {
	{ "branch_broadcast", "trcidr/trcidr0", 1 << 5 },
	{ "cycacc", "trcidr/trcidr0", 1 << 7 },
	{ "retstack", "trcidr/trcidr0", 1 << 9 },
	{ "timestamp", "trcidr/trcidr0", 0x1f << 24 },
	{ "contextid1", "trcidr/trcidr2", 0x1f << 5 },
};

static int cpu;

static void expect_refused(const struct perf_event_attr *attr, int err, const char *words)
{
	struct event event;

	klog_watch();
	expect_eq(event_open(&event, attr, ANY_THREAD, cpu), -err);
	expect_log(text("perf event of %s refused", klog_name(getpid())), words);
	expect_nothing_claimed();
}

/* Before 6.3, the perf core itself refuses config3. */
static bool kernel_knows(const struct perf_event_attr *attr)
{
#if HAVE_CONFIG3
	if (attr->config3)
		return !access(PMUS PMU "/format/cc_threshold", F_OK);
#endif
	return true;
}

static void open_bad_event(void)
{
	struct perf_event_attr good = etm_attr(NULL), attr = bad_event->attr;

	attr.type = good.type;
	attr.size = good.size;
	attr.exclude_kernel = 1;
	attr.exclude_guest = 1;
	if (bad_event->option)
		event_set(&attr, PMU, bad_event->option, 1);
	expect_refused(&attr, EINVAL, bad_event->remedy);
}

static void unknown_sink(void)
{
	struct sink unknown = { .id = 1 };
	struct perf_event_attr attr = etm_attr(&unknown);
	struct event event;

	expect_refused(&attr, ENODEV, "sinks folder");
	/* perf tries again with fewer features, which must not fill the log. */
	expect_eq(event_open(&event, &attr, ANY_THREAD, cpu), -ENODEV);
	expect_no_log();
}

static void expect_option(const char *option, bool present)
{
	struct perf_event_attr attr = etm_attr(NULL);
	struct event event;

	event_set(&attr, PMU, option, 1);
	if (present) {
		expect_eq(event_open(&event, &attr, ANY_THREAD, cpu), 0);
		event_close(&event);
	} else {
		expect_refused(&attr, EINVAL, text("%s ", source_name(cpu)));
	}
}

static void options_follow_hardware(void)
{
	const char *alias = read_text(PMUS PMU "/format/contextid");

	for (const struct feature *f = features; f < features + ARRAY_SIZE(features); f++)
		expect_option(f->option, read_number(source_file(cpu, f->id_register)) & f->mask);
	/* The alias tells whether the kernel runs at EL2. */
	expect_option("contextid2", occurrences(alias, read_text(PMUS PMU "/format/contextid2")));
}

/* The event stays good, and keeps no part of the filter. */
static void expect_filter_refused(const char *filter, const char *remedy)
{
	struct haul haul = {};
	struct event event;

	pin(cpu);
	event = prepare(NULL, THIS_THREAD, ANY_CPU, SMALL_RING);
	klog_watch();
	expect_eq(event_filter(&event, filter), -EOPNOTSUPP);
	expect_log(text("perf filters of %s refused", klog_name(getpid())), remedy);

	event_enable(&event);
	loop_b(SHORT_LOOP);
	event_disable(&event);
	collect(&event, &haul);
	expect_traced(&haul, default_sink(cpu), cpu);
	expect_that(haul.bytes, >=, SHORT_LOOP);
}

static void mixed_filters(void)
{
	expect_filter_refused(text("%s,%s", filter_on("filter", loop_a, LOOP_SIZE),
				   filter_on("start", start_mark, 0)),
			      "use one kind");
}

static void sized_start(void)
{
	expect_filter_refused(filter_on("start", start_mark, 4), "use 'filter' for a range");
}

static void endless_range(void)
{
	expect_filter_refused(filter_on("filter", loop_a, SIZE_MAX), "shorten it");
}

static void too_many_ranges(void)
{
	long limit = read_number(PMUS PMU "/nr_addr_filters");
	long ranges = NR_RANGES(read_number(source_file(cpu, "trcidr/trcidr4")));
	const char *range = filter_on("filter", loop_a, LOOP_SIZE), *filter = range;
	struct event event = prepare(NULL, THIS_THREAD, cpu, SMALL_RING);

	for (long i = 1; i < ranges && i < limit; i++)
		filter = text("%s,%s", filter, range);
	expect_eq(event_filter(&event, filter), 0);
	event_close(&event);
	expect_filter_refused(text("%s,%s", filter, range),
			      ranges < limit ? "use fewer filters" : "join some");
}

static void high_watermark(void)
{
	struct perf_event_attr attr = etm_attr(NULL);
	struct event event;

	attr.aux_watermark = MIB;
	expect_eq(event_open(&event, &attr, THIS_THREAD, cpu), 0);
	klog_watch();
	expect_eq(event_try_map(&event, 0, MIB, false), -ENOMEM);
	expect_log("its reader would never wake", "aux_watermark");
}

int main(void)
{
	begin_cases();
	begin_test();
	cpu = nth_cpu(&cpus, 0);

	run_case(unknown_sink, "an unknown sink gets ENODEV, and one line however often");
	for (bad_event = bad_events; bad_event < bad_events + ARRAY_SIZE(bad_events); bad_event++)
		if (kernel_knows(&bad_event->attr))
			run_case(open_bad_event, "%s gets EINVAL", bad_event->name);
	run_case(options_follow_hardware, "an option is taken just where the hardware has it");
	run_case(mixed_filters, "a range beside a start filter gets EOPNOTSUPP");
	run_case(sized_start, "a start filter with a size gets EOPNOTSUPP");
	run_case(endless_range, "a range past the end of memory gets EOPNOTSUPP");
	run_case(too_many_ranges, "one range more than the comparators hold gets EOPNOTSUPP");
	run_case(high_watermark, "a watermark that trace cannot reach gets ENOMEM at mmap");
	finish_cases();
}
