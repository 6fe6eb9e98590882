/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Qualcomm's TMC control unit, which filters the trace IDs of two ETRs. */

#ifndef HW_CORESIGHT_CTCU_H
#define HW_CORESIGHT_CTCU_H

#include "hw/coresight/component.h"

/* Whether the ETR on input @port may store trace with @id. */
bool ctcu_passes(CoreSight *cs, unsigned port, uint8_t id);

#endif
