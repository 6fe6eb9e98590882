/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_RECORDER_H
#define _TW_RECORDER_H

#include "../core/bus.h"
#include "crash-memory.h"

/* What the user has asked of the flight recorder. */
struct tw_recorder_settings {
	bool on;
	struct tw_levels host;
	bool guests;
};

/* These do nothing unless memory is set aside, which the first returns. */
const struct tw_crash_memory *tw_recorder_memory(void);
void tw_recorder_apply(const struct tw_recorder_settings *settings);
/* A word for sysfs. */
const char *tw_recorder_activity(void);
enum tw_crash_found tw_recorder_found(void);
void tw_recorder_dismiss(void);

extern const struct tw_client tw_recorder_client;
int tw_recorder_init(void);
void tw_recorder_exit(void);

/* recorder-files.c */
int tw_recorder_files_init(void);
void tw_recorder_files_exit(void);

#endif
