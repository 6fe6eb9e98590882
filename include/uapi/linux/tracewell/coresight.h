/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_LINUX_TRACEWELL_CORESIGHT_H
#define _UAPI_LINUX_TRACEWELL_CORESIGHT_H

#include "hole.h"

/* Bits of a cs_etm event's config. perf 6.12 has these positions compiled in. */
#define TW_BIT_BRANCH_BROADCAST 8
#define TW_BIT_CYCACC		12
#define TW_BIT_CONTEXTID1	14
#define TW_BIT_CONTEXTID2	15
#define TW_BIT_TIMESTAMP	28
#define TW_BIT_RETSTACK		29

/* The configid of cs_etm/autofdo/, which traces in bursts. It lies in config2's upper half. */
#define TW_CONFIG_AUTOFDO 0xafd0

#endif
