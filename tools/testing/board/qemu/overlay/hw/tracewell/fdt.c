/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Describes a board in the device tree, by Linux's arm,coresight-* bindings. */

#include "qemu/osdep.h"
#include "fdt.h"
#include "system/device_tree.h"
#include <libfdt.h>

#define PORTS_PER_NODE (CORESIGHT_MAX_INPUTS + CORESIGHT_MAX_OUTPUTS)

typedef struct Writer {
    void *fdt;
    const Supplies *supplies;
    uint32_t *endpoints; /* the phandle of each port of each node */
} Writer;

static uint32_t endpoint_phandle(Writer *w, const Node *node, bool output,
                                 unsigned port)
{
    uint32_t *phandle = &w->endpoints[node->position * PORTS_PER_NODE + port +
                                      (output ? CORESIGHT_MAX_INPUTS : 0)];

    if (!*phandle) {
        *phandle = qemu_fdt_alloc_phandle(w->fdt);
    }
    return *phandle;
}

static void add_port(Writer *w, const char *group, bool numbered,
                     const Node *node, bool output, unsigned port)
{
    const NodePort *link = output ? &node->outputs[port] : &node->inputs[port];
    g_autofree char *path = numbered ?
                                g_strdup_printf("%s/port@%x", group, port) :
                                g_strdup_printf("%s/port", group);
    g_autofree char *endpoint = g_strdup_printf("%s/endpoint", path);

    qemu_fdt_add_path(w->fdt, endpoint);
    qemu_fdt_setprop_cell(w->fdt, endpoint, "phandle",
                          endpoint_phandle(w, node, output, port));
    qemu_fdt_setprop_cell(
        w->fdt, endpoint, "remote-endpoint",
        endpoint_phandle(w, link->peer, !output, link->peer_port));
    if (numbered) {
        qemu_fdt_setprop_cell(w->fdt, path, "reg", port);
    }
}

static void add_ports(Writer *w, const char *path, const Node *node,
                      bool output)
{
    const NodePort *ports = output ? node->outputs : node->inputs;
    int count = output ? CORESIGHT_MAX_OUTPUTS : CORESIGHT_MAX_INPUTS;
    bool numbered = ports[1].peer || (!output && node->kind == NODE_FUNNEL);
    g_autofree char *group = g_strdup_printf("%s/%s-ports", path,
                                             output ? "out" : "in");

    for (int port = count - 1; port >= 0; port--) {
        if (node_is_described(ports[port].peer)) {
            add_port(w, group, numbered, node, output, port);
        }
    }
    if (numbered && fdt_path_offset(w->fdt, group) >= 0) {
        qemu_fdt_setprop_cell(w->fdt, group, "#address-cells", 1);
        qemu_fdt_setprop_cell(w->fdt, group, "#size-cells", 0);
    }
}

static void add_supplies(void *fdt, const char *path, const Supplies *supplies,
                         const Node *node)
{
    qemu_fdt_setprop_string(fdt, path, "clock-names", "apb_pclk");
    if (!supplies->power_domain || !node_frame(node)) {
        qemu_fdt_setprop_cell(fdt, path, "clocks", supplies->fixed_clock);
        return;
    }
    if (node->kind == NODE_REPLICATOR) {
        /* The binding has only this way to say that its filters are reset. */
        qemu_fdt_setprop(fdt, path, "qcom,replicator-loses-context", NULL, 0);
    }
    qemu_fdt_setprop_cells(fdt, path, "clocks", supplies->gated_clocks,
                           node->clock_id);
    qemu_fdt_setprop_cells(fdt, path, "power-domains", supplies->power_domain,
                           0);
}

char *node_to_fdt(void *fdt, const Supplies *supplies, const Node *node,
                  const char *name, unsigned number)
{
    hwaddr frame = node_frame(node);
    char *path = frame ? g_strdup_printf("/%s@%" HWADDR_PRIx, name, frame) :
                         g_strdup_printf("/%s-%u", name, number);

    qemu_fdt_add_subnode(fdt, path);
    if (frame) {
        qemu_fdt_setprop_sized_cells(fdt, path, "reg", 2, frame, 2,
                                     CORESIGHT_FRAME_SIZE);
    }
    /* Linux's AMBA core would read it from any CPU. */
    if (frame && node->device->domain) {
        qemu_fdt_setprop_cell(fdt, path, "arm,primecell-periphid",
                              node->device->designer | node->device->part);
    }
    /* An ETE is part of its CPU. */
    if (node->kind == NODE_ETE) {
        return path;
    }
    if (frame || node_is_source(node)) {
        add_supplies(fdt, path, supplies, node);
    }
    if (node_has_fault(node, FAULT_DEEP_IDLE)) {
        qemu_fdt_setprop(fdt, path, "arm,coresight-loses-context-with-cpu",
                         NULL, 0);
    }
    return path;
}

void cpu_to_fdt(void *fdt, const char *path, int cpu)
{
    g_autofree char *target = g_strdup_printf("/cpus/cpu@%d", cpu);

    if (fdt_path_offset(fdt, target) >= 0) {
        qemu_fdt_setprop_phandle(fdt, path, "cpu", target);
    }
}

static void add_node(Writer *w, const Node *node)
{
    const NodeType *type = &node_types[node->kind];
    const char *name = g_str_has_prefix(type->name, "tmc_") ? type->name + 4 :
                                                              type->name;
    g_autofree char *path = node_to_fdt(w->fdt, w->supplies, node, name,
                                        node->index);
    char *compatible[] = { (char *)type->compatible, (char *)"arm,primecell" };

    qemu_fdt_setprop_string_array(w->fdt, path, "compatible", compatible,
                                  node_frame(node) ? 2 : 1);
    if (node_is_source(node)) {
        cpu_to_fdt(w->fdt, path, node->index);
    }
    if (node->scatter_gather) {
        qemu_fdt_setprop(w->fdt, path, "arm,scatter-gather", NULL, 0);
    }
    /* An ETE's way to its TRBE is implied. */
    if (node->kind != NODE_ETE) {
        add_ports(w, path, node, true);
        add_ports(w, path, node, false);
    }
}

void graph_to_fdt(const Graph *graph, void *fdt, const Supplies *supplies)
{
    size_t ports = graph->nodes->len * PORTS_PER_NODE;
    g_autofree uint32_t *endpoints = g_new0(uint32_t, ports);
    Writer writer = { fdt, supplies, endpoints };

    /* A new node goes first, and Linux numbers devices in the tree's order. */
    for (int i = graph->nodes->len - 1; i >= 0; i--) {
        const Node *node = g_ptr_array_index(graph->nodes, i);

        if (node->kind != NODE_TRBE && node_is_described(node) &&
            node_types[node->kind].compatible) {
            add_node(&writer, node);
        }
    }
}
