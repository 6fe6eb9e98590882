// SPDX-License-Identifier: GPL-2.0
/*
 * pprof wants a sample for each line under each stack. An interpreter would have ten million, more
 * than pprof can load. So the stacks and the lines are each counted exactly, and a function's lines
 * are then shared out among its stacks.
 */
#include "export/pprof.h"
#include "spe/sample.h"

/* Shares that are smaller than one in this many of all instructions are not kept in proportion. */
#define FINEST_SHARE 100000
#define CALLERS_ROOM ((MAX_DEPTH + 8) * VARINT_BYTES)

struct line_count {
	u64 location, instructions;
	u64 left; /* to be given to the stacks */
};

struct function_lines {
	const struct function *function;
	bool has_lines;
	u64 in_stacks, in_lines; /* they differ only at the edges of --time */
	DECLARE_VEC(struct line_count) lines; /* the hottest first */
	size_t next; /* the first that has any left */
};

struct known_line {
	u64 location;
	size_t index; /* in its function's lines, from 1 */
};

/* A call stack */
struct call_node {
	struct node_key {
		struct call_node *parent;
		void *what; /* its struct function_lines; at the root, the thread's name */
		u64 site; /* in the parent's function, or 0 if that has no lines */
	} key;
	u64 instructions;
	/* Until the tree is written: its first callee, and its caller's next, when it last ran. */
	struct call_node *child, *sibling;
	union {
		u32 depth; /* of its frame */
		u32 site_location; /* once the tree is linked */
	};
	u32 start; /* of its callers, while it is written */
};

struct sampled_address {
	struct address_key {
		struct dso *dso;
		u64 address;
		const char *thread;
	} key;
	u64 samples, latency;
};

static struct pprof *pprof_of(const struct stack *stack)
{
	return stack->stacks->listener->shared;
}

static struct function_lines *lines_of(struct pprof *pprof, struct function *function)
{
	struct function_lines *lines = (struct function_lines *)function->printed;

	if (!lines) {
		lines = hash_add(&pprof->functions, &function, sizeof(function), sizeof(*lines));
		lines->has_lines = function->dso && dso_lines(function->dso)->all.len;
		function->printed = lines;
	}
	return lines;
}

static void pprof_enter(struct stack *stack, struct function *function, u64 time)
{
	struct pprof *pprof = pprof_of(stack);
	struct node_key key = { stack->local.call_node, lines_of(pprof, function) };
	const struct function_lines *caller = key.parent ? key.parent->key.what : NULL;
	struct call_node *node = pprof->guess ? *pprof->guess : NULL;

	if (!caller) {
		key.parent = hash_add(&pprof->nodes,
				      &(struct node_key){ NULL, (void *)stack_name(stack, true) },
				      sizeof(key), sizeof(*node));
	} else if (caller->has_lines) {
		key.site = stack_call_site(stack, caller->function, key.parent->depth);
		key.site = key.site == NO_SITE ? 0 : key.site;
	}
	if (!node || memcmp(&node->key, &key, sizeof(key))) {
		node = hash_add(&pprof->nodes, &key, sizeof(key), sizeof(*node));
		if (pprof->guess)
			*pprof->guess = node;
	}
	__builtin_prefetch(node->child);
	__builtin_prefetch(node->sibling);
	node->depth = stack->depth;
	pprof->guess = &node->child;
	stack->local.call_node = node;
}

static void pprof_leave(struct stack *stack, struct function *function, u64 time)
{
	struct call_node *caller = stack->local.call_node->key.parent;

	pprof_of(stack)->guess = &stack->local.call_node->sibling;
	/* The thread's name may change before its next frame, so look its root up again then. */
	stack->local.call_node = caller->key.parent ? caller : NULL;
}

static void pprof_ran(struct stack *stack, u32 instructions)
{
	stack->local.call_node->instructions += instructions;
}

static void count_lines(struct pprof *pprof, struct functions *functions,
			const struct hits_page *page, struct hash *known)
{
	struct function_lines *function = NULL;
	struct known_line *line = NULL;
	u64 end = 0;

	for (size_t i = 0; i < ARRAY_SIZE(page->counts); i++) {
		u64 address = page->start + 2 * i;

		if (!page->counts[i])
			continue;
		if (!line || address >= end) {
			const struct function_slot *slot = functions_find(functions, page->dso,
									  address);
			u64 location;

			if (slot->function->hidden || !lines_of(pprof, slot->function)->has_lines)
				return;
			function = lines_of(pprof, slot->function);
			end = slot->end;
			location = pprof_location(&pprof->file, slot->function, address, &end);
			line = hash_add(known, &location, sizeof(location), sizeof(*line));
			if (!line->index) {
				vec_push(&function->lines)->location = location;
				line->index = function->lines.len;
			}
		}
		function->lines.at[line->index - 1].instructions += page->counts[i];
		function->in_lines += page->counts[i];
	}
}

static u64 share_of(u64 amount, u64 part, u64 whole)
{
	return (u64)((__uint128_t)amount * part / max(whole, 1));
}

static int hottest_line_first(const void *left, const void *right)
{
	const struct line_count *a = left, *b = right;

	return compare(b->instructions, a->instructions) ?: compare(a->location, b->location);
}

/* Makes the lines add up to the stacks. */
static void settle_lines(struct pprof_file *file, struct function_lines *function)
{
	u64 before = 0, given = 0;

	if (!function->in_lines && function->in_stacks) {
		*vec_push(&function->lines) =
			(struct line_count){ pprof_location(file, function->function, 0, NULL), 1 };
		function->in_lines = 1;
	}
	vec_sort(&function->lines, hottest_line_first);
	vec_for_each(line, &function->lines) {
		before += line->instructions;
		line->instructions = share_of(function->in_stacks, before, function->in_lines) -
				     given;
		line->left = line->instructions;
		given += line->instructions;
	}
}

/* The part of the node's instructions that its function's line gets in proportion, or 0. */
static u64 fair_share(const struct call_node *node, size_t line, u64 least)
{
	const struct function_lines *function = node->key.what;
	u64 share = 0;

	if (node->instructions >= least && line < function->lines.len)
		share = share_of(node->instructions, function->lines.at[line].instructions,
				 function->in_stacks);
	return share >= least ? share : 0;
}

/* Each stack gets its fair shares, and for the rest whichever lines have some left. */
static void write_node(struct pprof_file *file, const struct call_node *node, u64 least,
		       struct span callers, const char *thread)
{
	struct function_lines *function = node->key.what;
	u64 rest = node->instructions, share;

	for (size_t i = 0; (share = fair_share(node, i, least)); i++) {
		pprof_sample(file, function->lines.at[i].location, callers, thread, share, 0);
		rest -= share;
	}
	for (; rest; function->next += !function->lines.at[function->next].left) {
		struct line_count *line = &function->lines.at[function->next];

		share = min(rest, line->left);
		if (share)
			pprof_sample(file, line->location, callers, thread, share, 0);
		line->left -= share;
		rest -= share;
	}
}

/* A sample lists its callers outwards, so @buffer is filled from its end. */
static void write_tree(struct pprof_file *file, struct call_node *root, u64 least, u8 *buffer)
{
	root->start = CALLERS_ROOM;
	for (struct call_node *node = root->child; node;) {
		const struct call_node *parent = node->key.parent;

		node->start = parent->start;
		if (parent != root)
			node->start -= pprof_put_caller(buffer + parent->start,
							node->site_location);
		write_node(file, node, least,
			   (struct span){ buffer + node->start, CALLERS_ROOM - node->start },
			   root->key.what);
		if (node->child) {
			node = node->child;
			continue;
		}
		while (node != root && !node->sibling)
			node = node->key.parent;
		node = node->sibling;
	}
}

/* Call sites get their numbers before the lines do. Those are shorter, and are most of the file. */
static void link_call_nodes(struct pprof *pprof)
{
	struct call_node *node;

	/* A node comes after its parent. */
	hash_for_each(node, &pprof->nodes) {
		struct call_node *parent = node->key.parent;

		node->child = NULL;
		node->sibling = parent ? parent->child : NULL;
		if (!parent)
			continue;
		parent->child = node;
		((struct function_lines *)node->key.what)->in_stacks += node->instructions;
		if (parent->key.parent)
			node->site_location = pprof_location(
				&pprof->file, ((struct function_lines *)parent->key.what)->function,
				node->key.site, NULL);
	}
}

static void share_lines(struct pprof *pprof, struct functions *functions, u64 least)
{
	struct hits_pages pages = hits_in_order(&pprof->hits);
	struct function_lines *function;
	const struct call_node *node;
	struct hash known = {};
	u64 share;

	vec_for_each(page, &pages)
		count_lines(pprof, functions, *page, &known);
	hash_for_each(function, &pprof->functions)
		settle_lines(&pprof->file, function);
	hash_for_each(node, &pprof->nodes) {
		function = node->key.what;
		for (size_t i = 0; (share = fair_share(node, i, least)); i++)
			function->lines.at[i].left -= share;
	}
	hash_free(&known);
	free(pages.at);
}

static void pprof_write_stacks(struct stacks *stacks)
{
	u64 least = stacks->totals.instructions / FINEST_SHARE + 1;
	struct pprof *pprof = stacks->listener->shared;
	u8 *buffer = xmalloc(CALLERS_ROOM);
	struct function_lines *function;
	struct call_node *node;

	link_call_nodes(pprof);
	share_lines(pprof, &stacks->functions, least);
	hash_for_each(node, &pprof->nodes)
		if (!node->key.parent)
			write_tree(&pprof->file, node, least, buffer);
	free(buffer);
	hash_for_each(function, &pprof->functions)
		free(function->lines.at);
	hash_free(&pprof->functions);
	hash_free(&pprof->nodes);
	hits_free(&pprof->hits);
	pprof->guess = NULL;
	pprof_end_recording(&pprof->file);
}

struct stack_listener pprof_listener(struct pprof *pprof)
{
	return (struct stack_listener){
		.enter = pprof_enter,
		.leave = pprof_leave,
		.ran = pprof_ran,
		.end = pprof_write_stacks,
		.shared = pprof,
	};
}

static void add_samples(struct hash *samples, struct sampled_address more)
{
	struct sampled_address *sum = hash_add(samples, &more.key, sizeof(more.key), sizeof(more));

	sum->samples += more.samples;
	sum->latency += more.latency;
}

static void pprof_on_sample(struct worker *worker, const struct sample *sample)
{
	const struct spe_record *record = &sample->record;
	struct sampled_address one = {
		{ sample->dso, sample->dso ? sample->offset : 0, sample->context.comm }, 1
	};

	if (spe_has(record, SPE_TOTAL_LATENCY))
		one.latency = spe_get(record, SPE_TOTAL_LATENCY);
	add_samples(worker_local(worker, struct hash), one);
}

static void pprof_merge(struct worker *worker)
{
	struct hash *own = worker_local(worker, struct hash);
	const struct sampled_address *each;

	hash_for_each(each, own)
		add_samples(worker->visitor->shared, *each);
	hash_free(own);
	free(own);
}

static void pprof_reset(void *samples)
{
	hash_free(samples);
}

void pprof_visit(struct pprof *pprof, struct visitor *visitor)
{
	*visitor = (struct visitor){
		.sample = pprof_on_sample,
		.finish = pprof_merge,
		.reset = pprof_reset,
		.shared = &pprof->samples,
	};
}

static int by_sampled_address(const void *left, const void *right)
{
	const struct address_key *a = left, *b = right;
	int order = compare(a->dso ? a->dso->number + 1 : 0, b->dso ? b->dso->number + 1 : 0);

	return order ?: compare(a->address, b->address) ?: strcmp(a->thread ?: "", b->thread ?: "");
}

void pprof_write_samples(struct pprof *pprof, const struct choice *choice)
{
	struct functions *functions = XCNEW(struct functions);
	DECLARE_VEC(struct sampled_address) sorted = {};
	const struct sampled_address *each;

	functions_init(functions, choice);
	hash_for_each(each, &pprof->samples)
		*vec_push(&sorted) = *each;
	vec_sort(&sorted, by_sampled_address);
	vec_for_each(sum, &sorted) {
		const struct address_key *key = &sum->key;
		const struct function *function =
			functions_find(functions, key->dso, key->address)->function;

		if (!function->hidden)
			pprof_sample(&pprof->file,
				     pprof_location(&pprof->file, function, key->address, NULL),
				     (struct span){}, key->thread, sum->samples, sum->latency);
	}
	pprof_end_recording(&pprof->file);
	hash_free(&pprof->samples);
	functions_free(functions);
	free(functions);
	free(sorted.at);
}
