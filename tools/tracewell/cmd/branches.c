// SPDX-License-Identifier: GPL-2.0
/* tracewell branches: each taken branch, exception and gap. */
#include "cmd/command.h"

static const struct column columns[] = {
	{ "time", 16 },	      { "cpu", 3 },
	{ "pid", 7 },	      { "tid", 7 },
	{ "machine", -7 },    { "el", 2 },
	{ "kind", -9 },	      { "from", 18 },
	{ "to", 18 },	      { "from_symbol", -24 },
	{ "to_symbol", -24 }, { "cause", -1 },
	{ "from_dso" },	      { "to_dso" },
	{ "to_tid" },	      { "to_el" },
	{ "timestamp" },      {},
};

static const char *const kinds[] = {
	[BRANCH_JUMP] = "jump",	    [BRANCH_COND] = "cond", [BRANCH_CALL] = "call",
	[BRANCH_RETURN] = "return", [BRANCH_ERET] = "eret", [BRANCH_EXCEPTION] = "exception",
	[BRANCH_BEGIN] = "begin",   [BRANCH_END] = "end",   [BRANCH_GAP] = "gap",
};

/*
 * A row has three parts, which are formatted once and then copied: when and where it ran, the branch
 * itself, and the columns after that. Most rows repeat the first and last part of the row before.
 */
#define FIRST_BRANCH_COLUMN 6
#define FIRST_TAIL_COLUMN   14
#define MAX_CACHED_BRANCHES (1 << 17)

struct head_key {
	u64 time;
	int cpu, pid, tid, el;
	u64 machine;
};

struct tail_key {
	u64 timestamp;
	int tid, el;
};

struct branch_text {
	struct branch_key {
		u64 from, to, from_offset, to_offset;
		struct dso *from_dso, *to_dso;
		const char *cause;
		u8 kind, from_known, to_known, unused;
		u32 owed; /* spaces, by the columns before */
	} key;
	size_t start, len; /* in the cache's text */
};

struct row_cache {
	struct head_key head_key;
	struct tail_key tail_key;
	struct text head, tail, branches;
	size_t owed; /* after the head */
	struct hash by_key;
};

static void format_head(struct row_cache *cache, const struct table *table,
			const struct branch *branch, const struct clock_link *clock)
{
	const struct context *context = &branch->context;
	struct head_key key = { branch->time, context->cpu, context->pid,
				context->tid, context->el,  context->machine };
	struct cursor cursor = { table, &cache->head };

	if (cache->head.data && !memcmp(&key, &cache->head_key, sizeof(key)))
		return;
	cache->head_key = key;
	cache->head.len = 0;
	text_reserve(&cache->head, 0);
	cell_time(&cursor, clock_from_perf(clock, key.time));
	cell_id(&cursor, key.cpu);
	cell_id(&cursor, key.pid);
	cell_id(&cursor, key.tid);
	cell_text(&cursor, machine_name(context->machine));
	cell_id(&cursor, key.el);
	cache->owed = cursor.owed;
}

static const struct branch_text *format_branch(struct row_cache *cache, const struct table *table,
					       const struct branch *branch)
{
	const struct place *from = &branch->from, *to = &branch->to;
	struct branch_key key = {
		from->address, to->address,  from->offset, to->offset, from->dso, to->dso,
		branch->cause, branch->kind, from->known,  to->known,  0,	  cache->owed
	};
	struct branch_text *text = hash_find(&cache->by_key, &key, sizeof(key));
	struct cursor cursor = { table, &cache->branches, FIRST_BRANCH_COLUMN, cache->owed };

	if (text)
		return text;
	if (cache->by_key.len == MAX_CACHED_BRANCHES || cache->branches.len > MIB(32)) {
		hash_free(&cache->by_key);
		cache->branches.len = 0;
	}
	text = hash_add(&cache->by_key, &key, sizeof(key), sizeof(*text));
	text->start = cache->branches.len;
	cell_text(&cursor, kinds[branch->kind]);
	cell_hex(&cursor, from->known, from->address);
	cell_hex(&cursor, to->known, to->address);
	cell_text(&cursor, symbol_name(dso_symbol(from->dso, from->offset)));
	cell_text(&cursor, symbol_name(dso_symbol(to->dso, to->offset)));
	cell_text(&cursor, branch->cause);
	cell_text(&cursor, dso_name(from->dso));
	cell_text(&cursor, dso_name(to->dso));
	text->len = cache->branches.len - text->start;
	return text;
}

static void format_tail(struct row_cache *cache, const struct table *table,
			const struct branch *branch)
{
	struct tail_key key = { branch->timestamp,
				branch->to.known ? branch->to_context.tid : UNKNOWN,
				branch->to.known ? branch->to_context.el : UNKNOWN };
	struct cursor cursor = { table, &cache->tail, FIRST_TAIL_COLUMN };

	if (cache->tail.data && !memcmp(&key, &cache->tail_key, sizeof(key)))
		return;
	cache->tail_key = key;
	cache->tail.len = 0;
	cell_id(&cursor, key.tid);
	cell_id(&cursor, key.el);
	cell_number(&cursor, key.timestamp, key.timestamp);
}

static void print_branch(struct worker *worker, const struct branch *branch)
{
	struct row_cache *cache = worker_local(worker, struct row_cache);
	const struct place *source = branch->from.known ? &branch->from : &branch->to;
	const struct table *table = worker->visitor->shared;
	const struct branch_text *text;

	/* --dsos selects by the branch's source. Gaps always pass: they may hide any binary. */
	if (branch->kind != BRANCH_GAP && !worker_wants_dso(worker, source->dso))
		return;
	format_head(cache, table, branch, &worker->recording->shown_clock);
	format_tail(cache, table, branch);
	text = format_branch(cache, table, branch);
	text_add(&worker->out, cache->head.data, cache->head.len);
	text_add(&worker->out, cache->branches.data + text->start, text->len);
	text_add(&worker->out, cache->tail.data, cache->tail.len);
	worker_wrote(worker);
}

static void free_row_cache(struct worker *worker)
{
	struct row_cache *cache = worker_local(worker, struct row_cache);

	free(cache->head.data);
	free(cache->tail.data);
	free(cache->branches.data);
	hash_free(&cache->by_key);
	free(cache);
}

int cmd_branches(int argc, char **argv)
{
	struct visitor visitor = { .branch = print_branch, .finish = free_row_cache };

	return session_list(session_open(argc, argv, TRACE_ETM), &visitor, columns);
}
