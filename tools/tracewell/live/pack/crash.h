/* SPDX-License-Identifier: GPL-2.0 */
/* Gathers what the kernel's flight recorder holds of a crash. */
#ifndef TRACEWELL_LIVE_PACK_CRASH_H
#define TRACEWELL_LIVE_PACK_CRASH_H

#include <linux/tracewell/crash.h>

#include "live/pack/writer.h"

#define RECORDER_FILES "/sys/class/misc/" TW_CRASH_DEVICE

/* It says why it fails, and what it leaves out. @complete tells whether that was nothing. */
bool crash_read(struct capture *capture, struct text *records, bool *complete);
/* Lets the recorder go on. */
bool crash_dismiss(void);

#endif
