/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The maps of one address space, in the order in which they were made. perf records no unmapping,
 * so the list only grows. An index lets a search skip whole groups of maps that miss its address.
 */
#ifndef TRACEWELL_TASK_MAPS_H
#define TRACEWELL_TASK_MAPS_H

#include "code/dso.h"

struct map {
	u64 start, end, offset;
	struct dso *dso; /* NULL where a kernel freed its code */
	const u8 *code; /* the code, if the recording holds it and @dso has no file */
	u32 born;
};

struct maps {
	struct map *at; /* oldest first; newer ones cover older */
	size_t len, cap;
	DECLARE_VEC(struct map_level) levels; /* of groups of 16 maps, of 256, and so on */
};

/* A search for the addresses from @first to @last. Each range examined narrows @start and @end. */
struct lookup {
	u64 first, last;
	u64 start, end;
};

void maps_add(struct maps *maps, const struct map *map);
void maps_free(struct maps *maps);
size_t maps_born_by(const struct maps *maps, u32 moment);

/* Each returns the next map that @lookup hits, or NULL, and moves the index past it. */
const struct map *maps_older(const struct maps *maps, size_t *index, struct lookup *lookup);
const struct map *maps_newer(const struct maps *maps, size_t *index, size_t end,
			     struct lookup *lookup);

static inline struct lookup lookup_of(u64 first, u64 last)
{
	return (struct lookup){ first, last, 0, UINT64_MAX };
}

/* Returns whether it hits the range, and narrows it to the addresses that get the same answer. */
static inline bool lookup_narrow(struct lookup *lookup, u64 start, u64 end)
{
	if (end <= lookup->first) {
		lookup->start = max(lookup->start, end);
	} else if (start > lookup->last) {
		lookup->end = min(lookup->end, start);
	} else {
		lookup->start = max(lookup->start, start);
		lookup->end = min(lookup->end, end);
		return true;
	}
	return false;
}

#endif
