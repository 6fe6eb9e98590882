/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A power-down state: its node in the device tree, and the way out of it. */

#include "qemu/osdep.h"
#include "fdt.h"
#include "hw/intc/gicv3_internal.h"
#include "system/device_tree.h"
#include "target/arm/power-port.h"

#define STATE "/cpus/idle-states/deep-idle"

/*
 * Software turns its GIC CPU interface off on the way down, and counts on the
 * redistributor's wake request. QEMU has none, so the interface stands in.
 */
static void listen_for_wakeup(Notifier *notifier, void *data)
{
    GICv3CPUState *gic = cpu_env(current_cpu)->gicv3state;

    if (*(ARMPowerLoss *)data == ARM_POWER_IDLE) {
        gic->icc_igrpen[GICV3_G1NS] = 1;
        gicv3_cpuif_update(gic);
    }
}

static void add_waker(unsigned cpu)
{
    Notifier *waker = g_new0(Notifier, 1);

    waker->notify = listen_for_wakeup;
    arm_power_add_notifier(ARM_CPU(qemu_get_cpu(cpu)), waker);
}

/* It is cheap, so that a governor picks it for almost every sleep. */
static uint32_t add_state(void *fdt)
{
    uint32_t phandle = qemu_fdt_alloc_phandle(fdt);

    qemu_fdt_add_path(fdt, STATE);
    qemu_fdt_setprop_string(fdt, "/cpus/idle-states", "entry-method", "psci");
    qemu_fdt_setprop_string(fdt, STATE, "compatible", "arm,idle-state");
    qemu_fdt_setprop_cell(fdt, STATE, "arm,psci-suspend-param",
                          PSCI_STATE_POWER_DOWN);
    qemu_fdt_setprop_cell(fdt, STATE, "entry-latency-us", 1);
    qemu_fdt_setprop_cell(fdt, STATE, "exit-latency-us", 1);
    qemu_fdt_setprop_cell(fdt, STATE, "min-residency-us", 10);
    qemu_fdt_setprop_cell(fdt, STATE, "phandle", phandle);
    return phandle;
}

void add_idle_states(void *fdt, unsigned cpus)
{
    uint32_t state = 0;

    for (unsigned cpu = 0; cpu < cpus; cpu++) {
        g_autofree char *path = g_strdup_printf("/cpus/cpu@%u", cpu);

        if (fault_armed_on_cpu(cpu, FAULT_DEEP_IDLE)) {
            add_waker(cpu);
            state = state ?: add_state(fdt);
            qemu_fdt_setprop_cell(fdt, path, "cpu-idle-states", state);
            /* "virt" leaves this out for a lone CPU. */
            qemu_fdt_setprop_string(fdt, path, "enable-method", "psci");
        }
    }
}
