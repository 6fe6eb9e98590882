/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_BUS_H
#define _TW_BUS_H

#include "device.h"

/**
 * struct tw_client - a user of paths, and what the core tells it
 * @add: a device has joined the graph. On failure, this leaves nothing behind.
 * @remove: optional; the device is about to leave it
 * @online: optional; a CPU has come online, and its devices have been added if it has any
 * @suspend: user space is frozen; the client must disable its paths
 * @resume: it may enable them again
 * @idle: optional; this CPU is about to enter deep idle, or has left it. Interrupts are off.
 * @guest: optional; KVM is about to enter a guest on this CPU, or has left it; see tw_guest_watch()
 * @interrupt: optional; as tw_sink_interrupt(). Returns whether the sink runs for this client.
 */
struct tw_client {
	int (*add)(struct tw_device *device);
	void (*remove)(struct tw_device *device);
	void (*online)(void);
	void (*suspend)(void);
	void (*resume)(void);
	void (*idle)(bool entering);
	void (*guest)(bool entering);
	bool (*interrupt)(struct tw_device *sink);
};

/* One step of registration. A failed @add leaves nothing behind, and @remove may be NULL. */
struct tw_step {
	int (*add)(struct tw_device *device);
	void (*remove)(struct tw_device *device);
};

extern const struct tw_step tw_bus_steps[];

struct tw_device *tw_device_create(struct device *parent, const struct tw_component *component,
				   const struct tw_step *steps);
void tw_device_destroy(struct tw_device *device, const struct tw_step *steps);

/* These stand around the probes of a driver that loads. */
void tw_bus_begin_probes(void);
void tw_bus_end_probes(void);

/* For the dev_pm_ops of every probed device. */
int tw_bus_prepare(struct device *dev);
void tw_bus_complete(struct device *dev);

int tw_bus_init(const struct tw_client *const *clients);
void tw_bus_exit(void);

#endif
