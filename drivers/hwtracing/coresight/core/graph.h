/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_GRAPH_H
#define _TW_GRAPH_H

#include <linux/mutex.h>

#include "device.h"

/*
 * Guards the graph, the trace-ID maps, and the lifetimes of sessions and paths. Mapping an AUX buffer
 * takes it inside mmap_lock, so its holder must not touch user memory, or add or remove sysfs files.
 */
extern struct mutex tw_mutex;

#define TW_EXPLANATION_SIZE 128

/* How well a sink suits a search: the highest wins, and 0 rules it out. */
typedef unsigned int (*tw_rank_t)(const struct tw_device *sink, const void *arg);

/* These build a device's outputs before it is added, and free them once it has been removed. */
int tw_graph_add_output(struct tw_device *device, u32 port, struct fwnode_handle *remote,
			u32 remote_port);
int tw_graph_add_cpu_output(struct tw_device *source);
void tw_graph_free_outputs(struct tw_device *device);

/* The caller serializes these three, so that the walk needs no tw_mutex. */
int tw_graph_add(struct tw_device *device);
void tw_graph_remove(struct tw_device *device);
struct tw_connection *tw_graph_next_connection(const struct tw_device *device,
					       struct tw_connection *last);

/* These need tw_mutex, and what they return is good while it is held. */
struct tw_device *tw_graph_source(unsigned int cpu);
struct tw_device *tw_graph_sink(u32 sink_id);
bool tw_graph_reaches(struct tw_device *source, const struct tw_device *device);
struct fwnode_handle *tw_graph_undriven_after(const struct tw_device *device);
void tw_graph_explain(struct tw_device *source, const struct tw_device *sink, char *text,
		      size_t size);
struct tw_device *tw_graph_search(struct tw_device *source, tw_rank_t rank, const void *arg);

unsigned int tw_rank_default(const struct tw_device *sink, const void *arg);
unsigned int tw_rank_only(const struct tw_device *sink, const void *arg);

#endif
