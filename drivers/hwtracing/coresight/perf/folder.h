/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_PERF_FOLDER_H
#define _TW_PERF_FOLDER_H

#include "../core/device.h"

extern const struct attribute_group tw_sinks_group;

/* @folder is the PMU's, and comes before any device. */
void tw_folder_init(struct kobject *folder);
int tw_folder_add_device(struct tw_device *device);
void tw_folder_remove_device(struct tw_device *device);
void tw_folder_add_stand_ins(void);

#endif
