/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_DEVICE_H
#define _TW_DEVICE_H

#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/tracewell/coresight.h>

/* Guards the graph, the trace-ID maps, and the lifetimes of sessions and paths. */
extern struct mutex tw_mutex;

extern tw_bus_type tw_bus;

/**
 * struct tw_connection - a trace bus from an output port to another device's input port
 * @from: the device that has the output
 * @port: the output
 * @remote: firmware's node for the other device; NULL leads to the CPU's own sink
 * @remote_port: the input
 * @to: the other device, while it is registered
 * @leaving: running paths that need @port open
 * @arriving: running paths that need @remote_port open
 */
struct tw_connection {
	struct tw_device *from;
	u32 port;
	struct fwnode_handle *remote;
	u32 remote_port;
	struct tw_device *to;
	unsigned int leaving;
	unsigned int arriving;
};

struct tw_ports {
	u32 inputs;
	u32 outputs;
};

/**
 * struct tw_device - a component on the coresight bus
 * @dev: its place in the driver model
 * @component: what its driver said of it
 * @node: in the graph's list
 * @outputs: its connections
 * @nr_outputs: how many
 * @search: scratch space of tw_graph_search()
 * @pins: paths through it; it stays registered while there are any
 * @exclusive: those belong to an exclusive recording
 * @hold_lock: guards @holder and @holds
 * @holder: the session whose trace passes through it now
 * @holds: that session's running paths
 * @rests_until: after it has failed, no path tries it before this time in jiffies
 * @claimed: its hardware is ours; guarded by the run lock of the holder's sink
 * @open: a link's open ports; likewise
 * @needed: those of them that running paths use; likewise
 * @ids: a sink's trace IDs
 * @sessions: a sink's sessions
 * @run_lock: a sink's; serializes starting and stopping paths to it
 * @bytes: that a sink has delivered
 * @wraps: times that it wrapped or filled
 * @holes: marked in its recordings
 * @sink_id: what perf calls a sink
 * @sink_attr: publishes @sink_id
 * @capture: state of capture through sysfs
 */
struct tw_device {
	struct device dev;
	struct tw_component component;

	struct list_head node;
	struct tw_connection *outputs;
	unsigned int nr_outputs;
	struct {
		struct list_head queue;
		struct tw_connection *via;
		unsigned int depth;
	} search;
	unsigned int pins;
	bool exclusive;

	raw_spinlock_t hold_lock;
	struct tw_session *holder;
	unsigned int holds;
	u64 rests_until;
	bool claimed;
	struct tw_ports open;
	struct tw_ports needed;

	struct tw_id_map *ids;
	struct list_head sessions;
	raw_spinlock_t run_lock;
	atomic64_t bytes;
	atomic64_t wraps;
	atomic64_t holes;

	u32 sink_id;
	struct device_attribute sink_attr;
	struct tw_capture *capture;
};

#define to_tw_device(ptr) container_of(ptr, struct tw_device, dev)

static inline const char *tw_name(const struct tw_device *device)
{
	return dev_name(&device->dev);
}

static inline bool tw_is_cpu_sink(const struct tw_device *device)
{
	return device->component.rank == TW_SINK_CPU;
}

/* One step of registration. A failed @add leaves nothing behind, and @remove may be NULL. */
struct tw_step {
	int (*add)(struct tw_device *device);
	void (*remove)(struct tw_device *device);
};

struct tw_device *tw_device_create(struct device *parent, const struct tw_component *component,
				   const struct tw_step *steps);
void tw_device_destroy(struct tw_device *device, const struct tw_step *steps);

int tw_device_add_ids(struct tw_device *device);
int tw_device_add(struct tw_device *device);
void tw_device_del(struct tw_device *device);

int tw_power_up(struct device *parent);
void tw_power_down(struct device *parent);

int tw_device_pin(struct tw_device *device);
void tw_device_unpin(struct tw_device *device);
void tw_device_wait_unpinned(struct tw_device *device);

#endif
