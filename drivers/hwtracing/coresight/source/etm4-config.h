/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_ETM4_CONFIG_H
#define _TW_ETM4_CONFIG_H

#include <linux/tracewell/coresight.h>

#include "etm4-regs.h"

#define ETM4_MAX_COMPARATORS (2 * TW_MAX_FILTERS)
#define ETM4_MAX_COUNTERS    2

/**
 * struct etm4_features - what a trace unit and its CPU offer
 * @idr: TRCIDR0 to TRCIDR8
 * @min_cc_threshold: TRCIDR3.CCITMIN, corrected for errata
 * @kernel_at_el2: the kernel runs at EL2, so EL1 belongs to guests
 * @has_trfcr: the CPU has trace filter controls
 */
struct etm4_features {
	u32 idr[9];
	u16 min_cc_threshold;
	bool kernel_at_el2;
	bool has_trfcr;
};

/* Registers that are written together, or left alone together. */
enum etm4_group {
	ETM4_ALWAYS,
	ETM4_PROCESSORS,
	ETM4_STALL,
	ETM4_TIMESTAMPS,
	ETM4_SYNC,
	ETM4_CYCLES,
	ETM4_BROADCAST,
	ETM4_FILTERS,
	ETM4_CPU_COMPARATORS,
	ETM4_COUNTERS,
	ETM4_COMPARATORS,
	ETM4_NR_GROUPS,
};

/**
 * struct etm4_program - the values of a trace unit's registers
 * @count: how many of each register in a group are to be written
 *
 * Registers with no member here are written as 0.
 */
struct etm4_program {
	u8 count[ETM4_NR_GROUPS];
	/* private: named after the registers */
	u64 configr, tsctlr, syncpr, ccctlr, traceidr;
	u64 victlr, viiectlr, vissctlr;
	u64 cntrldvr[ETM4_MAX_COUNTERS], cntctlr[ETM4_MAX_COUNTERS];
	u64 cntvr[ETM4_MAX_COUNTERS], rsctlr[ETM4_MAX_COUNTERS];
	u64 acvr[ETM4_MAX_COMPARATORS], acatr[ETM4_MAX_COMPARATORS];
	u64 trfcr, guest_trfcr;
};

const char *tw_etm4_check(const struct etm4_features *features, const struct tw_config *config);
bool tw_etm4_needs_guest_restart(const struct etm4_features *features,
				 const struct tw_config *config);
void tw_etm4_save_state(const struct etm4_program *program, struct tw_config *config);
void tw_etm4_compile(const struct etm4_features *features, const struct tw_config *config,
		     u8 trace_id, struct etm4_program *program);

#endif
