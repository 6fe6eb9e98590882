// SPDX-License-Identifier: GPL-2.0
#include <libgen.h>
#include <linux/tracewell/coresight.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/sort.h"
#include "base/text.h"
#include "code/bundle.h"
#include "code/jitdump.h"
#include "code/kcore.h"
#include "file/input.h"
#include "file/jit.h"
#include "file/kernel.h"
#include "file/perf.h"
#include "file/recording.h"
#include "file/spe.h"

#define MAX_EVENTS	   (1 << 24)
#define MIDR_PART	   0xff00fff0
#define CORTEX_A53	   0x4100d030
#define MISC_BUILD_ID_SIZE BIT(15)
#define EVENT_JIT	   UINT16_MAX /* no record has this type */

/* Code that was just written runs after an ISB, and an ISB gets a timestamp. */
#define TIMESTAMP_LAG 10000

/* A record that must wait until all are in time order, since each CPU writes its own. */
struct event {
	u64 time;
	u32 sequence;
	u16 type, misc;
	int pid, tid, cpu;
	union {
		struct map map;
		char *name;
		struct {
			int pid, tid;
		} parent;
		struct {
			u64 offset, size, flags;
		} aux;
		struct {
			u64 address;
			u8 *bytes;
			u16 old_size, new_size;
		} poke;
		u64 hw_id;
	};
};

struct loader {
	struct perf_client client;
	struct recording *recording;
	DECLARE_VEC(struct event) events;
	bool untimed, failed;
	bool switch_lacks_place; /* some switch record has no time or no CPU */
	struct hash pmus;
	struct kernel_code kernel;
	struct hash jitdumps, exits, marked_cpus;
};

/* The CPU that the last trace-ID mark in a thread's buffer named. */
struct marked_cpu {
	u64 tid;
	int cpu;
};

/* The last time that a process with this ID exited. */
struct process_exit {
	u64 pid, time;
};

/* Bits of an arm_spe event's config */
#define SPE_LOAD_FILTER	 33
#define SPE_STORE_FILTER 34

/* What the events of one PMU ask for, taken together. */
struct pmu_scope {
	u64 type;
	struct scope scope;
};

static void recording_on_attr(struct perf_client *client, const struct perf_event_attr *attr,
			      struct span newer)
{
	struct loader *loader = (struct loader *)client;
	u64 type = attr->type;
	struct pmu_scope *pmu = hash_add(&loader->pmus, &type, sizeof(type), sizeof(*pmu));

	pmu->scope.kernel |= !attr->exclude_kernel;
	pmu->scope.host |= !attr->exclude_host;
	pmu->scope.inherited |= attr->inherit;
	pmu->scope.bursts |= attr->config2 >> 32 == TW_CONFIG_AUTOFDO;
	pmu->scope.contextidr_el2 |= bits(attr->config, TW_BIT_CONTEXTID2, TW_BIT_CONTEXTID2);
	pmu->scope.spe.loads |= bits(attr->config, SPE_LOAD_FILTER, SPE_LOAD_FILTER);
	pmu->scope.spe.stores |= bits(attr->config, SPE_STORE_FILTER, SPE_STORE_FILTER);
	pmu->scope.spe.events |= attr->config1;
	pmu->scope.spe.min_latency |= attr->config2;
	pmu->scope.spe.without_events |= span_u64(&newer);
	pmu->scope.spe.without_sources |= span_u64(&newer);
	loader->recording->schedule.complete |= attr->context_switch;
	loader->recording->other_clock |= attr->use_clockid;
	if (attr->use_clockid)
		clocks_note_id(&loader->recording->clocks, attr->clockid);
}

static void read_bare_memory(struct recording *recording, struct span data)
{
	recording->tasks.is_bare = true;
	while (data.size) {
		u64 address = span_u64(&data), name_size = span_u64(&data), size = span_u64(&data);
		char *name = span_strdup(span_take(&data, name_size));
		struct map map = { address, address + size, address,
				   .code = span_take(&data, size).data };

		if (data.overrun || map.end < map.start) {
			recording->reasons[REASON_BAD_RECORD]++;
			data.size = 0;
		} else {
			map.dso = dsos_get_fileless(&recording->dsos, name,
						    "the code runs past the end of this dump");
			map.dso->has_copy = true;
			tasks_map(&recording->tasks, 0, UNKNOWN, UNKNOWN, &map);
		}
		free(name);
	}
}

static void recording_on_feature(struct perf_client *client, u64 feature, struct span data)
{
	struct recording *recording = ((struct loader *)client)->recording;
	char *text;

	pmus_read_feature(&recording->pmus, feature, data);
	if (feature == FEATURE_BPF_PROGRAMS)
		kernel_read_programs(&((struct loader *)client)->kernel, data);
	if (feature == FEATURE_KERNEL_COPY && !kcore_embed(&recording->dsos, data))
		recording->reasons[REASON_BAD_RECORD]++;
	if (feature == FEATURE_BARE_MEMORY)
		read_bare_memory(recording, data);
	if (feature == FEATURE_CLOCK_DATA)
		clocks_read_feature(&recording->clocks, data);
	recording->branch_list |= feature == FEATURE_BRANCH_LIST;
	text = span_strdup(span_take(&data, span_u32(&data)));
	if (feature == FEATURE_CPUID)
		recording->metadata.midr = strtoull(text, NULL, 16);
	if (feature == FEATURE_VERSION && !recording->perf_version)
		recording->perf_version = text;
	else if (feature == FEATURE_OS_RELEASE && !recording->os_release)
		recording->os_release = text;
	else
		free(text);
}

static enum dso_owner owner_of(u16 misc)
{
	misc &= PERF_RECORD_MISC_CPUMODE_MASK;
	if (misc == PERF_RECORD_MISC_GUEST_KERNEL)
		return OWNER_GUEST;
	return misc == PERF_RECORD_MISC_KERNEL ? OWNER_KERNEL : OWNER_USER;
}

static void read_build_id(struct recording *recording, struct record *record)
{
	struct span *body = &record->body, id;
	u64 size;
	char *path;

	span_u32(body);
	id = span_take(body, BUILD_ID_SIZE);
	size = bits(span_u32(body), 7, 0);
	if (record->misc & MISC_BUILD_ID_SIZE)
		id.size = min(id.size, size);
	path = span_strdup(*body);
	dsos_name_build_id(&recording->dsos, owner_of(record->misc), path, id);
	free(path);
}

struct mapped_file recording_read_mapped_file(struct span *body, u16 misc)
{
	struct mapped_file file = {};

	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		u64 id_size = bits(span_u32(body), 7, 0);

		file.build_id = span_take(body, BUILD_ID_SIZE);
		file.build_id.size = min(file.build_id.size, id_size);
	} else {
		u32 device_major = span_u32(body);

		file.inode.device = makedev(device_major, span_u32(body));
		file.inode.number = span_u64(body);
		file.inode.generation = span_u64(body);
	}
	span_u64(body); /* protection and flags */
	return file;
}

static void read_map(struct recording *recording, struct record *record, struct event *event)
{
	struct span *body = &record->body;
	struct map *map = &event->map;
	struct mapped_file file = {};
	char *path;

	map->start = span_u64(body);
	map->end = map->start + min(span_u64(body), ~map->start);
	map->offset = span_u64(body);
	if (record->type == PERF_RECORD_MMAP2)
		file = recording_read_mapped_file(body, record->misc);
	path = span_strdup(*body);
	map->dso = dsos_get(&recording->dsos, owner_of(record->misc), path, file.build_id,
			    event->pid);
	map->dso = dso_of_map(map->dso, file.inode, (struct mapper){ event->pid, map->start },
			      map->offset);
	dso_note_map(map->dso, path, map->start, map->offset);
	free(path);
}

static void read_poke(struct span *body, struct event *event)
{
	struct span bytes;

	event->poke.address = span_u64(body);
	event->poke.old_size = span_number(body, sizeof(u16));
	event->poke.new_size = span_number(body, sizeof(u16));
	bytes = span_take(body, event->poke.old_size + event->poke.new_size);
	body->overrun |= event->poke.address % 4 ||
			 event->poke.address + bytes.size < event->poke.address;
	if (!body->overrun)
		event->poke.bytes = xmemdup(bytes.data, bytes.size, bytes.size);
}

/* Returns whether the record is one to replay. */
static bool read_event(struct recording *recording, struct record *record, struct event *event)
{
	struct span *body = &record->body;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (record->misc & PERF_RECORD_MISC_MMAP_DATA)
			return false;
		event->pid = (int)span_u32(body);
		event->tid = (int)span_u32(body);
		read_map(recording, record, event);
		return true;
	case PERF_RECORD_COMM:
	case PERF_RECORD_ITRACE_START:
		event->pid = (int)span_u32(body);
		event->tid = (int)span_u32(body);
		if (record->type == PERF_RECORD_COMM && !body->overrun)
			event->name = span_strdup(*body);
		return true;
	case PERF_RECORD_FORK:
		event->pid = (int)span_u32(body);
		event->parent.pid = (int)span_u32(body);
		event->tid = (int)span_u32(body);
		event->parent.tid = (int)span_u32(body);
		return true;
	case PERF_RECORD_AUX:
		event->aux.offset = span_u64(body);
		event->aux.size = span_u64(body);
		event->aux.flags = span_u64(body);
		return true;
	case PERF_RECORD_KSYMBOL:
		event->map = kernel_read_symbol(&recording->dsos, body);
		return true;
	case PERF_RECORD_TEXT_POKE:
		read_poke(body, event);
		return true;
	case RECORD_HW_ID:
		event->hw_id = span_u64(body);
		return true;
	default:
		return false;
	}
}

static void note_switch(struct recording *recording, const struct record *record, int tid,
			enum switch_kind kind)
{
	if (record->timed && record->cpu != UNKNOWN)
		schedule_add(&recording->schedule, record->cpu, record->time, tid, kind);
}

static void note_exit(struct loader *loader, struct record *record)
{
	u64 pid = span_u32(&record->body);
	struct process_exit *known;

	span_u32(&record->body); /* its parent */
	if (span_u32(&record->body) != pid)
		return;
	known = hash_add(&loader->exits, &pid, sizeof(pid), sizeof(*known));
	known->time = max(known->time, record->time);
}

static int cpu_by_marks(struct loader *loader, const struct event *event)
{
	struct aux_record record = { .flags = event->aux.flags };
	u64 tid = (u32)event->tid;
	struct marked_cpu *last;

	if (aux_mark(&record) == TW_MARK_TRACE_ID) {
		last = hash_add(&loader->marked_cpus, &tid, sizeof(tid), sizeof(*last));
		last->cpu = announced_by_mark(record.flags).cpu;
	}
	last = hash_find(&loader->marked_cpus, &tid, sizeof(tid));
	return last ? last->cpu : UNKNOWN;
}

static void queue_event(struct loader *loader, struct record *record)
{
	struct event event = {
		.time = record->time,
		.sequence = loader->events.len,
		.type = record->type,
		.misc = record->misc,
		.tid = record->tid,
		.cpu = record->cpu,
	};

	if (!read_event(loader->recording, record, &event))
		return;
	if (record->body.overrun) {
		loader->recording->reasons[REASON_BAD_RECORD]++;
		return;
	}
	if (record->type == PERF_RECORD_AUX && event.cpu == UNKNOWN)
		event.cpu = cpu_by_marks(loader, &event);
	if (record->type == PERF_RECORD_ITRACE_START)
		note_switch(loader->recording, record, event.tid, SWITCH_IN);
	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		kernel_note_module(&loader->kernel, &event.map);
	loader->untimed |= !record->timed;
	loader->recording->end_time = max(loader->recording->end_time, record->time);
	*vec_push(&loader->events) = event;
	if (loader->events.len > MAX_EVENTS)
		loader->failed = !complain("over %d records of threads, maps and buffers",
					   MAX_EVENTS);
}

static void recording_on_record(struct perf_client *client, struct record *record)
{
	struct loader *loader = (struct loader *)client;
	struct recording *recording = loader->recording;

	if (loader->failed)
		return;
	switch (record->type) {
	case RECORD_AUXTRACE_INFO:
		loader->failed = !metadata_read_info(&recording->metadata, record->body);
		break;
	case RECORD_AUXTRACE:
		aux_add_buffer(&recording->aux, record->body, record->payload);
		break;
	case RECORD_TIME_CONV:
		metadata_read_clock(&recording->metadata, record->body);
		break;
	case RECORD_BUILD_ID:
		read_build_id(recording, record);
		break;
	case PERF_RECORD_LOST:
		span_u64(&record->body);
		recording->reasons[REASON_LOST_RECORDS] += span_u64(&record->body);
		note_switch(recording, record, UNKNOWN, SWITCH_LOST);
		hash_free(&loader->marked_cpus);
		break;
	case PERF_RECORD_EXIT:
		note_exit(loader, record);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		recording->schedule.complete = true;
		loader->switch_lacks_place |= !record->timed || record->cpu == UNKNOWN;
		note_switch(recording, record, record->tid,
			    record->misc & PERF_RECORD_MISC_SWITCH_OUT ? SWITCH_OUT : SWITCH_IN);
		break;
	default:
		queue_event(loader, record);
	}
}

#define SPE_RING_FULL (PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION)

static void replay_aux(struct recording *recording, const struct event *event)
{
	struct aux_record record = {
		.offset = event->aux.offset,
		.size = event->aux.size,
		.flags = event->aux.flags,
		.time = event->time,
		.moment = tasks_now(&recording->tasks),
		.cpu = event->cpu,
		.tid = event->tid,
	};

	if (aux_mark(&record) == TW_MARK_WAIT_READER || aux_mark(&record) == TW_MARK_WAIT_TURN) {
		waits_add(&recording->waits, record.tid,
			  (struct wait){ record.time, aux_mark_value(&record) * 1000ULL,
					 aux_mark(&record) == TW_MARK_WAIT_TURN ? WAIT_FOR_TURN :
										  WAIT_FOR_PERF });
		return;
	}
	if (aux_mark(&record) == TW_MARK_TRACE_ID) {
		metadata_announce(&recording->metadata, announced_by_mark(record.flags),
				  recording->aux.nr_records);
		return;
	}
	if (recording->metadata.kind == TRACE_SPE) {
		/*
		 * For SPE, COLLISION on a record with data means dropped samples, and not a hole.
		 */
		if (!record.size && (record.flags & SPE_RING_FULL) == SPE_RING_FULL) {
			/* The driver gives no cause for a full buffer. */
			if (!(record.flags >> TW_HOLE_SHIFT & TW_HOLE_MASK))
				record.flags |= (u64)TW_HOLE_NO_ROOM << TW_HOLE_SHIFT;
		} else if (record.flags & PERF_AUX_FLAG_COLLISION) {
			recording->reasons[REASON_COLLISION]++;
			record.flags &= ~(u64)PERF_AUX_FLAG_COLLISION;
		}
		/* SPE's head wraps in snapshot mode, so its offsets do not place the data. */
		if (record.flags & PERF_AUX_FLAG_OVERWRITE) {
			recording->aux.snapshot = true;
			return;
		}
	}
	aux_add_record(&recording->aux, &record, recording->reasons);
}

static void replay_poke(struct tasks *tasks, const struct event *event)
{
	u8 *bytes = event->poke.bytes;

	tasks_poke(tasks, event->time, event->poke.address,
		   (struct span){ bytes, event->poke.old_size },
		   (struct span){ bytes + event->poke.old_size, event->poke.new_size });
	free(bytes);
}

const struct clocks *recording_clocks(struct recording *recording)
{
	if (!recording->clocks.links[NAMED_MONOTONIC].is_known && !recording->dsos.is_bundle)
		clocks_measure(&recording->clocks, &recording->metadata.clock, recording->end_time);
	return &recording->clocks;
}

static bool is_user_map(const struct event *event)
{
	return (event->type == PERF_RECORD_MMAP || event->type == PERF_RECORD_MMAP2) &&
	       event->map.dso->owner == OWNER_USER;
}

/* Reads a jitdump, and queues each change of its code. */
static void queue_jitdump(struct loader *loader, struct jit_history *history)
{
	struct recording *recording = loader->recording;
	const struct metadata *metadata = &recording->metadata;
	struct jit_timing timing = { !loader->untimed, !loader->untimed, &metadata->clock,
				     &recording_clocks(recording)->links[NAMED_MONOTONIC] };
	u64 pid = history->pid;
	const struct process_exit *last = hash_find(&loader->exits, &pid, sizeof(pid));

	if (metadata->kind == TRACE_ETM) {
		timing.is_timed &= metadata_has_timestamps(metadata) &&
				   metadata->units.at->virtual_time;
		timing.lag = TIMESTAMP_LAG;
	}
	history->has_exited = last && last->time >= history->mapped;
	history->ended = history->has_exited ? last->time : recording->end_time;
	jit_history_read(history, &timing);
	vec_for_each(change, &history->changes) {
		struct event event = { max(change->time, history->mapped + 1), loader->events.len,
				       EVENT_JIT, .pid = history->pid, .map = change->map };

		*vec_push(&loader->events) = event;
	}
}

static void queue_jitdumps(struct loader *loader)
{
	struct jit_history *history;

	vec_for_each(event, &loader->events) {
		if (!is_user_map(event) || !jitdump_is_marker(event->map.dso->path))
			continue;
		history = hash_add(&loader->jitdumps, &event->map.dso, sizeof(event->map.dso),
				   sizeof(*history));
		/* A fork makes no record of a map, and those that perf synthesises have no time. */
		if (!history->pid) {
			history->pid = event->pid;
			history->mapped = event->time;
		} else if (history->pid != event->pid && event->time) {
			history->is_reopened = true;
		}
	}
	hash_for_each(history, &loader->jitdumps)
		queue_jitdump(loader, history);
}

static void replay_map(struct loader *loader, const struct event *event)
{
	struct tasks *tasks = &loader->recording->tasks;
	struct jit_history *history = hash_find(&loader->jitdumps, &event->map.dso,
						sizeof(event->map.dso));

	if (!kernel_has_copied(&loader->kernel, &event->map))
		tasks_map(tasks, event->time, event->pid, event->tid, &event->map);
	if (history)
		jit_history_begin(history, tasks, event->pid);
}

static bool recording_replay(struct loader *loader, const struct event *event)
{
	struct recording *recording = loader->recording;
	struct tasks *tasks = &recording->tasks;

	switch (event->type) {
	case PERF_RECORD_COMM:
		if (event->misc & PERF_RECORD_MISC_COMM_EXEC)
			tasks_exec(tasks, event->time, event->pid);
		tasks_name(tasks, event->pid, event->tid, event->name);
		break;
	case PERF_RECORD_FORK:
		/*
		 * perf sets this flag on the FORK records that it synthesises for existing
		 * processes.
		 */
		tasks_fork(tasks, event->time, event->pid, event->tid, event->parent.tid,
			   event->misc & PERF_RECORD_MISC_FORK_EXEC ? UNKNOWN : event->parent.pid);
		break;
	case PERF_RECORD_ITRACE_START:
		tasks_name(tasks, event->pid, event->tid, NULL);
		recording->start_time = recording->start_time ?: event->time;
		break;
	case PERF_RECORD_AUX:
		replay_aux(recording, event);
		break;
	case RECORD_HW_ID:
		return metadata_read_hw_id(&recording->metadata, event->cpu, event->hw_id,
					   recording->aux.nr_records);
	case PERF_RECORD_KSYMBOL:
		/* Records that perf synthesises for existing code have no time. */
		kernel_map_symbol(&loader->kernel, tasks, event->time,
				  event->time || loader->untimed, event->map);
		break;
	case PERF_RECORD_TEXT_POKE:
		replay_poke(tasks, event);
		break;
	case EVENT_JIT:
		tasks_add_jit(tasks, event->time, event->pid, &event->map);
		break;
	default:
		replay_map(loader, event);
	}
	return true;
}

static int recording_by_time(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return compare(a->time, b->time) ?: compare(a->sequence, b->sequence);
}

/* perf inject keeps the trace's event, and puts samples in place of its metadata and buffers. */
static bool is_injected(const struct loader *loader)
{
	const struct recording *recording = loader->recording;

	if (recording->metadata.kind != TRACE_NONE || !loader->client.has_samples)
		return false;
	vec_for_each(type, &recording->pmus.trace_types)
		if (hash_find(&loader->pmus, type, sizeof(*type)))
			return true;
	return false;
}

static bool load_perf(struct recording *recording, struct span file, const char *name)
{
	struct loader loader = {
		.client = { recording_on_attr, recording_on_feature, recording_on_record,
			    recording->reasons },
		.recording = recording,
	};
	bool ok = perf_read(file, name, &loader.client) && !loader.failed;
	u64 type = recording->metadata.pmu_type;
	const struct pmu_scope *pmu = hash_find(&loader.pmus, &type, sizeof(type));

	if (pmu)
		recording->scope = pmu->scope;
	/* Such a perf leaves that option out of the registers that it stores. */
	if (ok && recording->metadata.kind == TRACE_ETM && !recording->metadata.version &&
	    recording->scope.contextidr_el2)
		metadata_move_threads_to_vmid(&recording->metadata);
	recording->dsos.has_erratum_843419 = (recording->metadata.midr & MIDR_PART) == CORTEX_A53;
	recording->dsos.release = recording->os_release;
	recording->injected = is_injected(&loader);
	/* The conversion is always to the scheduler's clock, whichever the records use. */
	if (recording->other_clock)
		recording->metadata.clock = (struct clock){};
	recording->aux.head_may_wrap = recording->metadata.kind == TRACE_SPE;
	queue_jitdumps(&loader);
	if (!loader.untimed)
		vec_sort_by_key(&loader.events, recording_by_time);
	kernel_map_copy(&loader.kernel, &recording->dsos, &recording->tasks);
	for (size_t i = 0; i < loader.events.len; i++) {
		vec_release(&loader.events, i);
		ok &= recording_replay(&loader, &loader.events.at[i]);
	}
	pokes_sort(&recording->tasks.pokes);
	kernel_code_free(&loader.kernel);
	jit_histories_free(&loader.jitdumps);
	free(loader.events.at);
	hash_free(&loader.exits);
	hash_free(&loader.marked_cpus);
	hash_free(&loader.pmus);
	recording->schedule.complete &= !loader.switch_lacks_place;
	schedule_sort(&recording->schedule);
	aux_cut(&recording->aux, tasks_now(&recording->tasks), recording->reasons);
	return ok;
}

/* A bare SPE buffer, as WindowsPerf saves it. */
static void load_spe(struct recording *recording, struct span file)
{
	recording->metadata.kind = TRACE_SPE;
	recording->aux.bytes = file.size;
	*vec_push(&recording->aux.fragments) = (struct fragment){
		file.data, file.size, .cpu = UNKNOWN, .tid = UNKNOWN, .lost_before = true,
	};
}

/* Returns false if the recording lies in a bundle that this release cannot read. */
static bool open_bundle(struct recording *recording)
{
	char *path = concat(recording->dsos.directory, "/" BUNDLE_INDEX, NULL);
	struct span index;
	bool ok = true;

	recording->dsos.is_bundle = !access(path, F_OK);
	if (recording->dsos.is_bundle)
		ok = input_map(path, &index) &&
		     (span_starts_with(index, BUNDLE_VERSION) ||
		      complain("%s is damaged, or of a later release", path));
	file_read_lines(path, clocks_parse_line, &recording->clocks);
	free(path);
	return ok;
}

bool recording_open(struct recording *recording, const char *path, const struct search *search)
{
	char *inner = concat(path, "/data", NULL);
	char *name = xstrdup(access(inner, F_OK) ? path : inner);
	struct stat status;
	struct span file = {};
	bool ok = input_map(name, &file);
	bool may_be_bundled = !strcmp(lbasename(name), BUNDLE_RECORDING);

	recording->scope = (struct scope){ .kernel = true, .host = true };
	if (!stat(name, &status))
		recording->dsos.written = time_modified(&status);
	dsos_init(&recording->dsos, search, dirname(name));
	tasks_init(&recording->tasks, &recording->dsos);
	free(inner);
	free(name);
	if (!ok || (may_be_bundled && !open_bundle(recording)))
		return false;
	recording->file = file;
	if (span_starts_with(file, PERF_MAGIC) || !spe_is_buffer(file))
		return load_perf(recording, file, strcmp(path, "-") ? path : "standard input");
	load_spe(recording, file);
	return true;
}
