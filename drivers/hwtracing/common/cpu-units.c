// SPDX-License-Identifier: GPL-2.0
/*
 * Reads which units each CPU has, whatever firmware says. The ID registers are safe to read. A unit's
 * other registers may trap to firmware that does not expect it, so only the user can allow their use.
 */
#include <linux/cpuhotplug.h>
#include <linux/kobject.h>
#include <linux/module.h>
#include <linux/tracewell/compat.h>
#include <linux/tracewell/cpu-units.h>

#include "common.h"

static bool undescribed;
module_param(undescribed, bool, 0444);
MODULE_PARM_DESC(undescribed, "Use ETE, TRBE and SPE that firmware does not describe. It may trap");

/* A CPU stays in its sets while it is offline. */
static cpumask_t tw_unit_cpus[TW_NR_UNITS];

static enum cpuhp_state tw_units_state __ro_after_init;

const struct cpumask *tw_undescribed_cpus(enum tw_cpu_unit unit)
{
	return undescribed ? &tw_unit_cpus[unit] : cpu_none_mask;
}
EXPORT_SYMBOL_NS_GPL(tw_undescribed_cpus, TRACEWELL);

static int tw_units_read(unsigned int cpu)
{
	u64 features = read_sysreg(id_aa64dfr0_el1);

	if (features & ID_AA64DFR0_EL1_TraceVer_MASK)
		cpumask_set_cpu(cpu, &tw_unit_cpus[TW_UNIT_TRACE]);
	if (features & ID_AA64DFR0_EL1_TraceBuffer_MASK) {
		bool withheld = read_sysreg_s(SYS_TRBIDR_EL1) & TRBIDR_EL1_P;

		cpumask_set_cpu(cpu,
				&tw_unit_cpus[withheld ? TW_UNIT_WITHHELD_TRBE : TW_UNIT_TRBE]);
	}
	if (features & ID_AA64DFR0_EL1_PMSVer_MASK) {
		bool withheld = read_sysreg_s(SYS_PMBIDR_EL1) & PMBIDR_EL1_P;

		cpumask_set_cpu(cpu, &tw_unit_cpus[withheld ? TW_UNIT_WITHHELD_SPE : TW_UNIT_SPE]);
	}
	return 0;
}

struct tw_unit_file {
	struct kobj_attribute attr;
	enum tw_cpu_unit unit;
};

static ssize_t tw_units_show(struct kobject *folder, struct kobj_attribute *attr, char *buf)
{
	const struct tw_unit_file *file = container_of(attr, struct tw_unit_file, attr);

	return sysfs_emit(buf, "%*pbl\n", cpumask_pr_args(&tw_unit_cpus[file->unit]));
}

#define UNIT_FILE(name, unit) \
	(&(&(struct tw_unit_file){ __ATTR(name, 0444, tw_units_show, NULL), unit })->attr.attr)

static struct attribute *tw_units_files[] = {
	UNIT_FILE(trace_unit, TW_UNIT_TRACE),
	UNIT_FILE(trbe, TW_UNIT_TRBE),
	UNIT_FILE(spe, TW_UNIT_SPE),
	UNIT_FILE(withheld_trbe, TW_UNIT_WITHHELD_TRBE),
	UNIT_FILE(withheld_spe, TW_UNIT_WITHHELD_SPE),
	NULL,
};

const struct attribute_group tw_units_group = { .name = "cpus", .attrs = tw_units_files };

int __init tw_units_module_init(void)
{
	int state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "tracewell/units:online", tw_units_read,
				      NULL);

	if (state < 0)
		return state;
	tw_units_state = state;
	return 0;
}

void tw_units_module_exit(void)
{
	cpuhp_remove_state_nocalls(tw_units_state);
}
