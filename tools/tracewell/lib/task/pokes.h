/* SPDX-License-Identifier: GPL-2.0 */
/* The instructions that the kernel rewrote during the recording, from TEXT_POKE records. */
#ifndef TRACEWELL_TASK_POKES_H
#define TRACEWELL_TASK_POKES_H

#include "base/span.h"

/* A change to one instruction. Zeros mean that there was no instruction. */
struct poke {
	u64 address;
	u32 moment;
	u8 before[4], after[4];
};

struct pokes {
	DECLARE_VEC(struct poke) all; /* after pokes_sort(): by address, then by moment */
	u32 last_moment;
};

void pokes_add(struct pokes *pokes, u32 moment, u64 address, struct span before, struct span after);
void pokes_sort(struct pokes *pokes);
/* Counts the pokes below @address, and those at @address up to @moment. */
size_t pokes_up_to(const struct pokes *pokes, u64 address, u32 moment);

/* The poke at @index if that is of @address, else NULL. */
static inline const struct poke *poke_of(const struct pokes *pokes, size_t index, u64 address)
{
	return index < pokes->all.len && pokes->all.at[index].address == address ?
		       &pokes->all.at[index] :
		       NULL;
}

#endif
