// SPDX-License-Identifier: GPL-2.0
#include "visit/worker.h"

#define THUMB_WIDE 0xe8 /* the least high byte of a 32-bit instruction */

enum verdict worker_wants(struct worker *worker, const struct context *context,
			  const struct fragment *fragment, u64 time)
{
	const struct filter *filter = worker->filter;
	u64 first = time ?: fragment->start_time, last = time ?: fragment->end_time ?: UINT64_MAX;
	bool wanted = filter_wants_thread(filter, context) &&
		      filter_wants_cpu(filter, context->cpu);

	if (wanted && (!filter->by_time || (first >= filter->from && last <= filter->to)))
		return WANTED;
	worker->totals.filtered = true;
	return wanted && first <= filter->to && last >= filter->from ? UNTIMED : UNWANTED;
}

u32 run_step(const struct run *run, u32 *at, u32 end)
{
	u32 count = 0;

	if (!run->thumb) {
		count = (end - *at + 3) / 4;
		*at += 4 * count;
		return count;
	}
	for (; *at < end; count++)
		*at += *at + 1 < run->size && run->thumb[*at + 1] >= THUMB_WIDE ? 4 : 2;
	return count;
}

void worker_ran(struct worker *worker, const struct context *context, const struct run *run)
{
	worker->totals.decoded += run->count * run_step(run, &(u32){ 0 }, run->size);
	worker->totals.cycles += run->cycles;
	if (worker->visitor->run)
		worker->visitor->run(worker, context, run);
}
