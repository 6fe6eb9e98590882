/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_TURN_H
#define _TW_TURN_H

#include "path.h"

/* Needs the device's hold lock. */
bool tw_turn_is_anothers(struct tw_device *device, const struct tw_session *session);

/* These run with interrupts off. */
bool tw_turn_request(const struct tw_path *path);
void tw_turn_begin(const struct tw_path *path);
bool tw_turn_is_over(const struct tw_path *path);

#endif
