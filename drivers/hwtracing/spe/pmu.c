// SPDX-License-Identifier: GPL-2.0
/* The arm_spe_N PMUs, as the perf core sees them. */
#include <linux/idr.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>
#include <linux/tracewell/contextidr.h>
#include <linux/tracewell/log.h>
#include <linux/tracewell/multiplex.h>

#include "attr.h"
#include "caps.h"
#include "cpu.h"
#include "pmu.h"
#include "ring.h"

static DEFINE_IDA(numbers);

static void tw_spe_stop_naming_threads(struct perf_event *event)
{
	tw_contextidr_put();
}

static int tw_spe_grant_rights(struct perf_event *event)
{
	struct spe_regs regs;
	int denied = perf_allow_kernel();

	tw_spe_attr_to_regs(&event->attr, false, &regs);
	if (denied && (regs.pmscr & (PMSCR_EL1_PA | PMSCR_EL1_PCT))) {
		tw_log("%s: perf event refused: pa_enable and pct_enable need CAP_PERFMON",
		       event->pmu->name);
		return denied;
	}
	/*
	 * CONTEXTIDR holds IDs of the initial namespace, which name other threads elsewhere.
	 * Without context packets, decoders follow perf's context-switch records.
	 */
	if (!denied && task_is_in_init_pid_ns(current) && !tw_contextidr_get()) {
		event->hw.flags |= SPE_EVENT_CONTEXT;
		event->destroy = tw_spe_stop_naming_threads;
	}
	return 0;
}

static void tw_spe_warn_of_limits(struct perf_event *event)
{
	struct spe_pmu *spe = to_spe_pmu(event->pmu);
	u64 period = event->attr.sample_period;

	if (period && (period < SPE_MIN_PERIOD || period > U32_MAX))
		tw_log("%s: perf asks for a period of %llu, and gets %llu", event->pmu->name,
		       period, clamp_t(u64, period, SPE_MIN_PERIOD, SPE_MAX_PERIOD));
	if (event->cpu < 0 && !cpumask_subset(cpu_online_mask, &spe->cpus))
		tw_log("%s: perf --per-thread samples only while on CPUs %*pbl", event->pmu->name,
		       cpumask_pr_args(&spe->cpus));
}

static int tw_spe_event_init(struct perf_event *event)
{
	struct spe_pmu *spe = to_spe_pmu(event->pmu);
	struct spe_refusal refusal;
	int error;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;

	/* A count of zero makes the CPU load a whole interval. */
	local64_set(&event->hw.period_left, 0);

	/* The rights are the opener's, so a task that has dropped its own can still fork. */
	if (event->parent) {
		event->hw.flags = event->parent->hw.flags;
		return 0;
	}

	if (event->cpu >= 0 && !cpumask_test_cpu(event->cpu, &spe->cpus)) {
		tw_log("%s: perf event refused: CPU %d is not among this PMU's, %*pbl",
		       event->pmu->name, event->cpu, cpumask_pr_args(&spe->cpus));
		return -ENOENT;
	}
	error = tw_spe_check_attr(&event->attr, &spe->model, &refusal);
	if (error) {
		tw_log("%s: perf event refused: %s", event->pmu->name, refusal.why);
		return error;
	}
	error = tw_spe_grant_rights(event);
	if (!error)
		tw_spe_warn_of_limits(event);
	return error;
}

/* No stop in an NMI takes effect, so there is nothing to undo in one. */
static void tw_spe_event_start(struct perf_event *event, int flags)
{
	if (!in_nmi() && event->state == PERF_EVENT_STATE_ACTIVE &&
	    event->hw.state & PERF_HES_STOPPED && tw_spe_cpu_start(event))
		event->hw.state = 0;
}

static void tw_spe_event_halt(struct perf_event *event)
{
	if (!(event->hw.state & PERF_HES_STOPPED))
		tw_spe_cpu_stop();
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static void tw_spe_event_stop(struct perf_event *event, int flags)
{
	if (!tw_aux_only_throttled(flags))
		tw_spe_event_halt(event);
}

static bool tw_spe_can_run_here(const struct perf_event *event)
{
	return cpumask_test_cpu(smp_processor_id(), &to_spe_pmu(event->pmu)->cpus);
}

static bool tw_spe_owns(const struct perf_event *event)
{
	return event->pmu->event_init == tw_spe_event_init;
}

static void tw_spe_mark_multiplexed(struct perf_event *event)
{
	if (tw_spe_can_run_here(event))
		tw_spe_cpu_mark_multiplexed(event);
}

static struct tw_multiplex_client multiplex_client = { .owns = tw_spe_owns,
						       .mark = tw_spe_mark_multiplexed };

static int tw_spe_event_add(struct perf_event *event, int flags)
{
	if (!tw_spe_can_run_here(event))
		return -ENOENT;

	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (!(flags & PERF_EF_START))
		return 0;
	tw_multiplex_add(&multiplex_client, event);
	/* With no ring yet this fails, and the perf core tries again at its ticks. */
	tw_spe_event_start(event, flags);
	return event->hw.state ? -EAGAIN : 0;
}

static void tw_spe_event_del(struct perf_event *event, int flags)
{
	tw_spe_event_halt(event);
	tw_multiplex_del(event);
}

/* There is no count to read. */
static void tw_spe_event_read(struct perf_event *event)
{
}

static void *tw_spe_setup_aux(struct perf_event *event, void **pages, int count, bool snapshot)
{
	const struct spe_model *model = &to_spe_pmu(event->pmu)->model;
	struct spe_ring *ring;

	if (count < SPE_RING_MIN_PAGES) {
		tw_log("%s: perf's AUX buffer is too small; use -m,%luK or more", event->pmu->name,
		       SPE_RING_MIN_PAGES * PAGE_SIZE / SZ_1K);
		return NULL;
	}
	ring = kmalloc(sizeof(*ring), GFP_KERNEL_ACCOUNT);
	if (!ring)
		return NULL;
	*ring = (struct spe_ring){
		.size = count * PAGE_SIZE,
		.page_size = PAGE_SIZE,
		.align = model->align,
		.max_record = model->max_record,
		.snapshot = snapshot,
		.cleared = count * PAGE_SIZE, /* new pages are zero */
	};
	if (to_spe_pmu(event->pmu)->polled)
		ring->margin = ring->size / SPE_POLL_MARGINS;
	tw_aux_init(&ring->aux, event, SPE_HOLE_FLAGS);
	if (!tw_aux_map(&ring->aux, pages, count, false))
		return ring;
	tw_aux_free(ring);
	return NULL;
}

static const struct attribute_group *groups[] = {
	&tw_spe_pmu_group, /* is removed first, which waits for those who change the caps */
	&tw_spe_format_group,
	&tw_spe_caps_group,
	NULL,
};

/* Starts with the calling CPU. */
struct spe_pmu *tw_spe_pmu_create(struct device *parent, const struct spe_model *model, bool polled)
{
	struct spe_pmu *spe __free(kfree) = kzalloc(sizeof(*spe), GFP_KERNEL);
	int error;

	if (!spe)
		return ERR_PTR(-ENOMEM);
	spe->number = ida_alloc(&numbers, GFP_KERNEL);
	if (spe->number < 0)
		return ERR_PTR(spe->number);
	snprintf(spe->name, sizeof(spe->name), "arm_spe_%d", spe->number);
	spe->model = *model;
	spe->polled = polled;
	cpumask_set_cpu(smp_processor_id(), &spe->cpus);
	tw_spe_sources_init(&spe->sources, model->ids.midr);
	spe->pmu = (struct pmu){
		.module = THIS_MODULE,
		.attr_groups = groups,
		.capabilities = PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE,
		.task_ctx_nr = perf_sw_context,
		.event_init = tw_spe_event_init,
		.add = tw_spe_event_add,
		.del = tw_spe_event_del,
		.start = tw_spe_event_start,
		.stop = tw_spe_event_stop,
		.read = tw_spe_event_read,
		.setup_aux = tw_spe_setup_aux,
		.free_aux = tw_aux_free,
	};
	perf_pmu_set_parent(&spe->pmu, parent);

	error = perf_pmu_register(&spe->pmu, spe->name, -1);
	if (error) {
		ida_free(&numbers, spe->number);
		return ERR_PTR(error);
	}
	return no_free_ptr(spe);
}

void tw_spe_pmu_destroy(struct spe_pmu *spe)
{
	perf_pmu_unregister(&spe->pmu);
	ida_free(&numbers, spe->number);
	kfree(spe);
}

void __init tw_spe_pmus_init(void)
{
	tw_spe_cpu_init();
	tw_multiplex_register(&multiplex_client);
}

void tw_spe_pmus_exit(void)
{
	tw_multiplex_unregister(&multiplex_client);
	tw_spe_cpu_exit();
}
