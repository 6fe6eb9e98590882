// SPDX-License-Identifier: GPL-2.0
#include "file/recording.h"
#include "live/catch/watch.h"
#include "live/sysfs.h"

/* A thread. The members after @pid count only in a process's first one. */
struct watched_task {
	u64 tid;
	int pid;
	u64 address; /* at which it has the function, or 0 */
	u64 left; /* the round in which it lost that, or 0 */
	bool is_counted;
};

static struct watched_task *watched_task(struct watch *watch, u64 tid)
{
	return hash_add(&watch->tasks, &tid, sizeof(tid), sizeof(struct watched_task));
}

static bool process_has_function(struct watch *watch, int pid)
{
	return watch->address && watched_task(watch, pid)->address == watch->address;
}

static void process_count(struct watch *watch, struct watched_task *process, bool counts)
{
	watch->nr_processes += counts - process->is_counted;
	process->is_counted = counts;
}

static void process_set(struct watch *watch, int pid, bool has_function)
{
	struct watched_task *process = watched_task(watch, pid);

	if (process->address && !has_function)
		process->left = watch->round;
	process->address = has_function ? watch->address : 0;
	process_count(watch, process, has_function);
}

static void watch_move(struct watch *watch, struct candidate function, u64 address)
{
	struct watched_task *task;

	hash_for_each(task, &watch->tasks)
		process_count(watch, task, false);
	watch->function = function;
	watch->address = address;
}

static struct dso *mapped_dso(struct watch *watch, const struct perf_event_header *record,
			      struct span body, struct mapper mapper, u64 offset)
{
	struct mapped_file file = recording_read_mapped_file(&body, record->misc);
	scoped_string path = span_strdup(body);

	return dso_of_map(dsos_get(&watch->search.dsos, OWNER_USER, path, file.build_id,
				   mapper.pid),
			  file.inode, mapper, offset);
}

static void watch_on_map(struct watch *watch, const struct perf_event_header *record, int pid,
			 struct span body)
{
	u64 start = span_u64(&body), size = span_u64(&body), offset = span_u64(&body), address = 0;
	struct dso *dso = mapped_dso(watch, record, body, (struct mapper){ pid, start }, offset);
	bool had_function = process_has_function(watch, pid), is_ours = dso == watch->function.dso;
	struct symbol *symbol = is_ours ? watch->function.symbol : NULL;
	const struct segment *code;

	/* The first records list all the binaries of a running process, to tell an ambiguous name. */
	if (!watch->nr_processes || !writer_time_of(record))
		symbol = function_in(&watch->search, dso);
	code = symbol ? image_segment(dso_image(dso), symbol->start) : NULL;
	if (code)
		address = symbol->start + dso_bias(dso, code, start, offset);
	if (address - start >= size) {
		if (had_function && watch->address - start < size)
			process_set(watch, pid, false);
		return;
	}
	/* A library that is unloaded may come back elsewhere. */
	if (!watch->nr_processes || (had_function && address != watch->address))
		watch_move(watch, (struct candidate){ dso, symbol }, address);
	process_set(watch, pid, address == watch->address);
}

static void watch_on_record(struct watch *watch, const struct perf_event_header *record)
{
	struct span body = { (const u8 *)(record + 1), record->size - sizeof(*record) };
	int pid = (int)span_u32(&body), second = (int)span_u32(&body), tid;

	switch (record->type) {
	case PERF_RECORD_MMAP2:
		watch_on_map(watch, record, pid, body);
		break;
	case PERF_RECORD_COMM:
		watched_task(watch, second)->pid = pid;
		if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
			process_set(watch, pid, false);
		break;
	case PERF_RECORD_FORK:
		tid = (int)span_u32(&body);
		watched_task(watch, tid)->pid = pid;
		if (tid == pid)
			process_set(watch, pid, process_has_function(watch, second));
		break;
	case PERF_RECORD_EXIT:
		/* Its other threads may run on, and its last trigger may be still to come. */
		if ((int)span_u32(&body) == pid)
			process_count(watch, watched_task(watch, pid), false);
		break;
	default:
		break;
	}
}

bool watch_update(struct watch *watch, const struct text *records, const struct rings *rings)
{
	watch->round++;
	while (watch->records_seen < records->len) {
		const struct perf_event_header *record =
			(const void *)(records->data + watch->records_seen);

		watch_on_record(watch, record);
		watch->records_seen += record->size;
	}
	if (watch->is_searching != !watch->nr_processes)
		rings_hold_at_new_code(rings, !watch->nr_processes);
	watch->is_searching = !watch->nr_processes;
	if (watch->aimed_at == watch->address)
		return true;
	watch->aimed_at = watch->address;
	return rings_watch(rings, watch->address,
			   function_steps(watch->function.dso, watch->function.symbol));
}

bool watch_covers(struct watch *watch, int tid)
{
	int pid = watched_task(watch, tid)->pid;

	/* The record that names the thread may have been lost. */
	return !pid || process_has_function(watch, pid) ||
	       watched_task(watch, pid)->left == watch->round;
}
