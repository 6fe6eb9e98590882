/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Offers the guest a power-down state, by Linux's idle-states binding. */

#include "qemu/osdep.h"
#include "fdt.h"
#include "system/device_tree.h"
#include "target/arm/power-port.h"

#define STATE "/cpus/idle-states/deep-idle"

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

void idle_states_to_fdt(void *fdt, unsigned cpus)
{
    uint32_t state = 0;

    for (unsigned cpu = 0; cpu < cpus; cpu++) {
        g_autofree char *path = g_strdup_printf("/cpus/cpu@%u", cpu);

        if (fault_armed_on_cpu(cpu, FAULT_DEEP_IDLE)) {
            state = state ?: add_state(fdt);
            qemu_fdt_setprop_cell(fdt, path, "cpu-idle-states", state);
            /* "virt" leaves this out for a lone CPU. */
            qemu_fdt_setprop_string(fdt, path, "enable-method", "psci");
        }
    }
}
