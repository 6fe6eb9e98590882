// SPDX-License-Identifier: GPL-2.0
#include "etm/crossing.h"

#define VECTOR_TABLE_SIZE 0x800

static const struct guests *guests_of(const struct crossing *crossing)
{
	return crossing->worker->locator.guests;
}

static void crossing_next_range(struct crossing *crossing, u64 host_entry, u32 hints)
{
	if (crossing->machine_ranges)
		*vec_push(&crossing->machine_ranges->all) = crossing->machine_range;
	else
		worker_add_evidence(crossing->worker, &crossing->machine_range.evidence);
	crossing->machine_range = (struct machine_range){
		crossing->transition.index, { host_entry, crossing->next_tid, hints }
	};
}

/* Recognises KVM's vector tables by name. That reveals a guest whose kernel is never traced. */
static bool is_kvm_vector_table(struct crossing *crossing, u64 host_entry)
{
	const struct context kernel = { .el = 2 };
	const struct region *region;
	const struct symbol *symbol;

	if (host_entry == crossing->plain_vectors)
		return false;
	region = locate(&crossing->worker->locator, &kernel,
			&(struct view){ .window.to = UINT32_MAX }, host_entry);
	symbol = dso_symbol(region->dso, host_entry - region->bias);
	if (symbol && (!strcmp(symbol->name, "__kvm_hyp_vector") ||
		       !strcmp(symbol->name, "__bp_harden_hyp_vecs")))
		return true;
	crossing->plain_vectors = host_entry;
	return false;
}

/*
 * Without kernel trace, KVM_RUN looks like an ioctl that returns to an address which the process
 * has not mapped. A signal handler would be in a map.
 */
static bool ioctl_runs_guest(const struct crossing *crossing)
{
	struct locator *locator = &crossing->worker->locator;
	u64 call = crossing->transition.returns_to - 4;
	struct view view = { .window = crossing->window };
	struct context context = {};
	const struct region *region;
	const struct symbol *symbol;

	if (crossing->address == call + 4 || crossing->address == call)
		return false;
	locate_thread(locator, crossing->tid, &context, &view);
	region = locate(locator, &context, &view, call);
	symbol = dso_symbol(region->dso, call - region->bias);
	if (!symbol || strcmp(symbol->name + strspn(symbol->name, "_"), "ioctl") != 0)
		return false;
	region = locate(locator, &context, &view, crossing->address);
	return !region->dso && region->problem == REASON_NO_IMAGE;
}

/*
 * For a host at EL2. EL1 belongs to a guest, and so does any EL0 that it returns to or takes an
 * exception from. Only the host's EL0 makes system calls to EL2, and KVM has its own vector table.
 */
static void cross_below_el2(struct crossing *crossing)
{
	struct evidence *left = &crossing->machine_range.evidence;
	const struct transition *transition = &crossing->transition;
	int from = crossing->el, to = crossing->next_el;
	bool within_guest = !transition->discontinuous && from + to == 1 && from != UNKNOWN;
	u32 next = to == 1 || within_guest ? HINT_GUEST : 0;

	if (from == to && crossing->tid == crossing->next_tid &&
	    (!transition->discontinuous || (transition->excepted && !transition->called &&
					    transition->returns_to == crossing->address)))
		return;
	if (within_guest) {
		left->hints |= HINT_GUEST;
	} else if (transition->discontinuous) {
		left->hints |= from == 0 && transition->called ? HINT_UNTRACED_SYSCALL : 0;
		if (!from && !to && transition->called && crossing->tid == crossing->next_tid &&
		    ioctl_runs_guest(crossing)) {
			left->hints |= HINT_HOST;
			next = HINT_GUEST | HINT_IOCTL_ENTRY;
		}
	} else if (transition->excepted && to == 2 && (from == 0 || from == 1)) {
		left->host_entry = crossing->address & -VECTOR_TABLE_SIZE;
		if (from == 0 && transition->called)
			left->hints |= HINT_HOST;
		else if (from == 0 && is_kvm_vector_table(crossing, left->host_entry))
			left->hints |= HINT_GUEST;
	}
	crossing_next_range(crossing, 0, next);
}

/*
 * For a host at EL1. It enters a guest by a hypercall that resumes at another address. The guest
 * has exited once EL2 resumes the host after that hypercall.
 */
static void cross_at_el1(struct crossing *crossing)
{
	struct evidence *left = &crossing->machine_range.evidence;
	const struct transition *transition = &crossing->transition;
	bool resumes = transition->discontinuous || crossing->el >= 2;
	u64 address = crossing->address;

	if (transition->called && crossing->el == 1)
		crossing->hypercall = transition->returns_to;
	if (crossing->next_el >= 2)
		return;
	if (!resumes || address == crossing->hypercall) {
		crossing->hypercall = 0;
		return;
	}
	if (crossing->next_el == 1 && address &&
	    (address == left->host_entry ||
	     hash_find(&guests_of(crossing)->host_entries, &address, sizeof(address)))) {
		left->host_entry = address;
		left->hints |= HINT_GUEST;
		crossing_next_range(crossing, 0, HINT_HOST);
	} else if (crossing->hypercall) {
		left->hints |= HINT_HOST;
		crossing_next_range(crossing, crossing->hypercall, HINT_HVC_ENTRY);
		crossing->machine_range.evidence.tid = crossing->tid;
	}
	crossing->hypercall = 0;
}

static void crossing_end_transition(struct crossing *crossing)
{
	if (guests_of(crossing)->host_el == 2)
		cross_below_el2(crossing);
	else
		cross_at_el1(crossing);
	crossing->el = crossing->next_el;
	crossing->tid = crossing->next_tid;
	crossing->in_transition = false;
	crossing->transition = (struct transition){};
}

static void crossing_begin_transition(struct crossing *crossing, u32 index)
{
	if (!crossing->in_transition)
		crossing->transition.index = index;
	crossing->in_transition = true;
}

static void lose_track(struct crossing *crossing, u32 index)
{
	crossing->transition = (struct transition){ index, .discontinuous = true };
	crossing_next_range(crossing, 0, 0);
	crossing->in_transition = true;
	crossing->el = UNKNOWN;
	crossing->next_el = UNKNOWN;
	crossing->hypercall = 0;
}

static void crossing_on_context(struct crossing *crossing, const struct packet *packet)
{
	enum thread_register from = crossing->worker->recording->metadata.thread_register;

	crossing_begin_transition(crossing, packet->index);
	crossing->address = packet->address;
	crossing->next_el = packet->context.el;
	if (from == THREAD_IN_VMID && packet->context.has_vmid)
		crossing->next_tid = (int)packet->context.vmid;
	else if (from == THREAD_IN_CONTEXT_ID && guests_of(crossing)->host_el == 1 &&
		 packet->context.has_context_id)
		crossing->next_tid = (int)packet->context.context_id;
}

static void crossing_on_address(struct crossing *crossing, const struct packet *packet)
{
	bool called = crossing->exception == EXCEPTION_CALL;

	if (!crossing->transition.awaits_return) {
		crossing->address = packet->address;
		return;
	}
	/*
	 * The exception was taken at a branch target, and this packet is the only record of its
	 * context.
	 */
	if (packet->has_context)
		crossing_end_transition(crossing);
	crossing->transition = (struct transition){ packet->index + 1, .excepted = true, called,
						    packet->address };
	crossing->in_transition = true;
}

void crossing_step(struct crossing *crossing, const struct packet *packet)
{
	if (!crossing->synced) {
		crossing->synced = packet->type == PACKET_ASYNC;
	} else if (packet->type == PACKET_ATOMS || packet->type == PACKET_Q ||
		   packet->type == PACKET_SOURCE_ADDRESS) {
		crossing_end_transition(crossing);
		if (guests_of(crossing)->host_el == 2 && crossing->el > 0)
			crossing->machine_range.evidence.hints |= crossing->el == 1 ? HINT_RAN_EL1 :
										      HINT_RAN_EL2;
	} else if (packet->type == PACKET_BAD || packet->type == PACKET_OVERFLOW) {
		lose_track(crossing, packet->index);
		crossing->synced = packet->type == PACKET_OVERFLOW;
	} else if (packet->type == PACKET_TRACE_ON) {
		/*
		 * Some trace units report where an exception led, even though that level is not
		 * traced.
		 */
		if (crossing->next_el != crossing->el)
			crossing_end_transition(crossing);
		crossing_begin_transition(crossing, packet->index);
		crossing->transition.discontinuous = true;
	} else if (packet->type == PACKET_EXCEPTION) {
		if (crossing->in_transition && crossing->next_el != UNKNOWN)
			crossing_end_transition(crossing);
		crossing_begin_transition(crossing, packet->index);
		crossing->transition.awaits_return = true;
		crossing->exception = packet->exception;
	} else {
		if (packet->has_context)
			crossing_on_context(crossing, packet);
		if (packet->type == PACKET_ADDRESS)
			crossing_on_address(crossing, packet);
	}
}

void crossing_open(struct crossing *crossing, struct worker *worker, const struct job *job, u8 id,
		   struct machine_ranges *machine_ranges)
{
	int tid = job->fragment->per_thread ? job->fragment->tid : UNKNOWN;
	/* The driver starts and stops the trace from the host's kernel. */
	bool in_host = worker->locator.guests->host_el == 1 && !(job->lost_before & id_bit(id)) &&
		       !worker->recording->aux.snapshot;

	*crossing = (struct crossing){
		.worker = worker,
		.machine_ranges = machine_ranges,
		.window = job->fragment->window,
		.in_transition = true,
		.transition.discontinuous = true,
		.machine_range.evidence = { .tid = tid, .hints = in_host ? HINT_HOST : 0 },
		.el = UNKNOWN,
		.tid = tid,
		.next_el = UNKNOWN,
		.next_tid = tid,
	};
}

void crossing_close(struct crossing *crossing, bool lost_after)
{
	struct evidence *last = &crossing->machine_range.evidence;

	if (crossing->next_el != crossing->el)
		crossing_end_transition(crossing);
	if (!lost_after && guests_of(crossing)->host_el == 1)
		last->hints |= HINT_HOST;
	else if (!lost_after && crossing->el == 0 && crossing->transition.called)
		last->hints |= HINT_UNTRACED_SYSCALL;
	crossing_next_range(crossing, 0, 0);
}

struct evidence machine_ranges_find(const struct machine_ranges *machine_ranges, u32 index)
{
	size_t count = machine_ranges ? vec_count_up_to(&machine_ranges->all, index) : 0;

	return count ? machine_ranges->all.at[count - 1].evidence :
		       (struct evidence){ .tid = UNKNOWN };
}
