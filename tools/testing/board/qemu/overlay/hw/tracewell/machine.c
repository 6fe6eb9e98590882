/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The "tracewell" machine: "virt", with the trace hardware of one board. */

#include "qemu/osdep.h"
#include "graph.h"
#include "hw/arm/virt.h"
#include "hw/qdev-properties.h"
#include "ppi.h"
#include "profilers.h"
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "target/arm/cpu.h"

#define TYPE_TRACEWELL_MACHINE MACHINE_TYPE_NAME("tracewell")
OBJECT_DECLARE_SIMPLE_TYPE(TracewellMachine, TRACEWELL_MACHINE)

#define FAULTS_OF_A_FRAME (BIT(FAULT_UNPOWERED) | BIT(FAULT_DEBUGGER))

struct TracewellMachine {
    VirtMachineState parent_obj;

    char *board;
    char *reports;
    char *stats;
    char *faults;
    BoardOptions options;
    Graph graph;
    uint64_t midrs[2]; /* of each half of the CPUs; zero for the type's own */
};

static CoreSight *create_device(MachineState *ms, const Node *node)
{
    const NodeType *type = &node_types[node->kind];
    DeviceState *dev = qdev_new(type->device_type);
    bool in_cpu = node_is_source(node) || node->kind == NODE_TRBE;
    uint32_t faults = CORESIGHT_GET_CLASS(dev)->faults |
                      (node_frame(node) ? FAULTS_OF_A_FRAME : 0);

    dev->id = g_strdup_printf("%s%u", type->name, node->index);
    object_property_add_child(OBJECT(ms), dev->id, OBJECT(dev));
    audit_add_device(&CORESIGHT(dev)->audit, dev->id);
    fault_add_site(&CORESIGHT(dev)->faults, dev->id, in_cpu ? node->index : -1,
                   faults);
    if (in_cpu) {
        object_property_set_link(OBJECT(dev), "cpu",
                                 OBJECT(qemu_get_cpu(node->index)),
                                 &error_abort);
    }
    if (node_is_source(node)) {
        qdev_prop_set_bit(dev, "system-registers", !node_frame(node));
        qdev_prop_set_bit(dev, "ete", node->kind == NODE_ETE);
    }
    sysbus_realize_and_unref(SYS_BUS_DEVICE(dev), &error_fatal);
    if (node->kind == NODE_TRBE) {
        ppi_connect(VIRT_MACHINE(ms), dev, node->index, TRBE_INTID);
    }
    return CORESIGHT(dev);
}

static void create_devices(MachineState *ms, const Graph *graph)
{
    for (guint i = 0; i < graph->nodes->len; i++) {
        Node *node = g_ptr_array_index(graph->nodes, i);

        node->device = create_device(ms, node);
    }
    if (graph->has_spe) {
        add_profilers(VIRT_MACHINE(ms));
    }
}

static void wire_devices(const Graph *graph)
{
    /* Otherwise each frame would rebuild every CPU's view of memory. */
    memory_region_transaction_begin();
    for (guint i = 0; i < graph->nodes->len; i++) {
        const Node *node = g_ptr_array_index(graph->nodes, i);

        if (node_frame(node) && node_is_described(node)) {
            sysbus_mmio_map(SYS_BUS_DEVICE(node->device), 0, node_frame(node));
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

static void arm_faults(const char *list, Error **errp)
{
    g_auto(GStrv) requests = g_strsplit(list, "+", 0);

    for (char **request = requests; *request; request++) {
        if (!fault_request(*request, errp)) {
            return;
        }
    }
}

static void extend_dsdt(VirtMachineState *vms, Aml *dsdt)
{
    graph_to_dsdt(&TRACEWELL_MACHINE(vms)->graph, dsdt);
}

static void tracewell_init(MachineState *ms)
{
    TracewellMachine *tm = TRACEWELL_MACHINE(ms);
    VirtMachineState *vms = VIRT_MACHINE(ms);
    Graph *graph = &tm->graph;

    graph_init(graph);
    if (vms->secure) {
        error_setg(&error_fatal, "the trace units cannot follow Secure code; "
                                 "use secure=off");
    }
    tm->options.cpus = ms->smp.cpus;
    board_describe(graph, tm->board, &tm->options, &error_fatal);
    audit_open(tm->reports, tm->stats, &error_fatal);

    MACHINE_CLASS(object_class_by_name(TYPE_VIRT_MACHINE))->init(ms);
    if (vms->gic_version == VIRT_GIC_VERSION_2) {
        error_setg(&error_fatal, "the board needs gic-version=3");
    }
    create_devices(ms, graph);
    arm_faults(tm->faults ?: "", &error_fatal);
    wire_devices(graph);

    vms->spe_intid = graph->has_spe ? SPE_INTID : 0;
    vms->trbe_intid = graph->counts[NODE_TRBE] ? TRBE_INTID : 0;
    vms->extend_dsdt = extend_dsdt;
    idle_states_to_fdt(ms->fdt, ms->smp.cpus);
    graph_to_fdt(graph, ms->fdt, vms->clock_phandle);
    if (graph->has_spe) {
        profilers_to_fdt(vms);
    }
}

/* "virt" makes the CPUs, and this is the one call before it realizes each. */
static HotplugHandler *before_realize(MachineState *ms, DeviceState *dev)
{
    ObjectClass *virt = object_class_by_name(TYPE_VIRT_MACHINE);

    if (object_dynamic_cast(OBJECT(dev), TYPE_ARM_CPU)) {
        unsigned half = CPU(dev)->cpu_index * 2 / ms->smp.cpus;
        ARMCPU *cpu = ARM_CPU(dev);

        cpu->midr = TRACEWELL_MACHINE(ms)->midrs[half] ?: cpu->midr;
    }
    return MACHINE_CLASS(virt)->get_hotplug_handler(ms, dev);
}

static void set_string(char **field, const char *value)
{
    g_free(*field);
    *field = g_strdup(value);
}

static void set_board(Object *obj, const char *value, Error **errp)
{
    set_string(&TRACEWELL_MACHINE(obj)->board, value);
}

static void set_reports(Object *obj, const char *value, Error **errp)
{
    set_string(&TRACEWELL_MACHINE(obj)->reports, value);
}

static void set_stats(Object *obj, const char *value, Error **errp)
{
    set_string(&TRACEWELL_MACHINE(obj)->stats, value);
}

static void set_faults(Object *obj, const char *value, Error **errp)
{
    if (phase_check(PHASE_MACHINE_INITIALIZED)) {
        arm_faults(value, errp);
    } else {
        set_string(&TRACEWELL_MACHINE(obj)->faults, value);
    }
}

static void set_midr(Object *obj, const char *value, Error **errp)
{
    uint64_t *midrs = TRACEWELL_MACHINE(obj)->midrs;
    const char *rest;
    int error = qemu_strtou64(value, &rest, 16, &midrs[0]);

    midrs[1] = midrs[0];
    if (!error && *rest) {
        error = *rest != ':' || qemu_strtou64(rest + 1, NULL, 16, &midrs[1]);
    }
    if (error || (midrs[0] | midrs[1]) > UINT32_MAX) {
        error_setg(errp, "midr takes HEX or HEX:HEX, of 32 bits each");
    }
}

static void set_scatter_gather(Object *obj, bool value, Error **errp)
{
    TRACEWELL_MACHINE(obj)->options.scatter_gather = value;
}

static void set_static_replicator(Object *obj, bool value, Error **errp)
{
    TRACEWELL_MACHINE(obj)->options.static_replicator = value;
}

static void tracewell_instance_init(Object *obj)
{
    TracewellMachine *tm = TRACEWELL_MACHINE(obj);

    tm->board = g_strdup("classic");
    tm->options.scatter_gather = true;
    VIRT_MACHINE(obj)->gic_version = VIRT_GIC_VERSION_3;
}

static void tracewell_class_init(ObjectClass *oc, void *data)
{
    MachineClass *mc = MACHINE_CLASS(oc);

    mc->desc = "ARM Virtual Machine with CoreSight trace";
    mc->init = tracewell_init;
    mc->get_hotplug_handler = before_realize;
    mc->default_cpu_type = ARM_CPU_TYPE_NAME("neoverse-n1");

    object_class_property_add_str(oc, "board", NULL, set_board);
    object_class_property_set_description(oc, "board",
                                          "Which trace hardware to add");
    object_class_property_add_str(oc, "reports", NULL, set_reports);
    object_class_property_set_description(oc, "reports",
                                          "File for the rules that are broken");
    object_class_property_add_str(oc, "stats", NULL, set_stats);
    object_class_property_set_description(oc, "stats",
                                          "CSV file of each device's work");
    object_class_property_add_str(oc, "faults", NULL, set_faults);
    object_class_property_set_description(oc, "faults",
                                          "NAME[:WHERE], joined by +");
    object_class_property_add_str(oc, "midr", NULL, set_midr);
    object_class_property_set_description(oc, "midr",
                                          "MIDR of all CPUs, or of each half");
    object_class_property_add_bool(oc, "scatter-gather", NULL,
                                   set_scatter_gather);
    object_class_property_set_description(oc, "scatter-gather",
                                          "Let the guest use ETR page tables");
    object_class_property_add_bool(oc, "static-replicator", NULL,
                                   set_static_replicator);
    object_class_property_set_description(oc, "static-replicator",
                                          "Give the replicator no registers");
}

static const TypeInfo tracewell_types[] = {
    {
        .name = TYPE_TRACEWELL_MACHINE,
        .parent = TYPE_VIRT_MACHINE,
        .instance_size = sizeof(TracewellMachine),
        .instance_init = tracewell_instance_init,
        .class_init = tracewell_class_init,
    },
};

DEFINE_TYPES(tracewell_types)
