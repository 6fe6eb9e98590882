/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_ACCOUNT_H
#define _TW_ACCOUNT_H

#include "session.h"

void tw_account_trace(const struct tw_session *session, size_t bytes);
/* @bytes were dropped, in an old hole or a new one. What was never collected is unknown. */
void tw_account_dropped(const struct tw_session *session, size_t bytes);
void tw_account_hole(const struct tw_session *session, size_t bytes);
/* One that no sink is to blame for. */
void tw_account_stray_hole(pid_t owner);

int tw_account_publish(struct tw_device *device);
void tw_account_withdraw(struct tw_device *device);

#endif
