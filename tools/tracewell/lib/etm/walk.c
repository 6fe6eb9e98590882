// SPDX-License-Identifier: GPL-2.0
#include "etm/walk.h"

#define SYNC_ZEROS 11

enum seen {
	SEEN_INFO = 1,
	SEEN_CONTEXT = 2,
	SEEN_ADDRESS = 4,
	SEEN_TIME = 8,
	SEEN_ALL = 15,
};

void block_cache_flush(struct block_cache *block_cache, struct worker *worker)
{
	vec_for_each(entry, &block_cache->counted) {
		struct block *block = *entry;
		struct run run = { block->dso, block->address, block->size, NULL, block->count };

		worker_ran(worker, &block_cache->owner, &run);
		block->count = 0;
	}
	block_cache->counted.len = 0;
}

static void walk_claim_counts(struct walk *walk)
{
	const struct context *context = &walk->flow.context, *owner = &walk->block_cache->owner;

	if (walk->flow.worker->visitor->runs_need_context &&
	    (owner->cpu != context->cpu || owner->tid != context->tid ||
	     owner->thread != context->thread || owner->comm != context->comm)) {
		block_cache_flush(walk->block_cache, walk->flow.worker);
		walk->block_cache->owner = *context;
	}
}

static void walk_reset_position(struct walk *walk)
{
	walk->has_pc = false;
	walk->may_pop = false;
	walk->in_exception = false;
	walk->returns.depth = 0;
	walk->check.fit = NULL;
}

static void walk_gap(struct walk *walk, enum reason reason)
{
	if (reason == REASON_MISMATCH)
		check_conflicts(&walk->check, &walk->flow);
	else if (reason == REASON_BAD_PACKET)
		check_bad_packet(&walk->check, &walk->flow);
	flow_gap(&walk->flow, reason);
	walk_reset_position(walk);
}

static void go_to(struct walk *walk, u64 address)
{
	walk->pc = address;
	walk->has_pc = true;
	walk->may_pop = false;
	flow_target(&walk->flow, address);
}

/* An indirect branch with no address after it went where the return stack said. */
static bool know_pc(struct walk *walk)
{
	/* The return address may have been pushed by another binary, so stop checking this one. */
	if (!walk->has_pc && walk->may_pop)
		walk->check.fit = NULL;
	if (!walk->has_pc && walk->may_pop && return_stack_pop(&walk->returns, &walk->pc))
		go_to(walk, walk->pc);
	else if (!walk->has_pc && walk->flow.state == FLOW_RUNNING)
		walk_gap(walk, REASON_MISMATCH);
	return walk->has_pc && walk->has_context;
}

static struct block *find_block(struct walk *walk)
{
	struct flow *flow = &walk->flow;
	struct block *block = NULL;

	if (walk->pc % 4 == 0 && flow_locate(flow, walk->pc))
		block = block_get(&walk->block_cache->blocks, &flow->region, walk->pc);
	if (block && block->end == END_TRAP) {
		walk_gap(walk, REASON_MISMATCH);
		return NULL;
	}
	if (!block || !block->size) {
		if (flow->context.el == 0 && flow->region.problem == REASON_NO_IMAGE &&
		    !flow->region.dso)
			check_conflicts(&walk->check, flow);
		flow_no_code(flow, walk->pc);
		walk_reset_position(walk);
		return NULL;
	}
	if (walk->block)
		walk->block->next[walk->taken] = block;
	return block;
}

static inline struct block *next_block(struct walk *walk)
{
	const struct region *region = &walk->flow.region;
	struct block *block = walk->block ? walk->block->next[walk->taken] : NULL;

	if (block && region_has(region, walk->pc) && region->code &&
	    block->code == region->code + (walk->pc - region->start))
		return block;
	return find_block(walk);
}

static inline void run_block(struct walk *walk, struct block *block)
{
	struct flow *flow = &walk->flow;

	if (flow->state != FLOW_RUNNING || flow->pending.kind || flow->changed_level)
		flow_arrive(flow, walk->pc);
	if (walk->in_order)
		flow_run(flow, walk->pc, (struct run){ .size = block->size, .count = 1 });
	else if (flow->wanted && !block->count++)
		*vec_push(&walk->block_cache->counted) = block;
	walk->pc += block->size;
	flow->last = walk->pc - 4;
	walk->block = block;
	walk->taken = false;
}

static inline void take_branch(struct walk *walk, const struct block *block)
{
	struct flow *flow = &walk->flow;
	bool has_returns = flow->unit->config & TRCCONFIGR_RS;

	if (has_returns && block->kind == BRANCH_CALL)
		return_stack_push(&walk->returns, walk->pc);
	walk->taken = true;
	walk->pc += block->jump;
	walk->has_pc = block->end == END_DIRECT;
	walk->may_pop = has_returns && block->kind != BRANCH_CALL;
	if (flow->worker->visitor->branch) {
		flow_branch(flow, block->kind, block->end == END_INDIRECT);
		if (walk->has_pc)
			flow_target(flow, walk->pc);
	}
	if (block->end == END_UNLINKED) {
		flow_lacks(flow, (struct place){ .dso = block->dso, .offset = UINT64_MAX });
		walk_reset_position(walk);
	}
}

static inline void walk_atom(struct walk *walk, bool taken)
{
	struct block *block;

	do {
		block = next_block(walk);
		if (!block)
			return;
		run_block(walk, block);
	} while (!block_takes_atom(block, walk->flow.unit));

	if (taken && block->kind)
		take_branch(walk, block);
	else if (block_must_be_taken(block))
		walk_gap(walk, REASON_MISMATCH);
}

static void walk_atoms(struct walk *walk, ocsd_pkt_atom atoms)
{
	walk_claim_counts(walk);
	for (int i = 0; i < atoms.num; i++)
		if ((walk->has_pc && walk->has_context) || know_pc(walk))
			walk_atom(walk, atoms.En_bits >> i & 1);
}

/* Runs the blocks before that of @source, and returns that one if the walk gets there. */
static struct block *run_to_source(struct walk *walk, u64 source)
{
	struct block *block;

	while ((block = next_block(walk))) {
		if (source - walk->pc == block->size - 4U &&
		    block_takes_atom(block, walk->flow.unit))
			return block;
		if (source < walk->pc + block->size || block_must_be_taken(block)) {
			walk_gap(walk, REASON_MISMATCH);
			break;
		}
		run_block(walk, block);
	}
	return NULL;
}

/* A source address stands for any number of N atoms, and then an E atom at that address. */
static void walk_to_source(struct walk *walk, u64 source)
{
	bool arrived;

	walk_claim_counts(walk);
	arrived = know_pc(walk) && run_to_source(walk, source);
	check_agrees(&walk->check, &walk->flow);
	if (!arrived && walk->has_context) {
		go_to(walk, source);
		arrived = run_to_source(walk, source);
	}
	if (arrived)
		walk_atom(walk, true);
	else
		walk_reset_position(walk);
	walk->check.expects_atoms = true;
}

/* No branch lies between the last atom and an exception, which may cut a block short. */
static void walk_exception(struct walk *walk, u64 until)
{
	struct flow *flow = &walk->flow;

	walk_claim_counts(walk);
	if (walk->exception_at_target)
		go_to(walk, until);
	while (know_pc(walk) && walk->pc != until) {
		struct block *block = next_block(walk);

		if (!block)
			break;
		if (until - walk->pc < block->size) {
			flow_arrive(flow, walk->pc);
			flow_run(flow, walk->pc,
				 (struct run){ .size = until - walk->pc, .count = 1 });
			flow->last = until - 4;
			break;
		}
		if (block->kind || until < walk->pc)
			walk_gap(walk, REASON_MISMATCH);
		else
			run_block(walk, block);
	}
	/*
	 * Even without the code, a system call is known to be the instruction before its return
	 * address.
	 */
	if (walk->has_context && flow->state != FLOW_RUNNING &&
	    walk->exception_type == EXCEPTION_CALL)
		flow_arrive(flow, until - 4);
	if (walk->has_context)
		flow_exception(flow, until, walk->exception_type, true);
	walk->has_pc = false;
	walk->may_pop = false;
}

static void walk_context(struct walk *walk, u32 index, const etmv4_context_t *context)
{
	if (!context->SF) {
		walk->left_at = walk->in_exception ? walk->exception_index : index;
		return;
	}
	flow_context(&walk->flow, index, context->EL,
		     context->updated_c ? (int)context->ctxtID : UNKNOWN,
		     context->updated_v ? (int)context->VMID : UNKNOWN);
	walk->has_context = true;
}

static void walk_address(struct walk *walk, u64 address)
{
	if (walk->in_exception) {
		walk->in_exception = false;
		walk_exception(walk, address);
		check_agrees(&walk->check, &walk->flow);
		return;
	}
	if (walk->has_pc && walk->pc != address && walk->flow.state == FLOW_RUNNING) {
		walk->flow.pending.to.known = false;
		walk_gap(walk, REASON_MISMATCH);
	}
	check_agrees(&walk->check, &walk->flow);
	go_to(walk, address);
	walk->check.expects_atoms = true;
}

static void walk_cycles(struct walk *walk, u32 cycles)
{
	struct flow *flow = &walk->flow;

	if (flow->state == FLOW_RUNNING)
		flow_run(flow, flow->last, (struct run){ .size = 4, .cycles = cycles });
}

static void walk_other(struct walk *walk, u32 index, const ocsd_etmv4_i_pkt *packet)
{
	switch (packet->type) {
	case ETM4_PKT_I_TRACE_INFO:
		walk->returns.depth = 0;
		break;
	case ETM4_PKT_I_TRACE_ON:
	case ETM4_PKT_I_DISCARD:
	case ETE_PKT_I_PE_RESET:
		flow_trace_off(&walk->flow);
		walk_reset_position(walk);
		break;
	case ETM4_PKT_I_EXCEPT:
		walk->in_exception = true;
		walk->exception_index = index;
		walk->exception_type = packet->exception_info.exceptionType;
		walk->exception_at_target = exception_is_at_target(packet);
		break;
	case ETM4_PKT_I_TIMESTAMP:
		flow_timestamp(&walk->flow, packet->ts.timestamp);
		break;
	case ETM4_PKT_I_CCNT_F1:
	case ETM4_PKT_I_CCNT_F2:
	case ETM4_PKT_I_CCNT_F3:
		walk_cycles(walk, packet->cycle_count);
		break;
	case ETE_PKT_I_SRC_ADDR_MATCH ... ETE_PKT_I_SRC_ADDR_L_64IS1:
		walk_to_source(walk, packet->v_addr.val);
		break;
	case ETM4_PKT_I_OVERFLOW:
		walk_gap(walk, REASON_OVERFLOW);
		walk->has_context = false;
		break;
	case ETE_PKT_I_TRANS_FAIL:
		walk_gap(walk, REASON_NO_PATH);
		break;
	default:
		if (packet->context.updated)
			walk_context(walk, index, &packet->context);
		if (packet_has_address(packet) && walk->left_at == NOWHERE) {
			walk_address(walk, packet->v_addr.val);
			walk->check.after_conflict &= !packet_has_long_address(packet);
		}
	}
}

/* After a bad packet, OpenCSD may take the first bytes of a sync packet for another's last. */
static bool ends_in_sync(struct walk *walk, struct span bytes)
{
	bool found = false;

	for (size_t i = 0; i < bytes.size; i++) {
		found = walk->zeros >= SYNC_ZEROS && bytes.data[i] == 0x80;
		walk->zeros = bytes.data[i] ? 0 : walk->zeros + 1;
	}
	return found;
}

static void note_sync(struct walk *walk, u32 index)
{
	walk->synced = true;
	walk->zeros = 0;
	walk->flow.worker->totals.synced = true;
	walk->sync_index = index;
	walk->seen = walk->flow.unit->config & TRCCONFIGR_TS ? 0 : SEEN_TIME;
	walk->done = walk->flow.muted && index >= walk->flow.job->end;
}

static void note_progress(struct walk *walk, const ocsd_etmv4_i_pkt *packet)
{
	walk->seen |= (packet->type == ETM4_PKT_I_TRACE_INFO ? SEEN_INFO : 0) |
		      (packet->type == ETM4_PKT_I_TIMESTAMP ? SEEN_TIME : 0) |
		      (packet->context.updated ? SEEN_CONTEXT : 0) |
		      (packet_has_address(packet) ? SEEN_ADDRESS : 0);
}

static void hand_over(struct walk *walk, u32 index)
{
	if (walk->sync_index >= walk->flow.job->end) {
		walk->owned_until = index;
		walk->done = true;
	} else if (walk->flow.muted) {
		walk->owned_after = index;
		flow_mute(&walk->flow, false);
	}
}

static void walk_dispatch(struct walk *walk, u32 index, const ocsd_etmv4_i_pkt *packet,
			  struct span bytes)
{
	bool walking = walk->left_at == NOWHERE;

	if (!walk->synced) {
		if (packet->type == ETM4_PKT_I_ASYNC || ends_in_sync(walk, bytes))
			note_sync(walk, index);
		else if (walk->flow.muted)
			walk->done = index >= walk->flow.job->end;
		else if (packet->type == ETM4_PKT_I_NOTSYNC ||
			 packet->type == ETM4_PKT_I_INCOMPLETE_EOT)
			walk->flow.worker->totals.reasons[REASON_NO_SYNC] += bytes.size;
	} else if (packet_has_atoms(packet)) {
		if (walking)
			walk_atoms(walk, packet->atom);
		if (walk->seen == SEEN_ALL)
			hand_over(walk, index);
	} else if (packet->type == ETM4_PKT_I_ASYNC) {
		note_sync(walk, index);
	} else if (packet->type == ETM4_PKT_I_INCOMPLETE_EOT) {
		flow_cut(&walk->flow, bytes);
	} else if (packet_is_bad(packet) && !walking) {
		walk->saw_bad_packet = true;
	} else if (packet_is_bad(packet)) {
		walk_gap(walk, REASON_BAD_PACKET);
		walk->synced = false;
		walk->has_context = false;
		if (ends_in_sync(walk, bytes))
			note_sync(walk, index);
	} else {
		if (walk->seen != SEEN_ALL)
			note_progress(walk, packet);
		if (walking)
			walk_other(walk, index, packet);
	}
}

/* Walks the held packets if they match the code. @last is the packet that ended them, or NULL. */
static void walk_release_lookahead(struct walk *walk, const ocsd_etmv4_i_pkt *last)
{
	enum lookahead_verdict verdict = lookahead_check(&walk->lookahead, last, &walk->flow,
							 &walk->block_cache->blocks, walk->pc,
							 &walk->returns);

	if (verdict != ATOMS_MATCH)
		walk_gap(walk, verdict == ATOMS_MISMATCH ? REASON_MISMATCH : REASON_PATCHED);
	vec_for_each(held, &walk->lookahead.packets)
		if (!walk->done)
			walk_dispatch(walk, held->index, &held->packet, (struct span){});
	lookahead_clear(&walk->lookahead);
}

static bool walk_needs_lookahead(struct walk *walk, const ocsd_etmv4_i_pkt *packet)
{
	struct flow *flow = &walk->flow;

	if (!(packet_has_atoms(packet) || packet_has_source(packet)) || !walk->synced ||
	    walk->left_at != NOWHERE)
		return false;
	if (walk->check.expects_atoms && walk->has_pc && walk->has_context)
		check_begin(&walk->check, flow, walk->pc);
	return (flow->context.el > 0 || walk->check.patched) && know_pc(walk) &&
	       flow_locate(flow, walk->pc);
}

void walk_packet(struct walk *walk, u32 index, const ocsd_etmv4_i_pkt *packet, struct span bytes)
{
	if (walk->lookahead.packets.len || walk_needs_lookahead(walk, packet)) {
		if (lookahead_hold(&walk->lookahead, index, packet))
			return;
		walk_release_lookahead(walk, packet);
		if (walk->done)
			return;
		/* The lookahead was full, so start another with this packet. */
		if (packet_has_atoms(packet) && walk_needs_lookahead(walk, packet) &&
		    lookahead_hold(&walk->lookahead, index, packet))
			return;
	}
	walk_dispatch(walk, index, packet, bytes);
}

void walk_break(struct walk *walk)
{
	if (walk->lookahead.packets.len)
		walk_release_lookahead(walk, NULL);
}

void walk_open(struct walk *walk, struct block_cache *block_cache, bool use_opencsd)
{
	const struct trace_unit *unit = walk->flow.unit;

	use_opencsd |= unit->protocol < PROTOCOL_ETMV4 || unit->config & TRCCONFIGR_QE;
	*walk = (struct walk){
		.flow = walk->flow,
		.lookahead = walk->lookahead,
		.block_cache = block_cache,
		.in_order = walk->flow.worker->visitor->in_order,
		.owned_after = walk->flow.muted ? NOWHERE : 0,
		.owned_until = NOWHERE,
		.left_at = use_opencsd ? 0 : NOWHERE,
	};
}
