/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives each CPU of a board its SPE, and tells the guest. */

#ifndef HW_TRACEWELL_PROFILERS_H
#define HW_TRACEWELL_PROFILERS_H

#include "hw/arm/virt.h"

void add_profilers(VirtMachineState *vms);
/* Must follow every other node that has an interrupt. */
void profilers_to_fdt(VirtMachineState *vms);

#endif
