/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives each CPU of a board its SPE, and tells the guest. */

#include "qemu/osdep.h"
#include "profilers.h"
#include "cpu.h"
#include "hw/spe/spe.h"
#include "ppi.h"
#include "qapi/error.h"
#include "system/device_tree.h"
#include <libfdt.h>

/* A PCI address and pin, then the GIC's phandle, address and interrupt. */
#define PCI_MAP_CELLS (4 + 3 + GIC_CELLS)

static void add_profiler(VirtMachineState *vms, unsigned cpu)
{
    DeviceState *dev = qdev_new(TYPE_ARM_SPE);

    dev->id = g_strdup_printf("spe%u", cpu);
    object_property_add_child(OBJECT(vms), dev->id, OBJECT(dev));
    object_property_set_link(OBJECT(dev), "cpu", OBJECT(qemu_get_cpu(cpu)),
                             &error_abort);
    sysbus_realize_and_unref(SYS_BUS_DEVICE(dev), &error_fatal);
    ppi_connect(vms, dev, cpu, SPE_INTID);
}

void add_profilers(VirtMachineState *vms)
{
    for (unsigned cpu = 0; cpu < MACHINE(vms)->smp.cpus; cpu++) {
        add_profiler(vms, cpu);
    }
}

/* Appends a zero cell to each entry of a property, if the node has it. */
static void widen(void *fdt, int node, const char *property, unsigned cells)
{
    g_autoptr(GArray) wide = g_array_new(false, true, sizeof(fdt32_t));
    int size;
    const fdt32_t *old = fdt_getprop(fdt, node, property, &size);

    if (!old) {
        return;
    }
    for (unsigned i = 0; i < size / sizeof(fdt32_t); i += cells) {
        g_array_append_vals(wide, old + i, cells);
        g_array_set_size(wide, wide->len + 1);
    }
    if (fdt_setprop(fdt, node, property, wide->data,
                    wide->len * sizeof(fdt32_t))) {
        error_setg(&error_fatal, "the device tree is full");
    }
}

/* A fourth cell in every interrupt lets a PPI name a part of the CPUs. */
static void allow_partitions(void *fdt, const char *gic)
{
    for (int node = 0; node >= 0; node = fdt_next_node(fdt, node, NULL)) {
        widen(fdt, node, "interrupts", GIC_CELLS);
        widen(fdt, node, "interrupt-map", PCI_MAP_CELLS);
    }
    qemu_fdt_setprop_cell(fdt, gic, "#interrupt-cells", GIC_CELLS + 1);
}

static uint32_t add_partition(void *fdt, const char *gic, unsigned first,
                              unsigned end)
{
    g_autofree char *path =
        g_strdup_printf("%s/ppi-partitions/interrupt-partition-%u", gic, first);
    g_autofree fdt32_t *cpus = g_new(fdt32_t, end - first);
    uint32_t phandle = qemu_fdt_alloc_phandle(fdt);

    for (unsigned cpu = first; cpu < end; cpu++) {
        g_autofree char *node = g_strdup_printf("/cpus/cpu@%u", cpu);

        cpus[cpu - first] = cpu_to_fdt32(qemu_fdt_get_phandle(fdt, node));
    }
    qemu_fdt_add_path(fdt, path);
    qemu_fdt_setprop(fdt, path, "affinity", cpus,
                     (end - first) * sizeof(fdt32_t));
    qemu_fdt_setprop_cell(fdt, path, "phandle", phandle);
    return phandle;
}

static void add_node(void *fdt, const char *path, uint32_t partition)
{
    ppi_add_node(fdt, path, "arm,statistical-profiling-extension-v1", SPE_INTID,
                 partition);
}

static uint64_t midr_of(unsigned cpu)
{
    return ARM_CPU(qemu_get_cpu(cpu))->midr;
}

void profilers_to_fdt(VirtMachineState *vms)
{
    g_autofree char *gic = g_strdup_printf("/intc@%" HWADDR_PRIx,
                                           vms->memmap[VIRT_GIC_DIST].base);
    unsigned cpus = MACHINE(vms)->smp.cpus, second_kind = 0;
    void *fdt = MACHINE(vms)->fdt;

    while (second_kind < cpus && midr_of(second_kind) == midr_of(0)) {
        second_kind++;
    }
    if (second_kind == cpus) {
        add_node(fdt, "/spe", 0);
        return;
    }

    /* A new node goes first, and Linux numbers PMUs in the tree's order. */
    allow_partitions(fdt, gic);
    add_node(fdt, "/spe-1", add_partition(fdt, gic, second_kind, cpus));
    add_node(fdt, "/spe-0", add_partition(fdt, gic, 0, second_kind));
}
