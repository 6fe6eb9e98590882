/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_CAPTURE_H
#define _TW_CAPTURE_H

#include <linux/miscdevice.h>

#include "../core/bus.h"
#include "../core/guest.h"
#include "../core/trace-id.h"
#include "source.h"

/* Guards every struct tw_capture. Nests inside the CPU hotplug lock, and outside tw_mutex. */
extern struct mutex tw_capture_mutex;

/* Which CPU sent a trace ID, and with which options. */
struct tw_capture_ids {
	struct {
		bool used;
		unsigned int cpu;
		u32 options;
	} by_id[TW_ID_END];
};

/**
 * struct tw_capture - a source's or sink's part in capture through sysfs
 * @device: the source or sink
 * @source.node: in its sink's list, while it is enabled
 * @source.run: has a path while it is enabled
 * @source.guests: its levels include guests
 * @sink.chosen: enable_sink
 * @sink.buffer_size: for the next capture
 * @sink.sources: the enabled sources that run into it
 * @sink.running: the IDs of the capture that is running
 * @sink.trace: the last finished capture
 * @sink.size: the room in @sink.trace
 * @sink.length: the bytes in @sink.trace
 * @sink.finished: the IDs in @sink.trace
 * @sink.whole: nothing was lost from @sink.trace
 * @sink.misc: hands out @sink.trace
 */
struct tw_capture {
	struct tw_device *device;
	union {
		struct {
			struct list_head node;
			struct tw_source_run run;
			bool guests;
		} source;
		struct {
			bool chosen;
			size_t buffer_size;
			struct list_head sources;
			struct tw_capture_ids *running;
			void *trace;
			size_t size;
			size_t length;
			struct tw_capture_ids *finished;
			bool whole;
			struct miscdevice misc;
		} sink;
	};
};

/* A device of the bus has one of these at most, and none unless it can take part. */
struct tw_capture *tw_capture_alloc(struct tw_device *device);
struct tw_capture *tw_capture_of(const struct tw_device *device);
void tw_capture_free(struct tw_device *device);

/* These need the CPU hotplug lock and tw_capture_mutex, and the first a watch on guests. */
int tw_capture_enable(struct tw_capture *source);
void tw_capture_disable(struct tw_capture *source);
int tw_capture_refresh(struct tw_capture *sink);

void tw_capture_suspend(void);
void tw_capture_resume(void);
int tw_capture_init(void);
void tw_capture_exit(void);

/* files.c */
extern const struct tw_client tw_capture_client;

#endif
