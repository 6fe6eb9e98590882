// SPDX-License-Identifier: GPL-2.0
#include "etm/lookahead.h"

#define MAX_PACKETS    8192 /* more than drivers allow between two A-Sync packets */
#define STEPS_PER_ATOM 32
#define SPARE_STEPS    1024
#define MAX_POKES      16 /* the most text pokes that one search may apply */

/* One possible path through the code, and how far it has been followed. */
struct candidate {
	u64 pc;
	size_t atom;
	bool has_pc, may_pop;
	struct block patched; /* replaces the block at @pc, unless its size is 0 */
	struct return_stack returns;
};

struct path_search {
	struct lookahead *lookahead;
	struct flow *flow;
	struct hash *blocks;
	enum lookahead_end end;
	u64 address; /* where the path must end */
	long steps_left;
	u32 first_poke; /* the earliest later moment at which code on the path changes */
};

bool lookahead_hold(struct lookahead *lookahead, const struct packet *packet)
{
	if (lookahead->nr_packets == MAX_PACKETS)
		return false;
	switch (packet->type) {
	case PACKET_TRACE_ON:
	case PACKET_DISCARD:
	case PACKET_OVERFLOW:
	case PACKET_PE_RESET:
	case PACKET_TRANSACTION_FAILURE:
	case PACKET_SOURCE_ADDRESS:
	case PACKET_ADDRESS:
	case PACKET_Q:
	case PACKET_BAD:
		return false;
	case PACKET_EXCEPTION:
		lookahead->end = packet->at_target ? ENDS_AT_TARGET : ENDS_AT_EXCEPTION;
		break;
	default:
		break;
	}
	lookahead->cannot_advance |= packet->type != PACKET_ATOMS &&
				     packet->type < PACKET_TIMESTAMP;
	lookahead->nr_packets++;
	for (int i = 0; packet->type == PACKET_ATOMS && i < packet->atoms.count; i++)
		*vec_push(&lookahead->atoms) = packet->atoms.bits >> i & 1;
	*vec_push(&lookahead->packets) = *packet;
	return true;
}

bool lookahead_hold_path(struct lookahead *lookahead, u64 packets, u64 next)
{
	size_t count = sizeof(packets) - __builtin_clzll(packets) / 8;

	if (lookahead->nr_packets + count > MAX_PACKETS)
		return false;
	lookahead->nr_packets += count;
	*vec_push(&lookahead->paths) = (struct held_path){ packets, lookahead->packets.len };
	lookahead->pc = next;
	lookahead->has_advanced = true;
	return true;
}

/* Adds a path on which @patch is applied. It lies in @block, where @candidate is now. */
static void add_alternative_path(struct path_search *path_search, const struct candidate *candidate,
				 const struct block *block, const struct patch *patch)
{
	u64 into = patch->address - block->address;
	const struct block *linked = into + 4 < block->size ? &(struct block){ .end = END_NONE } :
							      block;
	struct candidate alternative = *candidate;

	alternative.pc += into;
	alternative.patched = block_of_patch(block->dso, patch);
	if (alternative.patched.end == linked->end && alternative.patched.kind == linked->kind &&
	    alternative.patched.jump == linked->jump)
		return;
	*vec_push(&path_search->lookahead->alternatives) = alternative;
	path_search->steps_left--;
}

/* Adds a path for each patch that may apply to the first @size bytes of @block. */
static void add_patches(struct path_search *path_search, const struct candidate *candidate,
			const struct block *block, u64 size)
{
	const struct patches *patches = dso_patches(block->dso);
	size_t next = block->address ? vec_count_up_to(&patches->all, block->address - 1) : 0;

	for (; next < patches->all.len && path_search->steps_left > 0; next++) {
		if (patches->all.at[next].address - block->address >= size)
			break;
		add_alternative_path(path_search, candidate, block, &patches->all.at[next]);
	}
}

/* Timestamps are too sparse to tell whether an instruction ran before or after a text poke. */
static void add_pokes(struct path_search *path_search, const struct candidate *candidate,
		      const struct block *block)
{
	const struct flow *flow = path_search->flow;
	const struct pokes *pokes = &flow->worker->recording->tasks.pokes;
	const struct poke *poke = flow->region.next_poke;

	path_search->first_poke = min(path_search->first_poke, poke->moment);
	/* A static key has only two states, however often it is flipped. Try each once. */
	for (int left = 2; left-- && poke && poke->moment <= flow->view.window.to;
	     poke = poke_of(pokes, poke + 1 - pokes->all.at, poke->address))
		add_alternative_path(path_search, candidate, block,
				     &(struct patch){ block->address, load_le(poke->after, 4) });
}

/* Returns a block of size 0 if there is no code. At most @limit bytes of it can have run. */
static struct block candidate_next_block(struct path_search *path_search,
					 struct candidate *candidate, u64 limit)
{
	struct block block = candidate->patched;

	candidate->patched.size = 0;
	if (block.size || candidate->pc % 4 || !flow_locate(path_search->flow, candidate->pc))
		return block;
	block = *block_get(path_search->blocks, &path_search->flow->region, candidate->pc);
	if (path_search->flow->region.next_poke && limit)
		add_pokes(path_search, candidate, &block);
	add_patches(path_search, candidate, &block, min(block.size, limit));
	return block;
}

static void candidate_take_branch(struct candidate *candidate, const struct block *block,
				  bool has_returns)
{
	if (has_returns && block->kind == BRANCH_CALL)
		return_stack_push(&candidate->returns, candidate->pc);
	candidate->pc += block->jump;
	candidate->has_pc = block->end == END_DIRECT;
	candidate->may_pop = has_returns && block->kind != BRANCH_CALL;
}

/*
 * Whether the held atoms can have taken this path. One that cannot be followed to its end counts.
 */
static bool path_matches(struct path_search *path_search, struct candidate *candidate)
{
	const struct trace_unit *unit = path_search->flow->unit;
	bool to_source = path_search->end == ENDS_AT_SOURCE;

	while (path_search->steps_left-- > 0) {
		bool atoms_used = candidate->atom == path_search->lookahead->atoms.len, taken;
		struct block block;
		u64 limit;

		if (atoms_used && path_search->end <= ENDS_AT_TARGET)
			return path_search->end == ENDS_UNKNOWN || !candidate->has_pc ||
			       candidate->pc == path_search->address;
		if (!candidate->has_pc &&
		    !(candidate->may_pop && return_stack_pop(&candidate->returns, &candidate->pc)))
			return candidate->may_pop;
		candidate->has_pc = true;
		limit = atoms_used ? path_search->address - candidate->pc : UINT64_MAX;
		block = candidate_next_block(path_search, candidate,
					     limit + (atoms_used && to_source));
		if (!block.size)
			return block.end != END_TRAP || (!limit && !to_source);
		if (limit < block.size)
			return !to_source ||
			       (limit + 4 == block.size && block_takes_atom(&block, unit));
		if (atoms_used && (path_search->address < candidate->pc ||
				   (to_source ? block_must_be_taken(&block) : block.kind)))
			return false;
		candidate->pc += block.size;
		if (atoms_used || !block_takes_atom(&block, unit))
			continue;
		taken = path_search->lookahead->atoms.at[candidate->atom++];
		if (!taken && block_must_be_taken(&block))
			return false;
		if (taken && block.end == END_UNLINKED) {
			candidate->has_pc = false;
			return true;
		}
		if (taken && block.kind)
			candidate_take_branch(candidate, &block, unit->config & TRCCONFIGR_RS);
	}
	return true;
}

static void path_search_reset(struct path_search *path_search)
{
	struct lookahead *lookahead = path_search->lookahead;

	lookahead->alternatives.len = 0;
	path_search->steps_left = SPARE_STEPS + STEPS_PER_ATOM * (long)lookahead->atoms.len;
	path_search->first_poke = UINT32_MAX;
}

bool lookahead_advance(struct lookahead *lookahead, struct flow *flow, struct hash *blocks, u64 pc)
{
	struct path_search path_search = { lookahead, flow, blocks };
	struct candidate linked;

	if (lookahead->cannot_advance || !lookahead->atoms.len)
		return !lookahead->cannot_advance;
	linked = (struct candidate){ lookahead_start(lookahead, pc), .has_pc = true };
	path_search_reset(&path_search);
	lookahead->cannot_advance = !path_matches(&path_search, &linked) || !linked.has_pc ||
				    linked.atom < lookahead->atoms.len ||
				    lookahead->alternatives.len ||
				    path_search.first_poke != UINT32_MAX;
	if (lookahead->cannot_advance)
		return false;
	lookahead->atoms.len = 0;
	lookahead->pc = linked.pc;
	lookahead->has_advanced = true;
	return true;
}

static enum lookahead_verdict lookahead_search(struct path_search *path_search,
					       const struct candidate *linked)
{
	struct lookahead *lookahead = path_search->lookahead;
	struct candidate candidate = *linked;

	path_search_reset(path_search);
	if (!path_matches(path_search, &candidate))
		return ATOMS_MISMATCH;
	while (lookahead->alternatives.len) {
		candidate = lookahead->alternatives.at[--lookahead->alternatives.len];
		if (path_matches(path_search, &candidate))
			return ATOMS_AMBIGUOUS;
	}
	return ATOMS_MATCH;
}

/* If the atoms match only after the next text pokes, those pokes must have happened by now. */
static enum lookahead_verdict lookahead_search_after_pokes(struct path_search *path_search,
							   const struct candidate *linked)
{
	struct flow *flow = path_search->flow;
	u32 now = flow->view.window.from;

	for (int left = MAX_POKES; left-- && path_search->first_poke != UINT32_MAX;) {
		enum lookahead_verdict verdict;

		flow_set_moment(flow, path_search->first_poke);
		verdict = lookahead_search(path_search, linked);
		if (verdict != ATOMS_MISMATCH)
			return verdict;
	}
	if (flow->view.window.from != now)
		flow_set_moment(flow, now);
	return ATOMS_MISMATCH;
}

enum lookahead_verdict lookahead_check(struct lookahead *lookahead, const struct packet *last,
				       struct flow *flow, struct hash *blocks, u64 pc,
				       const struct return_stack *returns)
{
	const struct candidate linked = { lookahead_start(lookahead, pc), .has_pc = true,
					  .returns = *returns };
	struct path_search path_search = { lookahead, flow, blocks };
	enum lookahead_verdict verdict;

	if (last && (last->type == PACKET_ADDRESS || last->type == PACKET_SOURCE_ADDRESS)) {
		path_search.end = last->type == PACKET_SOURCE_ADDRESS ? ENDS_AT_SOURCE :
				  lookahead->end		      ?:
									ENDS_AT_TARGET;
		path_search.address = last->address;
	}
	verdict = lookahead_search(&path_search, &linked);
	return verdict == ATOMS_MISMATCH ? lookahead_search_after_pokes(&path_search, &linked) :
					   verdict;
}

void lookahead_clear(struct lookahead *lookahead)
{
	lookahead->paths.len = 0;
	lookahead->nr_packets = 0;
	lookahead->has_advanced = false;
	lookahead->cannot_advance = false;
	lookahead->packets.len = 0;
	lookahead->atoms.len = 0;
	lookahead->alternatives.len = 0;
	lookahead->end = ENDS_UNKNOWN;
}

void lookahead_free(struct lookahead *lookahead)
{
	free(lookahead->paths.at);
	free(lookahead->packets.at);
	free(lookahead->atoms.at);
	free(lookahead->alternatives.at);
}
