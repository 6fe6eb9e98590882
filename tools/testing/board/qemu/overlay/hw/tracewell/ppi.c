/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Wires a private interrupt, and describes it in the device tree. */

#include "qemu/osdep.h"
#include "ppi.h"
#include "hw/arm/fdt.h"
#include "hw/coresight/fault.h"
#include "hw/intc/gicv3_internal.h"
#include "qemu/timer.h"
#include "system/device_tree.h"
#include <libfdt.h>

/* The GIC's inputs are the shared interrupts, then each CPU's own. */
#define SHARED_INTERRUPTS 256
#define SPURIOUS_PERIOD_MS 10

/* A line that can glitch. */
typedef struct Line {
    FaultSite faults;
    QEMUTimer timer;
    GICv3CPUState *redistributor;
    unsigned intid;
} Line;

/* The GIC holds the interrupt until it is taken, with its line low. */
static void glitch(void *opaque)
{
    Line *line = opaque;

    if (fault_armed(&line->faults, FAULT_SPURIOUS_IRQ)) {
        line->redistributor->gicr_ipendr0 |= BIT(line->intid);
        gicv3_redist_update(line->redistributor);
        timer_mod(&line->timer,
                  qemu_clock_get_ms(QEMU_CLOCK_VIRTUAL) + SPURIOUS_PERIOD_MS);
    }
}

static void start_glitching(FaultSite *site)
{
    glitch(container_of(site, Line, faults));
}

void ppi_connect(VirtMachineState *vms, DeviceState *dev, unsigned cpu,
                 unsigned intid)
{
    unsigned input = SHARED_INTERRUPTS + cpu * GIC_INTERNAL + intid;
    Line *line = g_new0(Line, 1);

    qdev_connect_gpio_out(dev, 0, qdev_get_gpio_in(vms->gic, input));
    line->redistributor = &ARM_GICV3_COMMON(vms->gic)->cpu[cpu];
    line->intid = intid;
    line->faults.on_arming = start_glitching;
    timer_init_ms(&line->timer, QEMU_CLOCK_VIRTUAL, glitch, line);
    fault_add_site(&line->faults, dev->id, cpu, BIT(FAULT_SPURIOUS_IRQ));
}

void ppi_add_node(void *fdt, const char *path, const char *compatible,
                  unsigned intid, uint32_t partition)
{
    fdt32_t interrupt[] = {
        cpu_to_fdt32(GIC_FDT_IRQ_TYPE_PPI),
        cpu_to_fdt32(INTID_TO_PPI(intid)),
        cpu_to_fdt32(GIC_FDT_IRQ_FLAGS_LEVEL_HI),
        cpu_to_fdt32(partition),
    };

    qemu_fdt_add_subnode(fdt, path);
    qemu_fdt_setprop_string(fdt, path, "compatible", compatible);
    qemu_fdt_setprop(fdt, path, "interrupts", interrupt,
                     (GIC_CELLS + !!partition) * sizeof(fdt32_t));
}
