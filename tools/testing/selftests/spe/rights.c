// SPDX-License-Identifier: GPL-2.0
/* What is refused says why, and only the privileged see physical values and threads. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/klog.h"
#include "lib/profile.h"
#include "lib/work.h"

#define PARANOID "/proc/sys/kernel/perf_event_paranoid"
#define NOBODY	 65534

static uint64_t cell;

static void run_spin(void)
{
	spin(&cell, 20000);
}

static void expect_refusal(struct perf_event_attr attr, int error, const char *cause)
{
	struct event event;

	/* perf would try again, and that makes no more lines. */
	for (int i = 0; i < 3; i++)
		expect_eq(event_open(&event, &attr, THIS_THREAD, ANY_CPU), -error);
	expect_log(pmu, "perf", cause);
}

static void frequency_is_refused(void)
{
	struct perf_event_attr attr = attr_with();

	attr.freq = 1;
	attr.sample_freq = 10;
	klog_watch();
	expect_refusal(attr, EINVAL, "frequency");
}

static void missing_filters_are_refused(void)
{
	struct perf_event_attr attr = attr_with();

	klog_watch();
	/* No version can filter on event 0. */
	event_set(&attr, pmu, "event_filter", 1);
	expect_refusal(attr, EOPNOTSUPP, "bits 0x1 of event_filter");
#if HAVE_CONFIG3
	attr = attr_with();
	attr.config3 = 1;
	expect_refusal(attr, EOPNOTSUPP, "inv_event_filter");
#endif
}

static void small_buffer_is_refused(void)
{
	struct perf_event_attr attr = attr_with();
	struct perf_event_mmap_page *control;
	size_t page = getpagesize();
	struct event event;

	expect_eq(event_open(&event, &attr, THIS_THREAD, sched_getcpu()), 0);
	control = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, event.fd, 0);
	expect(control != MAP_FAILED);
	control->aux_offset = 2 * page;
	control->aux_size = page;
	klog_watch();
	expect(mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, event.fd, 2 * page) ==
	       MAP_FAILED);
	expect_log(pmu, "perf", "too small");
}

static void physical_values_need_rights(void)
{
	klog_watch();
	become_user(NOBODY);
	expect_refusal(attr_with("pa_enable"), EACCES, "CAP_PERFMON");
	expect_eq(event_open(&(struct event){},
			     (struct perf_event_attr[]){ attr_with("pct_enable") }, THIS_THREAD,
			     ANY_CPU),
		  -EACCES);
}

static void expect_threads(struct profile profile, long thread)
{
	expect(profile.count);
	for_each_sample(sample, profile)
		expect_eq(sample->thread, thread);
}

static void expect_own_profile_names(long thread)
{
	struct perf_event_attr attr = attr_with();
	struct event event;

	pin(sched_getcpu());
	expect_eq(event_open(&event, &attr, THIS_THREAD, sched_getcpu()), 0);
	event_map(&event, 4 * KIB, 128 * KIB, false);
	event_enable(&event);
	run_spin();
	event_disable(&event);
	expect_threads(collect(&event), thread);
	event_close(&event);
}

static void expect_no_threads(void)
{
	expect_own_profile_names(-1);
}

static void threads_need_rights(void)
{
	expect_own_profile_names(gettid());
	become_user(NOBODY);
	expect_no_threads();
}

static void namespace_gets_no_threads(void)
{
	expect(!unshare(CLONE_NEWPID));
	expect(child_passed(spawn(expect_no_threads)));
}

static void children_keep_the_rights(void)
{
	struct perf_event_attr attr = attr_with("pa_enable", "load_filter");
	struct profile profile;
	struct event event;
	size_t seen = 0;
	pid_t child;

	pin(sched_getcpu());
	attr.inherit = 1;
	event = open_ring(&attr, THIS_THREAD, sched_getcpu(), MIB);
	event_enable(&event);
	become_user(NOBODY);
	child = spawn(run_spin);
	expect(child_passed(child));
	event_disable(&event);

	profile = collect(&event);
	for_each_sample(sample, profile)
		seen += sample->thread == child && sample->physical;
	expect(seen);
}

int main(void)
{
	const char *paranoid;

	begin_cases();
	require_spe();
	paranoid = read_text(PARANOID);
	write_text(PARANOID, "2");
	run_case(frequency_is_refused, "frequency mode is refused");
	run_case(missing_filters_are_refused, "filters that the CPU lacks are refused");
	run_case(small_buffer_is_refused, "a buffer of one page is refused");
	run_case(physical_values_need_rights, "physical addresses and time need rights");
	run_case(threads_need_rights, "thread IDs need rights");
	run_case(namespace_gets_no_threads, "a PID namespace gets no foreign thread IDs");
	run_case(children_keep_the_rights, "children inherit the opener's rights");
	write_text(PARANOID, paranoid);
	finish_cases();
}
