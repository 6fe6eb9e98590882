/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Describes a board in the DSDT, by "ACPI for CoreSight" (Arm DEN 0067). */

#include "qemu/osdep.h"
#include "graph.h"
#include "hw/acpi/aml-build.h"

#define PROPERTIES_UUID "DAFFD814-6EBA-4D8C-8A91-BC9BBF4AA301"
#define SMB_UUID "82AE1283-7F6A-4CBE-AA06-53E8FB24DB18"
#define GRAPHS_UUID "AB02A46B-74C7-45A2-BD68-F7D344EF2153"
#define CORESIGHT_UUID "3ECBC8B6-1D0E-4FB3-8107-E627F805C6CD"

static bool has_device(const Node *node)
{
    return node_is_described(node) && node_types[node->kind].hid;
}

/* A trace unit lies below its processor, which "virt" has named. */
static char *path_of(const Node *node)
{
    return node_is_source(node) ?
               g_strdup_printf("\\_SB.C%03X.ETM0", node->index) :
               g_strdup_printf("\\_SB.T%03X", node->position);
}

static Aml *package_of(GPtrArray *elements)
{
    Aml *package = aml_package(elements->len);

    for (guint i = 0; i < elements->len; i++) {
        aml_append(package, g_ptr_array_index(elements, i));
    }
    return package;
}

static void add_links(GPtrArray *links, const Node *node, bool output)
{
    const NodePort *ports = output ? node->outputs : node->inputs;
    unsigned count = output ? CORESIGHT_MAX_OUTPUTS : CORESIGHT_MAX_INPUTS;

    for (unsigned port = 0; port < count; port++) {
        const Node *peer = ports[port].peer;
        g_autofree char *path = NULL;
        Aml *link;

        if (!has_device(peer)) {
            continue;
        }
        /* An ETE's way to its TRBE is no port, so its first is the bus. */
        path = path_of(peer);
        link = aml_package(4);
        aml_append(link, aml_int(node->kind == NODE_ETE ? 0 : port));
        aml_append(link,
                   aml_int(peer->kind == NODE_ETE ? 0 : ports[port].peer_port));
        aml_append(link, aml_name("%s", path));
        aml_append(link, aml_int(output));
        g_ptr_array_add(links, link);
    }
}

static void add_graph(GPtrArray *dsd, const Node *node)
{
    enum { REVISION = 0, GRAPHS = 1, GRAPH_ID = 1 };
    g_autoptr(GPtrArray) graph = g_ptr_array_new();
    Aml *graphs = aml_package(3);

    add_links(graph, node, true);
    add_links(graph, node, false);
    if (!graph->len) {
        return;
    }
    g_ptr_array_insert(graph, 0, aml_int(graph->len));
    g_ptr_array_insert(graph, 0, aml_touuid(CORESIGHT_UUID));
    g_ptr_array_insert(graph, 0, aml_int(GRAPH_ID));

    aml_append(graphs, aml_int(REVISION));
    aml_append(graphs, aml_int(GRAPHS));
    aml_append(graphs, package_of(graph));
    g_ptr_array_add(dsd, aml_touuid(GRAPHS_UUID));
    g_ptr_array_add(dsd, graphs);
}

static void add_flag(GPtrArray *dsd, const char *name)
{
    Aml *properties = aml_package(1), *property = aml_package(2);

    aml_append(property, aml_string("%s", name));
    aml_append(property, aml_int(1));
    aml_append(properties, property);
    g_ptr_array_add(dsd, aml_touuid(PROPERTIES_UUID));
    g_ptr_array_add(dsd, properties);
}

/* Function 1 opens the hardware before an SMB, and function 0 closes it. */
static void add_smb_switch(Aml *device, const Node *node)
{
    Aml *field = aml_field("SWCH", AML_DWORD_ACC, AML_NOLOCK, AML_PRESERVE);
    Aml *method = aml_method("_DSM", 4, AML_SERIALIZED);
    Aml *if_ours = aml_if(aml_equal(aml_arg(0), aml_touuid(SMB_UUID)));
    Aml *address = aml_int(node_frame(node) + SMB_FIRMWARE_SWITCH);

    aml_append(device,
               aml_operation_region("SWCH", AML_SYSTEM_MEMORY, address, 4));
    aml_append(field, aml_named_field("OPEN", 32));
    aml_append(device, field);
    aml_append(if_ours, aml_store(aml_arg(2), aml_name("OPEN")));
    aml_append(method, if_ours);
    aml_append(method, aml_return(aml_int(0)));
    aml_append(device, method);
}

static Aml *describe(const Node *node)
{
    g_autoptr(GPtrArray) dsd = g_ptr_array_new();
    g_autofree char *path = path_of(node);
    Aml *device = aml_device("%s", path);

    aml_append(
        device,
        aml_name_decl("_HID", aml_string("%s", node_types[node->kind].hid)));
    aml_append(device, aml_name_decl("_UID", aml_int(node->position)));
    if (node_frame(node)) {
        Aml *resources = aml_resource_template();

        aml_append(resources,
                   aml_memory32_fixed(node_frame(node), CORESIGHT_FRAME_SIZE,
                                      AML_READ_WRITE));
        if (node_memory(node)) {
            aml_append(resources,
                       aml_memory32_fixed(node_memory(node), SMB_MEMORY_SIZE,
                                          AML_READ_WRITE));
            add_smb_switch(device, node);
        }
        aml_append(device, aml_name_decl("_CRS", resources));
        aml_append(device, aml_name_decl("_CCA", aml_int(1)));
    }
    if (node->scatter_gather) {
        add_flag(dsd, "arm-armhc97c-sg-enable");
    }
    add_graph(dsd, node);
    if (dsd->len) {
        aml_append(device, aml_name_decl("_DSD", package_of(dsd)));
    }
    return device;
}

void graph_to_dsdt(const Graph *graph, Aml *dsdt)
{
    for (guint i = 0; i < graph->nodes->len; i++) {
        const Node *node = g_ptr_array_index(graph->nodes, i);

        if (has_device(node)) {
            aml_append(dsdt, describe(node));
        }
    }
}
