/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the units that share a CPU's power when PSCI takes that power away. */

#ifndef TARGET_ARM_POWER_PORT_H
#define TARGET_ARM_POWER_PORT_H

#include "cpu.h"
#include "qemu/notify.h"

/* The StateType bit of CPU_SUSPEND's power_state, in the original format. */
#define PSCI_STATE_POWER_DOWN BIT(16)

typedef enum ARMPowerLoss {
    ARM_POWER_OFF,  /* until the CPU's next reset */
    ARM_POWER_IDLE, /* until the call returns, which QEMU's always does */
} ARMPowerLoss;

/* @notifier gets an ARMPowerLoss *, on the CPU's thread and under the BQL. */
void arm_power_add_notifier(ARMCPU *cpu, Notifier *notifier);
void arm_power_down(ARMCPU *cpu, ARMPowerLoss loss);
/* Whether the CPU still sleeps in a call that gave ARM_POWER_IDLE. */
bool arm_power_is_idle(ARMCPU *cpu);

/* If set, sees each firmware call before PSCI. True if it has answered. */
extern bool (*arm_power_controller)(ARMCPU *cpu);

#endif
