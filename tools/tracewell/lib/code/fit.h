/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Measures how well a file fits a recording. A place is an instruction that was sampled, or one
 * that an address packet named. Decoders note here, from any thread, whether the code from that
 * place on agreed with the recording.
 */
#ifndef TRACEWELL_CODE_FIT_H
#define TRACEWELL_CODE_FIT_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/hash.h"
#include "code/image.h"

/* Counts saturate here, so that for hot code the threads soon stop writing to them. */
#define FIT_ENOUGH 32

struct fit {
	atomic_uchar *agreements; /* by place */
	u64 mask;
	atomic_ulong agreeing_places, conflicts;
	atomic_ulong bad_packets; /* bad packets in this file's trace, a measure of damage */
	pthread_mutex_t lock;
	struct hash conflicting_places;
};

enum conflict {
	CONFLICT_REPEAT, /* may have the same cause as the previous one, so it is not counted */
	CONFLICT_TRACE,
	CONFLICT_SAMPLE, /* from an SPE sample; damage does not cluster those in one function */
};

enum fit_verdict {
	FIT_UNTESTED,
	FIT_GOOD,
	FIT_PATCHED, /* fits except at a few places, so its trace needs lookahead */
	FIT_BAD,
};

/* How many conflicts the right file may have. */
enum fit_allowance {
	ALLOW_LEAST, /* for a file that is probably the wrong one */
	ALLOW_LOCAL,
	ALLOW_KERNEL, /* for a kernel, which patches itself in many places */
};

struct fit_summary {
	enum fit_verdict verdict;
	u64 places, contradicted;
};

struct fit *fit_new(const struct image *image);
void fit_free(struct fit *fit);

/* Notes one agreement at each address. It must not run beside fit_agrees(). */
void fit_agrees_at_each(struct fit *fit, const u64 *addresses, size_t count);
void fit_conflicts(struct fit *fit, u64 address, enum conflict conflict);
struct fit_summary fit_summarise(const struct fit *fit, enum fit_allowance allowance);

static inline atomic_uchar *fit_agreements(const struct fit *fit, u64 address)
{
	return &fit->agreements[address / 4 & fit->mask];
}

static inline void fit_agrees(struct fit *fit, u64 address, u64 times)
{
	atomic_uchar *count = fit_agreements(fit, address);
	u8 old = atomic_load_explicit(count, memory_order_relaxed);

	while (old < FIT_ENOUGH &&
	       !atomic_compare_exchange_weak(count, &old, min(old + times, FIT_ENOUGH)))
		;
	if (!old)
		fit->agreeing_places++;
}

#endif
