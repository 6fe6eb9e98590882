/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Collects what a recording shows of its guests, and decides whether code ran in the host or a
 * guest.
 */
#ifndef TRACEWELL_TASK_GUESTS_H
#define TRACEWELL_TASK_GUESTS_H

#include "base/hash.h"

enum machine {
	MACHINE_HOST,
	MACHINE_GUEST,
	MACHINE_UNKNOWN,
};

enum hint {
	HINT_HOST = 1 << 0,
	HINT_GUEST = 1 << 1,
	HINT_UNTRACED_SYSCALL =
		1 << 2, /* it ended in a system call to a level that is not traced */
	HINT_RAN_EL1 = 1 << 3,
	HINT_RAN_EL2 = 1 << 4,
	HINT_HOST_AT_EL2 = 1 << 5,
	HINT_EL1_CONTEXT = 1 << 6, /* an SPE record has CONTEXTIDR_EL1 */
	HINT_HVC_ENTRY = 1 << 7, /* a hypercall resumed at another address, as on guest entry */
	HINT_IOCTL_ENTRY = 1 << 8, /* an ioctl resumed outside its process, as on guest entry */
};

/*
 * What is known about a piece of trace that ran on one machine. @host_entry is where it entered the
 * host: the vector table of a host at EL2, or the address at which a host at EL1 resumes after its
 * hypercall. It is 0 if unknown.
 */
struct evidence {
	u64 host_entry;
	int tid;
	u32 hints;
};

struct guests {
	int host_el;
	bool host_el_assumed; /* inferred only from the recording's exclusion of the kernel */
	bool host_excluded, kernels_excluded, bursts; /* as the event asked */

	/* Until guests_learn() finds one present, everything is the host's. */
	bool present;
	u32 hints;
	struct hash host_entries, vcpus;
};

/* Whether the hints from a pass call for guests_learn(), and another pass. */
bool guests_suspected(const struct guests *guests, u32 hints);
void guests_learn(struct guests *guests, const struct hash *all_evidence);
enum machine guests_machine(const struct guests *guests, int el, const struct evidence *evidence);
void guests_free(struct guests *guests);

static inline const char *machine_name(enum machine machine)
{
	return machine == MACHINE_HOST ? "host" : machine == MACHINE_GUEST ? "guest" : "";
}

#endif
