/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who shares each CPU's power, and whether that CPU has it. */

#include "qemu/osdep.h"
#include "power-port.h"
#include "hw/boards.h"

typedef struct PowerPort {
    NotifierList notifiers;
    uint64_t wakes_at;
} PowerPort;

bool (*arm_power_controller)(ARMCPU *cpu);

static PowerPort *port_of(ARMCPU *cpu)
{
    static PowerPort *ports;

    if (!ports) {
        ports = g_new0(PowerPort, current_machine->smp.max_cpus);
    }
    return &ports[CPU(cpu)->cpu_index];
}

void arm_power_add_notifier(ARMCPU *cpu, Notifier *notifier)
{
    notifier_list_add(&port_of(cpu)->notifiers, notifier);
}

void arm_power_down(ARMCPU *cpu, ARMPowerLoss loss)
{
    port_of(cpu)->wakes_at = loss == ARM_POWER_IDLE ? cpu->env.pc : 0;
    notifier_list_notify(&port_of(cpu)->notifiers, &loss);
    arm_rebuild_hflags(&cpu->env);
}

/* QEMU has no hook for waking, but a CPU in a plain WFI has another PC. */
bool arm_power_is_idle(ARMCPU *cpu)
{
    uint64_t wakes_at = port_of(cpu)->wakes_at;

    return wakes_at && CPU(cpu)->halted && cpu->env.pc == wakes_at;
}
