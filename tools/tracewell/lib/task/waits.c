// SPDX-License-Identifier: GPL-2.0
#include "task/waits.h"

void waits_add(struct waits *waits, int tid, struct wait wait)
{
	struct thread_waits *own;

	waits->count[wait.cause]++;
	waits->duration[wait.cause] += wait.duration;
	if (wait.end <= wait.duration)
		return;
	own = hash_add(&waits->threads, &(u64){ (u32)tid }, sizeof(u64), sizeof(*own));
	*vec_push(&own->all) = wait;
}
