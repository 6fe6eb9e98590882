// SPDX-License-Identifier: GPL-2.0
#include "etm/full.h"

static enum branch_kind kind_of(const ocsd_generic_trace_elem *range)
{
	if (!range->last_instr_exec ||
	    (range->last_i_type != OCSD_INSTR_BR && range->last_i_type != OCSD_INSTR_BR_INDIRECT))
		return BRANCH_NONE;
	switch (range->last_i_subtype) {
	case OCSD_S_INSTR_BR_LINK:
		return BRANCH_CALL;
	case OCSD_S_INSTR_V8_RET:
	case OCSD_S_INSTR_V7_IMPLIED_RET:
		return BRANCH_RETURN;
	case OCSD_S_INSTR_V8_ERET:
		return BRANCH_ERET;
	default:
		return range->last_instr_cond ? BRANCH_COND : BRANCH_JUMP;
	}
}

static void full_on_range(struct flow *flow, const ocsd_generic_trace_elem *range)
{
	struct run run = {
		.size = range->en_addr - range->st_addr,
		.thumb = range->isa == ocsd_isa_thumb2 ? (const u8 *)"" : NULL,
		.count = 1,
		.cycles = range->has_cc ? range->cycle_count : 0,
	};

	flow_target(flow, range->st_addr);
	flow_arrive(flow, range->st_addr);
	flow_run(flow, range->st_addr, run);
	flow->last = range->en_addr - range->last_instr_sz;
	if (kind_of(range))
		flow_branch(flow, kind_of(range), range->last_i_type == OCSD_INSTR_BR_INDIRECT);
}

/*
 * A kernel's file may differ from what ran. Only our walk can check that, so OpenCSD gets it only
 * with --opencsd.
 */
static bool needs_lookahead(const struct flow *flow)
{
	struct dso *dso = flow->region.dso;

	return flow->unit->protocol >= PROTOCOL_ETMV4 && !flow->worker->visitor->use_opencsd &&
	       dso->owner != OWNER_USER && (dso->kind == DSO_MODULE || dso_patches(dso)->all.len);
}

static void full_on_no_sync(struct flow *flow, unsync_info_t why)
{
	if (why == UNSYNC_OVERFLOW)
		flow_gap(flow, REASON_OVERFLOW);
	else if (why == UNSYNC_DISCARD)
		flow_trace_off(flow);
	else if (why == UNSYNC_BAD_PACKET)
		flow_gap(flow, REASON_BAD_PACKET);
}

void full_element(struct flow *flow, u32 index, const ocsd_generic_trace_elem *element)
{
	const ocsd_pe_context *context = &element->context;
	bool is_v4 = flow->unit->protocol >= PROTOCOL_ETMV4;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		full_on_range(flow, element);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		flow_context(flow, index, is_v4 ? context->exception_level : UNKNOWN,
			     context->ctxt_id_valid ? (int)context->context_id : UNKNOWN,
			     context->vmid_valid ? (int)context->vmid : UNKNOWN);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		if (element->excep_ret_addr)
			flow_exception(flow, element->en_addr, element->exception_number, is_v4);
		else if (flow->state == FLOW_RUNNING && !flow->pending.kind)
			flow_branch(flow, BRANCH_EXCEPTION, false);
		else
			flow_trace_off(flow);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		if (element->trace_on_reason == TRACE_ON_OVERFLOW)
			flow_gap(flow, REASON_OVERFLOW);
		flow_trace_off(flow);
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
	case OCSD_GEN_TRC_ELEM_EO_TRACE:
		full_on_no_sync(flow, element->unsync_eot_info);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		flow_target(flow, element->st_addr);
		if (flow_locate(flow, element->st_addr) && needs_lookahead(flow))
			flow_gap(flow, REASON_PATCHED);
		else
			flow_no_code(flow, element->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		flow_gap(flow, REASON_NO_PATH);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		flow_timestamp(flow, element->timestamp);
		break;
	case OCSD_GEN_TRC_ELEM_CYCLE_COUNT:
		if (flow->state == FLOW_RUNNING)
			flow_run(flow, flow->last,
				 (struct run){ .size = 4, .cycles = element->cycle_count });
		break;
	default:
		break;
	}
}

/*
 * Returns one instruction at a time, so that OpenCSD caches no code of a process that has left the
 * CPU.
 */
u32 full_read(struct flow *flow, u64 address, u32 size, u8 *buffer)
{
	u64 into;

	if (!flow_locate(flow, address) || needs_lookahead(flow))
		return 0;
	into = address - flow->region.start;
	size = min(size, 4);
	if (flow->region.size - into < 2)
		return 0;
	/* OpenCSD wants four bytes even for a 16-bit Thumb instruction at the end of the code. */
	memset(buffer, 0, size);
	memcpy(buffer, flow->region.code + into, min(size, flow->region.size - into));
	return size;
}
