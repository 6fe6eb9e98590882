// SPDX-License-Identifier: GPL-2.0
/* Connects devices as they come and go, in any order, and finds ways between them. */
#include <kunit/visibility.h>
#include <linux/percpu.h>
#include <linux/property.h>
#include <linux/slab.h>
#include <linux/stringhash.h>

#include "graph.h"

static LIST_HEAD(tw_devices);
static DEFINE_PER_CPU(struct tw_device *, tw_sources);

DEFINE_MUTEX(tw_mutex);
EXPORT_SYMBOL_IF_KUNIT(tw_mutex);

int tw_graph_add_output(struct tw_device *device, u32 port, struct fwnode_handle *remote,
			u32 remote_port)
{
	struct tw_connection *outputs = krealloc_array(device->outputs, device->nr_outputs + 1,
						       sizeof(*outputs), GFP_KERNEL);

	if (!outputs)
		return -ENOMEM;
	outputs[device->nr_outputs++] =
		(struct tw_connection){ device, port, fwnode_handle_get(remote), remote_port };
	device->outputs = outputs;
	return 0;
}

/* Firmware does not describe the way to a per-CPU sink, so it gets the source's next port. */
int tw_graph_add_cpu_output(struct tw_device *source)
{
	u32 port = 0;

	for (unsigned int i = 0; i < source->nr_outputs; i++)
		port = max(port, source->outputs[i].port + 1);
	return tw_graph_add_output(source, port, NULL, 0);
}

void tw_graph_free_outputs(struct tw_device *device)
{
	for (unsigned int i = 0; i < device->nr_outputs; i++)
		fwnode_handle_put(device->outputs[i].remote);
	kfree(device->outputs);
}

/* Walks the connections that leave or reach @device, from NULL to NULL. */
struct tw_connection *tw_graph_next_connection(const struct tw_device *device,
					       struct tw_connection *last)
{
	struct tw_device *from = last ? last->from :
					list_first_entry(&tw_devices, struct tw_device, node);
	unsigned int i = last ? last - from->outputs + 1 : 0;

	for (; &from->node != &tw_devices; from = list_next_entry(from, node), i = 0)
		for (; i < from->nr_outputs; i++)
			if (from->outputs[i].to &&
			    (from == device || from->outputs[i].to == device))
				return &from->outputs[i];
	return NULL;
}

static bool tw_graph_ports_exist(const struct tw_connection *output, const struct tw_device *to)
{
	const struct tw_component *src = &output->from->component, *dest = &to->component;

	if (dest->source || src->helper)
		return false;
	return (!src->link || output->port < src->nr_outputs) &&
	       (!dest->link || output->remote_port < dest->nr_inputs);
}

static bool tw_graph_ports_are_free(const struct tw_connection *output, const struct tw_device *to)
{
	struct tw_connection *old = NULL;

	for (unsigned int i = 0; i < output->from->nr_outputs; i++)
		if (output->from->outputs[i].to && output->from->outputs[i].port == output->port)
			return false;
	while ((old = tw_graph_next_connection(to, old)))
		if (old->to == to && old->remote_port == output->remote_port)
			return false;
	return true;
}

static bool tw_graph_leads_to(const struct tw_connection *output, const struct tw_device *to)
{
	if (output->remote)
		return output->remote == dev_fwnode(to->dev.parent);
	return tw_sink_has(to, TW_SINK_PER_CPU) && to->component.cpu == output->from->component.cpu;
}

static void tw_graph_connect(struct tw_device *from, struct tw_device *to)
{
	for (unsigned int i = 0; i < from->nr_outputs; i++) {
		struct tw_connection *output = &from->outputs[i];

		if (!tw_graph_leads_to(output, to))
			continue;
		if (tw_graph_ports_exist(output, to) && tw_graph_ports_are_free(output, to))
			output->to = to;
		else
			dev_warn(
				&from->dev,
				"firmware joins out:%u to in:%u of %s, but a port is missing or used twice\n",
				output->port, output->remote_port, tw_name(to));
	}
}

/* A trace ID's mark has room only for the lower half. */
static bool tw_graph_sink_id_is_taken(u16 half)
{
	const struct tw_device *device;

	list_for_each_entry(device, &tw_devices, node)
		if (device->component.sink && (u16)device->sink_id == half)
			return true;
	return false;
}

/* The ID is the same from boot to boot where it can be. perf reserves 0 and all ones. */
static u32 tw_graph_new_sink_id(const struct tw_device *sink)
{
	u32 id = full_name_hash(NULL, tw_name(sink), strlen(tw_name(sink)));

	while (!id || id == U32_MAX || tw_graph_sink_id_is_taken(id))
		id++;
	return id;
}

int tw_graph_add(struct tw_device *device)
{
	const struct tw_component *component = &device->component;
	struct tw_device *other;

	guard(mutex)(&tw_mutex);
	if (component->source && tw_graph_source(component->cpu))
		return -EEXIST;
	if (component->source)
		per_cpu(tw_sources, component->cpu) = device;
	if (component->sink)
		device->sink_id = tw_graph_new_sink_id(device);
	INIT_LIST_HEAD(&device->search.queue);
	list_add_tail(&device->node, &tw_devices);
	list_for_each_entry(other, &tw_devices, node) {
		if (other == device)
			break;
		tw_graph_connect(device, other);
		tw_graph_connect(other, device);
	}
	return 0;
}

/* No new path will lead through the device, but old ones still do. */
void tw_graph_remove(struct tw_device *device)
{
	struct tw_connection *connection = NULL;

	guard(mutex)(&tw_mutex);
	while ((connection = tw_graph_next_connection(device, connection)))
		connection->to = NULL;
	list_del(&device->node);
	if (device->component.source)
		per_cpu(tw_sources, device->component.cpu) = NULL;
}

struct tw_device *tw_graph_source(unsigned int cpu)
{
	lockdep_assert_held(&tw_mutex);
	return per_cpu(tw_sources, cpu);
}

struct tw_device *tw_graph_sink(u32 sink_id)
{
	struct tw_device *device;

	lockdep_assert_held(&tw_mutex);
	list_for_each_entry(device, &tw_devices, node)
		if (device->component.sink && device->sink_id == sink_id)
			return device;
	return NULL;
}

static void tw_graph_queue_outputs(struct tw_device *device, struct list_head *queue)
{
	for (unsigned int i = 0; i < device->nr_outputs; i++) {
		struct tw_device *next = device->outputs[i].to;

		/* Devices stay queued until the search ends, since real graphs have loops. */
		if (!next || !list_empty(&next->search.queue))
			continue;
		next->search.via = &device->outputs[i];
		next->search.depth = device->search.depth + 1;
		list_add_tail(&next->search.queue, queue);
	}
}

/* A breadth-first search: queues the devices that trace from @start can reach, the nearest first. */
static void tw_graph_begin_search(struct tw_device *start, struct list_head *queue)
{
	struct tw_device *device;

	lockdep_assert_held(&tw_mutex);
	start->search.depth = 0;
	list_add(&start->search.queue, queue);
	list_for_each_entry(device, queue, search.queue)
		if (!device->component.sink || device->component.link)
			tw_graph_queue_outputs(device, queue);
}

static void tw_graph_end_search(struct list_head *queue)
{
	while (!list_empty(queue))
		list_del_init(queue->next);
}

bool tw_graph_reaches(struct tw_device *source, const struct tw_device *device)
{
	LIST_HEAD(queue);
	bool reached;

	tw_graph_begin_search(source, &queue);
	reached = !list_empty(&device->search.queue);
	tw_graph_end_search(&queue);
	return reached;
}

/* Returns a block that firmware has put behind @device, and that is not on the bus; or NULL. */
struct fwnode_handle *tw_graph_undriven_after(const struct tw_device *device)
{
	for (unsigned int i = 0; i < device->nr_outputs; i++)
		if (device->outputs[i].remote && !device->outputs[i].to)
			return device->outputs[i].remote;
	return NULL;
}

/* What follows a sink that is no link is its helper, without which it may store nothing. */
static bool tw_graph_is_usable_sink(const struct tw_device *device)
{
	return device->component.sink &&
	       (device->component.link || !tw_graph_undriven_after(device));
}

/**
 * tw_graph_explain() - say what may keep a source from a sink
 * @source: where to start
 * @sink: the one that was asked for, or NULL
 * @text: gets words that follow "reaches no sink", or none
 * @size: of @text
 *
 * Of the blocks with no driver that its trace leads to, this names a sink's helper or else the farthest.
 */
void tw_graph_explain(struct tw_device *source, const struct tw_device *sink, char *text,
		      size_t size)
{
	struct tw_device *device, *last = NULL;
	LIST_HEAD(queue);

	tw_graph_begin_search(source, &queue);
	list_for_each_entry(device, &queue, search.queue)
		if (tw_graph_undriven_after(device) &&
		    (!last || device == sink || !last->component.sink || last->component.link))
			last = device;
	tw_graph_end_search(&queue);
	*text = 0;
	if (last)
		snprintf(text, size, ", and no driver has %pfw, which follows %s",
			 tw_graph_undriven_after(last), tw_name(last));
}

/**
 * tw_graph_search() - find the nearest of the best sinks that a source reaches
 * @source: where to start
 * @rank: judges each sink
 * @arg: for @rank
 *
 * Return: the sink or NULL. From it, search.via leads back to @source in search.depth steps.
 */
struct tw_device *tw_graph_search(struct tw_device *source, tw_rank_t rank, const void *arg)
{
	struct tw_device *device, *best = NULL;
	unsigned int best_rank = 0;
	LIST_HEAD(queue);

	tw_graph_begin_search(source, &queue);
	list_for_each_entry(device, &queue, search.queue) {
		if (tw_graph_is_usable_sink(device) && rank(device, arg) > best_rank) {
			best_rank = rank(device, arg);
			best = device;
		}
	}
	tw_graph_end_search(&queue);
	return best;
}

unsigned int tw_rank_default(const struct tw_device *sink, const void *arg)
{
	return sink->component.rank;
}
EXPORT_SYMBOL_IF_KUNIT(tw_rank_default);

unsigned int tw_rank_only(const struct tw_device *sink, const void *arg)
{
	return sink == arg;
}
EXPORT_SYMBOL_IF_KUNIT(tw_rank_only);
