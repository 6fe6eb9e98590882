// SPDX-License-Identifier: GPL-2.0
/*
 * Most addresses only ever hold one function, which then needs no time. That matters, since a
 * jitdump has its own clock, and perf refuses to record branch trace with that one.
 */
#include "code/find.h"
#include "code/jitdump.h"
#include "file/input.h"
#include "file/jit.h"

static bool is_same_code(const struct map *a, const struct map *b)
{
	return a->start == b->start && a->end == b->end &&
	       !memcmp(a->code, b->code, a->end - a->start);
}

static void add_change(struct jit_history *history, const struct jitdump *dump,
		       const struct jit_timing *timing, u64 time, struct map map)
{
	u64 error = 0, early;

	if (dump->counts_ticks) {
		time = clock_time(timing->conversion, time);
	} else {
		time = clock_to_perf(timing->monotonic, time);
		error = clock_error(timing->monotonic, time);
	}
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
	bool is_timed = timing->is_timed && (dump->counts_ticks ? timing->conversion->mult != 0 :
								  timing->monotonic->is_known);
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

void jit_history_read(struct jit_history *history, const struct jit_timing *timing)
{
	struct dso *dso = dso_of_jitdump(history->marker);
	struct jitdump dump = {};
	char *problem;
	struct span file;

	dsos_get(dso->dsos, OWNER_USER, "//anon", (struct span){}, history->pid)->jitdump = dso;
	if (!find_jitdump(dso) || !input_map(dso->list_path, &file)) {
		dso->rejected = dso->rejected ?: concat("at ", dso->path, " was not found", NULL);
		return;
	}
	problem = jitdump_read(&dump, &dso->symbols, file);
	if (problem) {
		complain("%s %s", dso->list_path, problem);
		free(dso->rejected);
		dso->rejected = concat("at ", dso->list_path, " ", problem, NULL);
	}
	make_history(history, dso, &dump, timing);
	free(dump.loads.at);
	free(problem);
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
