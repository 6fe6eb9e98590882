/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the kernel's tracepoints by name, since the scheduler and KVM export none of theirs. */
#ifndef _LINUX_TRACEWELL_TRACEPOINT_H
#define _LINUX_TRACEWELL_TRACEPOINT_H

#include <linux/string.h>
#include <linux/tracepoint.h>

struct tw_tracepoint_search {
	const char *name;
	struct tracepoint *found;
};

static inline void tw_tracepoint_match(struct tracepoint *tracepoint, void *arg)
{
	struct tw_tracepoint_search *search = arg;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

/* Returns NULL if the kernel has none of that name. */
static inline struct tracepoint *tw_tracepoint_find(const char *name)
{
	struct tw_tracepoint_search search = { name };

	if (IS_ENABLED(CONFIG_TRACEPOINTS))
		for_each_kernel_tracepoint(tw_tracepoint_match, &search);
	return search.found;
}

#endif
