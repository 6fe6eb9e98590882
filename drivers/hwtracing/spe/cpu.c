// SPDX-License-Identifier: GPL-2.0
/*
 * The SPE event that is scheduled on a CPU: programs the profiler, and hands each window of records
 * to perf. Everything here runs on that CPU, with interrupts off.
 *
 *             start                 a window opens
 *     OFF  ----------->  WAITING  ------------------>  SAMPLING
 *      ^                  |   ^                         |   |
 *      |       stop       |   '-------------------------'   | stop
 *      |<-----------------'    the AUX buffer is full, a    |
 *      |                       fault, or deep idle          |
 *      '----------------------------------------------------'
 *
 * It is OFF while @event is NULL, and SAMPLING while @sampling is set. The timer ends a wait, unless
 * that is for the CPU's power. Where no interrupt is known, it also closes each window before that fills.
 */
#include <asm/barrier.h>
#include <asm/virt.h>
#include <linux/bitfield.h>
#include <linux/interrupt.h>
#include <linux/tracewell/cpu-timer.h>
#include <linux/tracewell/log.h>

#include "attr.h"
#include "cpu.h"
#include "records.h"
#include "ring.h"

#define RETRY_DELAY	  NSEC_PER_MSEC
#define FAULT_RETRY_DELAY NSEC_PER_SEC

/* Polls come often enough for 125 MB of records a second, if the ring is not tiny. */
#define POLL_NS_PER_BYTE 8
#define MIN_POLL_DELAY	 (50 * NSEC_PER_USEC)

/**
 * struct spe_cpu - all that the driver keeps for one CPU
 * @event: from start to stop
 * @output: its AUX buffer, which is open while the profiler has a window
 * @window: the size of that window
 * @sampling: the profiler runs
 * @ring_full: the event waits for its reader, who has been told of the hole
 * @retrying: @timer is to end the wait
 * @timer: calls tw_spe_cpu_tick()
 */
struct spe_cpu {
	struct perf_event *event;
	struct tw_aux_output output;
	size_t window;
	bool sampling;
	bool ring_full;
	bool retrying;
	struct tw_cpu_timer timer;
};

static DEFINE_PER_CPU(struct spe_cpu, tw_spe_cpus);

/* Afterwards all records are in memory, and the buffer's registers account for them. */
static void tw_spe_cpu_drain(void)
{
	psb_csync();
	dsb(nsh);
	isb();
}

/* The CPU may ignore writes to the buffer's registers until it has seen the buffer disabled. */
static void tw_spe_cpu_disable_profiler(void)
{
	write_sysreg_s(0, SYS_PMSCR_EL1);
	isb();
	tw_spe_cpu_drain();
	write_sysreg_s(0, SYS_PMBLIMITR_EL1);
	isb();
}

static void tw_spe_cpu_clear_status(void)
{
	write_sysreg_s(0, SYS_PMBSR_EL1);
	isb();
}

static void tw_spe_cpu_retry_in(struct spe_cpu *cpu, u64 delay)
{
	cpu->retrying = true;
	tw_cpu_timer_start(&cpu->timer, delay);
}

static void tw_spe_cpu_wait_for_reader(struct spe_cpu *cpu, const struct spe_ring *ring)
{
	/* The head cannot reach such a watermark, and only TRUNCATED wakes the reader without. */
	bool must_wake = cpu->event->attr.aux_watermark > ring->size - ring->page_size;

	if (!cpu->ring_full &&
	    !(must_wake &&
	      tw_aux_commit(&cpu->output, 0, SPE_HOLE_FLAGS | PERF_AUX_FLAG_TRUNCATED)))
		tw_aux_hole(&cpu->output, TW_HOLE_UNKNOWN);
	tw_aux_end(&cpu->output);
	cpu->ring_full = true;
	tw_spe_cpu_retry_in(cpu, RETRY_DELAY);
}

static void tw_spe_cpu_poll_later(struct spe_cpu *cpu, const struct spe_ring *ring)
{
	tw_cpu_timer_start(&cpu->timer, clamp_t(u64, ring->margin * POLL_NS_PER_BYTE,
						MIN_POLL_DELAY, NSEC_PER_MSEC));
}

static bool tw_spe_cpu_open_window(struct spe_cpu *cpu)
{
	const struct perf_output_handle *handle = &cpu->output.handle;
	struct spe_ring *ring;
	u64 start;

	if (!tw_aux_begin(&cpu->output, cpu->event))
		return false;
	ring = to_spe_ring(cpu->output.aux);
	cpu->window = tw_spe_ring_window(ring, handle->head, handle->size, handle->wakeup);
	if (!cpu->window) {
		tw_spe_cpu_wait_for_reader(cpu, ring);
		return false;
	}
	cpu->ring_full = false;
	start = (u64)tw_spe_ring_at(ring, handle->head);
	write_sysreg_s(start, SYS_PMBPTR_EL1);
	/* The pointer must be seen to lie below the limit from the moment that the buffer runs. */
	isb();
	write_sysreg_s((start + cpu->window) | PMBLIMITR_EL1_E, SYS_PMBLIMITR_EL1);
	if (ring->margin)
		tw_spe_cpu_poll_later(cpu, ring);
	return true;
}

static bool tw_spe_cpu_is_fault(u64 status)
{
	return (status & PMBSR_EL1_S) &&
	       ((status & PMBSR_EL1_EA) || FIELD_GET(PMBSR_EL1_EC, status) != PMBSR_EL1_EC_BUF ||
		FIELD_GET(PMBSR_EL1_BUF_BSC_MASK, status) != PMBSR_EL1_BUF_BSC_FULL);
}

static void tw_spe_cpu_close_window(struct spe_cpu *cpu, u64 status)
{
	const struct perf_output_handle *handle = &cpu->output.handle;
	struct spe_ring *ring = to_spe_ring(cpu->output.aux);
	u8 *start = tw_spe_ring_at(ring, handle->head);
	size_t used = read_sysreg_s(SYS_PMBPTR_EL1) - (u64)start;
	bool missed = ring->margin && status & PMBSR_EL1_S && !tw_spe_cpu_is_fault(status);
	size_t sealed;
	u64 flags = 0;

	/* After an external abort, neither the pointer nor the memory can be trusted. */
	if ((status & PMBSR_EL1_EA) || used > cpu->window) {
		used = 0;
		status |= PMBSR_EL1_DL;
	}
	/* Decoders read on across windows, so half a record would spoil the next one. */
	if (status & PMBSR_EL1_DL) {
		size_t whole = tw_spe_whole_records(start, used);

		memset(start + whole, SPE_PADDING, used - whole);
		flags |= PERF_AUX_FLAG_PARTIAL;
	}
	if (status & PMBSR_EL1_COLL)
		flags |= PERF_AUX_FLAG_COLLISION;
	if (tw_spe_cpu_is_fault(status)) {
		flags |= SPE_HOLE_FLAGS | (u64)TW_HOLE_HARDWARE << TW_HOLE_SHIFT;
		tw_log_fault(
			"SPE buffer fault on CPU %d (PMBSR %#llx), so perf loses samples; report this",
			smp_processor_id(), status);
	}

	sealed = tw_spe_ring_seal(ring, handle->head, cpu->window, used);
	if (!tw_aux_commit(&cpu->output, sealed, flags) && flags & PERF_AUX_FLAG_PARTIAL)
		tw_aux_hole(&cpu->output,
			    tw_spe_cpu_is_fault(status) ? TW_HOLE_HARDWARE : TW_HOLE_UNKNOWN);
	if (missed)
		tw_aux_hole(&cpu->output, TW_HOLE_OVERRUN);
	tw_aux_end(&cpu->output);
}

static void tw_spe_start_sampling(struct spe_cpu *cpu)
{
	struct perf_event *event = cpu->event;
	struct spe_regs regs;

	tw_spe_attr_to_regs(&event->attr, event->hw.flags & SPE_EVENT_CONTEXT, &regs);
	if (FIELD_GET(PMBLIMITR_EL1_FM, regs.pmblimitr) == PMBLIMITR_EL1_FM_DISCARD)
		write_sysreg_s(regs.pmblimitr | PMBLIMITR_EL1_E, SYS_PMBLIMITR_EL1);
	else if (!tw_spe_cpu_open_window(cpu))
		return;

	write_sysreg_s(regs.pmsfcr, SYS_PMSFCR_EL1);
	if (regs.pmsfcr & PMSFCR_EL1_FE)
		write_sysreg_s(regs.pmsevfr, SYS_PMSEVFR_EL1);
	if (regs.pmsfcr & PMSFCR_EL1_FnE)
		write_sysreg_s(regs.pmsnevfr, SYS_PMSNEVFR_EL1);
	if (regs.pmsfcr & PMSFCR_EL1_FL)
		write_sysreg_s(regs.pmslatfr, SYS_PMSLATFR_EL1);
	if (regs.pmsfcr & SPE_FILTER_SOURCES)
		write_sysreg_s(~regs.barred_sources, SYS_PMSDSFR_EL1);
	write_sysreg_s(regs.pmsirr, SYS_PMSIRR_EL1);
	write_sysreg_s(local64_read(&event->hw.period_left), SYS_PMSICR_EL1);
	isb();
	write_sysreg_s(regs.pmscr, SYS_PMSCR_EL1);
	cpu->sampling = true;
}

static void tw_spe_stop_sampling(struct spe_cpu *cpu)
{
	u64 status;

	cpu->sampling = false;
	tw_spe_cpu_disable_profiler();
	/* Without the count, a task whose slices are shorter than the period is never sampled. */
	local64_set(&cpu->event->hw.period_left, read_sysreg_s(SYS_PMSICR_EL1));

	/* A collision shows here even when no interrupt is due. */
	status = read_sysreg_s(SYS_PMBSR_EL1);
	if (cpu->output.open)
		tw_spe_cpu_close_window(cpu, status);
	if (status)
		tw_spe_cpu_clear_status();
}

static void tw_spe_cpu_pause(struct spe_cpu *cpu)
{
	if (cpu->sampling)
		tw_spe_stop_sampling(cpu);
	cpu->retrying = false;
}

irqreturn_t tw_spe_cpu_interrupt(int irq, void *unused)
{
	struct spe_cpu *cpu = this_cpu_ptr(&tw_spe_cpus);
	u64 status;

	tw_spe_cpu_drain();
	status = read_sysreg_s(SYS_PMBSR_EL1);
	if (!(status & PMBSR_EL1_S))
		return IRQ_NONE;
	/* Nobody else would lower the interrupt. */
	if (!cpu->output.open) {
		tw_spe_cpu_clear_status();
		return IRQ_HANDLED;
	}

	tw_spe_cpu_close_window(cpu, status);
	if (tw_spe_cpu_is_fault(status))
		tw_spe_cpu_retry_in(cpu, FAULT_RETRY_DELAY);
	if (tw_spe_cpu_is_fault(status) || !tw_spe_cpu_open_window(cpu)) {
		tw_spe_stop_sampling(cpu);
		return IRQ_HANDLED;
	}
	/* Sampling goes on as soon as the status is clear, so the new window comes first. */
	isb();
	tw_spe_cpu_clear_status();
	return IRQ_HANDLED;
}

/* Does what the interrupt would, but early: a profiler that has reached its limit samples nothing. */
static void tw_spe_cpu_poll(struct spe_cpu *cpu, const struct spe_ring *ring)
{
	const struct perf_output_handle *handle = &cpu->output.handle;
	size_t used;

	if (tw_spe_cpu_interrupt(0, NULL) == IRQ_HANDLED)
		return;
	used = read_sysreg_s(SYS_PMBPTR_EL1) - (u64)tw_spe_ring_at(ring, handle->head);
	if (used + ring->margin <= cpu->window &&
	    (ring->snapshot || handle->head + used < handle->wakeup)) {
		tw_spe_cpu_poll_later(cpu, ring);
		return;
	}
	tw_spe_stop_sampling(cpu);
	tw_spe_start_sampling(cpu);
}

static void tw_spe_cpu_tick(void)
{
	struct spe_cpu *cpu = this_cpu_ptr(&tw_spe_cpus);
	bool was_full = cpu->ring_full;

	if (cpu->output.open && to_spe_ring(cpu->output.aux)->margin) {
		tw_spe_cpu_poll(cpu, to_spe_ring(cpu->output.aux));
		return;
	}
	if (!cpu->retrying)
		return;
	cpu->retrying = false;
	tw_spe_start_sampling(cpu);
	if (was_full && cpu->sampling)
		tw_log("%s: perf read too slowly and records were lost; raise -m,SIZE or the period",
		       cpu->event->pmu->name);
}

/* Returns false if the event has no ring. */
bool tw_spe_cpu_start(struct perf_event *event)
{
	struct spe_cpu *cpu = this_cpu_ptr(&tw_spe_cpus);

	cpu->event = event;
	cpu->ring_full = false;
	tw_spe_start_sampling(cpu);
	if (!cpu->sampling && !cpu->ring_full)
		cpu->event = NULL;
	return cpu->event;
}

void tw_spe_cpu_stop(void)
{
	struct spe_cpu *cpu = this_cpu_ptr(&tw_spe_cpus);

	tw_spe_cpu_pause(cpu);
	cpu->event = NULL;
}

void tw_spe_cpu_power_down(void)
{
	tw_spe_cpu_pause(this_cpu_ptr(&tw_spe_cpus));
}

static void tw_spe_cpu_mark_hole(struct spe_cpu *cpu, struct perf_event *event, enum tw_hole cause)
{
	if (!tw_aux_begin(&cpu->output, event))
		return;
	tw_aux_hole(&cpu->output, cause);
	tw_aux_end(&cpu->output);
}

void tw_spe_cpu_mark_multiplexed(struct perf_event *event)
{
	struct spe_cpu *cpu = this_cpu_ptr(&tw_spe_cpus);

	if (!cpu->event)
		tw_spe_cpu_mark_hole(cpu, event, TW_HOLE_MULTIPLEXED);
}

/* The perf core takes a whole CPU's events off it for good. A task's go on when it comes back. */
void tw_spe_cpu_go_offline(void)
{
	struct spe_cpu *cpu = this_cpu_ptr(&tw_spe_cpus);

	tw_spe_cpu_pause(cpu);
	if (!cpu->event || cpu->event->hw.target)
		return;
	tw_log("%s: perf recording ends on CPU %d, which goes offline; start it again once that is back",
	       cpu->event->pmu->name, smp_processor_id());
	tw_spe_cpu_mark_hole(cpu, cpu->event, TW_HOLE_OFFLINE);
}

/* The registers hold anything after a reset, or what another kernel left in them. */
void tw_spe_cpu_power_up(void)
{
	struct spe_cpu *cpu = this_cpu_ptr(&tw_spe_cpus);

	/* perf may start an event before the CPU is fully online, and its window must be closed. */
	tw_spe_cpu_pause(cpu);
	/* This one would sample guests into the host's buffer. */
	if (is_kernel_in_hyp_mode())
		write_sysreg_s(0, SYS_PMSCR_EL12);
	tw_spe_cpu_disable_profiler();
	tw_spe_cpu_clear_status();
	if (cpu->event)
		tw_spe_start_sampling(cpu);
}

void __init tw_spe_cpu_init(void)
{
	unsigned int number;

	for_each_possible_cpu(number)
		tw_cpu_timer_init(&per_cpu(tw_spe_cpus, number).timer, number, tw_spe_cpu_tick);
}

void tw_spe_cpu_exit(void)
{
	unsigned int number;

	for_each_possible_cpu(number)
		tw_cpu_timer_destroy(&per_cpu(tw_spe_cpus, number).timer);
}
