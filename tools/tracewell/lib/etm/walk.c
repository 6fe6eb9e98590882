// SPDX-License-Identifier: GPL-2.0
#include "etm/shortcut.h"

enum seen {
	SEEN_INFO = 1,
	SEEN_CONTEXT = 2,
	SEEN_ADDRESS = 4,
	SEEN_TIME = 8,
	SEEN_ALL = 15,
};

static void walk_reset_position(struct walk *walk)
{
	walk->has_pc = false;
	walk->may_pop = false;
	walk->awaits_address = false;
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
		block = block_get(&walk->cache->blocks, &flow->region, walk->pc);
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
	else if (flow->wanted)
		block_count(walk->cache, block, 1);
	walk->pc += block->size;
	flow->last = walk->pc - 4;
	walk->block = block;
	walk->taken = false;
}

static void run_part_of_block(struct walk *walk, u64 until)
{
	struct flow *flow = &walk->flow;

	flow_arrive(flow, walk->pc);
	flow_run(flow, walk->pc, (struct run){ .size = until - walk->pc, .count = 1 });
	flow->last = until - 4;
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

static void walk_atoms(struct walk *walk, struct atoms atoms)
{
	code_cache_claim(walk->cache, &walk->flow.context);
	for (int i = 0; i < atoms.count; i++)
		if ((walk->has_pc && walk->has_context) || know_pc(walk))
			walk_atom(walk, atoms.bits >> i & 1);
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

	code_cache_claim(walk->cache, &walk->flow.context);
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

	code_cache_claim(walk->cache, &walk->flow.context);
	if (walk->awaiting.at_target)
		go_to(walk, until);
	while (know_pc(walk) && walk->pc != until) {
		struct block *block = next_block(walk);

		if (!block)
			break;
		if (until - walk->pc < block->size) {
			run_part_of_block(walk, until);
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
	    walk->awaiting.exception == EXCEPTION_CALL)
		flow_arrive(flow, until - 4);
	if (walk->has_context)
		flow_exception(flow, until, walk->awaiting.exception, true);
	walk->has_pc = false;
	walk->may_pop = false;
}

/*
 * Whether @count instructions from the current one must be straight-line code that leads to @target,
 * with at most a last branch.
 */
static bool q_has_one_path(struct walk *walk, u64 count, u64 target)
{
	struct flow *flow = &walk->flow;
	u64 pc = walk->pc, end = pc + 4 * count;

	while (pc < end && pc % 4 == 0 && flow_locate(flow, pc)) {
		const struct block *block = block_get(&walk->cache->blocks, &flow->region, pc);

		if (!block->size || block->end == END_UNLINKED || block_may_be_patched(flow, block))
			return false;
		pc += block->size;
		if (pc > end || (pc == end && !block->kind))
			return target == end;
		if (block->kind)
			return pc == end &&
			       (block->end == END_INDIRECT || target == end + block->jump ||
				(target == end && !block_must_be_taken(block)));
	}
	return false;
}

/* Runs straight-line code up to @end. A last branch is taken if @target is not the next address. */
static void q_run(struct walk *walk, u64 end, u64 target)
{
	struct block *block;

	while (walk->pc != end && (block = next_block(walk))) {
		if (end - walk->pc < block->size) {
			run_part_of_block(walk, end);
			return;
		}
		run_block(walk, block);
		if (block->kind && (target != end || block_must_be_taken(block))) {
			take_branch(walk, block);
			return;
		}
	}
}

/* A Q element gives the number of instructions that ran before @target, and not their path. */
static void walk_q(struct walk *walk, u32 count, u64 target)
{
	code_cache_claim(walk->cache, &walk->flow.context);
	if (know_pc(walk)) {
		flow_arrive(&walk->flow, walk->pc);
		if (q_has_one_path(walk, count, target)) {
			q_run(walk, walk->pc + 4ULL * count, target);
			check_agrees(&walk->check, &walk->flow);
		} else {
			walk_gap(walk, REASON_NO_PATH);
		}
	}
	go_to(walk, target);
	walk->check.expects_atoms = true;
}

static void walk_context(struct walk *walk, const struct packet *packet)
{
	const struct packet_context *context = &packet->context;

	if (!context->is_aarch64) {
		walk->left_at = walk->awaits_address ? walk->awaiting.index : packet->index;
		return;
	}
	flow_context(&walk->flow, packet->index, context->el,
		     context->has_context_id ? (int)context->context_id : UNKNOWN,
		     context->has_vmid ? (int)context->vmid : UNKNOWN);
	walk->has_context = true;
}

static void walk_address(struct walk *walk, u64 address)
{
	if (walk->awaits_address) {
		walk->awaits_address = false;
		if (walk->awaiting.type == PACKET_Q) {
			walk_q(walk, walk->awaiting.count, address);
			return;
		}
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

/* The context comes first, except that the instructions of a Q element ran in the old one. */
static void walk_position(struct walk *walk, const struct packet *packet)
{
	bool ends_q = walk->awaits_address && walk->awaiting.type == PACKET_Q &&
		      packet->has_address && (!packet->has_context || packet->context.is_aarch64);

	if (ends_q)
		walk_address(walk, packet->address);
	if (packet->has_context)
		walk_context(walk, packet);
	if (packet->has_address && !ends_q && walk->left_at == NOWHERE)
		walk_address(walk, packet->address);
	if (packet->is_long)
		walk->check.after_conflict = false;
}

static void walk_cycles(struct walk *walk, u32 cycles)
{
	struct flow *flow = &walk->flow;

	if (flow->state == FLOW_RUNNING)
		flow_run(flow, flow->last, (struct run){ .size = 4, .cycles = cycles });
}

static void walk_other(struct walk *walk, const struct packet *packet)
{
	switch (packet->type) {
	case PACKET_TRACE_INFO:
		walk->returns.depth = 0;
		break;
	case PACKET_TRACE_ON:
	case PACKET_DISCARD:
	case PACKET_PE_RESET:
		flow_trace_off(&walk->flow);
		walk_reset_position(walk);
		break;
	case PACKET_EXCEPTION:
		walk->awaits_address = true;
		walk->awaiting = *packet;
		break;
	case PACKET_Q:
		walk->awaits_address = !packet->has_address;
		walk->awaiting = *packet;
		if (packet->has_address)
			walk_q(walk, packet->count, packet->address);
		break;
	case PACKET_TIMESTAMP:
		flow_timestamp(&walk->flow, packet->index, packet->timestamp);
		break;
	case PACKET_CYCLE_COUNT:
		walk_cycles(walk, packet->cycles);
		break;
	case PACKET_SOURCE_ADDRESS:
		walk_to_source(walk, packet->address);
		break;
	case PACKET_OVERFLOW:
		walk_gap(walk, REASON_OVERFLOW);
		walk->has_context = false;
		break;
	case PACKET_TRANSACTION_FAILURE:
		walk_gap(walk, REASON_NO_PATH);
		break;
	case PACKET_ADDRESS:
	case PACKET_CONTEXT:
		walk_position(walk, packet);
		break;
	default:
		break;
	}
}

static void note_sync(struct walk *walk, const struct packet *packet)
{
	walk->flow.worker->totals.synced = true;
	walk->sync_past_end = packet->past_end;
	walk->seen = walk->flow.unit->config & TRCCONFIGR_TS ? 0 : SEEN_TIME;
	walk->done = walk->flow.muted && packet->past_end;
}

static void note_progress(struct walk *walk, const struct packet *packet)
{
	walk->seen |= (packet->type == PACKET_TRACE_INFO ? SEEN_INFO : 0) |
		      (packet->type == PACKET_TIMESTAMP ? SEEN_TIME : 0) |
		      (packet->has_context ? SEEN_CONTEXT : 0) |
		      (packet->type == PACKET_ADDRESS ? SEEN_ADDRESS : 0);
}

static void hand_over(struct walk *walk, u32 index)
{
	if (walk->sync_past_end) {
		walk->owned_until = index;
		walk->done = true;
	} else if (walk->flow.muted) {
		walk->owned_after = index;
		flow_mute(&walk->flow, false);
	}
}

static void walk_dispatch(struct walk *walk, const struct packet *packet)
{
	bool walking = walk->left_at == NOWHERE;

	switch (packet->type) {
	case PACKET_ATOMS:
		if (walking)
			walk_atoms(walk, packet->atoms);
		if (walk->seen == SEEN_ALL)
			hand_over(walk, packet->index);
		break;
	case PACKET_ASYNC:
		note_sync(walk, packet);
		break;
	case PACKET_UNSYNCED:
		if (walk->flow.muted)
			walk->done = packet->past_end;
		else
			walk->flow.worker->totals.reasons[REASON_NO_SYNC] += packet->count;
		break;
	case PACKET_INCOMPLETE:
		walk->flow.cut = true;
		break;
	case PACKET_BAD:
		if (walking)
			walk_gap(walk, REASON_BAD_PACKET);
		walk->saw_bad_packet |= !walking;
		walk->has_context = false;
		break;
	default:
		if (walk->seen != SEEN_ALL)
			note_progress(walk, packet);
		if (walking)
			walk_other(walk, packet);
	}
}

static void walk_held_path(struct walk *walk, u64 packets)
{
	if (shortcut_take_held(walk, packets))
		return;
	for (; packets; packets >>= 8)
		walk_atoms(walk, atoms_of_header[(u8)packets - FIRST_ATOM_HEADER]);
}

/* Walks the held packets if they match the code. @last is the packet that ended them, or NULL. */
static void walk_release_lookahead(struct walk *walk, const struct packet *last)
{
	struct lookahead *lookahead = &walk->lookahead;
	enum lookahead_verdict verdict = lookahead_check(lookahead, last, &walk->flow,
							 &walk->cache->blocks, walk->pc,
							 &walk->returns);
	size_t path = 0;

	if (verdict != ATOMS_MATCH) {
		walk_gap(walk, verdict == ATOMS_MISMATCH ? REASON_MISMATCH : REASON_PATCHED);
		lookahead->paths.len = 0;
	}
	for (size_t i = 0; i <= lookahead->packets.len && !walk->done; i++) {
		for (; path < lookahead->paths.len && lookahead->paths.at[path].after == i; path++)
			walk_held_path(walk, lookahead->paths.at[path].packets);
		if (i < lookahead->packets.len)
			walk_dispatch(walk, &lookahead->packets.at[i]);
	}
	lookahead_clear(lookahead);
}

static bool walk_needs_lookahead(struct walk *walk, const struct packet *packet)
{
	struct flow *flow = &walk->flow;

	if (!(packet->type == PACKET_ATOMS || packet->type == PACKET_SOURCE_ADDRESS) ||
	    walk->left_at != NOWHERE)
		return false;
	if (walk->check.expects_atoms && walk->has_pc && walk->has_context)
		check_begin(&walk->check, flow, walk->pc);
	return (flow->context.el > 0 || walk->check.patched) && know_pc(walk) &&
	       flow_locate(flow, walk->pc);
}

void walk_packet(struct walk *walk, const struct packet *packet)
{
	if (walk->lookahead.nr_packets || walk_needs_lookahead(walk, packet)) {
		if (lookahead_hold(&walk->lookahead, packet))
			return;
		walk_release_lookahead(walk, packet);
		if (walk->done)
			return;
		/* The lookahead was full, so start another with this packet. */
		if (packet->type == PACKET_ATOMS && walk_needs_lookahead(walk, packet) &&
		    lookahead_hold(&walk->lookahead, packet))
			return;
	}
	walk_dispatch(walk, packet);
}

void walk_finish(struct walk *walk)
{
	if (walk->lookahead.nr_packets)
		walk_release_lookahead(walk, NULL);
}

void walk_open(struct walk *walk, struct code_cache *cache, bool use_opencsd)
{
	const struct trace_unit *unit = walk->flow.unit;

	use_opencsd |= unit->protocol < PROTOCOL_ETMV4;
	*walk = (struct walk){
		.flow = walk->flow,
		.lookahead = walk->lookahead,
		.cache = cache,
		.in_order = walk->flow.worker->visitor->in_order,
		.owned_after = walk->flow.muted ? NOWHERE : 0,
		.owned_until = NOWHERE,
		.left_at = use_opencsd ? 0 : NOWHERE,
	};
}
