/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A board's trace hardware, as data. boards.c or another machine's device tree
 * describes it, devices.c makes it, and fdt.c or acpi.c tells the guest.
 */

#ifndef HW_TRACEWELL_GRAPH_H
#define HW_TRACEWELL_GRAPH_H

#include "hw/coresight/component.h"

#define FRAMES_PER_KIND 256

typedef enum NodeKind {
    NODE_ETM,
    NODE_SYSREG_ETM,
    NODE_ETE,
    NODE_TRBE,
    NODE_FUNNEL,
    NODE_STATIC_FUNNEL,
    NODE_REPLICATOR,
    NODE_STATIC_REPLICATOR,
    NODE_ETF,
    NODE_ETR,
    NODE_TPIU,
    NODE_CATU,
    NODE_CTCU,
    NODE_TNOC,
    NODE_INNER_TNOC,
    NODE_SMB,
    NODE_CTI,
    NODE_STM,
    NODE_OTHER,
    NODE_KINDS,
} NodeKind;

typedef struct NodeType {
    const char *name;
    const char *device_type;
    const char *compatible;
    const char *hid;    /* NULL if it has no device in the DSDT */
    hwaddr first_frame; /* zero if it has no memory-mapped registers */
    unsigned inputs;
    unsigned outputs; /* to the bus or a helper */
    uint16_t part;    /* for an inert device */
} NodeType;

typedef struct Node Node;

typedef struct NodePort {
    Node *peer;
    unsigned peer_port;
} NodePort;

struct Node {
    NodeKind kind;
    unsigned index; /* among those of its name; for a source or TRBE, the CPU */
    unsigned position;
    NodePort inputs[CORESIGHT_MAX_INPUTS];
    NodePort outputs[CORESIGHT_MAX_OUTPUTS];
    bool scatter_gather;
    bool hip08;
    bool hidden; /* from the guest */
    unsigned clock_id;
    CoreSight *device;
};

typedef struct Graph {
    GPtrArray *nodes;
    unsigned counts[NODE_KINDS];
    bool tells_of_trbes;
} Graph;

typedef struct BoardOptions {
    unsigned cpus;
    bool scatter_gather;
    bool static_replicator;
    uint8_t etr_bits; /* zero for the ETR of SoC-400 */
} BoardOptions;

extern const NodeType node_types[NODE_KINDS];

void graph_init(Graph *graph);
Node *graph_add(Graph *graph, NodeKind kind);
/* Joins the first free output of @from to the first free input of @to. */
Node *graph_link(Node *from, Node *to);
hwaddr node_frame(const Node *node);
/* Where an SMB's memory lies; zero for any other node. */
hwaddr node_memory(const Node *node);

static inline bool kind_is_helper(NodeKind kind)
{
    return kind == NODE_CATU || kind == NODE_CTCU;
}

static inline bool kind_is_source(NodeKind kind)
{
    return kind == NODE_ETM || kind == NODE_SYSREG_ETM || kind == NODE_ETE;
}

static inline bool node_is_source(const Node *node)
{
    return kind_is_source(node->kind);
}

static inline bool node_has_fault(const Node *node, Fault fault)
{
    return fault_armed(&node->device->faults, fault);
}

/* Whether @node exists, and the firmware knows of it. */
static inline bool node_is_described(const Node *node)
{
    return node && !node->hidden && !node_has_fault(node, FAULT_ABSENT_ETM);
}

typedef struct Board {
    const char *name;
    void (*describe)(Graph *graph, const BoardOptions *options);
    bool has_spe;
} Board;

const Board *board_find(const char *name, Error **errp);
void graph_create_devices(const Graph *graph, MachineState *ms,
                          const BoardOptions *options);
/* Comes once the faults are armed, since an absent unit gets no frame. */
void graph_wire_devices(const Graph *graph);
/* Ties the power of each link that only one cluster feeds to that cluster. */
void graph_add_cluster_domains(const Graph *graph);
void graph_to_dsdt(const Graph *graph, Aml *dsdt);

#endif
