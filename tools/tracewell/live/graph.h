/* SPDX-License-Identifier: GPL-2.0 */
/* How the devices on the CoreSight bus connect, whichever drivers put them there. */
#ifndef TRACEWELL_LIVE_GRAPH_H
#define TRACEWELL_LIVE_GRAPH_H

#include "base/cpus.h"

/* The drivers prefer the later ones. */
enum sink_rank {
	NO_SINK,
	SINK_SRAM,
	SINK_MEMORY,
	SINK_OF_CPU,
};

struct wire {
	struct device *to;
	int port, to_port; /* either may be UNKNOWN */
};

struct device {
	char *name;
	const char *kind;
	enum sink_rank rank;
	char *undriven; /* a block that follows it and has no driver, or "" */
	int cpu; /* of a trace unit, else UNKNOWN */
	struct device *default_sink; /* of a trace unit, if it reaches one */
	DECLARE_VEC(struct wire) outputs;
};

struct graph {
	DECLARE_VEC(struct device) devices; /* in natural order */
};

struct graph graph_read(void);
void graph_free(struct graph *graph);

#endif
