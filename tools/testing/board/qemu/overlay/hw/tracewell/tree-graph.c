/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Builds the hardware that a device tree describes. What no hardware could be,
 * such as a port that leads nowhere, stays in the description alone.
 */

#include "qemu/osdep.h"
#include "tree.h"
#include "qapi/error.h"
#include <libfdt.h>

#define NO_KIND NODE_KINDS

static const struct {
    const char *compatible;
    NodeKind kind;
} old_names[] = {
    { "arm,coresight-funnel", NODE_FUNNEL },
    { "arm,coresight-replicator", NODE_STATIC_REPLICATOR },
};

static const char *name_of(const Tree *tree, const Component *component)
{
    return fdt_get_name(tree->fdt, component->offset, NULL);
}

static bool is_a(const Tree *tree, const Component *component,
                 const char *compatible)
{
    return !fdt_node_check_compatible(tree->fdt, component->offset, compatible);
}

/* A tree does not say which kind a TMC is, but its name or its output does. */
static NodeKind kind_of_tmc(const Tree *tree, const Component *tmc)
{
    const char *name = name_of(tree, tmc);

    if (strstr(name, "etr")) {
        return NODE_ETR;
    }
    for (guint i = 0; i < tree->endpoints->len; i++) {
        const Endpoint *from = g_ptr_array_index(tree->endpoints, i);
        const Endpoint *to = tree_endpoint(tree, from->remote);

        if (from->owner == tmc && !from->input && to &&
            !is_a(tree, to->owner, node_types[NODE_CATU].compatible)) {
            return NODE_ETF;
        }
    }
    return strstr(name, "etf") || strstr(name, "etb") ? NODE_ETF : NODE_ETR;
}

static NodeKind kind_of(const Tree *tree, const Component *component)
{
    if (is_a(tree, component, node_types[NODE_ETR].compatible)) {
        return kind_of_tmc(tree, component);
    }
    for (NodeKind kind = 0; kind < NODE_KINDS; kind++) {
        const char *compatible = node_types[kind].compatible;

        if (compatible && is_a(tree, component, compatible)) {
            return kind;
        }
    }
    for (size_t i = 0; i < ARRAY_SIZE(old_names); i++) {
        if (is_a(tree, component, old_names[i].compatible)) {
            return old_names[i].kind;
        }
    }
    return NODE_OTHER;
}

/* CPUs share translated code, so all have the same kind, if only unseen. */
static bool add_sources(const Tree *tree, Graph *graph, unsigned cpus,
                        Error **errp)
{
    NodeKind source = NO_KIND;

    for (guint i = 0; i < tree->components->len; i++) {
        NodeKind kind = kind_of(tree, g_ptr_array_index(tree->components, i));

        graph->tells_of_trbes |= kind == NODE_TRBE;
        if (kind_is_source(kind) && source != NO_KIND && kind != source) {
            error_setg(errp, "the device tree mixes two kinds of trace unit");
            return false;
        }
        source = kind_is_source(kind) ? kind : source;
    }
    if (source == NO_KIND) {
        error_setg(errp, "the device tree has no ETMv4 or ETE");
        return false;
    }
    for (unsigned cpu = 0; cpu < cpus; cpu++) {
        graph_add(graph, source)->hidden = true;
    }
    for (unsigned cpu = 0; source == NODE_ETE && cpu < cpus; cpu++) {
        Node *ete = g_ptr_array_index(graph->nodes, cpu);

        graph_link(ete, graph_add(graph, NODE_TRBE));
    }
    return true;
}

static bool add_component(const Tree *tree, Graph *graph, unsigned cpus,
                          Component *component, Error **errp)
{
    int cpu = tree_cpu(tree, tree_cell(tree, component->offset, "cpu"));
    NodeKind kind = kind_of(tree, component);

    if (kind == NODE_TRBE || cpu >= (int)cpus) {
        return true;
    }
    if (kind_is_source(kind)) {
        component->node = cpu < 0 ? NULL : g_ptr_array_index(graph->nodes, cpu);
        if (!component->node || !component->node->hidden) {
            error_setg(errp, "%s names no CPU of its own",
                       name_of(tree, component));
            return false;
        }
        component->node->hidden = false;
        return true;
    }
    component->node = graph_add(graph, kind);
    component->node->scatter_gather = fdt_getprop(tree->fdt, component->offset,
                                                  "arm,scatter-gather", NULL);
    if (component->node->index == FRAMES_PER_KIND) {
        error_setg(errp, "the board has room for %d devices such as %s",
                   FRAMES_PER_KIND, name_of(tree, component));
        return false;
    }
    return true;
}

/* A TNOC has dozens of inputs, and does not tell them apart. */
static NodePort *free_input(Node *node)
{
    for (unsigned port = 0; port < CORESIGHT_MAX_INPUTS; port++) {
        if (!node->inputs[port].peer) {
            return &node->inputs[port];
        }
    }
    return NULL;
}

/* A component with one port takes any number for it. */
static NodePort *port_of(const Endpoint *endpoint)
{
    Node *node = endpoint ? endpoint->owner->node : NULL;
    unsigned count;

    if (!node) {
        return NULL;
    }
    count = endpoint->input ? node_types[node->kind].inputs :
                              node_types[node->kind].outputs;
    if (endpoint->input && g_str_equal(node_types[node->kind].name, "tnoc")) {
        return free_input(node);
    }
    if (count != 1 && endpoint->port >= count) {
        return NULL;
    }
    if (node->kind == NODE_ETE) {
        return &node->outputs[ETE_BUS_OUTPUT];
    }
    return (endpoint->input ? node->inputs : node->outputs) +
           (count == 1 ? 0 : endpoint->port);
}

static void add_link(const Endpoint *from, const Endpoint *to)
{
    NodePort *output = port_of(from), *input = port_of(to);
    Node *sender, *receiver;

    if (!output || !input || from->input || !to->input || output->peer ||
        input->peer) {
        return;
    }
    sender = from->owner->node;
    receiver = to->owner->node;
    /* An ETR's output carries no trace, and only a helper takes it. */
    if ((sender->kind == NODE_ETR) == kind_is_helper(receiver->kind)) {
        *output = (NodePort){ receiver, input - receiver->inputs };
        *input = (NodePort){ sender, output - sender->outputs };
    }
}

bool tree_to_graph(Tree *tree, Graph *graph, unsigned cpus, Error **errp)
{
    if (!add_sources(tree, graph, cpus, errp)) {
        return false;
    }
    for (guint i = 0; i < tree->components->len; i++) {
        if (!add_component(tree, graph, cpus,
                           g_ptr_array_index(tree->components, i), errp)) {
            return false;
        }
    }
    for (guint i = 0; i < tree->endpoints->len; i++) {
        const Endpoint *from = g_ptr_array_index(tree->endpoints, i);

        add_link(from, tree_endpoint(tree, from->remote));
    }
    return true;
}
