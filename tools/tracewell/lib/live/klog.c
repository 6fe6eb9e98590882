// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "live/klog.h"

#define MAX_RECORD 8192

void klog_open(struct klog *log)
{
	log->fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	klog_update(log);
}

void klog_update(struct klog *log)
{
	char record[MAX_RECORD + 1];
	ssize_t size;

	/* EPIPE tells that records were overwritten, and the next read resumes after them. */
	while (log->fd >= 0 &&
	       ((size = read(log->fd, record, MAX_RECORD)) > 0 || (size < 0 && errno == EPIPE))) {
		int text = 0;
		u64 time;

		record[size > 0 ? size : 0] = '\0';
		if (sscanf(record, "%*u,%*u,%" SCNu64 ",%*[^;];%n", &time, &text) == 1 && text)
			*vec_push(&log->lines) = (struct klog_line){
				time, xstrndup(record + text, strcspn(record + text, "\n"))
			};
	}
}

const char *klog_find(const struct klog *log, const char *pattern)
{
	for (size_t i = log->lines.len; i--;)
		if (!fnmatch(pattern, log->lines.at[i].text, 0))
			return log->lines.at[i].text;
	return NULL;
}
