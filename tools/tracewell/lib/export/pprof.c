// SPDX-License-Identifier: GPL-2.0
#include "export/pprof.h"
#include "spe/sample.h"

/* A call stack. Code that has no lines needs no sites and no ranges, and so costs far less. */
struct call_node {
	struct node_key {
		struct call_node *parent;
		const void *what; /* its function; at the root, the thread's name */
		u64 site; /* in the parent's function, or 0 */
	} key;
	u64 instructions; /* that are in no range */
	struct node_range *ranges;
	u32 depth; /* of its frame */
	u32 site_location;
};

struct node_range {
	struct range_key {
		struct call_node *node;
		u64 address, instructions;
	} key;
	u64 times;
	struct node_range *next;
};

struct line_count {
	u64 location, instructions;
};

struct line_counts {
	struct line_count *at;
	size_t len, cap;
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

static struct call_node *call_node_of(struct pprof *pprof, struct node_key key)
{
	struct call_node *node = hash_find(&pprof->nodes, &key, sizeof(key));

	if (!node) {
		node = hash_add(&pprof->nodes, &key, sizeof(key), sizeof(*node));
		*vec_push(&pprof->in_order) = node;
	}
	return node;
}

static void pprof_enter(struct stack *stack, struct function *function, u64 time)
{
	struct node_key key = { stack->local.call_node, function };

	if (!key.parent) {
		key.parent = call_node_of(pprof_of(stack),
					  (struct node_key){ NULL, stack_name(stack, true) });
	} else if (((const struct function *)key.parent->key.what)->by_line) {
		key.site = stack_call_site(stack, key.parent->key.what, key.parent->depth);
		key.site = key.site == NO_SITE ? 0 : key.site;
	}
	stack->local.call_node = call_node_of(pprof_of(stack), key);
	stack->local.call_node->depth = stack->depth;
}

static void pprof_leave(struct stack *stack, struct function *function, u64 time)
{
	struct call_node *caller = stack->local.call_node->key.parent;

	/* The thread's name may change before its next frame, so look its root up again then. */
	stack->local.call_node = caller->key.parent ? caller : NULL;
}

static void pprof_ran(struct stack *stack, u32 instructions)
{
	struct range_key key = { stack->local.call_node, stack->step->address, instructions };
	struct hash *ranges = &pprof_of(stack)->ranges;
	struct node_range *range;

	if (!stack->step->function->by_line || !instructions) {
		key.node->instructions += instructions;
		return;
	}
	range = hash_find(ranges, &key, sizeof(key));
	if (!range) {
		range = hash_add(ranges, &key, sizeof(key), sizeof(*range));
		range->next = key.node->ranges;
		key.node->ranges = range;
	}
	range->times++;
}

static int by_location(const void *left, const void *right)
{
	return compare(((const struct line_count *)left)->location,
		       ((const struct line_count *)right)->location);
}

static void count_lines(struct pprof_file *file, const struct call_node *node,
			struct line_counts *counts)
{
	if (node->instructions)
		*vec_push(counts) = (struct line_count){
			pprof_location(file, node->key.what, 0, &(u64){ 0 }), node->instructions
		};
	for (const struct node_range *range = node->ranges; range; range = range->next) {
		u64 last = range->key.address + 4 * range->key.instructions;

		for (u64 at = range->key.address; at < last;) {
			u64 end = last, location = pprof_location(file, node->key.what, at, &end);
			u64 instructions = (end - at + 3) / 4;

			*vec_push(counts) = (struct line_count){ location,
								 instructions * range->times };
			at += 4 * instructions;
		}
	}
	vec_sort(counts, by_location);
}

static void write_node(struct pprof_file *file, const struct call_node *node,
		       struct line_counts *counts, struct text *callers)
{
	counts->len = 0;
	callers->len = 0;
	count_lines(file, node, counts);
	for (; counts->len && node->key.parent->key.parent; node = node->key.parent)
		pprof_add_caller(callers, node->site_location);
	vec_for_each(count, counts) {
		if (count + 1 < counts->at + counts->len && !by_location(count, count + 1))
			count[1].instructions += count->instructions;
		else
			pprof_sample(file, count->location, callers, node->key.parent->key.what,
				     count->instructions, 0);
	}
}

/* A node comes after its parent. */
static void pprof_write_stacks(struct stacks *stacks)
{
	struct pprof *pprof = stacks->listener->shared;
	struct line_counts counts = {};
	struct text callers = {};

	vec_for_each(each, &pprof->in_order) {
		struct call_node *node = *each, *parent = node->key.parent;

		if (parent && parent->key.parent)
			node->site_location = pprof_location(&pprof->file, parent->key.what,
							     node->key.site, &(u64){ 0 });
		if (parent)
			write_node(&pprof->file, node, &counts, &callers);
	}
	free(counts.at);
	free(callers.data);
	free(pprof->in_order.at);
	hash_free(&pprof->nodes);
	hash_free(&pprof->ranges);
	pprof_end_recording(&pprof->file);
	*pprof = (struct pprof){ pprof->file };
}

struct stack_listener pprof_listener(struct pprof *pprof)
{
	return (struct stack_listener){
		.enter = pprof_enter,
		.leave = pprof_leave,
		.ran = pprof_ran,
		.end = pprof_write_stacks,
		.wants_lines = true,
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
		one.latency = record->field[SPE_TOTAL_LATENCY];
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
				     pprof_location(&pprof->file, function, key->address,
						    &(u64){ 0 }),
				     &(struct text){}, key->thread, sum->samples, sum->latency);
	}
	pprof_end_recording(&pprof->file);
	hash_free(&pprof->samples);
	functions_free(functions);
	free(functions);
	free(sorted.at);
}
