/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds which binary an address belongs to, given the thread, the exception level and the moment.
 */
#ifndef TRACEWELL_TASK_LOCATE_H
#define TRACEWELL_TASK_LOCATE_H

#include "base/reason.h"
#include "task/guests.h"
#include "task/tasks.h"

/* Who is running. A field is UNKNOWN or NULL if the recording does not say. */
struct context {
	int cpu, pid, tid, el;
	enum machine machine;
	const struct thread *thread;
	const char *comm; /* the thread's last name before its next exec */
};

/* Selects which maps are in effect. */
struct view {
	const struct space *space; /* the process's address space at the start of the window */
	struct window window;
	bool early; /* the time is known to be at the window's start, so the oldest map wins */
	bool same_program; /* no exec since the start of the window has taken effect */
};

/* A range of addresses for which a lookup has the same result. */
struct region {
	u64 start, size;
	u64 bias; /* address in the process less address in the binary */
	struct dso *dso;
	const u8 *code; /* at @start; or NULL, because of @problem */
	enum reason problem;
	u32 born; /* the moment at which its map was made */
	/* If @dso is NULL: the binary that is mapped here, although its file has no code here. */
	struct dso *beyond;
	/* A text poke of this instruction that may have happened by now. */
	const struct poke *next_poke;
};

/* With equal keys, locate() has the same result for every address. */
struct maps_key {
	const struct space *space;
	struct window window;
	u32 early, same_program;
	int el, machine;
};

#define LOCATOR_SLOTS 1024

/* A cache of lookups, for one decoding thread. */
struct locator {
	const struct tasks *tasks;
	const struct guests *guests;
	struct locator_slot {
		struct view view;
		struct region region;
	} slots[LOCATOR_SLOTS];
	struct region poked;
};

/* Fills in the rest of @context, and the space of @view, for @tid within the view's window. */
void locate_thread(const struct locator *locator, int tid, struct context *context,
		   struct view *view);
void locate_level(const struct locator *locator, int el, struct evidence evidence,
		  struct context *context);

/* The result is good until the next call. */
const struct region *locate(struct locator *locator, const struct context *context,
			    const struct view *view, u64 address);

struct maps_key locate_maps_key(const struct locator *locator, const struct context *context,
				const struct view *view);

/* Returns the binary whose code is missing from @region, or a placeholder if there is none. */
struct dso *locate_missing(const struct locator *locator, const struct context *context,
			   const struct region *region, u64 address);

/* Whether a program in @space starts at @address. */
bool locate_is_entry(const struct space *space, u64 address);

static inline bool region_has(const struct region *region, u64 address)
{
	return address - region->start < region->size;
}

#endif
