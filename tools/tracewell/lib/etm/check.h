/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checks a binary against the trace: the atoms between two address packets must lead from the first
 * address to the second. Each result is counted in the binary's struct fit.
 */
#ifndef TRACEWELL_ETM_CHECK_H
#define TRACEWELL_ETM_CHECK_H

#include "etm/flow.h"

struct check {
	struct fit *fit; /* of the binary at the first address; NULL if nothing is being checked */
	u64 place;
	bool patched; /* that binary differs in places from the code that ran */
	bool expects_atoms; /* an address has come, and no atom since */
	/*
	 * A short address is relative to earlier ones, so one damaged packet can cause many
	 * conflicts. After a conflict, more count as repeats until one check passes or a long
	 * address arrives.
	 */
	bool after_conflict;
};

static inline void check_conflicts(struct check *check, const struct flow *flow)
{
	if (check->fit && !flow->muted)
		fit_conflicts(check->fit, check->place,
			      check->after_conflict ? CONFLICT_REPEAT : CONFLICT_TRACE);
	check->after_conflict |= !!check->fit;
	check->fit = NULL;
}

static inline void check_bad_packet(const struct check *check, const struct flow *flow)
{
	if (check->fit && !flow->muted)
		check->fit->bad_packets++;
}

/* The atoms have led to the next address, which ends the current check, if there is one. */
static inline void check_agrees(struct check *check, const struct flow *flow)
{
	if (!check->fit)
		return;
	if (!flow->muted)
		fit_agrees(check->fit, check->place, 1);
	check->after_conflict = false;
	check->fit = NULL;
}

/* Starts a check. Call it before the first atoms after @address. */
static inline void check_begin(struct check *check, struct flow *flow, u64 address)
{
	const struct region *region = &flow->region;
	bool has_code = region_has(region, address) ? !!region->code : flow_locate(flow, address);
	const struct dso *dso = has_code ? region->dso : region->beyond;

	check->expects_atoms = false;
	check->patched = dso && dso->patched;
	/*
	 * All guests share --guestvmlinux, so check it only against those that the filter selects.
	 */
	check->fit = dso && (dso->owner != OWNER_GUEST || flow->wanted) ? dso->fit : NULL;
	check->place = has_code ? address - region->bias : address;
	if (!has_code)
		check_conflicts(check, flow);
}

#endif
