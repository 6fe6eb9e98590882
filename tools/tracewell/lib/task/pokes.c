// SPDX-License-Identifier: GPL-2.0
#include "task/pokes.h"

void pokes_add(struct pokes *pokes, u32 moment, u64 address, struct span before, struct span after)
{
	pokes->last_moment = moment;
	for (size_t at = 0; at + 4 <= max(before.size, after.size); at += 4) {
		struct poke *poke = vec_push(&pokes->all);

		*poke = (struct poke){ address + at, moment };
		if (at + 4 <= before.size)
			memcpy(poke->before, before.data + at, 4);
		if (at + 4 <= after.size)
			memcpy(poke->after, after.data + at, 4);
	}
}

static int pokes_by_place(const void *left, const void *right)
{
	const struct poke *a = left, *b = right;

	return compare(a->address, b->address) ?: compare(a->moment, b->moment);
}

void pokes_sort(struct pokes *pokes)
{
	vec_sort(&pokes->all, pokes_by_place);
}

size_t pokes_up_to(const struct pokes *pokes, u64 address, u32 moment)
{
	size_t low = 0, high = pokes->all.len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (pokes_by_place(&pokes->all.at[middle], &(struct poke){ address, moment }) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
