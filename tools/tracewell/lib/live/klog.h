/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's log, where the drivers say why they refuse something. */
#ifndef TRACEWELL_LIVE_KLOG_H
#define TRACEWELL_LIVE_KLOG_H

#include "base/util.h"

struct klog_line {
	u64 microseconds;
	char *text;
};

struct klog {
	int fd; /* negative if the log may not be read */
	DECLARE_VEC(struct klog_line) lines;
};

void klog_open(struct klog *log);
/* Adds the lines that have come since the last call. */
void klog_update(struct klog *log);

/* The last line that matches a shell @pattern, or NULL. */
const char *klog_find(const struct klog *log, const char *pattern);

#endif
