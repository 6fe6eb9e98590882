// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/files.h"
#include "topology.h"

struct sink *sinks;
unsigned int nr_sinks;
cpu_set_t cpus;

#define MOST_HOPS 32

struct choice {
	struct sink *sink;
	unsigned int distance;
};

char *source_file(int cpu, const char *name)
{
	return text(PMUS PMU "/cpu%d/%s", cpu, name);
}

const char *source_name(int cpu)
{
	return basename(realpath(source_file(cpu, "."), NULL));
}

char *sink_file(const struct sink *sink, const char *name)
{
	return text(DEVICES "%s/%s", sink->name, name);
}

static void read_sinks(void)
{
	glob_t files;

	if (glob(PMUS PMU "/sinks/*", 0, NULL, &files))
		fail("there is no sink; are the modules loaded?");
	nr_sinks = files.gl_pathc;
	sinks = calloc(nr_sinks, sizeof(*sinks));
	for (unsigned int i = 0; i < nr_sinks; i++) {
		sinks[i].name = basename(files.gl_pathv[i]);
		sinks[i].id = read_number(files.gl_pathv[i]);
		if (strstr(sinks[i].name, "trbe"))
			sinks[i].kind = TRBE;
		else if (strstr(sinks[i].name, "etr"))
			sinks[i].kind = ETR;
	}
}

static bool is_better(const struct sink *sink, unsigned int distance, const struct choice *best)
{
	if (!best->sink)
		return true;
	return sink->kind == best->sink->kind ? distance < best->distance :
						sink->kind > best->sink->kind;
}

static void follow(const char *link, int cpu, unsigned int distance, struct choice *best)
{
	char target[PATH_MAX] = {};
	const char *device;
	glob_t outputs;

	if (readlink(link, target, sizeof(target) - 1) < 0)
		fail("%s: %m", link);
	device = basename(target);
	for (struct sink *sink = sinks; sink < sinks + nr_sinks; sink++) {
		if (strcmp(sink->name, device))
			continue;
		CPU_SET(cpu, &sink->reached_by);
		if (is_better(sink, distance, best))
			*best = (struct choice){ sink, distance };
	}
	/* Firmware may describe a loop. */
	if (distance > MOST_HOPS ||
	    glob(text(DEVICES "%s/connections/out:*", device), 0, NULL, &outputs))
		return;
	for (size_t i = 0; i < outputs.gl_pathc; i++)
		follow(outputs.gl_pathv[i], cpu, distance + 1, best);
	globfree(&outputs);
}

void topology_read(void)
{
	cpus = allowed_cpus();
	read_sinks();
	for_each_cpu(cpu, &cpus) {
		struct choice best = {};

		if (exists(source_file(cpu, "stand_in")))
			fail("CPU %d has no working ETM; leave it out with taskset", cpu);
		follow(text(PMUS PMU "/cpu%d", cpu), cpu, 0, &best);
		if (!best.sink)
			fail("CPU %d reaches no sink", cpu);
		CPU_SET(cpu, &best.sink->default_of);
	}
}

const struct sink *default_sink(int cpu)
{
	const struct sink *sink = sinks;

	while (!CPU_ISSET(cpu, &sink->default_of))
		sink++;
	return sink;
}

const struct sink *busiest_sink(void)
{
	const struct sink *best = sinks;

	for (const struct sink *sink = sinks; sink < sinks + nr_sinks; sink++)
		if (CPU_COUNT(&sink->default_of) > CPU_COUNT(&best->default_of))
			best = sink;
	return best;
}
