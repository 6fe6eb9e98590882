/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_PERF_TASK_EXIT_H
#define _TW_PERF_TASK_EXIT_H

#include "event.h"
#include "wait.h"

void tw_task_exit_init(void);

/* For an opened event whose tasks wait. */
void tw_task_exit_add_event(struct tw_event *tw);
void tw_task_exit_remove_event(struct tw_event *tw);

void tw_task_exit_queue(struct tw_recording *recording);
void tw_task_exit_linger(struct tw_recording *recording);

#endif
