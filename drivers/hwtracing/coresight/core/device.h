/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_DEVICE_H
#define _TW_DEVICE_H

#include <linux/spinlock.h>
#include <linux/tracewell/coresight.h>
#include <linux/workqueue.h>

/**
 * struct tw_connection - a trace bus from an output port to another device's input port
 * @from: the device that has the output
 * @port: the output
 * @remote: firmware's node for the other device; NULL leads to the CPU's per-CPU sink
 * @remote_port: the input
 * @to: the other device, while it is registered
 * @leaving: enabled paths that need @port open
 * @arriving: enabled paths that need @remote_port open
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
 * struct tw_request - a session's request for a turn on a device
 * @ticket: the session's, or 0 for no request
 * @user: who owns the session
 * @lapses: when it ends unless it is repeated, in nanoseconds
 */
struct tw_request {
	u64 ticket;
	uid_t user;
	u64 lapses;
};

/**
 * struct tw_device - a component on the coresight bus
 * @dev: its place in the driver model
 * @component: what its driver said of it
 * @rcu: an interrupt handler may still have a sink's handle
 * @node: in the graph's list
 * @outputs: its connections
 * @nr_outputs: how many
 * @search: scratch space of tw_graph_search()
 * @pins: the paths through it; it stays registered and powered while there are any
 * @exclusive: the newest of those belongs to an exclusive recording
 * @hold_lock: guards the next four, except in a source
 * @holder: the session whose trace passes through it now; with no @holds, the last that did
 * @holds: that session's enabled paths, and those that it is about to enable again. Only the
 *	first needs the lock.
 * @request: of the session whose turn is next
 * @turn_end: when @holder must leave the device to that one, if it takes turns
 * @backoff: how long it was left alone after its last failure, in jiffies
 * @backoff_end: no path tries it before this time in jiffies, unless that is 0
 * @claimed: its hardware is ours. The run lock of the holder's sink guards this and the next three.
 * @helping: a helper is enabled
 * @open: a link's open ports
 * @needed: those of them that enabled paths use
 * @ids: a sink's trace IDs
 * @sink_id: a sink's number in perf's events and records
 * @sessions: a sink's sessions
 * @run_lock: a sink's; serializes enabling and disabling the paths to it
 * @late_path: the path that a sink keeps for as long as it has failed to stop
 * @late_work: asks that sink again
 * @bytes: that a sink has delivered
 * @wraps: how often it wrapped or filled
 * @holes: how many were marked in its recordings
 */
struct tw_device {
	struct device dev;
	struct tw_component component;
	struct rcu_head rcu;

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
	atomic_t holds;
	struct tw_request request;
	u64 turn_end;
	unsigned long backoff;
	u64 backoff_end;
	bool claimed;
	bool helping;
	struct tw_ports open;
	struct tw_ports needed;

	struct tw_id_map *ids;
	u32 sink_id;
	struct list_head sessions;
	raw_spinlock_t run_lock;
	struct tw_path *late_path;
	struct delayed_work late_work;
	atomic64_t bytes;
	atomic64_t wraps;
	atomic64_t holes;
};

#define to_tw_device(ptr) container_of(ptr, struct tw_device, dev)

static inline const char *tw_name(const struct tw_device *device)
{
	return dev_name(&device->dev);
}

static inline bool tw_sink_has(const struct tw_device *sink, enum tw_sink_cap cap)
{
	return sink->component.caps & cap;
}

#endif
