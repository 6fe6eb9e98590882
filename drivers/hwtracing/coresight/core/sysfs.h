/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_SYSFS_H
#define _TW_SYSFS_H

#include "device.h"

int tw_sysfs_add(struct tw_device *device);
void tw_sysfs_remove(struct tw_device *device);

/* These walk the graph, so no other device may be added to it or removed meanwhile. */
int tw_sysfs_link(struct tw_device *device);
void tw_sysfs_unlink(struct tw_device *device);

#endif
