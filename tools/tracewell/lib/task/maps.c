// SPDX-License-Identifier: GPL-2.0
#include "task/maps.h"

#define GROUP_BITS 4

struct range {
	u64 start, end;
};

/* The addresses that a group's maps cover, sorted and joined. */
struct map_group {
	struct range *at;
	size_t len, cap;
};

struct map_level {
	DECLARE_VEC(struct map_group) groups;
};

static size_t group_size(size_t level)
{
	return BIT(GROUP_BITS * (level + 1));
}

static int maps_by_start(const void *left, const void *right)
{
	return compare(((const struct range *)left)->start, ((const struct range *)right)->start);
}

static struct map_group group_of(const struct map *maps, size_t count)
{
	struct map_group group = { XNEWVEC(struct range, count), count };
	struct range *last = group.at;

	for (size_t i = 0; i < count; i++)
		group.at[i] = (struct range){ maps[i].start, maps[i].end };
	vec_sort(&group, maps_by_start);
	vec_for_each(range, &group) {
		if (range->start <= last->end)
			last->end = max(last->end, range->end);
		else
			*++last = *range;
	}
	group.len = last + 1 - group.at;
	group.at = XRESIZEVEC(struct range, group.at, group.len);
	return group;
}

void maps_add(struct maps *maps, const struct map *map)
{
	*vec_push(maps) = *map;
	for (size_t level = 0; maps->len % group_size(level) == 0; level++) {
		size_t size = group_size(level);
		struct map_group group = group_of(maps->at + maps->len - size, size);

		if (level == maps->levels.len)
			vec_push(&maps->levels);
		*vec_push(&maps->levels.at[level].groups) = group;
	}
}

void maps_free(struct maps *maps)
{
	vec_for_each(level, &maps->levels) {
		vec_for_each(group, &level->groups)
			free(group->at);
		free(level->groups.at);
	}
	free(maps->levels.at);
	free(maps->at);
}

size_t maps_born_by(const struct maps *maps, u32 moment)
{
	size_t low = 0, high = maps->len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (maps->at[middle].born <= moment)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool maps_misses(const struct map_group *group, struct lookup *lookup)
{
	size_t next = vec_count_up_to(group, lookup->last);

	if (next && group->at[next - 1].end > lookup->first)
		return false;
	if (next)
		lookup->start = max(lookup->start, group->at[next - 1].end);
	if (next < group->len)
		lookup->end = min(lookup->end, group->at[next].start);
	return true;
}

/* The size of the largest group that @lookup misses, starting at @index and going towards @end. */
static size_t maps_skippable(const struct maps *maps, size_t index, size_t end,
			     struct lookup *lookup)
{
	for (size_t level = maps->levels.len; level--;) {
		size_t size = group_size(level), first = end < index ? index - size : index;

		if (index % size == 0 && max(index, end) - min(index, end) >= size &&
		    maps_misses(&maps->levels.at[level].groups.at[first / size], lookup))
			return size;
	}
	return 0;
}

const struct map *maps_older(const struct maps *maps, size_t *index, struct lookup *lookup)
{
	while (*index) {
		size_t skipped = maps_skippable(maps, *index, 0, lookup);
		const struct map *map = &maps->at[*index - 1];

		*index -= skipped ?: 1;
		if (!skipped && lookup_narrow(lookup, map->start, map->end))
			return map;
	}
	return NULL;
}

const struct map *maps_newer(const struct maps *maps, size_t *index, size_t end,
			     struct lookup *lookup)
{
	while (*index < end) {
		size_t skipped = maps_skippable(maps, *index, end, lookup);
		const struct map *map = &maps->at[*index];

		*index += skipped ?: 1;
		if (!skipped && lookup_narrow(lookup, map->start, map->end))
			return map;
	}
	return NULL;
}
