// SPDX-License-Identifier: GPL-2.0
#include <linux/tracewell/coresight.h>
#include <unistd.h>

#include "file/clocks.h"
#include "file/perf.h"
#include "live/catch/snapshot.h"

/* A record that is being written spoils the oldest ones before the head shows that. */
#define LONGEST_RECORD 256
/* A sink that has started may have prepared this much ahead of the head. */
#define SPOILED_TRACE KIB(1)

#define LEGACY_ID(cpu) (0x10 + 2 * (cpu))

struct aux_body {
	struct perf_event_header header;
	u64 end, size, flags;
};

struct record_list {
	const struct perf_event_header **at;
	size_t len, cap;
};

static void ring_copy_out(void *to, const u8 *ring, size_t ring_size, u64 position, size_t size)
{
	size_t offset = position % ring_size, first = min(size, ring_size - offset);

	memcpy(mempcpy(to, ring + offset, first), ring, size - first);
}

static u64 ring_head(const struct mapped_ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

static void ring_append(struct text *text, const struct mapped_ring *ring, u64 from, size_t size)
{
	ring_copy_out(text_reserve(text, size), (const u8 *)ring->page + getpagesize(), ring->size,
		      from, size);
	text->len += size;
}

static struct record_list records_list(const struct text *text)
{
	struct record_list list = {};

	for (size_t at = 0; at + sizeof(struct perf_event_header) <= text->len;) {
		const struct perf_event_header *record = (const void *)(text->data + at);

		at += record->size;
		if (!record->size || at > text->len)
			break;
		*vec_push(&list) = record;
	}
	return list;
}

static int records_by_time(const void *left, const void *right)
{
	const struct perf_event_header *a = *(void *const *)left, *b = *(void *const *)right;

	return compare(writer_time_of(a), writer_time_of(b)) ?: compare((uintptr_t)a, (uintptr_t)b);
}

/* The kernel's own record of that is overwritten, and a decoder checks timestamps against it. */
void snapshots_begin(struct snapshots *snapshots, int pid)
{
	snapshots->capture.pid = pid;
	writer_add_start(&snapshots->records, pid, present_perf_time());
}

void snapshots_read_tasks(struct snapshots *snapshots, struct rings *rings)
{
	struct record_list list;
	struct text text = {};

	vec_for_each(cpu, &rings->cpus) {
		struct mapped_ring *ring = &cpu->tasks;
		u64 head;

		if (!ring->page)
			continue;
		head = ring_head(ring);
		ring_append(&text, ring, ring->page->data_tail, head - ring->page->data_tail);
		__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
	}
	list = records_list(&text);
	vec_sort(&list, records_by_time);
	vec_for_each(record, &list)
		writer_add_copy(&snapshots->records, *record);
	free(list.at);
	free(text.data);
}

/* The records since the last snapshot, newest first. The head counts downwards. */
static struct text read_history(struct cpu_rings *cpu)
{
	const struct mapped_ring *ring = &cpu->history;
	u64 head = ring_head(ring), spoiled;
	struct text text = {};

	ring_append(&text, ring, head, min(cpu->history_saved - head, ring->size));
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	spoiled = head - ring_head(ring) + LONGEST_RECORD;
	text.len = min(text.len, ring->size - min(spoiled, ring->size));
	cpu->history_saved = head;
	return text;
}

static const struct aux_body *as_aux(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_AUX ? (const void *)record : NULL;
}

static bool tells_trace_id(const struct perf_event_header *record)
{
	const struct aux_body *aux = as_aux(record);

	return aux ? (aux->flags >> TW_MARK_SHIFT & TW_MARK_MASK) == TW_MARK_TRACE_ID :
		     record->type == RECORD_HW_ID;
}

static void take_trace_id(struct cpu_rings *cpu, const struct perf_event_header *record)
{
	struct announcement id = as_aux(record) ? announced_by_mark(as_aux(record)->flags) :
						  announced_by_hw_id(cpu->unit.cpu,
								     *(const u64 *)(record + 1));

	cpu->unit.trace_id = id.trace_id;
	cpu->unit.sink = id.sink;
	cpu->has_id = true;
}

/* Returns the start of the trace that @list describes, and drops the records of any older. */
static u64 cut_history(struct record_list *list, u64 oldest, u64 head)
{
	u64 start = head;

	for (size_t i = 0; i < list->len; i++) {
		const struct aux_body *aux = as_aux(list->at[i]);

		if (aux && aux->size && aux->end <= oldest)
			list->len = i;
		else if (aux && aux->size)
			start = max(aux->end - aux->size, oldest);
	}
	return start;
}

/* Nothing was lost in the hole that the last trigger has left. */
static void add_history(struct text *records, const struct record_list *list, bool is_last)
{
	size_t trailing = 0;

	while (is_last && trailing < list->len &&
	       !(as_aux(list->at[trailing]) && as_aux(list->at[trailing])->size))
		trailing++;
	for (size_t i = list->len; i--;) {
		const struct aux_body *aux = as_aux(list->at[i]);
		bool is_stop = aux &&
			       (aux->flags >> TW_HOLE_SHIFT & TW_HOLE_MASK) == TW_HOLE_TRIGGER;

		if (!tells_trace_id(list->at[i]) && !(is_stop && i < trailing))
			writer_add_copy(records, list->at[i]);
	}
}

static void snapshot_cpu(struct snapshots *snapshots, struct cpu_rings *cpu, size_t size,
			 bool is_last)
{
	u64 head = __atomic_load_n(&cpu->history.page->aux_head, __ATOMIC_ACQUIRE);
	u64 oldest = head - min(head - cpu->trace_saved, size - SPOILED_TRACE), start;
	struct text history = read_history(cpu);
	struct record_list list = records_list(&history);

	vec_for_each(record, &list)
		if (tells_trace_id(*record))
			take_trace_id(cpu, *record);
	start = cut_history(&list, oldest, head);
	add_history(&snapshots->records, &list, is_last);
	if (start < head) {
		u8 *trace = xmalloc(head - start);

		ring_copy_out(trace, cpu->trace, size, start, head - start);
		*vec_push(&snapshots->capture.buffers) = (struct capture_buffer){
			{ trace, head - start }, cpu->unit.cpu, .offset = start
		};
	}
	cpu->trace_saved = head;
	free(list.at);
	free(history.data);
}

/* A CPU that never ran the program has no ID. A kernel that tells none gives fixed ones. */
static void describe_units(struct capture *capture, const struct rings *rings)
{
	bool has_ids = false;

	vec_for_each(cpu, &rings->cpus)
		has_ids |= cpu->has_id;
	vec_for_each(cpu, &rings->cpus) {
		struct trace_unit unit = cpu->unit;

		unit.trace_id = has_ids ? unit.trace_id : LEGACY_ID(unit.cpu);
		if (has_ids ? cpu->has_id : !!cpu->trace)
			*vec_push(&capture->metadata.units) = unit;
	}
	capture->metadata.pmu_type = rings->pmu_type;
	capture->options = rings->options;
	capture->has_switches = rings->has_switches;
	capture->metadata.clock = present_conversion();
}

void snapshots_take(struct snapshots *snapshots, struct rings *rings, bool is_last)
{
	vec_for_each(cpu, &rings->cpus)
		if (cpu->trace)
			snapshot_cpu(snapshots, cpu, rings->size, is_last);
	if (is_last)
		describe_units(&snapshots->capture, rings);
}
