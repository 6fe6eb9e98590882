/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Firmware that gates the clocks and the power of the components. */

#ifndef HW_TRACEWELL_SCMI_H
#define HW_TRACEWELL_SCMI_H

#include "fdt.h"

/* Turns off each component that has a frame, and tells the guest of SCMI. */
void scmi_create(const Graph *graph, void *fdt, Supplies *supplies);
/* "on" or "off", then the devices whose clocks run. */
char *scmi_describe(Error **errp);

#endif
