// SPDX-License-Identifier: GPL-2.0
/*
 * Most addresses only ever hold one function, which then needs no time. That matters, since a
 * jitdump has its own clock, and perf refuses to record branch trace with that one.
 */
#include "code/find.h"
#include "code/jitdump.h"
#include "file/input.h"
#include "file/jit.h"

/* In nanoseconds. Two runs are further apart than these, and the readings of one are closer. */
#define CLOCK_SLACK (NANOSECONDS / 10)
#define MTIME_SLACK (2ULL * NANOSECONDS) /* a copy may keep only whole seconds */

static bool has_perf_times(const struct jitdump *dump, const struct jit_timing *timing)
{
	return dump->counts_ticks ? timing->conversion->mult != 0 : timing->monotonic->is_known;
}

/* Converts a time of the jitdump to perf's clock. */
static u64 jit_perf_time(const struct jitdump *dump, const struct jit_timing *timing, u64 time,
			 u64 *error)
{
	*error = 0;
	if (dump->counts_ticks)
		return clock_time(timing->conversion, time);
	time = clock_to_perf(timing->monotonic, time);
	*error = clock_error(timing->monotonic, time);
	return time;
}

static bool is_same_code(const struct map *a, const struct map *b)
{
	return a->start == b->start && a->end == b->end &&
	       !memcmp(a->code, b->code, a->end - a->start);
}

static void add_change(struct jit_history *history, const struct jitdump *dump,
		       const struct jit_timing *timing, u64 time, struct map map)
{
	u64 error, early;

	time = jit_perf_time(dump, timing, time, &error);
	early = min(error + timing->lag, time);
	if (early)
		*vec_push(&history->changes) = (struct jit_change){ time - early,
								    { map.start, map.end } };
	*vec_push(&history->changes) = (struct jit_change){ time + min(error, ~time), map };
}

static int jit_by_start(const void *left, const void *right)
{
	return compare(((const struct map *)left)->start, ((const struct map *)right)->start);
}

/* Without times, no address that two functions have had can be decoded. */
static void cover_overlaps(struct jit_history *history)
{
	u64 reached = 0;

	vec_sort(&history->first, jit_by_start);
	for (size_t i = 0, count = history->first.len; i < count; i++) {
		struct map map = history->first.at[i];

		if (map.start < reached)
			*vec_push(&history->first) = (struct map){ map.start,
								   min(map.end, reached) };
		reached = max(reached, map.end);
	}
}

static void make_history(struct jit_history *history, struct dso *dso, const struct jitdump *dump,
			 const struct jit_timing *timing)
{
	bool is_timed = timing->is_timed && has_perf_times(dump, timing);
	struct maps seen = {};

	vec_for_each(load, &dump->loads) {
		struct map map = { load->start, load->start + load->size, load->address, dso,
				   load->code };
		struct lookup lookup = lookup_of(map.start, map.end - 1);
		const struct map *old = maps_older(&seen, &(size_t){ seen.len }, &lookup);

		if (old && is_same_code(old, &map) &&
		    !strcmp(dso_symbol(dso, old->offset)->name, dso_symbol(dso, map.offset)->name))
			continue;
		if (old && is_timed)
			add_change(history, dump, timing, load->time, map);
		else
			*vec_push(&history->first) = map;
		maps_add(&seen, &map);
	}
	if (!is_timed)
		cover_overlaps(history);
	maps_free(&seen);
}

/* A runtime maps the file as it creates it, and only then logs code. */
static const char *why_loads_are_stale(const struct jit_history *history,
				       const struct jitdump *dump, const struct jit_timing *timing)
{
	u64 first, error;

	if (!timing->has_timed_records || !has_perf_times(dump, timing))
		return NULL;
	first = jit_perf_time(dump, timing, dump->loads.at->time, &error);
	if (first < history->mapped && history->mapped - first > error + CLOCK_SLACK)
		return "is of an earlier run";
	if (first > history->ended && first - history->ended > error + CLOCK_SLACK)
		return "is of a later run";
	return NULL;
}

/* A copy has a new time and inode, and a process that runs on writes on, so neither is refused. */
static const char *why_file_is_stale(const struct jit_history *history, const struct jitdump *dump,
				     const struct stat *status)
{
	const struct dso *marker = history->marker, *variant = marker->plain->next_variant;
	bool is_mapped_inode = status->st_ino == marker->variant.inode.number;
	u64 modified = time_modified(status), recorded = marker->dsos->written + MTIME_SLACK;
	bool has_date = dump->begun > dump->loads.at->time &&
			dump->begun <= (modified + MTIME_SLACK) / 1000;

	if (history->is_reopened)
		return "was written by two processes with one PID, the second over the first";
	if (variant && variant->next_variant && !is_mapped_inode)
		return "may be that of another process with the same PID";
	if (!marker->dsos->written || modified <= recorded)
		return NULL;
	if (has_date && dump->begun > recorded / 1000)
		return "is of a later run";
	return is_mapped_inode && history->has_exited ? "has been rewritten since the run" : NULL;
}

/* PIDs recur, in containers and after each boot. Returns why the file is not ours, or NULL. */
static char *why_foreign(const struct jit_history *history, const struct jitdump *dump,
			 const struct jit_timing *timing, const struct stat *status)
{
	const char *why;

	if (!dump->loads.len)
		return NULL;
	if (dump->pid && dump->pid != jitdump_named_pid(history->marker->path))
		return xasprintf("is of process %u", dump->pid);
	why = why_loads_are_stale(history, dump, timing);
	/* A bundle's files passed this when they were gathered. */
	if (!why && !history->marker->dsos->is_bundle)
		why = why_file_is_stale(history, dump, status);
	return why ? xstrdup(why) : NULL;
}

/* Returns false if the file at the list_path of @dso is another process's. */
static bool try_jitdump(struct jit_history *history, struct dso *dso,
			const struct jit_timing *timing)
{
	struct jitdump dump = {};
	char *problem, *foreign;
	struct stat status;
	struct span file;
	bool is_own;

	if (stat(dso->list_path, &status) || !input_map(dso->list_path, &file))
		return true;
	problem = jitdump_read(&dump, &dso->symbols, file);
	foreign = why_foreign(history, &dump, timing, &status);
	is_own = !foreign;
	free(dso->rejected);
	dso->rejected = NULL;
	if (foreign || problem) {
		complain("%s %s%s", dso->list_path, foreign ?: problem,
			 foreign ? ", and is not used" : "");
		dso->rejected = concat("at ", dso->list_path, " ", foreign ?: problem, NULL);
	}
	if (is_own) {
		make_history(history, dso, &dump, timing);
	} else {
		vec_push(&dso->refused)->inode = (struct inode){ status.st_dev, status.st_ino };
		symbols_free(&dso->symbols);
	}
	free(dump.loads.at);
	free(problem);
	free(foreign);
	return is_own;
}

void jit_history_read(struct jit_history *history, const struct jit_timing *timing)
{
	struct dso *dso = dso_of_jitdump(history->marker);

	dsos_get(dso->dsos, OWNER_USER, "//anon", (struct span){}, history->pid)->jitdump = dso;
	while (find_jitdump(dso))
		if (try_jitdump(history, dso, timing))
			return;
	dso->rejected = dso->rejected ?: concat("at ", dso->path, " was not found", NULL);
}

/* Any other process has inherited the marker, at a time that the recording does not tell. */
void jit_history_begin(struct jit_history *history, struct tasks *tasks, int pid)
{
	const struct window now = { tasks_now(tasks), tasks_now(tasks) };
	const struct space *space = tasks_space(tasks, tasks_thread(tasks, pid, now), now.to);

	/* The marker may be listed again, and that must not bring back old code. */
	if (space && space == history->space)
		return;
	history->space = space;
	vec_for_each(map, &history->first)
		tasks_add_jit(tasks, 0, pid, map);
	vec_for_each(change, &history->changes)
		if (pid != history->pid && change->map.dso)
			tasks_add_jit(tasks, 0, pid,
				      &(struct map){ change->map.start, change->map.end });
}

void jit_histories_free(struct hash *histories)
{
	struct jit_history *history;

	hash_for_each(history, histories) {
		free(history->first.at);
		free(history->changes.at);
	}
	hash_free(histories);
}
