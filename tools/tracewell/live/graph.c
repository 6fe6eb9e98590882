// SPDX-License-Identifier: GPL-2.0
#include "live/graph.h"
#include "live/sysfs.h"

static const struct {
	const char *prefix, *kind;
	enum sink_rank rank;
} kinds[] = {
	{ "etm", "source" },
	{ "ete", "source" },
	{ "funnel", "funnel" },
	{ "traceNoc", "funnel" },
	{ "replicator", "replicator" },
	{ "tmc_etb", "sink", SINK_SRAM },
	{ "tmc_etf", "sink", SINK_SRAM },
	{ "etb", "sink", SINK_SRAM },
	{ "tmc_etr", "sink", SINK_MEMORY },
	{ "ultra_smb", "sink", SINK_MEMORY },
	{ "trbe", "sink", SINK_OF_CPU },
	{ "", "other" },
};

static void graph_add_device(struct graph *graph, const char *path)
{
	struct device *device = vec_push(&graph->devices);
	size_t i = 0;

	device->name = xstrdup(lbasename(path));
	while (!starts_with(device->name, kinds[i].prefix))
		i++;
	device->kind = kinds[i].kind;
	device->rank = kinds[i].rank;
	device->cpu = (int)file_number(UNKNOWN, "%s/cpu", path);
	device->undriven = file_first_line("%s/undriven", path) ?: xstrdup("");
	/* An ETR cannot do without its helper. */
	if (*device->undriven && device->rank == SINK_MEMORY)
		device->rank = NO_SINK;
}

static int has_name(const void *name, const void *device)
{
	return strverscmp(name, ((const struct device *)device)->name);
}

static struct device *graph_find(const struct graph *graph, const char *name)
{
	return name ? bsearch(name, graph->devices.at, graph->devices.len, sizeof(struct device),
			      has_name) :
		      NULL;
}

static int port_of(const char *link)
{
	return (int)strtol(strrchr(link, ':') + 1, NULL, 10);
}

static void read_outputs(const struct graph *graph, struct device *device)
{
	scoped_paths links = files_matching(BUS_DEVICES "/%s/connections/out:*", device->name);
	scoped_string own_name = xasprintf("trbe%d", device->cpu);
	struct device *own = graph_find(graph, own_name);

	vec_for_each(link, &links) {
		scoped_string name = file_link_name("%s", *link);
		struct device *to = graph_find(graph, name);

		if (to)
			*vec_push(&device->outputs) = (struct wire){ to, port_of(*link), UNKNOWN };
		if (to == own)
			own = NULL;
	}
	/* The in-tree drivers make no link to a TRBE. */
	if (own)
		*vec_push(&device->outputs) = (struct wire){ own, UNKNOWN, UNKNOWN };
}

static void read_inputs(const struct graph *graph, const struct device *device)
{
	scoped_paths links = files_matching(BUS_DEVICES "/%s/connections/in:*", device->name);

	vec_for_each(link, &links) {
		scoped_string name = file_link_name("%s", *link);
		struct device *from = graph_find(graph, name);

		if (!from)
			continue;
		vec_for_each(wire, &from->outputs) {
			if (wire->to == device && wire->to_port == UNKNOWN) {
				wire->to_port = port_of(*link);
				break;
			}
		}
	}
}

/* As in the drivers: the highest-ranked sink that the source reaches, and of those the nearest. */
static struct device *default_sink(const struct graph *graph, struct device *source)
{
	struct device **queue = xcalloc(graph->devices.len + 1, sizeof(struct device *));
	bool *seen = xcalloc(graph->devices.len, sizeof(bool));
	struct device *best = source;
	size_t queued = 0;

	for (size_t next = 0; source; source = next < queued ? queue[next++] : NULL) {
		if (source->rank > best->rank)
			best = source;
		vec_for_each(wire, &source->outputs) {
			if (!seen[wire->to - graph->devices.at])
				queue[queued++] = wire->to;
			seen[wire->to - graph->devices.at] = true;
		}
	}
	free(queue);
	free(seen);
	return best->rank ? best : NULL;
}

struct graph graph_read(void)
{
	scoped_paths paths = files_matching(BUS_DEVICES "/*");
	struct graph graph = {};

	vec_for_each(path, &paths)
		graph_add_device(&graph, *path);
	vec_for_each(device, &graph.devices)
		read_outputs(&graph, device);
	vec_for_each(device, &graph.devices) {
		read_inputs(&graph, device);
		if (device->cpu != UNKNOWN)
			device->default_sink = default_sink(&graph, device);
	}
	return graph;
}

void graph_free(struct graph *graph)
{
	vec_for_each(device, &graph->devices) {
		free(device->name);
		free(device->undriven);
		free(device->outputs.at);
	}
	free(graph->devices.at);
}
