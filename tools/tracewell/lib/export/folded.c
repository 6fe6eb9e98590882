// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/text.h"
#include "code/builds.h"
#include "export/folded.h"

/* Stacks are summed by these. Both are escaped. */
struct label {
	const char *name;
	const char *binary; /* its base name, or NULL */
};

struct node {
	struct node *parent;
	const struct label *label;
	u64 instructions;
	struct node *child, *sibling;
	bool has_duplicate; /* a sibling has the same name, in another binary */
	size_t start; /* the offset of its name in the line being printed */
};

struct tree {
	struct node root;
	struct hash nodes, labels;
	struct strings names;
	struct builds builds;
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

static const struct label *label_of(struct tree *tree, const char *name, struct dso *dso)
{
	struct label key = { folded_intern(tree, name) };

	if (dso)
		key.binary = folded_intern(tree,
					   lbasename(builds_find(&tree->builds, dso)->key.name));
	return hash_add(&tree->labels, &key, sizeof(key), sizeof(key));
}

static struct node *child_of(struct tree *tree, struct node *parent, const struct label *label)
{
	struct node key = { parent, label };

	return hash_find(&tree->nodes, &key, offsetof(struct node, instructions)) ?:
		       hash_add(&tree->nodes, &key, offsetof(struct node, instructions),
				sizeof(key));
}

static void folded_enter(struct stack *stack, struct function *function, u64 time)
{
	struct tree *tree = stack->stacks->listener->shared;

	if (!stack->local.node)
		stack->local.node = child_of(tree, &tree->root,
					     label_of(tree, stack_name(stack, true), NULL));
	if (!function->printed)
		function->printed = label_of(tree, function->name, function->dso);
	stack->local.node = child_of(tree, stack->local.node, function->printed);
}

static void folded_leave(struct stack *stack, struct function *function, u64 time)
{
	const struct tree *tree = stack->stacks->listener->shared;
	struct node *caller = stack->local.node->parent;

	/* The thread's name may change before its next frame, so look its root up again then. */
	stack->local.node = caller->parent == &tree->root ? NULL : caller;
}

static void folded_ran(struct stack *stack, u32 instructions)
{
	stack->local.node->instructions += instructions;
}

struct stack_listener folded_open(void)
{
	return (struct stack_listener){ folded_enter, folded_leave, folded_ran,
					XCNEW(struct tree) };
}

static int folded_by_name(const void *left, const void *right)
{
	const struct label *a = (*(struct node *const *)left)->label;
	const struct label *b = (*(struct node *const *)right)->label;

	return strcmp(a->name, b->name) ?: strcmp(a->binary ?: "", b->binary ?: "");
}

static void link_nodes(struct tree *tree)
{
	DECLARE_VEC(struct node *) all = {};
	struct node *node;

	hash_for_each(node, &tree->nodes)
		*vec_push(&all) = node;
	vec_sort(&all, folded_by_name);
	while (all.len) {
		node = all.at[--all.len];
		node->sibling = node->parent->child;
		node->parent->child = node;
		if (node->sibling && node->sibling->label->name == node->label->name) {
			node->has_duplicate = true;
			node->sibling->has_duplicate = true;
		}
	}
	free(all.at);
}

static void print_tree(struct tree *tree)
{
	struct text line = {};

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
			printf("%.*s %" PRIu64 "\n", (int)line.len, line.data, node->instructions);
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
