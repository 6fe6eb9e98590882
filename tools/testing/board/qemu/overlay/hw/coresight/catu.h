/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The address translation unit of CoreSight SoC-600, behind an ETR. */

#ifndef HW_CORESIGHT_CATU_H
#define HW_CORESIGHT_CATU_H

#include "hw/coresight/component.h"

/* Turns the address of a frame into that of RAM, or reports why it cannot. */
bool catu_translate(CoreSight *cs, uint64_t *address);

#endif
