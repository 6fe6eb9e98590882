// SPDX-License-Identifier: GPL-2.0
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "case.h"
#include "files.h"
#include "group.h"

/* The architecture allows 31, and one for cycles alone. */
#define MAX_COUNTERS 32

static struct event takers[MAX_COUNTERS + 1];
static unsigned int nr_takers;

static struct perf_event_attr user_attr(uint32_t type, uint64_t config, uint64_t period)
{
	return (struct perf_event_attr){
		.type = type,
		.size = sizeof(struct perf_event_attr),
		.config = config,
		.sample_period = period,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}

struct perf_event_attr cycles_attr(uint64_t period)
{
	return user_attr(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, period);
}

struct perf_event_attr clock_attr(uint64_t period)
{
	return user_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, period);
}

struct event open_member(struct perf_event_attr attr, pid_t thread, int cpu,
			 const struct event *leader)
{
	struct event event = {};

	if (leader)
		attr.disabled = 0;
	event.fd = syscall(SYS_perf_event_open, &attr, thread, cpu, leader ? leader->fd : -1, 0);
	if (event.fd < 0)
		fail("no event of type %u: %m", attr.type);
	return event;
}

void share_ring(const struct event *event, const struct event *owner)
{
	expect(!ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, owner->fd));
}

void throttle_early(void)
{
	write_for_now("/proc/sys/kernel/perf_event_max_sample_rate", "100");
}

void require_counters(void)
{
	struct perf_event_attr attr = cycles_attr(0);
	struct event event;

	require(!event_open(&event, &attr, THIS_THREAD, ANY_CPU), "a counter of cycles");
	event_close(&event);
}

/* A pinned event that does not fit reads as empty. */
void take_counters(int cpu)
{
	struct perf_event_attr attr = cycles_attr(0);
	uint64_t count;

	attr.pinned = 1;
	do {
		expect(nr_takers < ARRAY_SIZE(takers));
		takers[nr_takers] = open_member(attr, ANY_THREAD, cpu, NULL);
	} while (read(takers[nr_takers++].fd, &count, sizeof(count)));
}

void return_counters(void)
{
	while (nr_takers)
		event_close(&takers[--nr_takers]);
}

void await_counting(const struct event *cycles)
{
	uint64_t before, now;

	expect_eq(read(cycles->fd, &before, sizeof(before)), sizeof(before));
	do {
		spin_microseconds(100);
		expect_eq(read(cycles->fd, &now, sizeof(now)), sizeof(now));
	} while (now == before);
}

static long long microseconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

void spin_microseconds(long microseconds)
{
	long long end = microseconds_now() + microseconds;

	while (microseconds_now() < end)
		;
}
