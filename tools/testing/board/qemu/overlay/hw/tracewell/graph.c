/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kinds of component that a board can have, and where their frames lie. */

#include "qemu/osdep.h"
#include "graph.h"

#define FIRST_SMB_MEMORY 0x0b800000

/* The "virt" machine leaves 0x0a010000 to 0x0bffffff free. */
const NodeType node_types[NODE_KINDS] = {
    [NODE_ETM] = {
        .name = "etm",
        .device_type = TYPE_CORESIGHT_ETM,
        .compatible = "arm,coresight-etm4x",
        .hid = "ARMHC500",
        .first_frame = 0x0b000000,
        .outputs = 1,
    },
    [NODE_SYSREG_ETM] = {
        .name = "etm",
        .device_type = TYPE_CORESIGHT_ETM,
        .compatible = "arm,coresight-etm4x-sysreg",
        .hid = "ARMHC500",
        .outputs = 1,
    },
    [NODE_ETE] = {
        .name = "ete",
        .device_type = TYPE_CORESIGHT_ETM,
        .compatible = "arm,embedded-trace-extension",
        .hid = "ARMHC500",
        .outputs = 1,
    },
    [NODE_TRBE] = {
        .name = "trbe",
        .device_type = TYPE_CORESIGHT_TRBE,
        .compatible = "arm,trace-buffer-extension",
    },
    [NODE_FUNNEL] = {
        .name = "funnel",
        .device_type = TYPE_CORESIGHT_FUNNEL,
        .compatible = "arm,coresight-dynamic-funnel",
        .hid = "ARMHC9FF",
        .first_frame = 0x0a100000,
        .inputs = CORESIGHT_MAX_INPUTS,
        .outputs = 1,
    },
    [NODE_STATIC_FUNNEL] = {
        .name = "funnel",
        .device_type = TYPE_CORESIGHT_FUNNEL,
        .compatible = "arm,coresight-static-funnel",
        .hid = "ARMHC9FE",
        .inputs = CORESIGHT_MAX_INPUTS,
        .outputs = 1,
    },
    [NODE_REPLICATOR] = {
        .name = "replicator",
        .device_type = TYPE_CORESIGHT_REPLICATOR,
        .compatible = "arm,coresight-dynamic-replicator",
        .hid = "ARMHC98D",
        .first_frame = 0x0a200000,
        .inputs = 1,
        .outputs = 2,
    },
    [NODE_STATIC_REPLICATOR] = {
        .name = "replicator",
        .device_type = TYPE_CORESIGHT_REPLICATOR,
        .compatible = "arm,coresight-static-replicator",
        .hid = "ARMHC985",
        .inputs = 1,
        .outputs = 2,
    },
    [NODE_ETF] = {
        .name = "tmc_etf",
        .device_type = TYPE_CORESIGHT_ETF,
        .compatible = "arm,coresight-tmc",
        .hid = "ARMHC97C",
        .first_frame = 0x0a300000,
        .inputs = 1,
        .outputs = 1,
    },
    [NODE_ETR] = {
        .name = "tmc_etr",
        .device_type = TYPE_CORESIGHT_ETR,
        .compatible = "arm,coresight-tmc",
        .hid = "ARMHC97C",
        .first_frame = 0x0a400000,
        .inputs = 1,
        .outputs = 1,
    },
    [NODE_TPIU] = {
        .name = "tpiu",
        .device_type = TYPE_CORESIGHT_TPIU,
        .compatible = "arm,coresight-tpiu",
        .hid = "ARMHC979",
        .first_frame = 0x0a500000,
        .inputs = 1,
    },
    [NODE_CATU] = {
        .name = "catu",
        .device_type = TYPE_CORESIGHT_CATU,
        .compatible = "arm,coresight-catu",
        .hid = "ARMHC9CA",
        .first_frame = 0x0a600000,
        .inputs = 1,
    },
    [NODE_CTCU] = {
        .name = "ctcu",
        .device_type = TYPE_CORESIGHT_CTCU,
        .compatible = "qcom,sa8775p-ctcu",
        .first_frame = 0x0aa00000,
        .inputs = CTCU_INPUTS,
    },
    [NODE_TNOC] = {
        .name = "tnoc",
        .device_type = TYPE_CORESIGHT_TNOC,
        .compatible = "qcom,coresight-tnoc",
        .first_frame = 0x0ab00000,
        .inputs = CORESIGHT_MAX_INPUTS,
        .outputs = 1,
    },
    [NODE_INNER_TNOC] = {
        .name = "tnoc",
        .device_type = TYPE_CORESIGHT_TNOC,
        .compatible = "qcom,coresight-itnoc",
        .first_frame = 0x0ab00000,
        .inputs = CORESIGHT_MAX_INPUTS,
        .outputs = 1,
    },
    [NODE_SMB] = {
        .name = "smb",
        .device_type = TYPE_CORESIGHT_SMB,
        .hid = "HISI03A1",
        .first_frame = 0x0ac00000,
        .inputs = CORESIGHT_MAX_INPUTS,
    },
    [NODE_CTI] = {
        .name = "cti",
        .device_type = TYPE_CORESIGHT_INERT,
        .compatible = "arm,coresight-cti",
        .first_frame = 0x0a700000,
        .part = 0x906,
    },
    [NODE_STM] = {
        .name = "stm",
        .device_type = TYPE_CORESIGHT_INERT,
        .compatible = "arm,coresight-stm",
        .first_frame = 0x0a800000,
        .part = 0x962,
    },
    [NODE_OTHER] = {
        .name = "other",
        .device_type = TYPE_CORESIGHT_INERT,
        .first_frame = 0x0a900000,
        .inputs = 1,
    },
};

void graph_init(Graph *graph)
{
    *graph = (Graph){ .nodes = g_ptr_array_new() };
}

Node *graph_add(Graph *graph, NodeKind kind)
{
    Node *node = g_new0(Node, 1);

    node->kind = kind;
    for (NodeKind other = 0; other < NODE_KINDS; other++) {
        if (g_str_equal(node_types[other].name, node_types[kind].name)) {
            node->index += graph->counts[other];
        }
    }
    graph->counts[kind]++;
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

hwaddr node_memory(const Node *node)
{
    return node->kind == NODE_SMB ?
               FIRST_SMB_MEMORY + node->index * SMB_MEMORY_SIZE :
               0;
}
