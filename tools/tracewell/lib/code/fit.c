// SPDX-License-Identifier: GPL-2.0
/*
 * A wrong file agrees with a recording only by chance, at about a quarter of its places. The right
 * one has conflicts too, but of two kinds that can be told from that: damage to the recording
 * strikes a place once, and a patch strikes again and again, but at one place. So it is places that
 * count, and not how often they ran.
 */
#include "code/fit.h"

#define FEW_PLACES    3 /* one damaged packet may contradict fewer places than this */
#define DAMAGED_SHARE 10 /* damage contradicts fewer than one place in this many */
#define CLUSTER	      4
#define CLUSTER_BYTES KIB(2)
#define KERNEL_PLACES 8

struct conflicting_place {
	u64 address;
	u64 conflicts;
	bool sampled;
};

/* The contradicted places that damage to the recording does not explain. */
struct persistent {
	u64 recurring;
	DECLARE_VEC(u64) addresses; /* those that recur or were sampled */
};

struct fit *fit_new(const struct image *image)
{
	struct fit *fit = XCNEW(struct fit);
	u64 size = 0;

	/* Two places share a count only if the code is in several segments. */
	vec_for_each(segment, &image->segments)
		size = max(size, segment->size);
	while (fit->mask < size / 4)
		fit->mask = 2 * fit->mask + 1;
	fit->agreements = xcalloc(fit->mask + 1, sizeof(*fit->agreements));
	pthread_mutex_init(&fit->lock, NULL);
	return fit;
}

void fit_free(struct fit *fit)
{
	if (!fit)
		return;
	hash_free(&fit->conflicting_places);
	free(fit->agreements);
	free(fit);
}

/* One lock costs less than an atomic update of each count. */
void fit_agrees_at_each(struct fit *fit, const u64 *addresses, size_t count)
{
	atomic_uchar *all = fit->agreements;
	u64 mask = fit->mask, new_places = 0;

	pthread_mutex_lock(&fit->lock);
	for (size_t i = 0; i < count; i++) {
		atomic_uchar *agreements = &all[addresses[i] / 4 & mask];
		u8 old = atomic_load_explicit(agreements, memory_order_relaxed);

		atomic_store_explicit(agreements, old + (old < FIT_ENOUGH), memory_order_relaxed);
		new_places += !old;
	}
	fit->agreeing_places += new_places;
	pthread_mutex_unlock(&fit->lock);
}

void fit_conflicts(struct fit *fit, u64 address, enum conflict conflict)
{
	struct conflicting_place *place;

	fit->conflicts++;
	pthread_mutex_lock(&fit->lock);
	place = hash_add(&fit->conflicting_places, &address, sizeof(address), sizeof(*place));
	place->conflicts += conflict != CONFLICT_REPEAT;
	place->sampled = conflict == CONFLICT_SAMPLE;
	pthread_mutex_unlock(&fit->lock);
}

static int fit_by_value(const void *left, const void *right)
{
	return compare(*(const u64 *)left, *(const u64 *)right);
}

/* An edit may change one function of a large program, and leave the rest where it was. */
static bool has_changed_part(const struct fit *fit, struct persistent *persistent)
{
	vec_sort(&persistent->addresses, fit_by_value);
	for (size_t i = CLUSTER - 1; i < persistent->addresses.len; i++) {
		u64 first = persistent->addresses.at[i + 1 - CLUSTER],
		    last = persistent->addresses.at[i];
		int agreeing = 0;

		if (last - first > CLUSTER_BYTES)
			continue;
		for (u64 into = 0; into < last - first; into += 4)
			agreeing += !!*fit_agreements(fit, first + into);
		if (agreeing < CLUSTER)
			return true;
	}
	return false;
}

static bool is_other_code(const struct fit *fit, const struct fit_summary *summary,
			  struct persistent *persistent, enum fit_allowance allowance)
{
	u64 once = summary->contradicted - persistent->recurring, places = summary->places;
	u64 unexplained = summary->contradicted - min(once, fit->bad_packets);

	if (allowance == ALLOW_KERNEL)
		return unexplained >= KERNEL_PLACES && unexplained * 2 > places;
	if (allowance == ALLOW_LEAST)
		return unexplained > 1 || persistent->recurring ||
		       (unexplained && places <= DAMAGED_SHARE);
	if (!fit->agreeing_places)
		return fit->conflicts > 1;
	if (unexplained >= FEW_PLACES && unexplained * DAMAGED_SHARE >= places)
		return true;
	return (persistent->recurring > 1 && persistent->recurring * 2 > places) ||
	       has_changed_part(fit, persistent);
}

struct fit_summary fit_summarise(const struct fit *fit, enum fit_allowance allowance)
{
	struct fit_summary summary = { .places = fit->agreeing_places };
	const struct conflicting_place *place;
	struct persistent persistent = {};
	bool patched = false;

	hash_for_each(place, &fit->conflicting_places) {
		u64 agreements = min(*fit_agreements(fit, place->address), FIT_ENOUGH);
		bool recurs = place->conflicts > 1;

		if (agreements == FIT_ENOUGH || place->conflicts <= agreements)
			continue;
		summary.contradicted++;
		summary.places += !agreements;
		persistent.recurring += recurs;
		patched |= recurs && !place->sampled;
		if (recurs || place->sampled)
			*vec_push(&persistent.addresses) = place->address;
	}
	if (is_other_code(fit, &summary, &persistent, allowance))
		summary.verdict = FIT_BAD;
	else if (patched && allowance != ALLOW_KERNEL)
		summary.verdict = FIT_PATCHED;
	else if (summary.places)
		summary.verdict = FIT_GOOD;
	free(persistent.addresses.at);
	return summary;
}
