// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel has a feature if the compiler finds no fault in its line. So each takes one line, and
 * names a function without calling it, which old compilers would let pass.
 */
#include <linux/acpi.h>
#include <linux/amba/bus.h>
#include <linux/cpu.h>
#include <linux/interrupt.h>
#include <linux/kvm_host.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/pid_namespace.h>
#include <linux/platform_device.h>
#include <linux/pm_runtime.h>
#include <linux/slab.h>
#include <trace/events/sched.h>

/* A kernel that wants a namespace as a bare word would take the quotes for part of its name. */
#undef MODULE_INFO
#define MODULE_INFO(tag, info) sizeof(struct { static_assert(sizeof(info) == sizeof("X"), #tag); })

#define PROBE(feature, expression)                       \
	__maybe_unused static void probe_##feature(void) \
	{                                                \
		(void)(expression);                      \
	}
#define IS(thing, type) BUILD_BUG_ON_ZERO(!__same_type(thing, type))

PROBE(ACPI_FETCH, acpi_fetch_acpi_dev);
PROBE(ACPI_PARENT, acpi_dev_parent);
PROBE(AMBA_OWNER, __amba_driver_register);
PROBE(AUX_PAUSE, PERF_PMU_CAP_AUX_PAUSE);
PROBE(AUX_PREFER_LARGE, PERF_PMU_CAP_AUX_PREFER_LARGE);
PROBE(CAP_ISIDENTICAL, cap_isidentical);
PROBE(CONFIG3, offsetof(struct perf_event_attr, config3));
PROBE(CONFIG4, offsetof(struct perf_event_attr, config4));
PROBE(CPUS_GUARD, class_cpus_read_lock_constructor);
PROBE(CPU_DYING, cpu_dying);
PROBE(DEVM_RUNTIME_PM, devm_pm_runtime_enable);
PROBE(FOLLOW_PFNMAP, follow_pfnmap_start);
PROBE(FREE_KVFREE, __free_kvfree);
PROBE(HRTIMER_SETUP, hrtimer_setup);
PROBE(INIT_PID_NS, task_is_in_init_pid_ns);
PROBE(IRQ_AFFINITY, request_percpu_irq_affinity);
PROBE(KREALLOC_ARRAY, IS(krealloc_array(NULL, 1, 1, GFP_KERNEL), void *));
PROBE(KVM_TRBE, kvm_enable_trbe);
PROBE(LOST_SAMPLES, offsetof(struct perf_event, lost_samples));
PROBE(MIDR_OF_THIS_CPU, is_midr_in_range_list(NULL));
PROBE(MODULE_MEMORY, MOD_INIT_TEXT);
PROBE(NAMESPACE_STRINGS, MODULE_IMPORT_NS("X"));
PROBE(NO_SWITCH_FAST, offsetof(struct perf_event_context, nr_no_switch_fast));
PROBE(NR_PENDING, offsetof(struct perf_event_context, nr_pending));
PROBE(ONE_TASK_CONTEXT, IS(current->perf_event_ctxp, struct perf_event_context *));
PROBE(PENDING_IRQ, offsetof(struct perf_event, pending_irq));
PROBE(PERF_ALLOW_KERNEL, IS(perf_allow_kernel, int(void)));
PROBE(PLATFORM_MOD_NAME, __platform_driver_register(NULL, NULL, NULL));
PROBE(PMU_PARENT, offsetof(struct pmu, parent));
PROBE(RESERVE_MEM, reserve_mem_find_by_name);
PROBE(SHORT_STRSCPY, strscpy(current->comm, ""));
PROBE(SWITCH_STATE, trace_sched_switch(false, NULL, NULL, 0));
