// SPDX-License-Identifier: GPL-2.0
#include <linux/tracewell/coresight.h>

#include "file/parts.h"

static int parts_by_number(const void *left, const void *right)
{
	const struct aux_part *a = left, *b = right;

	return compare(a->number, b->number) ?: compare(a->fragment.order, b->fragment.order);
}

static bool part_is_first(const struct aux_part *part)
{
	return !(part->number % BIT(TW_PART_BITS));
}

/* The piece ended at its first part's record, whichever CPU wrote the others. */
static struct fragment parts_concatenate(const struct aux_part *first, const struct aux_part *last)
{
	struct fragment whole = first->fragment;
	u8 *data;

	for (const struct aux_part *part = first + 1; part <= last; part++)
		whole.size += part->fragment.size;
	if (whole.size == last->fragment.size) {
		whole.data = last->fragment.data;
		return whole;
	}
	data = xmalloc(whole.size);
	whole.data = data;
	for (const struct aux_part *part = first; part <= last; part++)
		data = mempcpy(data, part->fragment.data, part->fragment.size);
	return whole;
}

void parts_join(struct aux *aux)
{
	const struct aux_part *end = aux->parts.at + aux->parts.len;

	vec_sort(&aux->parts, parts_by_number);
	for (const struct aux_part *first = aux->parts.at, *last; first < end; first = last + 1) {
		struct fragment whole;

		for (last = first; !last->is_last && last + 1 < end && !part_is_first(last + 1) &&
				   last[1].number == last->number + 1;)
			last++;
		whole = parts_concatenate(first, last);
		whole.lost_before |= !part_is_first(first);
		if (!last->is_last || !part_is_first(first)) {
			whole.lost_after = !last->is_last;
			whole.loss = REASON_SLOW_READER;
			whole.sink_lost = true;
		}
		*vec_push(&aux->fragments) = whole;
		aux->bytes += whole.size;
	}
	free(aux->parts.at);
	aux->parts.at = NULL;
}
