// SPDX-License-Identifier: GPL-2.0
#include "etm/survey.h"

/* Trace that includes a kernel begins in it, so a little is enough to find its level. */
#define HOST_PROBE KIB(256)

static void on_packet(void *context, u8 id, u32 index, const void *data, struct span bytes)
{
	const ocsd_etmv4_i_pkt *packet = data;
	struct survey *survey = context;

	if (packet->type == ETM4_PKT_I_EXCEPT &&
	    packet->exception_info.exceptionType == EXCEPTION_CALL) {
		survey->system_calls++;
		survey->addresses_since_call = 0;
	}
	if (packet->context.updated)
		survey->at_el2 = packet->context.EL == 2;
	if (!packet_has_address(packet))
		return;
	if (is_kernel_address(packet->v_addr.val))
		survey->kernel_at_el2 |= survey->at_el2;
	else if (!survey->first_address)
		survey->first_address = packet->v_addr.val;
	else if (survey->system_calls && ++survey->addresses_since_call == 2)
		survey->restarts |= packet->v_addr.val == survey->first_address;
}

void survey_job(struct survey *survey, const struct metadata *metadata, const struct job *job)
{
	*survey = (struct survey){ .forest = survey->forest };
	survey->forest.client = (struct tree_client){ .packet = on_packet, .context = survey };
	tree_feed(&survey->forest, metadata, job, job_etmv4_ids(metadata, job), &(bool){ false },
		  NULL);
}

static bool opens_at_el2(const struct recording *recording, const struct plan *plan)
{
	const struct metadata *metadata = &recording->metadata;
	struct survey survey = {};
	u64 budget = HOST_PROBE;

	vec_for_each(job, &plan->jobs) {
		struct job head = *job;

		if (!budget || survey.kernel_at_el2)
			break;
		head.size = job->start + min(job->end - job->start, HOST_PROBE);
		budget -= min(budget, head.size - job->start);
		survey_job(&survey, metadata, &head);
	}
	forest_free(&survey.forest);
	return survey.kernel_at_el2;
}

void survey_host(const struct recording *recording, struct plan *plan)
{
	enum thread_register from = recording->metadata.thread_register;
	const struct scope *scope = &recording->scope;
	struct guests *guests = &plan->guests;

	guests->host_el = 1;
	if (from == THREAD_IN_VMID || (scope->kernel && opens_at_el2(recording, plan))) {
		guests->host_el = 2;
	} else if (from == THREAD_UNTRACED && !(scope->kernel && scope->host)) {
		/* With the host's kernel left out, any EL1 that runs is somebody else's. */
		guests->host_el = 2;
		guests->host_el_assumed = true;
	}
	guests->kernels_excluded = !scope->kernel;
	guests->host_excluded = !scope->host && guests->host_el == 2;
	guests->bursts = scope->bursts;
	/* A host at EL1 is told from its guests by the unbroken trace of its kernel. */
	plan->may_have_guests = recording->metadata.units.at->protocol >= PROTOCOL_ETMV4 &&
				(guests->host_el == 2 || (scope->kernel && !scope->bursts));
}
