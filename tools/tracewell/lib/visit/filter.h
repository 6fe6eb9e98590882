/* SPDX-License-Identifier: GPL-2.0 */
/* The part of a recording that the user asked for. */
#ifndef TRACEWELL_VISIT_FILTER_H
#define TRACEWELL_VISIT_FILTER_H

#include "base/cpus.h"
#include "task/locate.h"

/* An empty list wants all. */
struct id_list {
	int *at;
	size_t len, cap;
};

struct filter {
	struct cpus cpus; /* none means all */
	bool by_time;
	struct id_list pids, tids;
	u64 from, to;
};

static inline bool id_list_wants(const struct id_list *list, int wanted)
{
	vec_for_each(id, list)
		if (*id == wanted)
			return true;
	return !list->len;
}

static inline bool filter_wants_thread(const struct filter *filter, const struct context *context)
{
	return id_list_wants(&filter->pids, context->pid) &&
	       id_list_wants(&filter->tids, context->tid);
}

static inline bool filter_wants_cpu(const struct filter *filter, int cpu)
{
	return !filter->cpus.count || cpus_have(&filter->cpus, cpu);
}

#endif
