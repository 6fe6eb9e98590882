// SPDX-License-Identifier: GPL-2.0
#include "task/guests.h"

#define HOST_OR_GUEST (HINT_HOST | HINT_GUEST)

struct host_entry {
	u64 address;
	u32 machines;
};

static u32 machine_hints(const struct guests *guests, const struct evidence *evidence)
{
	const struct host_entry *host_entry = hash_find(&guests->host_entries,
							&evidence->host_entry, sizeof(u64));

	return (evidence->hints & HOST_OR_GUEST) | (host_entry ? host_entry->machines : 0);
}

bool guests_suspected(const struct guests *guests, u32 hints)
{
	return hints & HINT_HVC_ENTRY ||
	       (hints & HINT_GUEST && (guests->host_el == 2 || hints & HINT_HOST_AT_EL2));
}

static void guests_learn_host_entry(struct guests *guests, const struct evidence *evidence)
{
	/*
	 * With a host at EL1, a call to firmware also resumes elsewhere, so only a guest hint is
	 * reliable.
	 */
	u32 machines = evidence->hints & (guests->host_el == 2 ? HOST_OR_GUEST : HINT_GUEST);
	struct host_entry *host_entry;

	if (!evidence->host_entry || !machines ||
	    (evidence->hints & HOST_OR_GUEST) == HOST_OR_GUEST)
		return;
	host_entry = hash_add(&guests->host_entries, &evidence->host_entry, sizeof(u64),
			      sizeof(*host_entry));
	host_entry->machines |= machines;
}

void guests_learn(struct guests *guests, const struct hash *all_evidence)
{
	const struct evidence *evidence;
	u32 hints = 0;

	hash_for_each(evidence, all_evidence)
		hints |= evidence->hints;
	/* Some drivers ignore exclude_host, and then trace a level that was left out. */
	if (hints & HINT_RAN_EL2 || (guests->kernels_excluded && hints & HINT_RAN_EL1))
		guests->host_excluded = false;
	guests->present =
		guests->host_excluded ||
		(guests_suspected(guests, hints) &&
		 hints & (guests->host_el_assumed ? HINT_RAN_EL1 | HINT_IOCTL_ENTRY : HINT_GUEST));
	if (!guests->present)
		return;
	if (hints & HINT_HOST_AT_EL2)
		guests->host_el = 2;

	hash_for_each(evidence, all_evidence)
		guests_learn_host_entry(guests, evidence);
	hash_for_each(evidence, all_evidence) {
		u64 tid = (u32)evidence->tid;

		if (!(machine_hints(guests, evidence) & HINT_GUEST))
			continue;
		guests->hints |= evidence->hints;
		hash_add(&guests->vcpus, &tid, sizeof(tid), sizeof(tid));
	}
}

static bool guests_run_on(const struct guests *guests, int tid)
{
	u64 key = (u32)tid;

	return hash_find(&guests->vcpus, &key, sizeof(key));
}

/* Decides for user space that the trace shows neither entering nor leaving a guest. */
static u32 machine_hints_by_thread(const struct guests *guests, const struct evidence *evidence)
{
	if (guests->host_excluded)
		return HINT_GUEST;
	if (evidence->tid != UNKNOWN && !guests_run_on(guests, evidence->tid) &&
	    !guests_run_on(guests, UNKNOWN))
		return HINT_HOST;
	/* If a guest's kernel had taken the system call, the trace would show it. */
	if (evidence->hints & HINT_UNTRACED_SYSCALL && guests->hints & HINT_RAN_EL1 &&
	    !guests->bursts)
		return HINT_HOST;
	/* SPE never collects CONTEXTIDR_EL1 for a host at EL2. */
	if (guests->hints & HINT_EL1_CONTEXT)
		return evidence->hints & HINT_EL1_CONTEXT ? HINT_GUEST : HINT_HOST;
	return 0;
}

enum machine guests_machine(const struct guests *guests, int el, const struct evidence *evidence)
{
	u32 machines;

	if (!guests->present || el >= 2)
		return MACHINE_HOST;
	if (el == UNKNOWN)
		return MACHINE_UNKNOWN;
	if (el == 1 && guests->host_el == 2)
		return MACHINE_GUEST;
	machines = machine_hints(guests, evidence);
	if (!machines && guests->host_el == 2)
		machines = machine_hints_by_thread(guests, evidence);
	return machines == HINT_HOST  ? MACHINE_HOST :
	       machines == HINT_GUEST ? MACHINE_GUEST :
					MACHINE_UNKNOWN;
}

void guests_free(struct guests *guests)
{
	hash_free(&guests->host_entries);
	hash_free(&guests->vcpus);
}
