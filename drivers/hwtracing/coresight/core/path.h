/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_PATH_H
#define _TW_PATH_H

#include <linux/refcount.h>

#include "graph.h"
#include "session.h"

struct tw_hop {
	struct tw_device *device;
	struct tw_connection *out;
};

/**
 * struct tw_path - a recording's way from a source to a sink
 * @node: in the list of all paths
 * @refs: its creator, and whoever else needs its sink to stay
 * @session: the recording, on that sink
 * @helper: the sink's helper, or NULL
 * @trace_id: what the source's CPU is called on the sink
 * @forks: a static replicator copies its trace, so its links cannot stay open between runs
 * @asleep: it is enabled, but has left its links while its CPU is in deep idle
 * @length: the first @length hops lead from the source to the sink
 * @nr_hops: the rest are @helper, and the side branches: links and trace ports that also get its trace
 * @hops: each pins its device
 */
struct tw_path {
	struct list_head node;
	refcount_t refs;
	struct tw_session *session;
	struct tw_device *helper;
	u8 trace_id;
	bool forks;
	bool asleep;
	unsigned int length;
	unsigned int nr_hops;
	struct tw_hop hops[];
};

/* The device that a path could not have, and who has it. These are copies, since both may soon go. */
struct tw_conflict {
	char device[24];
	char holder[TW_OWNER_NAME_SIZE];
};

/**
 * struct tw_target - where a sink is to leave its trace. The session's first enabled path decides.
 * @window: part of the client's own memory, or NULL for one of the session's buffers
 * @watermark: the most that one of those should hold when it is emptied
 * @takes_turns: leave the devices to a session whose turn it is, even if they are free
 */
struct tw_target {
	struct tw_buffer *window;
	size_t watermark;
	bool takes_turns;
};

static inline struct tw_device *tw_path_source(const struct tw_path *path)
{
	return path->hops[0].device;
}

static inline unsigned int tw_path_cpu(const struct tw_path *path)
{
	return tw_path_source(path)->component.cpu;
}

static inline struct tw_device *tw_path_sink(const struct tw_path *path)
{
	return path->session->sink;
}

static inline struct tw_path *tw_path_get(struct tw_path *path)
{
	refcount_inc(&path->refs);
	return path;
}

/* Whether the source must be restarted as KVM enters and leaves a guest. */
static inline bool tw_path_needs_guest_restart(const struct tw_path *path,
					       const struct tw_config *config)
{
	const struct tw_component *source = &tw_path_source(path)->component;

	return !tw_sink_has(tw_path_sink(path), TW_SINK_STOPPED_BY_KVM) &&
	       source->source->needs_guest_restart(source->priv, config);
}

/* These need tw_mutex. */
struct tw_path *tw_path_create(struct tw_device *source, tw_rank_t rank, const void *arg,
			       const struct tw_owner *owner, struct tw_conflict *conflict);
void tw_path_put(struct tw_path *path);
const struct tw_path *tw_path_next(const struct tw_path *path);
bool tw_path_in_demand(void);

/* @notify runs under tw_mutex when tw_path_in_demand() has changed. */
void tw_path_notify_demand(void (*notify)(void));

/*
 * These two run on the source's CPU, under the run lock of the sink. The client takes that lock, so
 * that it can keep its own state in step.
 */
int tw_path_enable(struct tw_path *path, const struct tw_target *target,
		   struct tw_conflict *conflict);
struct tw_buffer *tw_path_disable(struct tw_path *path);

/* These run on the source's CPU with interrupts off, for a path that is enabled. */
int tw_path_start_source(struct tw_path *path, struct tw_config *config);
void tw_path_stop_source(struct tw_path *path, struct tw_config *config);
void tw_path_sleep(struct tw_path *path);
void tw_path_wake(struct tw_path *path);
struct tw_buffer *tw_path_halt_sink(struct tw_path *path);

/* So does the first of these. Between them, no other session gets the devices even if it is disabled. */
void tw_path_retain(const struct tw_path *path);
void tw_path_release(const struct tw_path *path);

/* For the bus. */
void tw_path_init_device(struct tw_device *device);
void tw_path_wait_unpinned(struct tw_device *device);
void tw_path_set_suspended(bool suspended);
int tw_power_up(struct device *parent);

#endif
