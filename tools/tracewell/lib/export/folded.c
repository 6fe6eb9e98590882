// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdio.h>

#include "base/text.h"
#include "export/folded.h"

struct node {
	struct node *parent;
	const char *name;
	u64 instructions;
	struct node *child, *sibling;
};

struct tree {
	struct node root;
	struct hash nodes;
	void *names;
};

static int by_text(const void *left, const void *right)
{
	return strcmp(left, right);
}

/* One copy of each name, with the semicolon that parts frames escaped as well. */
static const char *intern(struct tree *tree, const char *raw)
{
	char *safe = escaped(raw), **found;
	struct text name = {};

	for (const char *at = safe; *at; at++)
		text_add(&name, *at == ';' ? "\\x3b" : at, *at == ';' ? 4 : 1);
	text_add(&name, "", 1);
	free(safe);
	found = tsearch(name.data, &tree->names, by_text);
	if (*found != name.data)
		free(name.data);
	return *found;
}

static struct node *child_of(struct tree *tree, struct node *parent, const char *name)
{
	struct node key = { parent, name };

	return hash_find(&tree->nodes, &key, offsetof(struct node, instructions)) ?:
		       hash_add(&tree->nodes, &key, offsetof(struct node, instructions),
				sizeof(key));
}

static void enter(struct stack *stack, struct function *function, u64 time)
{
	struct tree *tree = stack->stacks->listener->shared;

	if (!stack->local.node)
		stack->local.node = child_of(tree, &tree->root, intern(tree, stack_name(stack)));
	if (!function->printed)
		function->printed = intern(tree, function->name);
	stack->local.node = child_of(tree, stack->local.node, function->printed);
}

static void leave(struct stack *stack, struct function *function, u64 time)
{
	stack->local.node = stack->local.node->parent;
}

static void ran(struct stack *stack, u32 instructions)
{
	stack->local.node->instructions += instructions;
}

struct stack_listener folded_open(void)
{
	return (struct stack_listener){ enter, leave, ran, XCNEW(struct tree) };
}

static int by_name(const void *left, const void *right)
{
	return strcmp((*(struct node *const *)left)->name, (*(struct node *const *)right)->name);
}

static void link_nodes(struct tree *tree)
{
	DECLARE_VEC(struct node *) all = {};
	struct node *node;

	hash_for_each(node, &tree->nodes)
		*vec_push(&all) = node;
	vec_sort(&all, by_name);
	while (all.len) {
		node = all.at[--all.len];
		node->sibling = node->parent->child;
		node->parent->child = node;
	}
	free(all.at);
}

static void print_tree(struct tree *tree)
{
	struct text line = {};

	link_nodes(tree);
	for (const struct node *node = tree->root.child; node;) {
		text_add_string(&line, node->name);
		if (node->instructions)
			printf("%.*s %" PRIu64 "\n", (int)line.len, line.data, node->instructions);
		text_add(&line, ";", 1);
		if (node->child) {
			node = node->child;
			continue;
		}
		for (; node->parent; node = node->parent) {
			line.len -= strlen(node->name) + 1;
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
	tdestroy(tree->names, free);
	free(tree);
}
