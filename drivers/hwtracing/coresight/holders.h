/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_HOLDERS_H
#define _TW_HOLDERS_H

#include "device.h"

int tw_holders_publish(struct tw_device *device);
void tw_holders_withdraw(struct tw_device *device);

#endif
