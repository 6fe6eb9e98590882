/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds a board to the device tree that "virt" has made. */

#ifndef HW_TRACEWELL_FDT_H
#define HW_TRACEWELL_FDT_H

#include "graph.h"

/* Phandles. The last two are zero unless the components are gated. */
typedef struct Supplies {
    uint32_t fixed_clock;
    uint32_t gated_clocks;
    uint32_t power_domain;
} Supplies;

/*
 * Adds a node with the address, clock and power of a component, and returns
 * its path. @number tells apart those that have no address.
 */
char *node_to_fdt(void *fdt, const Supplies *supplies, const Node *node,
                  const char *name, unsigned number);
/* Makes a node refer to a CPU, if the board has that one. */
void cpu_to_fdt(void *fdt, const char *path, int cpu);
void graph_to_fdt(const Graph *graph, void *fdt, const Supplies *supplies);
/* Gives an idle state to each CPU that has a unit with FAULT_DEEP_IDLE. */
void add_idle_states(void *fdt, unsigned cpus);

#endif
