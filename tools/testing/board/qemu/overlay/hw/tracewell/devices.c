/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes a device for each node of a graph, and joins them. */

#include "qemu/osdep.h"
#include "graph.h"
#include "hw/qdev-properties.h"
#include "ppi.h"
#include "qapi/error.h"

#define FAULTS_OF_A_FRAME (BIT(FAULT_UNPOWERED) | BIT(FAULT_DEBUGGER))

static void configure(DeviceState *dev, const Node *node,
                      const BoardOptions *options)
{
    if (node_is_source(node)) {
        qdev_prop_set_bit(dev, "system-registers", !node_frame(node));
        qdev_prop_set_bit(dev, "ete", node->kind == NODE_ETE);
        qdev_prop_set_bit(dev, "hip08", node->hip08);
    } else if (node->kind == NODE_STATIC_FUNNEL) {
        qdev_prop_set_bit(dev, "static", true);
    } else if (node->kind == NODE_ETR &&
               (options->etr_bits || node->outputs[0].peer)) {
        /* A helper comes with SoC-600. */
        qdev_prop_set_bit(dev, "soc-600", true);
        qdev_prop_set_uint8(dev, "address-bits",
                            options->etr_bits ?: ETR_DEFAULT_BITS);
    } else if (node_types[node->kind].part) {
        CORESIGHT(dev)->part = node_types[node->kind].part;
    }
}

static CoreSight *create_device(MachineState *ms, const Node *node,
                                const BoardOptions *options)
{
    const NodeType *type = &node_types[node->kind];
    DeviceState *dev = qdev_new(type->device_type);
    CoreSight *cs = CORESIGHT(dev);
    bool in_cpu = node_is_source(node) || node->kind == NODE_TRBE;
    uint32_t faults = CORESIGHT_GET_CLASS(cs)->faults |
                      (node_frame(node) ? FAULTS_OF_A_FRAME : 0);

    dev->id = g_strdup_printf("%s%u", type->name, node->index);
    object_property_add_child(OBJECT(ms), dev->id, OBJECT(dev));
    audit_add_device(&cs->audit, dev->id);
    fault_add_site(&cs->faults, dev->id, in_cpu ? node->index : -1, faults);
    if (in_cpu) {
        object_property_set_link(OBJECT(dev), "cpu",
                                 OBJECT(qemu_get_cpu(node->index)),
                                 &error_abort);
    }
    configure(dev, node, options);
    sysbus_realize_and_unref(SYS_BUS_DEVICE(dev), &error_fatal);
    if (node->kind == NODE_TRBE) {
        ppi_connect(VIRT_MACHINE(ms), dev, node->index, TRBE_INTID);
    }
    return cs;
}

void graph_create_devices(const Graph *graph, MachineState *ms,
                          const BoardOptions *options)
{
    for (guint i = 0; i < graph->nodes->len; i++) {
        Node *node = g_ptr_array_index(graph->nodes, i);

        node->device = create_device(ms, node, options);
    }
}

void graph_wire_devices(const Graph *graph)
{
    /* Otherwise each frame would rebuild every CPU's view of memory. */
    memory_region_transaction_begin();
    for (guint i = 0; i < graph->nodes->len; i++) {
        const Node *node = g_ptr_array_index(graph->nodes, i);

        if (node_frame(node) && node_is_described(node)) {
            sysbus_mmio_map(SYS_BUS_DEVICE(node->device), 0, node_frame(node));
        }
        if (node_memory(node)) {
            sysbus_mmio_map(SYS_BUS_DEVICE(node->device), 1, node_memory(node));
        }
        for (unsigned port = 0; port < CORESIGHT_MAX_OUTPUTS; port++) {
            const NodePort *link = &node->outputs[port];

            if (link->peer) {
                coresight_connect(node->device, port, link->peer->device,
                                  link->peer_port);
            }
        }
    }
    memory_region_transaction_commit();
}
