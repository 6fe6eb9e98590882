/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_ROUTE_H
#define _TW_ROUTE_H

#include "path.h"

/* Far above any real topology. */
#define TW_MAX_HOPS 32

struct tw_route {
	unsigned int length;
	unsigned int nr_hops;
	struct tw_device *helper;
	struct tw_hop hops[TW_MAX_HOPS];
};

int tw_route_build(struct tw_route *route, struct tw_device *sink);
bool tw_hops_include(const struct tw_hop *hops, unsigned int count, const struct tw_device *device);
bool tw_link_is_static(const struct tw_device *device);

#endif
