// SPDX-License-Identifier: GPL-2.0
#include "base/text.h"
#include "code/builds.h"
#include "export/folded.h"

/* Stacks are summed by these. Both are escaped. */
struct label {
	const char *name;
	const char *binary; /* its base name, or NULL */
	struct node *nodes; /* that have it, linked by @sibling while the tree is sorted */
};

struct node {
	struct node *parent;
	struct label *label;
	u64 instructions;
	/* Until the tree is sorted: its first callee, and its caller's next, when it last ran. */
	struct node *child, *sibling;
	bool has_duplicate; /* a sibling has the same name, in another binary */
	size_t start; /* the offset of its name in the line being printed */
};

struct tree {
	struct node root;
	struct hash nodes, labels;
	struct strings names;
	struct builds builds;
	struct node **guess; /* at the next node to be entered, since programs repeat their calls */
};

/* Returns the single copy of a name. Semicolons separate frames, so they are escaped too. */
static const char *folded_intern(struct tree *tree, const char *raw)
{
	char *safe = text_escape(raw);
	struct text name = {};
	const char *kept;

	for (const char *at = safe; *at; at++)
		text_add(&name, *at == ';' ? "\\x3b" : at, *at == ';' ? 4 : 1);
	text_add(&name, "", 1);
	kept = strings_add(&tree->names, name.data);
	free(name.data);
	free(safe);
	return kept;
}

static struct label *label_of(struct tree *tree, const char *name, struct dso *dso)
{
	struct label key = { folded_intern(tree, name) };

	if (dso)
		key.binary = folded_intern(tree,
					   lbasename(builds_find(&tree->builds, dso)->key.name));
	return hash_add(&tree->labels, &key, offsetof(struct label, nodes), sizeof(key));
}

static struct node *child_of(struct tree *tree, struct node *parent, struct label *label)
{
	struct node *node = *tree->guess;

	if (!node || node->parent != parent || node->label != label) {
		node = hash_add(&tree->nodes, &(struct node){ parent, label },
				offsetof(struct node, instructions), sizeof(*node));
		*tree->guess = node;
	}
	tree->guess = &node->child;
	__builtin_prefetch(node->child);
	__builtin_prefetch(node->sibling);
	return node;
}

static void folded_enter(struct stack *stack, struct function *function, u64 time)
{
	struct tree *tree = stack->stacks->listener->shared;

	if (!stack->local.node)
		stack->local.node = child_of(tree, &tree->root,
					     label_of(tree, stack_name(stack, true), NULL));
	if (!function->printed)
		function->printed = label_of(tree, function->name, function->dso);
	stack->local.node = child_of(tree, stack->local.node, (struct label *)function->printed);
}

static void folded_leave(struct stack *stack, struct function *function, u64 time)
{
	struct tree *tree = stack->stacks->listener->shared;
	struct node *caller = stack->local.node->parent;

	tree->guess = &stack->local.node->sibling;
	/* The thread's name may change before its next frame, so look its root up again then. */
	stack->local.node = caller->parent == &tree->root ? NULL : caller;
}

static void folded_ran(struct stack *stack, u32 instructions)
{
	stack->local.node->instructions += instructions;
}

struct stack_listener folded_open(void)
{
	struct tree *tree = XCNEW(struct tree);

	tree->guess = &tree->root.child;
	return (struct stack_listener){ folded_enter, folded_leave, folded_ran, tree };
}

static int folded_by_name(const void *left, const void *right)
{
	const struct label *a = *(struct label *const *)left, *b = *(struct label *const *)right;

	return strcmp(a->name, b->name) ?: strcmp(a->binary ?: "", b->binary ?: "");
}

/* Puts @node before its parent's other children. */
static void link_node(struct node *node)
{
	node->sibling = node->parent->child;
	node->parent->child = node;
	if (node->sibling && node->sibling->label->name == node->label->name) {
		node->has_duplicate = true;
		node->sibling->has_duplicate = true;
	}
}

/* There are far fewer labels than nodes, so those are what is sorted. */
static void link_nodes(struct tree *tree)
{
	DECLARE_VEC(struct label *) labels = {};
	struct node *node, *next;
	struct label *label;

	tree->root.child = NULL;
	hash_for_each(node, &tree->nodes) {
		node->child = NULL;
		node->sibling = node->label->nodes;
		node->label->nodes = node;
	}
	hash_for_each(label, &tree->labels)
		*vec_push(&labels) = label;
	vec_sort(&labels, folded_by_name);
	while (labels.len) {
		for (node = labels.at[--labels.len]->nodes; node; node = next) {
			next = node->sibling;
			link_node(node);
		}
	}
	free(labels.at);
}

static void add_folded_line(struct text *out, const struct text *frames, u64 instructions)
{
	char buffer[32], *end = buffer + sizeof(buffer), *start = end;

	*--start = '\n';
	start = digits(start, instructions, 10, 1);
	*--start = ' ';
	text_add(out, frames->data, frames->len);
	text_add(out, start, end - start);
	if (out->len > KIB(64))
		text_flush(out);
}

static void print_tree(struct tree *tree)
{
	struct text line = {}, out = {};

	link_nodes(tree);
	for (struct node *node = tree->root.child; node;) {
		node->start = line.len;
		text_add_string(&line, node->label->name);
		if (node->has_duplicate && node->label->binary) {
			text_add_string(&line, " (");
			text_add_string(&line, node->label->binary);
			text_add_string(&line, ")");
		}
		if (node->instructions)
			add_folded_line(&out, &line, node->instructions);
		text_add(&line, ";", 1);
		if (node->child) {
			node = node->child;
			continue;
		}
		for (; node->parent; node = node->parent) {
			line.len = node->start;
			if (node->sibling)
				break;
		}
		node = node->sibling;
	}
	text_flush(&out);
	free(out.data);
	free(line.data);
}

void folded_close(const struct stack_listener *listener, bool print)
{
	struct tree *tree = listener->shared;

	if (print)
		print_tree(tree);
	hash_free(&tree->nodes);
	hash_free(&tree->labels);
	strings_free(&tree->names);
	builds_free(&tree->builds);
	free(tree);
}
