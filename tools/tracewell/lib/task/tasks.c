// SPDX-License-Identifier: GPL-2.0
#include "task/tasks.h"

#define MAX_ANCESTORS 64

/* Bounds the search for reuse. A reuse that it misses decodes as ambiguous, never wrongly. */
#define REUSE_LOOKBACK 64

static void treat_as_file(struct map *anonymous, const struct map *file)
{
	anonymous->offset = file->offset + (anonymous->start - file->start);
	anonymous->dso = dso_moved(file->dso, anonymous->dso);
}

/* The newest map that @map covers or continues. */
static const struct map *find_covered(const struct space *space, const struct map *map)
{
	struct lookup lookup = lookup_of(map->start - !!map->start, map->end - 1);
	const struct map *old = NULL;
	u32 moment = UINT32_MAX;

	for (int depth = 0; space && !old && depth < MAX_ANCESTORS; depth++) {
		size_t index = maps_born_by(&space->maps, moment);

		old = maps_older(&space->maps, &index, &lookup);
		moment = space->born;
		space = space->parent;
	}
	return old;
}

/*
 * Call this before @map is added to @space. A program may copy its text to huge pages and map those
 * in place of the file. So anonymous code at a file's address is treated as that file, until the
 * recording shows whether it fits. This may change @map, or the last map of @space.
 */
static void moved_text_find(struct space *space, struct map *map)
{
	struct map *last = space->maps.len ? &space->maps.at[space->maps.len - 1] : NULL;

	if (map->dso->kind == DSO_GENERATED) {
		const struct map *old = find_covered(space, map);

		if (old && old->dso->kind == DSO_FILE)
			treat_as_file(map, old);
		return;
	}
	/*
	 * For an existing process, perf lists the anonymous part first and the rest of the file
	 * next.
	 */
	if (map->dso->kind == DSO_FILE && last && last->dso->kind == DSO_GENERATED &&
	    last->end == map->start && map->offset >= last->end - last->start)
		treat_as_file(last, map);
}

struct id_use {
	u64 born;
	void *object;
};

/* The threads or address spaces that have had one ID, oldest first. */
struct id_uses {
	struct id_use *at;
	size_t len, cap;
};

struct id {
	u64 id;
	struct id_uses threads, spaces;
};

/* Returns the last one that was created by @moment, or else the first. */
static void *id_use_at(const struct id_uses *id_uses, u64 moment)
{
	return id_uses->len ? id_uses->at[max(vec_count_up_to(id_uses, moment), 1) - 1].object :
			      NULL;
}

static void *tasks_latest(const struct id_uses *id_uses)
{
	return id_uses->len ? id_uses->at[id_uses->len - 1].object : NULL;
}

static struct id *get_id(struct tasks *tasks, int number)
{
	u64 key = (u32)number;

	return hash_add(&tasks->ids, &key, sizeof(key), sizeof(struct id));
}

static const struct id *find_id(const struct tasks *tasks, int number)
{
	u64 key = (u32)number;

	return hash_find(&tasks->ids, &key, sizeof(key));
}

static u32 next_moment(struct tasks *tasks, u64 time)
{
	*vec_push(&tasks->times) = time;
	return tasks_now(tasks);
}

static struct thread *new_thread(struct tasks *tasks, int pid, int tid, u32 born)
{
	struct thread *thread = XNEW(struct thread);
	struct id *id = get_id(tasks, tid);

	*thread = (struct thread){ .pid = pid, .tid = tid, .born = born };
	*vec_push(&id->threads) = (struct id_use){ born, thread };
	tasks->nr_threads++;
	return thread;
}

static struct space *new_space(struct tasks *tasks, int pid, u32 born)
{
	struct space *space = XCNEW(struct space);
	struct id *id = get_id(tasks, pid);

	space->born = born;
	space->before = tasks_latest(&id->spaces);
	if (space->before)
		space->before->after = space;
	*vec_push(&id->spaces) = (struct id_use){ born, space };
	return space;
}

static const struct {
	const char *name, *why;
} unknown_code[NR_UNKNOWN_CODE] = {
	[UNKNOWN_OF_PROCESS] = { "[unmapped code]",
				 "the recording has no map of these addresses; perf lost the record, could not read /proc, or watched other CPUs (-C)" },
	[UNKNOWN_OF_THREAD] = { "[unknown process]",
				"the recording does not tell whose user space this is; record with context IDs, or --per-thread" },
	[UNKNOWN_OF_KERNEL] = { "[unlisted kernel code]",
				"a module that was loaded after perf began, a seccomp filter, BPF under --no-bpf-event, or KPTI's trampoline; load modules first" },
	[UNKNOWN_OF_FIRMWARE] = { "[hypervisor or firmware]",
				  "it ran above the host's kernel, where no recording has code" },
	[UNKNOWN_OF_GUEST_USER] = { "[guest user space]",
				    "no recording has the maps of a guest's processes" },
	[UNKNOWN_OF_GUEST_KERNEL] = { "[unlisted guest code]",
				      "it lies outside --guestvmlinux: in a module, or in a kernel that was not booted with nokaslr" },
	[UNKNOWN_OF_BARE_TRACE] = { "[memory that was not packed]",
				    "give tracewell pack its file with --program, or add a dump to the snapshot" },
};

void tasks_init(struct tasks *tasks, struct dsos *dsos)
{
	for (int i = 0; i < NR_UNKNOWN_CODE; i++)
		tasks->unknown[i] = dsos_get_fileless(dsos, unknown_code[i].name,
						      unknown_code[i].why);
	/* A kernel that the file does not map may still be given by its ELF file. */
	maps_add(&tasks->kernel.maps, &(struct map){ BIT(63), UINT64_MAX, .dso = dsos->kernel });
	maps_add(&tasks->guest_kernel.maps, &(struct map){ 0, UINT64_MAX, .dso = dsos->guest });
}

void tasks_name(struct tasks *tasks, int pid, int tid, char *name)
{
	struct thread *thread = tasks_latest(&get_id(tasks, tid)->threads);

	if (!thread || thread->pid != pid)
		thread = new_thread(tasks, pid, tid, tasks_now(tasks));
	if (name) {
		*vec_push(&tasks->names) = name;
		thread->name = name;
	}
}

void tasks_fork(struct tasks *tasks, u64 time, int pid, int tid, int parent_tid, int parent_pid)
{
	const struct thread *parent = tasks_latest(&get_id(tasks, parent_tid)->threads);
	const struct space *inherited = tasks_latest(&get_id(tasks, parent_pid)->spaces);
	u32 now = next_moment(tasks, time);
	struct space *space;

	new_thread(tasks, pid, tid, now)->name = parent ? parent->name : NULL;
	if (pid != tid || parent_pid == UNKNOWN)
		return;
	space = new_space(tasks, pid, now);
	space->forked = true;
	space->parent = inherited;
}

void tasks_exec(struct tasks *tasks, u64 time, int pid)
{
	const struct space *old = tasks_latest(&get_id(tasks, pid)->spaces);
	const struct thread *thread = tasks_latest(&get_id(tasks, pid)->threads);

	if (old && (old->maps.len || old->parent))
		new_space(tasks, pid, next_moment(tasks, time))->name_before =
			thread ? thread->name : NULL;
}

static bool replaces_code(const struct space *space, const struct map *map)
{
	struct lookup lookup = lookup_of(map->start, map->end - 1);

	for (int left = REUSE_LOOKBACK; space && left-- > 0; space = space->parent) {
		size_t index = space->maps.len;
		const struct map *old;

		while (left-- > 0 && (old = maps_older(&space->maps, &index, &lookup))) {
			if (old->dso != map->dso)
				return true;
			if (old->start <= map->start && old->end >= map->end)
				return false;
		}
	}
	return false;
}

/* A library that is opened again and again mostly comes back to the same place. */
static bool changes_nothing(const struct space *space, const struct map *map)
{
	struct lookup lookup = lookup_of(map->start, map->end - 1);
	const struct map *old = maps_older(&space->maps, &(size_t){ space->maps.len }, &lookup);

	return old && !memcmp(old, map, offsetof(struct map, born));
}

/* A module's size also counts its data, which may lie anywhere, so its map overlaps the next. */
static u64 end_of_module(const struct maps *maps, const struct map *map)
{
	struct lookup lookup = lookup_of(map->start, map->end - 1);
	size_t index = maps->len;
	const struct map *other;
	u64 end = map->end;

	for (int left = REUSE_LOOKBACK; left-- && (other = maps_older(maps, &index, &lookup));)
		if (other->start > map->start)
			end = min(end, other->start);
	return end;
}

static void map_kernel(struct space *kernel, struct map map)
{
	struct maps *maps = &kernel->maps;

	if (map.dso->kind == DSO_MODULE)
		map.end = end_of_module(maps, &map);
	/* The kernel's real extent is now known, so empty the placeholder map. */
	if (map.dso->kind == DSO_KERNEL && map.dso->owner == OWNER_KERNEL &&
	    is_kernel_address(map.start) && map.start < map.end)
		maps->at[0].end = maps->at[0].start;
	map.born = maps->at[maps->len - 1].born;
	maps_add(maps, &map);
}

void tasks_map(struct tasks *tasks, u64 time, int pid, int tid, const struct map *map)
{
	struct map added = *map;
	struct space *space;

	if (tasks->is_bare) {
		maps_add(&tasks->bare.maps, map);
		return;
	}
	if (map->dso->owner != OWNER_USER) {
		map_kernel(map->dso->owner == OWNER_GUEST ? &tasks->guest_kernel : &tasks->kernel,
			   added);
		return;
	}
	added.born = next_moment(tasks, time);
	tasks_name(tasks, pid, tid, NULL);
	space = tasks_latest(&get_id(tasks, pid)->spaces) ?: new_space(tasks, pid, 0);
	moved_text_find(space, &added);
	map = &added;
	if (changes_nothing(space, map))
		return;
	/* The vDSO often fills a hole that the loader's first map spanned. */
	if (map->dso->kind != DSO_VDSO &&
	    (replaces_code(space, map) || (!space->forked && replaces_code(space->before, map))))
		*vec_push(&tasks->reuses) = added.born;
	maps_add(&space->maps, &added);
}

void tasks_change_kernel(struct tasks *tasks, u64 time, const struct map *map)
{
	struct map added = *map;

	added.born = next_moment(tasks, time);
	maps_add(&tasks->kernel.maps, &added);
}

void tasks_add_jit(struct tasks *tasks, u64 time, int pid, const struct map *map)
{
	struct space *space = tasks_latest(&get_id(tasks, pid)->spaces);
	struct map added = *map;

	added.born = time ? next_moment(tasks, time) : tasks_now(tasks);
	if (space)
		maps_add(&space->jit, &added);
}

void tasks_poke(struct tasks *tasks, u64 time, u64 address, struct span before, struct span after)
{
	pokes_add(&tasks->pokes, next_moment(tasks, time), address, before, after);
}

const struct thread *tasks_thread(const struct tasks *tasks, int tid, struct window window)
{
	const struct id *id = find_id(tasks, tid);

	return id ? id_use_at(&id->threads, window.to) : NULL;
}

const struct space *tasks_space(const struct tasks *tasks, const struct thread *thread, u32 moment)
{
	const struct id *id = thread ? find_id(tasks, thread->pid) : NULL;

	return id ? id_use_at(&id->spaces, max(moment, thread->born)) : NULL;
}
