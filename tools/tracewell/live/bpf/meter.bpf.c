// SPDX-License-Identifier: GPL-2.0
/*
 * Counts the events of include/trace/events/tracewell.h by sink and process. Raw tracepoints need
 * neither tracefs nor the module's own BTF, which an out-of-tree build often lacks.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "counts.h"

enum {
	ARG_SINK,
	ARG_OWNER,
	ARG_BYTES
};

/* CO-RE finds these fields in the running kernel. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct task_struct {
	int tgid;
	struct task_struct *group_leader;
	char comm[16];
};

#pragma clang attribute pop

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, METER_MAX_KEYS);
	__type(key, struct meter_key);
	__type(value, struct meter_counts);
} counts SEC(".maps");

static __always_inline int add(struct bpf_raw_tracepoint_args *event, enum meter_count which,
			       __u64 amount)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct meter_key key = { .pid = (int)event->args[ARG_OWNER] };
	struct meter_counts *found, first = {};

	bpf_probe_read_kernel_str(key.sink, sizeof(key.sink), (void *)event->args[ARG_SINK]);
	found = bpf_map_lookup_elem(&counts, &key);
	if (!found) {
		/* Most events fire in the traced task, whose name is not the owner's. */
		if (BPF_CORE_READ(task, tgid) == key.pid)
			BPF_CORE_READ_STR_INTO(&first.process, task, group_leader, comm);
		bpf_map_update_elem(&counts, &key, &first, BPF_NOEXIST);
		found = bpf_map_lookup_elem(&counts, &key);
	}
	if (!found)
		found = bpf_map_lookup_elem(&counts, &(struct meter_key){ .pid = METER_OTHERS });
	if (found)
		__sync_fetch_and_add(&found->of[which], amount);
	return 0;
}

SEC("raw_tp/tracewell_id_take")
int on_take(struct bpf_raw_tracepoint_args *event)
{
	return add(event, METER_TAKEN, 1);
}

SEC("raw_tp/tracewell_id_release")
int on_release(struct bpf_raw_tracepoint_args *event)
{
	return add(event, METER_RELEASED, 1);
}

SEC("raw_tp/tracewell_delivered")
int on_delivered(struct bpf_raw_tracepoint_args *event)
{
	return add(event, METER_BYTES, event->args[ARG_BYTES]);
}

SEC("raw_tp/tracewell_hole")
int on_hole(struct bpf_raw_tracepoint_args *event)
{
	return add(event, METER_HOLES, 1);
}

SEC("raw_tp/tracewell_lost")
int on_lost(struct bpf_raw_tracepoint_args *event)
{
	return add(event, METER_LOST_BYTES, event->args[ARG_BYTES]);
}

char terms[] SEC("license") = "GPL";
