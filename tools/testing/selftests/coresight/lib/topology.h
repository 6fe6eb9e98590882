/* SPDX-License-Identifier: GPL-2.0 */
/* The machine's CPUs and sinks, worked out from the connections in sysfs. */
#ifndef SELFTESTS_TOPOLOGY_H
#define SELFTESTS_TOPOLOGY_H

#include <stdint.h>

#include "lib/event.h"
#include "lib/case.h"
#include "lib/task.h"

#define PMU	"cs_etm"
#define DEVICES "/sys/bus/coresight/devices/"

#define NR_IDS 111
#define ID_END 0x70

/**
 * struct sink - a sink
 * @name: on the bus
 * @id: by which an event names it
 * @kind: the later, the better a default it is
 * @reached_by: the CPUs with a way to it
 * @default_of: the CPUs that should use it when no sink is named
 */
struct sink {
	const char *name;
	uint32_t id;
	enum {
		ETF,
		ETR,
		TRBE
	} kind;
	cpu_set_t reached_by;
	cpu_set_t default_of;
};

extern struct sink *sinks;
extern unsigned int nr_sinks;

/* Those that the test may run on. */
extern cpu_set_t cpus;

/* Fails unless every CPU reaches a sink. */
void topology_read(void);
const struct sink *default_sink(int cpu);

/* The default sink of the most CPUs. */
const struct sink *busiest_sink(void);

const char *source_name(int cpu);
char *source_file(int cpu, const char *name);
char *sink_file(const struct sink *sink, const char *name);

#endif
