// SPDX-License-Identifier: GPL-2.0
/* Records reach the ring whole, and what does not reach it is flagged. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/profile.h"
#include "lib/work.h"

#define RING_FULL (PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION)

static uint64_t cells[2];
static cpu_set_t cpus;
static int cpu;

static void spin_for(size_t samples, uint64_t *cell)
{
	spin(cell, samples * PERIOD / SPIN_OPERATIONS);
}

static size_t count_at(struct profile profile, const uint64_t *cell)
{
	size_t count = 0;

	for_each_sample(sample, profile)
		count += sample->virtual == (uintptr_t)cell;
	return count;
}

/* Two of the loop's operations touch the cell. */
static void expect_about(size_t at_cell, size_t samples)
{
	expect_that(at_cell, >=, samples * 2 / SPIN_OPERATIONS * 9 / 10);
	expect_that(at_cell, <=, samples * 2 / SPIN_OPERATIONS * 11 / 10);
}

static void laps_lose_nothing(void)
{
	struct perf_event_attr attr = attr_with();
	size_t size = 8 * getpagesize(), batch = size / 64 / 8, seen = 0;
	struct event event = open_ring(&attr, THIS_THREAD, ANY_CPU, size);

	for (int i = 0; i < 50; i++) {
		struct profile profile;

		event_enable(&event);
		spin_for(batch, cells);
		event_disable(&event);
		profile = collect(&event);
		expect(!(profile.flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)));
		seen += count_at(profile, cells);
	}
	expect_that(event.control->aux_head, >, 2 * size);
	expect_about(seen, 50 * batch);
}

static void reader_wakes_at_watermark(void)
{
	struct perf_event_attr attr = attr_with();
	struct pollfd ready = { .events = POLLIN };
	struct event event;

	attr.aux_watermark = getpagesize();
	event = open_ring(&attr, THIS_THREAD, ANY_CPU, 64 * getpagesize());
	ready.fd = event.fd;
	expect_eq(poll(&ready, 1, 0), 0);
	event_enable(&event);
	spin_for(getpagesize() / 16, cells);
	expect_that(event.control->aux_head, >=, getpagesize());
	expect_eq(poll(&ready, 1, 1000), 1);
}

static void full_ring_recovers(void)
{
	struct perf_event_attr attr = attr_with();
	size_t size = 4 * getpagesize();
	struct profile profile;
	struct event event;

	pin(cpu);
	event = open_ring(&attr, ANY_THREAD, cpu, size);
	event_enable(&event);
	for (int round = 0; round < 2; round++) {
		spin_for(size / 8, &cells[round]);
		profile = collect(&event);
		expect_eq(profile.flags, RING_FULL);
		expect(count_at(profile, &cells[round]));
		usleep(20000);
	}
}

static void short_slices_are_sampled(void)
{
	struct perf_event_attr attr = attr_with();
	struct event event;

	attr.sample_period = 16 * PERIOD;
	event = open_ring(&attr, THIS_THREAD, ANY_CPU, MIB);
	event_enable(&event);
	for (int i = 0; i < 200; i++) {
		spin_for(4, cells);
		nap();
	}
	event_disable(&event);
	expect_that(collect(&event).count, >=, 200 * 4 / 16 * 9 / 10);
}

static void thread_is_followed(void)
{
	struct perf_event_attr attr = attr_with();
	struct event event = open_ring(&attr, THIS_THREAD, ANY_CPU, MIB);

	event_enable(&event);
	for (int i = 0; i < 8; i++) {
		pin(nth_cpu(&cpus, i % CPU_COUNT(&cpus)));
		spin_for(200, cells);
	}
	event_disable(&event);
	expect_about(count_at(collect(&event), cells), 8 * 200);
}

static void snapshot_has_whole_records(void)
{
	struct perf_event_attr attr = attr_with();
	size_t size = 16 * getpagesize();
	uint8_t *copy = malloc(size);
	struct event event;

	expect(copy);
	expect_eq(event_open(&event, &attr, THIS_THREAD, ANY_CPU), 0);
	event_map(&event, 256 * KIB, size, true);
	for (int round = 0; round < 6; round++) {
		struct profile profile = {};
		size_t head;

		event_enable(&event);
		spin_for(size / 16 + 37 * round, &cells[round % 2]);
		event_disable(&event);

		expect_that(event.control->aux_head, >, size * (round + 1));
		head = event.control->aux_head % size;
		memcpy(mempcpy(copy, event.aux + head, size - head), event.aux, head);
		parse(&profile, copy, size);
		expect_that(profile.count, >=, size / 64 * 3 / 4);
		expect_about(count_at(profile, &cells[round % 2]), profile.count);
		expect_eq(count_at(profile, &cells[!(round % 2)]), 0);
	}
}

static void ring_goes_while_sampling(void)
{
	struct perf_event_attr attr = attr_with();
	struct event event = open_ring(&attr, THIS_THREAD, ANY_CPU, MIB);

	event_enable(&event);
	spin_for(100, cells);
	event_unmap(&event);
	spin_for(100, cells);
	nap();
	event_disable(&event);
	event_map(&event, 256 * KIB, MIB, false);
	event_enable(&event);
	spin_for(500, &cells[1]);
	event_disable(&event);
	expect_about(count_at(collect(&event), &cells[1]), 500);
}

static const char *online_file(void)
{
	return text("/sys/devices/system/cpu/cpu%d/online", cpu);
}

static void cpu_comes_back(void)
{
	const char *online = online_file();
	struct perf_event_attr attr = attr_with();
	struct event event = open_ring(&attr, ANY_THREAD, cpu, MIB);

	event_enable(&event);
	write_text(online, "0");
	write_text(online, "1");
	event_close(&event);

	pin(cpu);
	full_ring_recovers();
}

static void ring_comes_late(void)
{
	struct perf_event_attr attr = attr_with();
	struct event event;
	size_t seen = 0;

	pin(cpu);
	attr.disabled = 0;
	expect_eq(event_open(&event, &attr, ANY_THREAD, cpu), 0);
	event_map(&event, 0, 8 * getpagesize(), false);
	for (int tries = 0; tries < 1000 && !seen; tries++) {
		spin_for(100, cells);
		seen = count_at(collect(&event), cells);
	}
	expect(seen);
}

int main(void)
{
	begin_cases();
	require_spe();
	cpus = allowed_cpus();
	require(CPU_COUNT(&cpus) > 1, "two CPUs with SPE");
	run_case(laps_lose_nothing, "a reader that keeps up loses nothing");
	run_case(reader_wakes_at_watermark, "the reader wakes at the watermark");
	run_case(short_slices_are_sampled, "slices shorter than the period are sampled");
	run_case(thread_is_followed, "a thread is followed from CPU to CPU");
	run_case(snapshot_has_whole_records, "a snapshot has the latest records, whole");
	run_case(ring_goes_while_sampling, "the ring can be unmapped under a live event");
	for (int i = 0; i < 2; i++) {
		cpu = nth_cpu(&cpus, i);
		run_case(full_ring_recovers, "a full ring is flagged, and CPU %d goes on", cpu);
	}
	run_case(ring_comes_late, "an event that runs before it has a ring samples once it has");
	if (!access(online_file(), W_OK))
		run_case(cpu_comes_back, "a CPU that went offline while sampling samples again");
	finish_cases();
}
