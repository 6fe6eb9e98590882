// SPDX-License-Identifier: GPL-2.0
/*
 * Paths go in batches, through three stages: parsing, look-up and reporting. Each stage prefetches
 * for the next, so that their cache misses overlap.
 *
 * A path is taken only if an atom packet comes after it. That shows that its last branch reached
 * its target, with no exception or change of context in between.
 */
#include "etm/shortcut.h"

#define BATCH	   64
#define PATH_BYTES (8 + 9 + 1) /* the most atom packets, an address packet and the next header */

struct parsed_path {
	u64 packets;
	u64 target; /* NO_TARGET if more atoms follow in place of an address */
	u32 end; /* the offset of the next path */
	u32 tag; /* of its key, if its start was known when it was parsed */
	struct path *path;
};

struct shortcut {
	struct walk *walk;
	u64 maps;
	bool needs_targets;
	/* The paths run from address to address, and so check the code by themselves. */
	bool whole_runs;
	u64 start;
	size_t len;
	struct parsed_path paths[BATCH];
};

/* Whether the walk is in its ordinary state, in which atoms only move it through the code. */
static bool walk_is_steady(const struct walk *walk)
{
	const struct flow *flow = &walk->flow;

	return walk->has_pc && walk->has_context && !walk->awaits_address &&
	       walk->left_at == NOWHERE && !walk->sync_past_end && !walk->check.after_conflict &&
	       !flow->muted && !flow->resuming && flow->state == FLOW_RUNNING &&
	       !(flow->unit->config & TRCCONFIGR_RS);
}

static inline struct path_key shortcut_key(const struct shortcut *shortcut, u64 start,
					   const struct parsed_path *parsed, bool confirms)
{
	return (struct path_key){ start, parsed->packets,
				  shortcut->needs_targets ? parsed->target : NO_TARGET,
				  shortcut->maps | confirms * PATH_CONFIRMS };
}

static inline u64 low_bytes(u64 bytes, unsigned int count)
{
	return bytes & (UINT64_MAX >> (64 - 8 * count));
}

/* Fills the batch with whole runs if it can, and otherwise with a part of one run. */
static void shortcut_parse(struct shortcut *shortcut, const struct parser *before, struct span data)
{
	const struct walk *walk = shortcut->walk;
	size_t len = 0, whole = 0, at = 0;
	u64 start = shortcut->start;
	struct parser parser;

	memcpy(parser.addresses, before->addresses, sizeof(parser.addresses));
	while (len < BATCH && at + PATH_BYTES <= data.size) {
		struct parsed_path *parsed = &shortcut->paths[len];
		u64 bytes = load_le(data.data + at, sizeof(u64)), target;
		unsigned int count = count_atom_packets(bytes);
		unsigned int size = parser_peek_address(&parser, data.data + at + count, &target);

		if (data.data[at + count + size] < FIRST_ATOM_HEADER || (size && target % 4)) {
			if (count > 1)
				shortcut->paths[len++] = (struct parsed_path){
					low_bytes(bytes, count - 1), NO_TARGET, at + count - 1
				};
			break;
		}
		at += count + size;
		*parsed = (struct parsed_path){ low_bytes(bytes, count), size ? target : NO_TARGET,
						at };
		if (whole == len++) {
			struct path_key key = shortcut_key(shortcut, start, parsed, true);

			parsed->tag = hash_tag(&key, sizeof(key));
			hash_prefetch(&walk->cache->paths, parsed->tag);
		}
		if (!size)
			continue;
		if (!walk->check.expects_atoms)
			break;
		parser_push_address(&parser, target);
		start = target;
		whole = len;
	}
	shortcut->whole_runs = whole;
	shortcut->len = whole ?: len;
}

/* Finds each path, and returns how many can be taken. */
static size_t shortcut_look_up(struct shortcut *shortcut)
{
	struct walk *walk = shortcut->walk;
	size_t done, whole = 0;
	u64 pc = shortcut->start;

	for (size_t i = 0; i < shortcut->len; i++)
		shortcut->paths[i].path = hash_guess(&walk->cache->paths, shortcut->paths[i].tag);
	for (done = 0; done < shortcut->len; done++) {
		struct parsed_path *parsed = &shortcut->paths[done];
		bool confirms = shortcut->whole_runs && done == whole;
		struct path_key key = shortcut_key(shortcut, pc, parsed, confirms);
		struct path *path = parsed->path;

		if (!path || !path_has_key(path, key))
			path = path_get(walk->cache, &walk->flow, &key);
		if (parsed->target == NO_TARGET) {
			if (path->end != PATH_DIRECT)
				break;
			pc += path->next;
		} else {
			if (path->end != PATH_INDIRECT &&
			    (path->end != PATH_DIRECT || pc + path->next != parsed->target))
				break;
			pc = parsed->target;
			whole = done + 1;
		}
		parsed->path = path;
		if (path->summary) {
			__builtin_prefetch(path->summary);
			__builtin_prefetch((char *)path->summary + CACHE_LINE_SIZE);
		}
	}
	return shortcut->whole_runs ? whole : done;
}

static void shortcut_report(struct shortcut *shortcut, size_t count)
{
	const struct parsed_path *parsed = shortcut->paths, *last = parsed + count - 1;
	struct walk *walk = shortcut->walk;
	struct flow *flow = &walk->flow;
	bool only_counted = paths_are_only_counted(flow);

	flow_arrive(flow, walk->pc);
	for (; parsed <= last; parsed++) {
		if (only_counted)
			path_count(walk->cache, parsed->path);
		else
			path_report(walk->cache, flow, parsed->path);
	}
	flow->last = last->path->key.start + last->path->last;
	walk->block = NULL;
	walk->pc = last->path->key.start + last->path->next;
	if (last->target != NO_TARGET) {
		walk->pc = last->target;
		check_agrees(&walk->check, flow);
		walk->check.expects_atoms = true;
	}
}

/* Leaves @parser as if it had read the first @count paths. */
static void shortcut_skip(const struct shortcut *shortcut, size_t count, struct parser *parser,
			  struct span *data)
{
	size_t first = count;

	for (size_t found = 0; first && found < ARRAY_SIZE(parser->addresses);)
		found += shortcut->paths[--first].target != NO_TARGET;
	for (; first < count; first++)
		if (shortcut->paths[first].target != NO_TARGET)
			parser_push_address(parser, shortcut->paths[first].target);
	parser_skip(parser, data, shortcut->paths[count - 1].end);
}

static void shortcut_open(struct shortcut *shortcut, struct walk *walk)
{
	shortcut->walk = walk;
	shortcut->maps = code_cache_maps(walk->cache, &walk->flow);
	shortcut->maps |= walk->flow.unit->idr2 & TRCIDR2_WFXMODE ? PATH_WAITS : 0;
	shortcut->needs_targets = walk->flow.worker->visitor->branch;
	code_cache_claim(walk->cache, &walk->flow.context);
}

/* Whether the batch must wait for the lookahead, which judges a run only once it has all of it. */
static bool shortcut_must_wait(const struct shortcut *shortcut)
{
	struct walk *walk = shortcut->walk;

	if (shortcut->whole_runs)
		return false;
	if (walk->check.expects_atoms)
		check_begin(&walk->check, &walk->flow, walk->pc);
	return walk->flow.context.el > 0 || walk->check.patched;
}

/* Gives the lookahead the first @count paths, up to any address. Returns how many it took. */
static size_t shortcut_hold(const struct shortcut *shortcut, size_t count)
{
	const struct parsed_path *parsed = shortcut->paths;

	while (parsed < shortcut->paths + count && parsed->target == NO_TARGET &&
	       lookahead_hold_path(&shortcut->walk->lookahead, parsed->packets,
				   parsed->path->key.start + parsed->path->next))
		parsed++;
	return parsed - shortcut->paths;
}

void shortcut_take(struct walk *walk, struct parser *parser, struct span *data)
{
	struct shortcut shortcut;
	size_t count;

	if (data->size < PATH_BYTES || !walk_is_steady(walk) ||
	    !lookahead_advance(&walk->lookahead, &walk->flow, &walk->cache->blocks, walk->pc))
		return;
	shortcut_open(&shortcut, walk);
	do {
		bool must_wait;

		code_cache_make_room(walk->cache);
		shortcut.start = lookahead_start(&walk->lookahead, walk->pc);
		shortcut_parse(&shortcut, parser, *data);
		if (!shortcut.len)
			return;
		must_wait = shortcut_must_wait(&shortcut);
		count = shortcut_look_up(&shortcut);
		if (must_wait)
			count = shortcut_hold(&shortcut, count);
		else if (count)
			shortcut_report(&shortcut, count);
		if (count)
			shortcut_skip(&shortcut, count, parser, data);
	} while (count == shortcut.len && walk_is_steady(walk));
}

bool shortcut_take_held(struct walk *walk, u64 packets)
{
	struct shortcut shortcut;

	shortcut_open(&shortcut, walk);
	shortcut.start = walk->pc;
	shortcut.whole_runs = false;
	shortcut.paths[0] = (struct parsed_path){ packets, NO_TARGET };
	shortcut.len = 1;
	if (!walk->has_pc || !shortcut_look_up(&shortcut))
		return false;
	shortcut_report(&shortcut, 1);
	return true;
}
