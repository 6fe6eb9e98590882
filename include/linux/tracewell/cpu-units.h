/* SPDX-License-Identifier: GPL-2.0 */
/* The trace and profiling units inside each CPU, as its ID registers tell them. */
#ifndef _LINUX_TRACEWELL_CPU_UNITS_H
#define _LINUX_TRACEWELL_CPU_UNITS_H

#include <linux/cpumask.h>

/* The last two are units that firmware or a hypervisor keeps for itself, and are in no other set. */
enum tw_cpu_unit {
	TW_UNIT_TRACE, /* an ETE, or an ETM with system registers */
	TW_UNIT_TRBE,
	TW_UNIT_SPE,
	TW_UNIT_WITHHELD_TRBE,
	TW_UNIT_WITHHELD_SPE,
	TW_NR_UNITS,
};

/* The CPUs on which a driver that has been given no device may use @unit. By default, none. */
const struct cpumask *tw_undescribed_cpus(enum tw_cpu_unit unit);

#endif
