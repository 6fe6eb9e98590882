/* SPDX-License-Identifier: GPL-2.0 */
/* Records with SPE and reads the records, with no help from perf or the tool. */
#ifndef SELFTESTS_SPE_PROFILE_H
#define SELFTESTS_SPE_PROFILE_H

#include <stddef.h>

#include "lib/event.h"
#include "lib/files.h"
#include "lib/case.h"
#include "lib/task.h"

#define PERIOD 1024

#define EVENT_RETIRED	(1 << 1)
#define EVENT_L1_REFILL (1 << 3)

enum op_class {
	OP_OTHER,
	OP_MEMORY,
	OP_BRANCH
};

/* What a record lacks is zero, or -1 where zero has a meaning. */
struct sample {
	uint64_t pc, virtual, physical, time, events;
	unsigned int el, latency;
	enum op_class class;
	bool store;
	long thread, source;
};

struct profile {
	struct sample *samples;
	size_t count;
	uint64_t flags; /* of all AUX records together */
};

#define for_each_sample(sample, profile)                \
	for (struct sample *sample = (profile).samples; \
	     sample < (profile).samples + (profile).count; sample++)

/* Ends the test unless the machine has SPE, else narrows it to the CPUs of this PMU. */
extern const char *const pmu;
void require_spe(void);
bool pmu_has(const char *file);

struct options {
	const char *names[4];
};

/* For user space, with up to three options set to 1. */
#define attr_with(...) spe_attr((struct options){ { __VA_ARGS__ } })
struct perf_event_attr spe_attr(struct options options);

struct event open_ring(const struct perf_event_attr *attr, pid_t thread, int cpu, size_t size);

/* Takes all that is new in the ring. A damaged record fails the test. */
struct profile collect(const struct event *event);
void parse(struct profile *profile, const uint8_t *data, size_t size);

/* Profiles this thread while it calls @work. */
struct profile profile_of(const struct perf_event_attr *attr, void (*work)(void));

#endif
