// SPDX-License-Identifier: GPL-2.0
#include "etm/prescan.h"

/* Trace that includes the kernel begins in the kernel, so this much is enough to find its level. */
#define HOST_PROBE KIB(256)

static void prescan_on_packet(void *context, u8 id, const struct packet *packet)
{
	struct prescan *prescan = context;

	if (packet->type == PACKET_EXCEPTION && packet->exception == EXCEPTION_CALL) {
		prescan->system_calls++;
		prescan->addresses_since_call = 0;
	}
	if (packet->has_context)
		prescan->at_el2 = packet->context.el == 2;
	if (packet->type != PACKET_ADDRESS)
		return;
	if (is_kernel_address(packet->address))
		prescan->kernel_at_el2 |= prescan->at_el2;
	else if (!prescan->first_address)
		prescan->first_address = packet->address;
	else if (prescan->system_calls && ++prescan->addresses_since_call == 2)
		prescan->restarts |= packet->address == prescan->first_address;
}

void prescan_job(struct prescan *prescan, const struct metadata *metadata, const struct job *job)
{
	struct job_reader reader = { job_parsable_ids(metadata, job), prescan,
				     .packet = prescan_on_packet };

	*prescan = (struct prescan){};
	job_read_packets(metadata, job, &reader);
}

/* As much of a job as @budget allows, which is taken from that. */
static struct job head_of(struct job head, u64 *budget)
{
	head.size = head.start + min(head.end - head.start, *budget);
	*budget -= head.size - head.start;
	return head;
}

static bool opens_at_el2(const struct recording *recording, const struct plan *plan)
{
	const struct metadata *metadata = &recording->metadata;
	struct prescan prescan = {};
	u64 budget = HOST_PROBE;

	for (size_t i = 0; i < plan->jobs.all.len && budget && !prescan.kernel_at_el2; i++) {
		struct job head = head_of(jobs_get(&plan->jobs, i), &budget);

		prescan_job(&prescan, metadata, &head);
	}
	return prescan.kernel_at_el2;
}

struct id_probe {
	struct job_reader reader;
	enum thread_register from;
	bool has_context, has_vmid;
};

static void id_probe_on_packet(void *context, u8 id, const struct packet *packet)
{
	struct id_probe *probe = context;

	if (!packet->has_context)
		return;
	probe->has_context = true;
	probe->has_vmid |= packet->context.has_vmid;
	probe->reader.done = probe->from == THREAD_IN_VMID ? packet->context.has_vmid :
							     packet->context.has_context_id;
}

/* The first context after each sync packet has every ID that the unit traces. */
bool etm_find_thread_ids(struct recording *recording, const struct plan *plan)
{
	struct metadata *metadata = &recording->metadata;
	struct id_probe probe = { { .context = &probe, .packet = id_probe_on_packet },
				  metadata->thread_register };
	u64 budget = probe.from == THREAD_UNTRACED ? 0 : HOST_PROBE;

	for (size_t i = 0; i < plan->jobs.all.len && budget && !probe.reader.done; i++) {
		struct job head = head_of(jobs_get(&plan->jobs, i), &budget);

		probe.reader.ids = head.size > head.start ? job_parsable_ids(metadata, &head) : 0;
		job_read_packets(metadata, &head, &probe.reader);
	}
	/* No unit traces a VMID unasked, so the driver has added the register that has the thread. */
	if (probe.has_vmid && !(metadata->units.at->config & TRCCONFIGR_VMID) &&
	    metadata_move_threads_to_vmid(metadata))
		return true;
	recording->ids_withheld = probe.has_context && !probe.reader.done;
	return recording->ids_withheld;
}

void prescan_host(const struct recording *recording, struct plan *plan)
{
	enum thread_register from = recording->metadata.thread_register;
	const struct scope *scope = &recording->scope;
	struct guests *guests = &plan->guests;

	guests->host_el = 1;
	if (from == THREAD_IN_VMID || (scope->kernel && opens_at_el2(recording, plan))) {
		guests->host_el = 2;
	} else if (from == THREAD_UNTRACED && !(scope->kernel && scope->host)) {
		/* The host's kernel is excluded, so any code at EL1 belongs to a guest. */
		guests->host_el = 2;
		guests->host_el_assumed = true;
	}
	guests->kernels_excluded = !scope->kernel;
	guests->host_excluded = !scope->host && guests->host_el == 2;
	guests->bursts = scope->bursts;
	/*
	 * With a host at EL1, guests can be recognised only from unbroken trace of the host's
	 * kernel.
	 */
	plan->may_have_guests = !recording->tasks.is_bare &&
				recording->metadata.units.at->protocol >= PROTOCOL_ETMV4 &&
				(guests->host_el == 2 || (scope->kernel && !scope->bursts));
}
