/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A board's trace hardware, as data. boards.c describes it, machine.c makes
 * the devices from it, and fdt.c or acpi.c tells the guest.
 */

#ifndef HW_TRACEWELL_GRAPH_H
#define HW_TRACEWELL_GRAPH_H

#include "hw/coresight/component.h"

typedef enum NodeKind {
    NODE_ETM,
    NODE_SYSREG_ETM,
    NODE_ETE,
    NODE_TRBE,
    NODE_FUNNEL,
    NODE_REPLICATOR,
    NODE_STATIC_REPLICATOR,
    NODE_ETF,
    NODE_ETR,
    NODE_TPIU,
    NODE_KINDS,
} NodeKind;

typedef struct NodeType {
    const char *name;
    const char *device_type;
    const char *compatible;
    const char *hid;    /* NULL if it has no device in the DSDT */
    hwaddr first_frame; /* zero if it has no memory-mapped registers */
} NodeType;

typedef struct Node Node;

typedef struct NodePort {
    Node *peer;
    unsigned peer_port;
} NodePort;

struct Node {
    NodeKind kind;
    unsigned index; /* among those of its kind; for a source or TRBE, the CPU */
    unsigned position;
    NodePort inputs[CORESIGHT_MAX_INPUTS];
    NodePort outputs[CORESIGHT_MAX_OUTPUTS];
    bool scatter_gather;
    CoreSight *device;
};

typedef struct Graph {
    GPtrArray *nodes;
    unsigned counts[NODE_KINDS];
    bool has_spe;
} Graph;

typedef struct BoardOptions {
    unsigned cpus;
    bool scatter_gather;
    bool static_replicator;
} BoardOptions;

extern const NodeType node_types[NODE_KINDS];

void graph_init(Graph *graph);
Node *graph_add(Graph *graph, NodeKind kind);
/* Joins the first free output of @from to the first free input of @to. */
Node *graph_link(Node *from, Node *to);
hwaddr node_frame(const Node *node);

static inline bool node_is_source(const Node *node)
{
    return node->kind == NODE_ETM || node->kind == NODE_SYSREG_ETM ||
           node->kind == NODE_ETE;
}

static inline bool node_has_fault(const Node *node, Fault fault)
{
    return fault_armed(&node->device->faults, fault);
}

/* Whether @node exists, and the firmware knows of it. */
static inline bool node_is_described(const Node *node)
{
    return node && !node_has_fault(node, FAULT_ABSENT_ETM);
}

bool board_describe(Graph *graph, const char *name, const BoardOptions *options,
                    Error **errp);
void graph_to_fdt(const Graph *graph, void *fdt, uint32_t clock_phandle);
void graph_to_dsdt(const Graph *graph, Aml *dsdt);
/* Gives an idle state to each CPU that has a unit with FAULT_DEEP_IDLE. */
void idle_states_to_fdt(void *fdt, unsigned cpus);

#endif
