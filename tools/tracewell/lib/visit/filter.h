/* SPDX-License-Identifier: GPL-2.0 */
/* The part of a recording that the user asked for. */
#ifndef TRACEWELL_VISIT_FILTER_H
#define TRACEWELL_VISIT_FILTER_H

#include "base/cpus.h"
#include "task/locate.h"

/* An empty list selects everything. */
struct id_list {
	int *at;
	size_t len, cap;
};

struct name_list {
	char **at;
	size_t len, cap;
};

struct time_range {
	u64 from, to; /* both included */
};

struct time_ranges {
	struct time_range *at;
	size_t len, cap;
};

struct filter {
	struct cpus cpus; /* none means all */
	struct id_list pids, tids;
	struct name_list comms, dsos;
	struct time_ranges times; /* sorted, and not overlapping */
	u64 events; /* that an SPE sample must all have */
};

static inline bool id_list_wants(const struct id_list *list, int wanted)
{
	vec_for_each(id, list)
		if (*id == wanted)
			return true;
	return !list->len;
}

static inline bool name_list_has(const struct name_list *list, const char *wanted)
{
	vec_for_each(name, list)
		if (!strcmp(*name, wanted))
			return true;
	return false;
}

static inline bool filter_wants_thread(const struct filter *filter, const struct context *context)
{
	return id_list_wants(&filter->pids, context->pid) &&
	       id_list_wants(&filter->tids, context->tid) &&
	       (!filter->comms.len || name_list_has(&filter->comms, context->comm ?: ""));
}

static inline bool filter_wants_cpu(const struct filter *filter, int cpu)
{
	return !filter->cpus.count || cpus_have(&filter->cpus, cpu);
}

static inline bool filter_wants_dso(const struct filter *filter, const struct dso *dso)
{
	if (!dso)
		return !filter->dsos.len;
	vec_for_each(name, &filter->dsos)
		if (!strcmp(*name, dso->name) || !strcmp(*name, lbasename(dso->name)) ||
		    dso_is_module_called(dso, *name))
			return true;
	return !filter->dsos.len;
}

#endif
