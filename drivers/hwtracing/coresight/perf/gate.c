// SPDX-License-Identifier: GPL-2.0
/*
 * Starts and stops a CPU's source while its path stays open: for a pause, for deep idle, and around
 * a guest. A pause can come in an NMI, even in the middle of this. It then leaves its work to whoever
 * it interrupted, who looks again before returning.
 */
#include <asm/virt.h>
#include <linux/tracewell/compat.h>

#include "../flow.h"
#include "gate.h"

struct gate {
	struct perf_event *event;
	const struct tw_slot *slot;
	struct tw_config *config;
	bool open;
	bool in_guest;
	bool asleep;
	bool busy;
	bool tracing;
	int err;
	unsigned long holes;
};

static DEFINE_PER_CPU(struct gate, gates);

/* Without VHE, no level tells the host from the guest. */
static bool has_work_near_guest(const struct tw_config *config)
{
	return is_kernel_in_hyp_mode() && (config->host.kernel || tw_any_level(config->guest));
}

static __always_inline bool should_trace(const struct gate *gate)
{
	return READ_ONCE(gate->open) && !gate->err && !READ_ONCE(gate->asleep) &&
	       !perf_aux_is_paused(gate->event) &&
	       (!gate->in_guest || has_work_near_guest(gate->config));
}

static bool is_settled(const struct gate *gate)
{
	if (!should_trace(gate))
		return !gate->tracing;
	return gate->tracing && gate->config->in_guest == gate->in_guest;
}

static void turn(struct gate *gate)
{
	if (gate->tracing)
		tw_flow_stop(gate->slot->path, gate->config);
	gate->tracing = should_trace(gate);
	if (!gate->tracing)
		return;
	gate->config->in_guest = gate->in_guest;
	gate->err = tw_flow_start(gate->slot->path, gate->config);
	gate->tracing = !gate->err;
	if (gate->err)
		tw_drain_soon();
}

void tw_gate_settle(void)
{
	struct gate *gate = this_cpu_ptr(&gates);

	while (!READ_ONCE(gate->busy) && !is_settled(gate)) {
		WRITE_ONCE(gate->busy, true);
		barrier();
		turn(gate);
		barrier();
		WRITE_ONCE(gate->busy, false);
		barrier();
	}
}

/* Even after an error, the gate must be closed. */
int tw_gate_open(struct perf_event *event, const struct tw_slot *slot, struct tw_config *config)
{
	struct gate *gate = this_cpu_ptr(&gates);

	*gate = (struct gate){ event, slot, config };
	barrier();
	WRITE_ONCE(gate->open, true);
	tw_gate_settle();
	return gate->err;
}

static void interrupt_kernel_trace(struct gate *gate, enum tw_hole cause)
{
	if (gate->config->host.kernel && !perf_aux_is_paused(gate->event))
		gate->holes |= BIT(cause);
}

/* Returns the causes of the holes that it made, as bits. */
unsigned long tw_gate_close(bool for_drain)
{
	struct gate *gate = this_cpu_ptr(&gates);

	WRITE_ONCE(gate->open, false);
	tw_gate_settle();
	if (for_drain)
		interrupt_kernel_trace(gate, TW_HOLE_DRAIN);
	return gate->holes | (gate->err ? BIT(TW_HOLE_HARDWARE) : 0);
}

void tw_gate_doze(struct tw_path *path, bool asleep)
{
	struct gate *gate = this_cpu_ptr(&gates);

	interrupt_kernel_trace(gate, TW_HOLE_IDLE);
	WRITE_ONCE(gate->asleep, asleep);
	tw_gate_settle();
}

void tw_gate_guest(bool entering)
{
	struct gate *gate = this_cpu_ptr(&gates);

	if (!gate->open || !gate->slot->mistakes_guests || gate->in_guest == entering)
		return;
	interrupt_kernel_trace(gate, TW_HOLE_GUEST);
	gate->in_guest = entering;
	tw_gate_settle();
}
