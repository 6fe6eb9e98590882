// SPDX-License-Identifier: GPL-2.0
/*
 * OpenCSD's decoder does not show address packets, so less can be checked of its ranges: that a
 * return lands after a call, and that a branch which was not taken is conditional and leads to the
 * next instruction.
 */
#include "etm/check.h"

/* @before has the eight bytes before the address, of which the nearest are the highest. */
static bool follows_call(u64 before, ocsd_isa isa)
{
	u32 last = before >> 32;

	if (isa == ocsd_isa_aarch64)
		return (last & 0xfc000000) == 0x94000000 || (last & 0xfefff000) == 0xd63f0000;
	if (isa == ocsd_isa_thumb2)
		return (last & 0xc000f800) == 0xc000f000 || (last & 0xff870000) == 0x47800000;
	/* BL, both forms of BLX, and MOV LR, PC before any jump. */
	return (last & 0x0f000000) == 0x0b000000 || (last & 0xfe000000) == 0xfa000000 ||
	       (last & 0x0ffffff0) == 0x012fff30 || (before & 0x0fffffff) == 0x01a0e00f;
}

static void check_return(struct check *check, struct flow *flow,
			 const ocsd_generic_trace_elem *range)
{
	const struct fit *source = check->fit;
	u64 before = 0, into;
	size_t size;

	check_begin(check, flow, range->st_addr);
	/* A return from another binary is no evidence, since that binary may be the wrong one. */
	if (check->fit != source)
		return;
	into = range->st_addr - flow->region.start;
	size = min(into, sizeof(before));
	if (size)
		before = load_le(flow->region.code + into - size, size) << (64 - 8 * size);
	if (follows_call(before, range->isa))
		check_agrees(check, flow);
	else
		check_conflicts(check, flow);
}

static bool must_be_taken(const ocsd_generic_trace_elem *range)
{
	return range->isa == ocsd_isa_aarch64 && range->last_i_type == OCSD_INSTR_BR_INDIRECT;
}

void check_element(struct check *check, struct flow *flow, const ocsd_generic_trace_elem *element)
{
	if (element->elem_type == OCSD_GEN_TRC_ELEM_TIMESTAMP ||
	    element->elem_type == OCSD_GEN_TRC_ELEM_CYCLE_COUNT)
		return;
	/* A kernel patches its branches, so only our own walk can check it. */
	if (element->elem_type != OCSD_GEN_TRC_ELEM_INSTR_RANGE || flow->context.el > 0) {
		check->fit = NULL;
		return;
	}
	check->after_conflict = false;
	if (check->fit && check->returning)
		check_return(check, flow, element);
	else if (check->fit && check->next && check->next != element->st_addr)
		check_conflicts(check, flow);

	check_begin(check, flow, element->st_addr);
	check->next = element->last_instr_exec ? 0 : element->en_addr;
	check->returning = element->last_instr_exec &&
			   (element->last_i_subtype == OCSD_S_INSTR_V8_RET ||
			    element->last_i_subtype == OCSD_S_INSTR_V7_IMPLIED_RET);
	if (!element->last_instr_exec && must_be_taken(element))
		check_conflicts(check, flow);
}
