/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The "tracewell" machine: "virt", with the trace hardware of one board. */

#include "qemu/osdep.h"
#include "high-ram.h"
#include "hw/arm/virt.h"
#include "hw/coresight/extension.h"
#include "ppi.h"
#include "profilers.h"
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "scmi.h"
#include "suspend.h"
#include "target/arm/cpu.h"
#include "tree.h"

#define TYPE_TRACEWELL_MACHINE MACHINE_TYPE_NAME("tracewell")
OBJECT_DECLARE_SIMPLE_TYPE(TracewellMachine, TRACEWELL_MACHINE)

struct TracewellMachine {
    VirtMachineState parent_obj;

    char *board;
    char *reports;
    char *stats;
    char *faults;
    char *topology;
    bool gated;
    bool cluster_power;
    bool suspend;
    bool undescribed;
    uint8_t high_ram;
    uint32_t seed;
    BoardOptions options;
    Graph graph;
    uint64_t midrs[2]; /* of each half of the CPUs; zero for the type's own */
};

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

static void tell_guest(TracewellMachine *tm, const Board *board,
                       const Tree *tree)
{
    VirtMachineState *vms = VIRT_MACHINE(tm);
    Supplies supplies = { .fixed_clock = vms->clock_phandle };
    void *fdt = MACHINE(tm)->fdt;

    vms->extend_dsdt = extend_dsdt;
    add_idle_states(fdt, tm->options.cpus);
    if (tm->gated) {
        scmi_create(&tm->graph, fdt, &supplies);
    }
    for (guint i = 0; tm->undescribed && i < tm->graph.nodes->len; i++) {
        ((Node *)g_ptr_array_index(tm->graph.nodes, i))->hidden = true;
    }
    if (tree) {
        tree_to_fdt(tree, fdt, &supplies);
    } else {
        graph_to_fdt(&tm->graph, fdt, &supplies);
    }
    /* One node stands for the TRBEs of all CPUs, of whatever model. */
    if (tm->graph.tells_of_trbes && !tm->undescribed) {
        vms->trbe_intid = TRBE_INTID;
        ppi_add_node(fdt, "/trbe", node_types[NODE_TRBE].compatible, TRBE_INTID,
                     0);
    }
    if (board->has_spe && !tm->undescribed) {
        vms->spe_intid = SPE_INTID;
        profilers_to_fdt(vms);
    }
}

static void tracewell_init(MachineState *ms)
{
    TracewellMachine *tm = TRACEWELL_MACHINE(ms);
    VirtMachineState *vms = VIRT_MACHINE(ms);
    const Board *board = board_find(tm->board, &error_fatal);
    Tree *tree = tm->topology ? tree_load(tm->topology, &error_fatal) : NULL;

    if (vms->secure) {
        error_setg(&error_fatal, "the trace units cannot follow Secure code; "
                                 "use secure=off");
    }
    tm->options.cpus = ms->smp.cpus;
    graph_init(&tm->graph);
    if (tree) {
        tree_to_graph(tree, &tm->graph, ms->smp.cpus, &error_fatal);
    } else {
        board->describe(&tm->graph, &tm->options);
    }
    audit_open(tm->reports, tm->stats, &error_fatal);
    cs_seed_garbage(tm->seed);

    MACHINE_CLASS(object_class_by_name(TYPE_VIRT_MACHINE))->init(ms);
    if (vms->gic_version == VIRT_GIC_VERSION_2) {
        error_setg(&error_fatal, "the board needs gic-version=3");
    }
    if (tm->gated && vms->bootinfo.firmware_loaded) {
        error_setg(&error_fatal, "only the device tree can describe gated=on");
    }
    if (tm->high_ram) {
        add_high_ram(vms, tm->high_ram, &error_fatal);
    }
    graph_create_devices(&tm->graph, ms, &tm->options);
    if (board->has_spe) {
        add_profilers(vms);
    }
    arm_faults(tm->faults ?: "", &error_fatal);
    graph_wire_devices(&tm->graph);
    if (tm->cluster_power) {
        graph_add_cluster_domains(&tm->graph);
    }
    tell_guest(tm, board, tree);
    if (tm->suspend) {
        add_system_suspend(&tm->graph);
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

static void set_accesses(Object *obj, const char *value, Error **errp)
{
    audit_open_accesses(value, errp);
}

static void set_topology(Object *obj, const char *value, Error **errp)
{
    set_string(&TRACEWELL_MACHINE(obj)->topology, value);
}

static void set_faults(Object *obj, const char *value, Error **errp)
{
    if (phase_check(PHASE_MACHINE_INITIALIZED)) {
        arm_faults(value, errp);
    } else {
        set_string(&TRACEWELL_MACHINE(obj)->faults, value);
    }
}

static void set_quiet_reset(Object *obj, bool value, Error **errp)
{
    extension_quiet_reset = value;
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

static void set_gated(Object *obj, bool value, Error **errp)
{
    TRACEWELL_MACHINE(obj)->gated = value;
}

static void set_cluster_power(Object *obj, bool value, Error **errp)
{
    TRACEWELL_MACHINE(obj)->cluster_power = value;
}

static void set_suspend(Object *obj, bool value, Error **errp)
{
    TRACEWELL_MACHINE(obj)->suspend = value;
}

static void set_undescribed(Object *obj, bool value, Error **errp)
{
    TRACEWELL_MACHINE(obj)->undescribed = value;
}

static void tracewell_instance_init(Object *obj)
{
    TracewellMachine *tm = TRACEWELL_MACHINE(obj);

    tm->board = g_strdup("classic");
    tm->options.scatter_gather = true;
    VIRT_MACHINE(obj)->gic_version = VIRT_GIC_VERSION_3;

    object_property_add_uint8_ptr(obj, "etr-bits", &tm->options.etr_bits,
                                  OBJ_PROP_FLAG_WRITE);
    object_property_set_description(obj, "etr-bits",
                                    "Use SoC-600 ETRs of this address width");
    object_property_add_uint8_ptr(obj, "high-ram", &tm->high_ram,
                                  OBJ_PROP_FLAG_WRITE);
    object_property_set_description(obj, "high-ram",
                                    "Add RAM beyond this many address bits");
    object_property_add_uint32_ptr(obj, "seed", &tm->seed, OBJ_PROP_FLAG_WRITE);
    object_property_set_description(obj, "seed",
                                    "Chooses the values that are UNKNOWN");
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
    object_class_property_add_str(oc, "accesses", NULL, set_accesses);
    object_class_property_set_description(oc, "accesses",
                                          "File for every register access");
    object_class_property_add_str(oc, "topology", NULL, set_topology);
    object_class_property_set_description(
        oc, "topology", "Device tree whose CoreSight to build");
    object_class_property_add_bool(oc, "gated", NULL, set_gated);
    object_class_property_set_description(oc, "gated",
                                          "Gate clocks and power through SCMI");
    object_class_property_add_bool(oc, "cluster-power", NULL,
                                   set_cluster_power);
    object_class_property_set_description(oc, "cluster-power",
                                          "Let links sleep with their CPUs");
    object_class_property_add_bool(oc, "suspend", NULL, set_suspend);
    object_class_property_set_description(oc, "suspend",
                                          "Offer PSCI's SYSTEM_SUSPEND");
    object_class_property_add_bool(oc, "undescribed", NULL, set_undescribed);
    object_class_property_set_description(oc, "undescribed",
                                          "Firmware tells of no trace or SPE");
    object_class_property_add_str(oc, "faults", NULL, set_faults);
    object_class_property_set_description(oc, "faults",
                                          "NAME[:WHERE], joined by +");
    object_class_property_add_bool(oc, "quiet-reset", NULL, set_quiet_reset);
    object_class_property_set_description(oc, "quiet-reset",
                                          "No SPE or TRBE interrupt at reset");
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
