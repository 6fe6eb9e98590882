// SPDX-License-Identifier: GPL-2.0
/* tracewell report --view last: each thread's stack at the end of its trace, and how it got there. */
#include "cli/output.h"
#include "cmd/command.h"

#define NR_CALLS    10
#define NR_BRANCHES 20

struct saved_frame {
	const struct function *function; /* NULL once the label has been copied */
	struct location
		place; /* at which it called the next frame; the top one's has only the binary */
	char *label; /* of a frame that is no code's */
	struct symbol *symbol;
};

struct last_branch {
	struct branch branch;
	u64 number; /* in the order of decoding */
};

/* A CPU's last branches in one thread. Equal ones in a row are counted as one. */
struct last_ring {
	struct last_branch at[NR_BRANCHES];
	u64 count;
};

struct ending {
	struct ending_key {
		int tid, cpu; /* the CPU is known only for the idle thread and unknown ones */
	} key;
	const char *name;
	u64 time;
	int last_cpu;
	/*
	 * The stack as it was at the thread's last instruction. A return to a smashed address, say,
	 * takes the real one apart.
	 */
	DECLARE_VEC(struct saved_frame) frames;
	size_t unchanged; /* frames since then */
	struct last_list {
		struct last_branch *at;
		size_t len, cap;
	} calls, branches;
};

struct cpu_ending {
	struct {
		int tid, cpu;
	} key;
	struct last_ring calls, branches;
};

struct last_view {
	struct hash endings, by_cpu;
	DECLARE_VEC(struct ending *) sorted;
	u64 nr_branches;
};

static struct ending *ending_of(struct last_view *view, int tid, int cpu)
{
	struct ending_key key = { tid, tid > 0 ? UNKNOWN : cpu };

	return hash_add(&view->endings, &key, sizeof(key), sizeof(struct ending));
}

static struct ending *ending_of_stack(struct stack *stack)
{
	if (!stack->local.ending)
		stack->local.ending = ending_of(stack->stacks->listener->shared, stack->context.tid,
						stack->context.cpu);
	return stack->local.ending;
}

static void last_on_change(struct stack *stack, struct function *function, u64 time)
{
	struct ending *ending = ending_of_stack(stack);

	ending->unchanged = min(ending->unchanged, stack->depth);
}

static void last_on_run(struct stack *stack, u32 instructions)
{
	struct ending *ending = ending_of_stack(stack);

	if (!instructions)
		return;
	/* The frame below a new one has made its call from a new place. */
	ending->frames.len = min(ending->unchanged, stack->frames.len);
	ending->frames.len -= !!ending->frames.len;
	for (size_t i = ending->frames.len; i < stack->frames.len; i++) {
		const struct frame *callee = i + 1 < stack->frames.len ? &stack->frames.at[i + 1] :
									 NULL;
		struct saved_frame *saved = vec_push(&ending->frames);

		saved->function = stack->frames.at[i].function;
		if (callee && saved->function && callee->link.dso == saved->function->dso)
			saved->place = (struct location){
				callee->link.dso, callee->link.address - 4UL * callee->linked
			};
	}
	ending->unchanged = ending->frames.len;
	ending->name = stack_name(stack, true);
	ending->time = stack->time;
	ending->last_cpu = stack->cpu;
}

static void last_on_end(struct stacks *stacks)
{
	struct last_view *view = stacks->listener->shared;
	struct ending *ending;

	hash_for_each(ending, &view->endings) {
		vec_for_each(frame, &ending->frames) {
			frame->symbol = frame->function ? frame->function->symbol : NULL;
			frame->label = xstrdup(frame->function ? frame->function->name :
								 "[unknown]");
			frame->function = NULL;
		}
	}
}

static void last_ring_add(struct last_ring *ring, struct last_branch new)
{
	struct last_branch *last = &ring->at[(ring->count - 1) % NR_BRANCHES];

	if (ring->count && last->branch.kind == new.branch.kind &&
	    last->branch.from.address == new.branch.from.address &&
	    last->branch.to.address == new.branch.to.address &&
	    last->branch.cause == new.branch.cause)
		new.branch.count += last->branch.count;
	else
		last = &ring->at[ring->count++ % NR_BRANCHES];
	*last = new;
}

static void last_on_branch(struct worker *worker, const struct branch *branch)
{
	struct last_view *view = worker->visitor->shared;
	struct cpu_ending key = { { branch->context.tid, branch->context.cpu } }, *own;
	struct last_branch new = { *branch, view->nr_branches++ };

	if (branch->kind > BRANCH_EXCEPTION)
		return;
	own = hash_add(&view->by_cpu, &key, sizeof(key.key), sizeof(key));
	last_ring_add(&own->branches, new);
	if (branch->kind == BRANCH_CALL)
		last_ring_add(&own->calls, new);
}

static int last_by_time(const void *left, const void *right)
{
	const struct last_branch *a = left, *b = right;

	return compare(a->branch.timestamp, b->branch.timestamp) ?: compare(a->number, b->number);
}

static void last_list_add(struct last_list *list, const struct last_ring *ring, size_t kept)
{
	for (size_t i = 0; i < min(ring->count, NR_BRANCHES); i++)
		*vec_push(list) = ring->at[i];
	vec_sort(list, last_by_time);
	if (list->len > kept)
		memmove(list->at, list->at + list->len - kept, kept * sizeof(*list->at));
	list->len = min(list->len, kept);
}

static int endings_newest_first(const void *left, const void *right)
{
	const struct ending *a = *(void *const *)left, *b = *(void *const *)right;

	return compare(b->time, a->time)	       ?:
		       compare(a->key.tid, b->key.tid) ?:
							 compare(a->key.cpu, b->key.cpu);
}

static void last_gather(struct last_view *view)
{
	struct cpu_ending *own;
	struct ending *ending;

	hash_for_each(own, &view->by_cpu) {
		ending = ending_of(view, own->key.tid, own->key.cpu);
		last_list_add(&ending->calls, &own->calls, NR_CALLS);
		last_list_add(&ending->branches, &own->branches, NR_BRANCHES);
	}
	hash_for_each(ending, &view->endings)
		if (ending->frames.len)
			*vec_push(&view->sorted) = ending;
	vec_sort(&view->sorted, endings_newest_first);
}

struct last_printer {
	struct cursor *cursor;
	const struct ending *ending;
	const char *part;
};

static void last_heading(struct last_printer *printer, const char *part, const char *heading)
{
	printer->part = part;
	if (!printer->cursor->table->csv)
		text_add_string(printer->cursor->out, heading);
}

static void cell_source_line(struct cursor *cursor, struct source_line line)
{
	char *text = NULL;

	if (line.path)
		text = xasprintf("%s:%d", cursor->table->csv ? line.path : lbasename(line.path),
				 line.number);
	cell_path(cursor, text);
	free(text);
}

static struct source source_of_place(struct place place)
{
	return place.dso ? dso_source(place.dso, place.offset, &(u64){ UINT64_MAX }) :
			   (struct source){};
}

/* The caller frees it. */
static char *name_of_place(struct place place)
{
	struct symbol *symbol = dso_symbol(place.dso, place.offset);

	if (symbol || !place.known)
		return xstrdup(symbol_name(symbol));
	if (!place.dso)
		return xasprintf("0x%" PRIx64, place.address);
	return xasprintf("%s+0x%" PRIx64, lbasename(place.dso->name), place.offset);
}

static void last_row(const struct last_printer *printer, const char *kind, const char *name,
		     struct source_line line, const struct branch *branch)
{
	struct cursor *cursor = printer->cursor;
	char *target = name_of_place(branch->to);

	cell_id(cursor, printer->ending->key.tid);
	cell_text(cursor, printer->ending->name);
	cell_id(cursor, printer->ending->last_cpu);
	cell_text(cursor, printer->part);
	cell_number(cursor, branch->count > !cursor->table->csv, branch->count);
	cell_text(cursor, kind);
	cell_name(cursor, name);
	cell_source_line(cursor, line);
	cell_name(cursor, target);
	cell_source_line(cursor, source_of_place(branch->to).line);
	cell_text(cursor, dso_name(branch->from.dso));
	cell_hex(cursor, branch->from.dso, branch->from.offset);
	free(target);
}

static void print_frame(const struct last_printer *printer, const char *name, struct place place)
{
	const struct branch row = { .from = place };
	struct source source = source_of_place(place);

	for (; source.instance && source.instance->caller;
	     source = (struct source){ source.instance->called, source.instance->caller })
		last_row(printer, "inlined", source.instance->name, source.line, &row);
	last_row(printer, "frame", name, source.line, &row);
}

/* Whether @place lies in the function of @frame. */
static bool frame_holds(const struct saved_frame *frame, struct place place)
{
	return place.dso && dso_symbol(place.dso, place.offset) == frame->symbol;
}

/* The branches tell where in the top frame the thread was, or that it had just left for elsewhere. */
static void print_stack(struct last_printer *printer)
{
	const struct ending *ending = printer->ending;
	const struct saved_frame *top = &ending->frames.at[ending->frames.len - 1];
	struct place inside = {}, beyond = {};

	for (size_t i = ending->branches.len; i-- && !inside.known;) {
		const struct branch *branch = &ending->branches.at[i].branch;
		struct place end = branch->kind == BRANCH_EXCEPTION ? branch->from : branch->to;

		if (frame_holds(top, end))
			inside = end;
		else if (frame_holds(top, branch->from))
			inside = branch->from;
		if (i + 1 == ending->branches.len && !frame_holds(top, end))
			beyond = end;
	}
	last_heading(printer, "stack", "The stack, innermost first:\n");
	if (beyond.known) {
		char *name = name_of_place(beyond);

		print_frame(printer, name, beyond);
		free(name);
	}
	print_frame(printer, top->label, inside);
	while (top-- > ending->frames.at)
		print_frame(printer, top->label,
			    (struct place){ .dso = (struct dso *)top->place.dso,
					    .offset = top->place.address });
}

static void print_last_branches(const struct last_printer *printer, const struct last_list *list)
{
	static const char *const kinds[] = {
		[BRANCH_JUMP] = "jump", [BRANCH_COND] = "cond",
		[BRANCH_CALL] = "call", [BRANCH_RETURN] = "return",
		[BRANCH_ERET] = "eret", [BRANCH_EXCEPTION] = "exception",
	};

	vec_for_each(each, list) {
		const struct branch *branch = &each->branch;
		const char *kind = branch->cause ?: kinds[branch->kind];
		char *name = name_of_place(branch->from);

		if (branch->cause && !strcmp(kind, "call"))
			kind = "system call";
		last_row(printer, kind, name, source_of_place(branch->from).line, branch);
		free(name);
	}
}

static void print_endings(struct cursor *cursor, const void *context)
{
	vec_for_each(ending, &((const struct last_view *)context)->sorted) {
		struct last_printer printer = { cursor, *ending };
		char *name = text_escape((*ending)->name);
		char *title = xasprintf("\nThread %d (%s), last on CPU %d\n", (*ending)->key.tid,
					name, (*ending)->last_cpu);

		last_heading(&printer, "", title);
		print_stack(&printer);
		last_heading(&printer, "calls", "The last calls, oldest first:\n");
		print_last_branches(&printer, &(*ending)->calls);
		last_heading(&printer, "branches", "The last branches, oldest first:\n");
		print_last_branches(&printer, &(*ending)->branches);
		free(title);
		free(name);
	}
}

int report_last(const struct sessions *sessions)
{
	/* It lasts until the process exits. */
	static struct last_view view;
	struct column columns[] = {
		{ "tid" },
		{ "thread" },
		{ "cpu" },
		{ "part" },
		{ "times", 5 },
		{ "kind", -17 },
		{ "symbol", -24 },
		{ "line", -20 },
		{ "target", -24 },
		{ "target_line", -1 },
		{ "dso" },
		{ "address" },
		{},
	};
	const struct stack_listener listener = { last_on_change, last_on_change, last_on_run, &view,
						 last_on_end };
	struct visitor visitor = { .branch = last_on_branch, .in_order = true, .shared = &view };
	struct session *session = sessions->all.at[0];

	session_follow(session, &(struct choice){}, &listener);
	session_decode(session, &visitor);
	last_gather(&view);
	if (view.sorted.len)
		table_show(columns, session->csv, print_endings, &view);
	return sessions_close(sessions);
}
