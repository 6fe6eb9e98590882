// SPDX-License-Identifier: GPL-2.0
#include "export/callgrind.h"

#define NO_NAME "???"
#define HEADER \
	"# callgrind format\nversion: 1\ncreator: tracewell\npositions: instr line\nevents: Ir\n"

/* The calls from one place to one function. */
struct arc {
	struct arc_key {
		const struct function *caller, *callee;
		u64 site;
	} key;
	u64 calls, instructions;
};

/* Readers tell functions apart by number, so theirs depend on the object and the file too. */
struct numbered_name {
	struct name_key {
		const char *text;
		const struct numbered_name *object, *file;
	} key;
	u64 number;
	bool is_spelt;
};

struct function_label {
	const struct function *function;
	struct numbered_name *object, *file, *name;
	struct source_line first_line;
};

/* The jump by which a function most often reaches another. */
struct tail_site {
	const struct function *caller, *callee;
	const struct jump *jump;
};

/* For sorting by numbers that do not depend on where things lie in memory. */
struct in_order {
	u64 keys[3];
	const void *item;
};

struct ordered {
	struct in_order *at;
	size_t len, cap;
};

static void callgrind_on_call(struct activations *activations, const struct ended_call *ended)
{
	struct callgrind *callgrind = (struct callgrind *)activations;
	struct tally *tally = ended->call->tally;
	struct arc *arc = tally->local;
	struct arc_key key;

	if (!ended->caller)
		return;
	key = (struct arc_key){ ended->caller->tally->function, tally->function,
				ended->call->site };
	if (!arc || arc->key.caller != key.caller || arc->key.site != key.site) {
		arc = hash_find(&callgrind->arcs, &key, sizeof(key)) ?:
			      hash_add(&callgrind->arcs, &key, sizeof(key), sizeof(*arc));
		tally->local = arc;
	}
	arc->calls += ended->call->called;
	arc->instructions += ended->instructions;
}

static struct numbered_name *number_name(struct callgrind *callgrind, enum name_kind kind,
					 struct name_key key)
{
	struct numbered_name *name;

	key.text = strings_add(&callgrind->strings, key.text && *key.text ? key.text : NO_NAME);
	name = hash_add(&callgrind->names[kind], &key, sizeof(key), sizeof(*name));
	name->number = name->number ?: callgrind->names[kind].len;
	return name;
}

static u64 entry_of(const struct function *function)
{
	return function->symbol ? function->symbol->start : 0;
}

static struct source_line line_in(const struct function *function, u64 address, u64 *end)
{
	return function->dso ? dso_source(function->dso, address, end).line :
			       (struct source_line){};
}

static const struct function_label *label_for(struct callgrind *callgrind,
					      const struct function *function)
{
	struct function_label *label = hash_add(&callgrind->labels, &function, sizeof(function),
						sizeof(*label));
	struct name_key object = {};
	struct source source = {};

	if (label->name)
		return label;
	if (function->dso) {
		object.text = builds_find(&callgrind->builds, function->dso)->key.name;
		source = dso_source(function->dso, entry_of(function), &(u64){ UINT64_MAX });
	}
	/* A function may begin with code that is inlined from another file. */
	source = source_outermost(source);
	label->first_line = source.line;
	label->object = number_name(callgrind, NAME_OBJECT, object);
	label->file = number_name(callgrind, NAME_FILE, (struct name_key){ source.line.path });
	label->name = number_name(callgrind, NAME_FUNCTION,
				  (struct name_key){ function->name, label->object, label->file });
	return label;
}

static void put_number(struct text *out, const char *before, u64 value, unsigned int base)
{
	char buffer[24], *end = buffer + sizeof(buffer);
	char *start = base == 16 ? digits(end, value, 16, 1) : digits(end, value, 10, 1);

	text_add_string(out, before);
	text_add(out, start, end - start);
}

static void put_name(struct text *out, const char *tag, struct numbered_name *name)
{
	text_add_string(out, tag);
	put_number(out, "=(", name->number, 10);
	text_add_string(out, name->is_spelt ? ")" : ") ");
	if (!name->is_spelt)
		text_add_escaped(out, name->key.text);
	text_add(out, "\n", 1);
	name->is_spelt = true;
}

static inline void put_position(struct text *out, u64 address, struct source_line line)
{
	put_number(out, "0x", address, 16);
	put_number(out, " ", line.number, 10);
}

static void put_file(struct callgrind *callgrind, const char *tag, const char *path)
{
	put_name(&callgrind->out, tag,
		 number_name(callgrind, NAME_FILE, (struct name_key){ path }));
}

/* Makes the positions that follow lie in @function, and in the file of @line. */
static void move_to(struct callgrind *callgrind, const struct function *function,
		    struct source_line line)
{
	struct text *out = &callgrind->out;

	if (out->len > KIB(64))
		text_flush(out);
	if (function != callgrind->function) {
		const struct function_label *label = label_for(callgrind, function);

		text_add_string(out, callgrind->instructions ? "\n" : HEADER "\n");
		put_name(out, "ob", label->object);
		put_name(out, "fl", label->file);
		put_name(out, "fn", label->name);
		callgrind->function = function;
		callgrind->path = label->first_line.path;
	}
	if (line.path && line.path != callgrind->path) {
		put_file(callgrind, "fi", line.path);
		callgrind->path = line.path;
	}
}

static int by_keys(const void *left, const void *right)
{
	const struct in_order *a = left, *b = right;

	for (size_t i = 0; i < ARRAY_SIZE(a->keys); i++)
		if (a->keys[i] != b->keys[i])
			return compare(a->keys[i], b->keys[i]);
	return 0;
}

static void print_page(struct callgrind *callgrind, struct functions *functions,
		       const struct hits_page *page)
{
	const struct function *function = NULL;
	struct source_line line = {};
	u64 end = 0;

	for (size_t i = 0; i < ARRAY_SIZE(page->counts); i++) {
		u64 address = page->start + 2 * i;

		if (!page->counts[i])
			continue;
		if (!function || address >= end) {
			const struct function_slot *slot = functions_find(functions, page->dso,
									  address);

			function = slot->function;
			if (function->hidden)
				return;
			end = slot->end;
			line = line_in(function, address, &end);
			move_to(callgrind, function, line);
		}
		put_position(&callgrind->out, address, line);
		put_number(&callgrind->out, " ", page->counts[i], 10);
		text_add(&callgrind->out, "\n", 1);
		callgrind->instructions += page->counts[i];
	}
}

static void print_costs(struct callgrind *callgrind, struct functions *functions)
{
	struct hits_pages pages = hits_in_order(&callgrind->hits);

	vec_for_each(page, &pages)
		print_page(callgrind, functions, *page);
	free(pages.at);
}

static void print_jump(struct callgrind *callgrind, const struct function *function,
		       const struct jump *jump)
{
	struct source_line from = line_in(function, jump->key.from, &(u64){ UINT64_MAX });
	struct source_line to = line_in(function, jump->key.to, &(u64){ UINT64_MAX });
	u64 ran = hits_at(&callgrind->hits, function->dso, jump->key.from);
	struct text *out = &callgrind->out;

	move_to(callgrind, function, from);
	if (to.path && to.path != callgrind->path)
		put_file(callgrind, "jfi", to.path);
	put_number(out, jump->is_conditional ? "jcnd=" : "jump=", jump->times, 10);
	if (jump->is_conditional)
		put_number(out, "/", max(ran, jump->times), 10);
	text_add(out, " ", 1);
	put_position(out, jump->key.to, to);
	text_add(out, "\n", 1);
	put_position(out, jump->key.from, from);
	text_add(out, "\n", 1);
}

/* Prints the jumps within functions, and notes the others in @tails. */
static void print_jumps(struct callgrind *callgrind, struct functions *functions,
			struct hash *tails)
{
	struct ordered jumps = {};
	const struct jump *jump;

	hash_for_each(jump, &callgrind->hits.jumps)
		*vec_push(&jumps) = (struct in_order){
			{ jump->key.from_dso->number, jump->key.from, jump->key.to }, jump
		};
	vec_sort(&jumps, by_keys);
	vec_for_each(each, &jumps) {
		struct tail_site key, *tail;

		jump = each->item;
		key.caller =
			functions_find(functions, jump->key.from_dso, jump->key.from)->function;
		key.callee = functions_find(functions, jump->key.to_dso, jump->key.to)->function;
		if (key.caller->hidden)
			continue;
		if (key.caller == key.callee) {
			print_jump(callgrind, key.caller, jump);
			continue;
		}
		tail = hash_add(tails, &key, offsetof(struct tail_site, jump), sizeof(key));
		if (!tail->jump || tail->jump->times < jump->times)
			tail->jump = jump;
	}
	free(jumps.at);
}

static void print_arc(struct callgrind *callgrind, const struct arc *arc, const struct hash *tails)
{
	const struct function_label *callee = label_for(callgrind, arc->key.callee);
	struct text *out = &callgrind->out;
	u64 site = arc->key.site;
	struct source_line line;

	if (site == NO_SITE) {
		const struct tail_site *tail = hash_find(tails, &arc->key,
							 offsetof(struct tail_site, jump));

		site = tail ? tail->jump->key.from : entry_of(arc->key.caller);
	}
	line = line_in(arc->key.caller, site, &(u64){ UINT64_MAX });
	move_to(callgrind, arc->key.caller, line);
	put_name(out, "cob", callee->object);
	put_name(out, "cfi", callee->file);
	put_name(out, "cfn", callee->name);
	/* callgrind_annotate would take the cost of no calls for the caller's own. */
	put_number(out, "calls=", max(arc->calls, 1), 10);
	text_add(out, " ", 1);
	put_position(out, entry_of(arc->key.callee), callee->first_line);
	text_add(out, "\n", 1);
	put_position(out, site, line);
	put_number(out, " ", arc->instructions, 10);
	text_add(out, "\n", 1);
}

static void print_arcs(struct callgrind *callgrind, const struct hash *tails)
{
	struct ordered arcs = {};
	const struct arc *arc;

	hash_for_each(arc, &callgrind->arcs)
		if (arc->instructions || (arc->calls && arc->key.callee->dso))
			*vec_push(&arcs) = (struct in_order){
				{ arc->key.caller->number, arc->key.site, arc->key.callee->number },
				arc
			};
	vec_sort(&arcs, by_keys);
	vec_for_each(each, &arcs)
		print_arc(callgrind, each->item, tails);
	free(arcs.at);
}

static void callgrind_on_end(struct activations *activations, struct stacks *stacks)
{
	struct callgrind *callgrind = (struct callgrind *)activations;
	u64 before = callgrind->instructions;
	struct hash tails = {};

	print_costs(callgrind, &stacks->functions);
	if (callgrind->instructions > before) {
		print_jumps(callgrind, &stacks->functions, &tails);
		print_arcs(callgrind, &tails);
	}
	callgrind->function = NULL;
	hash_free(&tails);
	hash_free(&callgrind->arcs);
	hash_free(&callgrind->labels);
	hits_free(&callgrind->hits);
}

struct stack_listener callgrind_open(struct callgrind *callgrind)
{
	*callgrind = (struct callgrind){ { callgrind_on_call, callgrind_on_end } };
	return activations_listener(&callgrind->activations);
}

void callgrind_close(struct callgrind *callgrind)
{
	if (callgrind->instructions) {
		put_number(&callgrind->out, "\ntotals: ", callgrind->instructions, 10);
		text_add(&callgrind->out, "\n", 1);
		text_flush(&callgrind->out);
	}
	for (int i = 0; i < NR_NAME_KINDS; i++)
		hash_free(&callgrind->names[i]);
	strings_free(&callgrind->strings);
	builds_free(&callgrind->builds);
	free(callgrind->out.data);
}
