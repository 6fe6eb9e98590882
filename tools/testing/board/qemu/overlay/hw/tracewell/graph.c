/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kinds of component that a board can have, and where their frames lie. */

#include "qemu/osdep.h"
#include "graph.h"

/* The "virt" machine leaves 0x0a010000 to 0x0bffffff free. */
const NodeType node_types[NODE_KINDS] = {
    [NODE_ETM] = { "etm", TYPE_CORESIGHT_ETM, "arm,coresight-etm4x", "ARMHC500",
                   0x0b000000 },
    [NODE_SYSREG_ETM] = { "etm", TYPE_CORESIGHT_ETM,
                          "arm,coresight-etm4x-sysreg", "ARMHC500" },
    [NODE_ETE] = { "ete", TYPE_CORESIGHT_ETM, "arm,embedded-trace-extension",
                   "ARMHC500" },
    [NODE_TRBE] = { "trbe", TYPE_CORESIGHT_TRBE, "arm,trace-buffer-extension" },
    [NODE_FUNNEL] = { "funnel", TYPE_CORESIGHT_FUNNEL,
                      "arm,coresight-dynamic-funnel", "ARMHC9FF", 0x0a100000 },
    [NODE_REPLICATOR] = { "replicator", TYPE_CORESIGHT_REPLICATOR,
                          "arm,coresight-dynamic-replicator", "ARMHC98D",
                          0x0a200000 },
    [NODE_STATIC_REPLICATOR] = { "replicator", TYPE_CORESIGHT_REPLICATOR,
                                 "arm,coresight-static-replicator",
                                 "ARMHC985" },
    [NODE_ETF] = { "tmc_etf", TYPE_CORESIGHT_ETF, "arm,coresight-tmc",
                   "ARMHC97C", 0x0a300000 },
    [NODE_ETR] = { "tmc_etr", TYPE_CORESIGHT_ETR, "arm,coresight-tmc",
                   "ARMHC97C", 0x0a400000 },
    [NODE_TPIU] = { "tpiu", TYPE_CORESIGHT_TPIU, "arm,coresight-tpiu",
                    "ARMHC979", 0x0a500000 },
};

void graph_init(Graph *graph)
{
    *graph = (Graph){ .nodes = g_ptr_array_new() };
}

Node *graph_add(Graph *graph, NodeKind kind)
{
    Node *node = g_new0(Node, 1);

    node->kind = kind;
    node->index = graph->counts[kind]++;
    node->position = graph->nodes->len;
    g_ptr_array_add(graph->nodes, node);
    return node;
}

static unsigned first_free(const NodePort *ports, unsigned count)
{
    unsigned port = 0;

    while (ports[port].peer) {
        port++;
        assert(port < count);
    }
    return port;
}

Node *graph_link(Node *from, Node *to)
{
    unsigned output = first_free(from->outputs, CORESIGHT_MAX_OUTPUTS);
    unsigned input = first_free(to->inputs, CORESIGHT_MAX_INPUTS);

    from->outputs[output] = (NodePort){ to, input };
    to->inputs[input] = (NodePort){ from, output };
    return to;
}

hwaddr node_frame(const Node *node)
{
    hwaddr first = node_types[node->kind].first_frame;

    return first ? first + node->index * CORESIGHT_FRAME_SIZE : 0;
}
