/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A second bank of RAM, where a narrow bus master cannot reach it. */

#ifndef HW_TRACEWELL_HIGH_RAM_H
#define HW_TRACEWELL_HIGH_RAM_H

#include "hw/arm/virt.h"

/* Sees to it that there is RAM at the address 1 << @bit. */
bool add_high_ram(VirtMachineState *vms, unsigned bit, Error **errp);

#endif
