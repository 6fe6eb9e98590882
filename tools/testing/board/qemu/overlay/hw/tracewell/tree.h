/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The CoreSight part of another machine's device tree. tree.c reads it,
 * tree-graph.c makes a graph of it, and tree-copy.c tells the guest.
 */

#ifndef HW_TRACEWELL_TREE_H
#define HW_TRACEWELL_TREE_H

#include "fdt.h"

/* Ports, a port and an endpoint. */
#define TREE_MAX_DEPTH 3

typedef struct Component {
    int offset;
    Node *node; /* NULL if the board leaves it out */
} Component;

typedef struct Endpoint {
    Component *owner;
    bool input;
    uint32_t port;
    uint32_t remote; /* a phandle */
} Endpoint;

typedef struct Tree {
    void *fdt;
    GPtrArray *components; /* in the tree's order, as are the endpoints */
    GPtrArray *endpoints;
    GHashTable *by_phandle; /* the endpoints again */
} Tree;

Tree *tree_load(const char *path, Error **errp);
/* Zero if the node lacks the property. */
uint32_t tree_cell(const Tree *tree, int offset, const char *name);
/* The position in /cpus of the node with @phandle, or -1. */
int tree_cpu(const Tree *tree, uint32_t phandle);
const Endpoint *tree_endpoint(const Tree *tree, uint32_t phandle);
/* Whether a subnode describes its parent, and is no device of its own. */
bool tree_is_detail(const Tree *tree, int offset);

bool tree_to_graph(Tree *tree, Graph *graph, unsigned cpus, Error **errp);
void tree_to_fdt(const Tree *tree, void *fdt, const Supplies *supplies);

#endif
