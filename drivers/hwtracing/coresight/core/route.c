// SPDX-License-Identifier: GPL-2.0
/* Which devices a path needs: those from its source to its sink, and any that its trace spills into. */
#include "route.h"

bool tw_hops_include(const struct tw_hop *hops, unsigned int count, const struct tw_device *device)
{
	while (count--)
		if (hops[count].device == device)
			return true;
	return false;
}

bool tw_link_is_static(const struct tw_device *device)
{
	const struct tw_component *component = &device->component;

	return !component->source && !component->link && !component->sink && !component->helper &&
	       !component->stop_port;
}

/* A static link always passes trace on, a replicator does after a reset, and a TNOC while in use. */
static bool tw_link_passes_by_default(const struct tw_device *device)
{
	const struct tw_component *component = &device->component;

	return tw_link_is_static(device) || component->inputs_stay_open ||
	       (component->link && !component->sink && component->nr_inputs == 1);
}

/*
 * A static replicator copies trace to all its outputs. A static funnel behind one would mix it into
 * another recording, and a trace port would hold it up. So a path must hold those too.
 */
static int tw_route_add_side_branches(struct tw_route *route)
{
	for (unsigned int hop = 0; hop < route->nr_hops; hop++) {
		struct tw_device *device = route->hops[hop].device;
		bool copies = hop < route->length ? tw_link_is_static(device) :
						    tw_link_passes_by_default(device);

		for (unsigned int i = 0; copies && i < device->nr_outputs; i++) {
			struct tw_device *next = device->outputs[i].to;

			if (!next ||
			    !(tw_link_passes_by_default(next) || next->component.stop_port) ||
			    tw_hops_include(route->hops, route->nr_hops, next))
				continue;
			if (route->nr_hops == TW_MAX_HOPS)
				return -E2BIG;
			route->hops[route->nr_hops++] = (struct tw_hop){ .device = next };
		}
	}
	return 0;
}

/* Follows the last search of the graph from @sink back to its source. */
int tw_route_build(struct tw_route *route, struct tw_device *sink)
{
	struct tw_device *next = sink->nr_outputs ? sink->outputs[0].to : NULL;
	unsigned int hop = sink->search.depth;

	if (hop + 1 >= TW_MAX_HOPS)
		return -E2BIG;
	route->length = hop + 1;
	route->nr_hops = route->length;
	route->hops[hop] = (struct tw_hop){ .device = sink };
	for (; hop; hop--) {
		struct tw_connection *via = route->hops[hop].device->search.via;

		route->hops[hop - 1] = (struct tw_hop){ via->from, via };
	}
	route->helper = next && next->component.helper ? next : NULL;
	if (route->helper)
		route->hops[route->nr_hops++] = (struct tw_hop){ .device = route->helper };
	return tw_route_add_side_branches(route);
}
