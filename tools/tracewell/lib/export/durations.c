// SPDX-License-Identifier: GPL-2.0
#include "export/durations.h"

/* Durations that agree in this many leading bits share a bucket, whose middle is within 0.8%. */
#define BUCKET_BITS 7

struct duration_bucket {
	u64 middle, calls;
};

static u64 bucket_middle(u64 duration)
{
	int dropped = 64 - BUCKET_BITS - __builtin_clzll(duration | 1);

	return dropped > 0 ? (duration >> dropped << dropped) + BIT(dropped - 1) : duration;
}

static void add_duration(struct function_row *row, u64 duration)
{
	u64 middle = bucket_middle(duration);

	if (!row->last_bucket || row->last_bucket->middle != middle)
		row->last_bucket = hash_find(&row->buckets, &middle, sizeof(middle)) ?:
					   hash_add(&row->buckets, &middle, sizeof(middle),
						    sizeof(struct duration_bucket));
	row->last_bucket->calls++;
	row->shortest = row->timed++ ? min(row->shortest, duration) : duration;
	row->longest = max(row->longest, duration);
}

static int shortest_first(const void *left, const void *right)
{
	return compare(*(const u64 *)left, *(const u64 *)right);
}

u64 durations_percentile(const struct function_row *row, int percent)
{
	DECLARE_VEC(struct duration_bucket) sorted = {};
	const struct duration_bucket *each;
	u64 below = 0, middle = 0;

	hash_for_each(each, &row->buckets)
		*vec_push(&sorted) = *each;
	vec_sort(&sorted, shortest_first);
	vec_for_each(bucket, &sorted) {
		if (below * 100 < row->timed * percent)
			middle = bucket->middle;
		below += bucket->calls;
	}
	free(sorted.at);
	return min(max(middle, row->shortest), row->longest);
}

static struct function_row *function_row_of(struct durations *durations, struct tally *tally)
{
	const struct function *function = tally->function;
	struct function_row key = {}, *row;

	if (tally->local)
		return tally->local;
	key.build = builds_find(&durations->builds, function->dso);
	key.name = strings_add(&durations->names, function->name);
	row = hash_add(&durations->by_name, &key, offsetof(struct function_row, calls),
		       sizeof(key));
	if (!row->is_wanted && filter_wants_dso(durations->filter, function->dso)) {
		row->is_wanted = true;
		row->is_chosen = durations->chosen &&
				 (!strcmp(function->name, durations->chosen) ||
				  symbol_is_called(function->symbol, durations->chosen));
		*vec_push(&durations->rows) = row;
	}
	tally->local = row;
	return row;
}

static int longest_first(const void *left, const void *right)
{
	const struct long_call *a = left, *b = right;
	int order = compare(b->duration, a->duration) ?: compare(b->instructions, a->instructions);

	return order ?: compare(a->start, b->start) ?: compare(a->tid, b->tid);
}

static void trim_calls(struct durations *durations)
{
	vec_sort(&durations->longest, longest_first);
	durations->longest.len = min(durations->longest.len, LONGEST_CALLS);
	durations->is_trimmed = true;
}

static void add_long_call(struct durations *durations, const struct function_row *row,
			  const struct ended_call *ended)
{
	const struct stack *stack = ended->stack;
	struct long_call call = {
		.start = ended->call->start_time,
		.end = ended->time,
		.duration = ended->duration,
		.instructions = ended->instructions,
		.row = row,
		.pid = stack->context.pid,
		.tid = stack->context.tid,
	};

	/* Without timestamps, the clock also counts the instructions of other threads. */
	if (stack->stacks->unit == CLOCK_INSTRUCTIONS)
		call.duration = 0;
	if (durations->is_trimmed &&
	    longest_first(&call, &durations->longest.at[LONGEST_CALLS - 1]) >= 0)
		return;
	if (ended->caller)
		call.caller = strings_add(&durations->names, ended->caller->tally->function->name);
	call.thread = strings_add(&durations->names, stack_name(stack, true));
	*vec_push(&durations->longest) = call;
	if (durations->longest.len == 2 * LONGEST_CALLS)
		trim_calls(durations);
}

static void durations_on_call(struct activations *activations, const struct ended_call *ended)
{
	struct durations *durations = (struct durations *)activations;
	struct tally *tally = ended->call->tally;
	struct function_row *row;

	if (!ended->whole || !tally->function->dso)
		return;
	row = function_row_of(durations, tally);
	if (ended->stack->stacks->unit == CLOCK_PERF)
		add_duration(row, ended->duration);
	if (row->is_chosen)
		add_long_call(durations, row, ended);
}

static void durations_on_end(struct activations *activations, struct stacks *stacks)
{
	struct durations *durations = (struct durations *)activations;

	vec_for_each(each, &activations->tallies) {
		struct tally *tally = *each;
		struct function_row *row;

		if (!tally->function->dso || !(tally->calls || tally->inclusive))
			continue;
		row = function_row_of(durations, tally);
		row->calls += tally->calls;
		row->own += tally->own;
		row->inclusive += tally->inclusive;
	}
	durations->instructions += stacks->totals.instructions;
	if (stacks->totals.instructions)
		durations->unit = min(durations->unit, stacks->unit);
}

struct stack_listener durations_open(struct durations *durations)
{
	durations->activations = (struct activations){ durations_on_call, durations_on_end };
	durations->unit = CLOCK_PERF;
	return activations_listener(&durations->activations);
}

static int most_inclusive_first(const void *left, const void *right)
{
	const struct function_row *a = *(void *const *)left, *b = *(void *const *)right;
	int order = compare(b->inclusive, a->inclusive) ?: compare(a->own, b->own);

	return order ?: strcmp(a->build->key.name, b->build->key.name) ?: strcmp(a->name, b->name);
}

void durations_sort(struct durations *durations)
{
	vec_sort(&durations->rows, most_inclusive_first);
	trim_calls(durations);
}
