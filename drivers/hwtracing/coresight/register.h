/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_REGISTER_H
#define _TW_REGISTER_H

#include "device.h"

extern const struct tw_step tw_steps[];

struct tw_device *tw_join(struct device *parent, const struct tw_component *component);
void tw_leave(void *device);

#endif
