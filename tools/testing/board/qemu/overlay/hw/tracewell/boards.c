/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The boards, each for any number of CPUs. */

#include "qemu/osdep.h"
#include "graph.h"
#include "qapi/error.h"

#define CPUS_PER_SERVER_SINK 32
#define CPUS_PER_KUNPENG_CLUSTER 4

/* Adds the next @cpus ETMs, and a tree of funnels; returns its root. */
static Node *add_funnelled_etms(Graph *graph, NodeKind kind, unsigned cpus)
{
    Node *funnel = graph_add(graph, NODE_FUNNEL);
    unsigned per_input = 1;

    while (per_input * CORESIGHT_MAX_INPUTS < cpus) {
        per_input *= CORESIGHT_MAX_INPUTS;
    }
    for (unsigned done = 0; done < cpus; done += per_input) {
        unsigned count = MIN(per_input, cpus - done);

        graph_link(per_input == 1 ? graph_add(graph, kind) :
                                    add_funnelled_etms(graph, kind, count),
                   funnel);
    }
    return funnel;
}

static void add_etr(Graph *graph, Node *from, const BoardOptions *options)
{
    Node *etr = graph_link(from, graph_add(graph, NODE_ETR));

    etr->scatter_gather = options->scatter_gather && !options->etr_bits;
}

static void describe_classic(Graph *graph, const BoardOptions *options)
{
    unsigned second_cluster = options->cpus / 2;
    unsigned first_cluster = options->cpus - second_cluster;
    Node *node = graph_add(graph, NODE_FUNNEL);

    graph_link(add_funnelled_etms(graph, NODE_ETM, first_cluster), node);
    if (second_cluster) {
        graph_link(add_funnelled_etms(graph, NODE_ETM, second_cluster), node);
    }
    node = graph_link(node, graph_add(graph, NODE_ETF));
    node = graph_link(node, graph_add(graph, options->static_replicator ?
                                                 NODE_STATIC_REPLICATOR :
                                                 NODE_REPLICATOR));
    add_etr(graph, node, options);
    graph_link(node, graph_add(graph, NODE_TPIU));
}

static void describe_server(Graph *graph, const BoardOptions *options)
{
    for (unsigned done = 0; done < options->cpus;
         done += CPUS_PER_SERVER_SINK) {
        unsigned cpus = MIN(CPUS_PER_SERVER_SINK, options->cpus - done);

        add_etr(graph, add_funnelled_etms(graph, NODE_SYSREG_ETM, cpus),
                options);
    }
}

static void describe_server_one_sink(Graph *graph, const BoardOptions *options)
{
    add_etr(graph, add_funnelled_etms(graph, NODE_SYSREG_ETM, options->cpus),
            options);
}

static void describe_v9(Graph *graph, const BoardOptions *options)
{
    graph->tells_of_trbes = true;
    for (unsigned cpu = 0; cpu < options->cpus; cpu++) {
        Node *ete = graph_add(graph, NODE_ETE);

        graph_link(ete, graph_add(graph, NODE_TRBE));
    }
}

static void describe_kunpeng(Graph *graph, const BoardOptions *options)
{
    Node *smb = NULL, *funnel = NULL;

    for (unsigned cpu = 0; cpu < options->cpus; cpu++) {
        Node *etm = graph_add(graph, NODE_ETM);

        if (cpu % CPUS_PER_SERVER_SINK == 0) {
            smb = graph_add(graph, NODE_SMB);
        }
        if (cpu % CPUS_PER_KUNPENG_CLUSTER == 0) {
            funnel = graph_add(graph, NODE_FUNNEL);
            graph_link(funnel, smb);
        }
        etm->hip08 = true;
        graph_link(etm, funnel);
    }
}

static const Board boards[] = {
    { "classic", describe_classic },
    { "server", describe_server, true },
    { "server-one-sink", describe_server_one_sink, true },
    { "v9", describe_v9, true },
    { "kunpeng", describe_kunpeng },
};

const Board *board_find(const char *name, Error **errp)
{
    g_autoptr(GString) names = g_string_new("");

    for (size_t i = 0; i < ARRAY_SIZE(boards); i++) {
        if (g_str_equal(name, boards[i].name)) {
            return &boards[i];
        }
        g_string_append_printf(names, " %s", boards[i].name);
    }
    error_setg(errp, "no board is named '%s'; there are:%s", name, names->str);
    return NULL;
}
