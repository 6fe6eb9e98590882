// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "profile.h"

#define ADDRESS_MASK ((1ULL << 56) - 1)

const char *const pmu = "arm_spe_0";

bool pmu_has(const char *file)
{
	return exists(text(PMUS "%s/%s", pmu, file));
}

void require_spe(void)
{
	cpu_set_t cpus = {};
	char *list;

	require(pmu_has("type"), "SPE");
	list = read_text(text(PMUS "%s/cpumask", pmu));
	do {
		long first = strtol(list, &list, 10);
		long last = *list == '-' ? strtol(list + 1, &list, 10) : first;

		while (first <= last)
			CPU_SET(first++, &cpus);
	} while (*list++ == ',');
	allow_cpus(&cpus);
}

struct perf_event_attr spe_attr(struct options options)
{
	struct perf_event_attr attr = event_attr(pmu);

	attr.sample_period = PERIOD;
	for (const char **name = options.names; *name; name++)
		event_set(&attr, pmu, *name, 1);
	return attr;
}

struct event open_ring(const struct perf_event_attr *attr, pid_t thread, int cpu, size_t size)
{
	struct event event;

	expect_eq(event_open(&event, attr, thread, cpu), 0);
	event_map(&event, 256 * KIB, size, false);
	return event;
}

static void apply(struct sample *sample, uint8_t header, uint64_t payload)
{
	if (header == 0xb0) {
		expect(!sample->pc);
		sample->pc = payload & ADDRESS_MASK;
		sample->el = payload >> 61 & 3;
	} else if (header == 0xb2) {
		sample->virtual = payload & ADDRESS_MASK;
	} else if (header == 0xb3) {
		sample->physical = payload & ADDRESS_MASK;
	} else if (header == 0x98) {
		sample->latency = payload;
	} else if (header == 0x71) {
		sample->time = payload;
	} else if ((header & 0xfc) == 0x64) {
		sample->thread = payload;
	} else if ((header & 0xfc) == 0x48) {
		sample->class = header & 3;
		sample->store = sample->class == OP_MEMORY && (payload & 1);
	} else if ((header & 0xcf) == 0x42) {
		sample->events = payload;
	} else if ((header & 0xcf) == 0x43) {
		sample->source = payload;
	} else if (header > 1 && (header & 0xf8) != 0xb0 && (header & 0xf8) != 0x98) {
		fail("no packet has the header %#x", header);
	}
}

void parse(struct profile *profile, const uint8_t *data, size_t size)
{
	static const struct sample blank = { .thread = -1, .source = -1 };
	struct sample sample = blank;

	/* No record is shorter than its PC. */
	profile->samples = calloc(size / 9 + 1, sizeof(sample));
	expect(profile->samples);
	for (size_t at = 0; at < size;) {
		bool extended = (data[at] & 0xfc) == 0x20 && at + 1 < size;
		uint8_t header = data[at += extended];
		size_t length = header < 0x40 ? 0 : 1 << (header >> 4 & 3);
		uint64_t payload = 0;

		expect_that(++at + length, <=, size);
		memcpy(&payload, data + at, length);
		at += length;
		if (!extended)
			apply(&sample, header, payload);
		if (header == 0x01 || header == 0x71) {
			expect(sample.pc);
			profile->samples[profile->count++] = sample;
			sample = blank;
		}
	}
	expect(!sample.pc);
}

struct profile collect(const struct event *event)
{
	struct perf_event_mmap_page *control = event->control;
	uint64_t head = __atomic_load_n(&control->aux_head, __ATOMIC_ACQUIRE);
	size_t size = head - control->aux_tail;
	uint8_t *data = malloc(size + 1);
	struct profile profile = {};
	union record record;

	expect(data);
	for (size_t i = 0; i < size; i++)
		data[i] = event->aux[(control->aux_tail + i) & (control->aux_size - 1)];
	for (uint64_t end = event_head(event); event_next(event, end, &record);)
		if (record.header.type == PERF_RECORD_AUX)
			profile.flags |= record.aux.flags;
	parse(&profile, data, size);
	free(data);
	__atomic_store_n(&control->aux_tail, head, __ATOMIC_RELEASE);
	return profile;
}

struct profile profile_of(const struct perf_event_attr *attr, void (*work)(void))
{
	struct event event = open_ring(attr, THIS_THREAD, ANY_CPU, 2 * MIB);
	struct profile profile;

	event_enable(&event);
	work();
	event_disable(&event);
	profile = collect(&event);
	event_close(&event);
	return profile;
}
