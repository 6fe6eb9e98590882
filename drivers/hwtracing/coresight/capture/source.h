/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TW_CAPTURE_SOURCE_H
#define _TW_CAPTURE_SOURCE_H

#include "../core/path.h"

/**
 * struct tw_source_run - a source that traces its whole CPU, whatever task runs there
 * @config: what to trace
 * @path: where to
 * @tracing: its hardware runs; only its own CPU touches this and the next two
 * @in_guest: KVM runs a guest, and the source cannot tell
 * @halted: it never starts again
 */
struct tw_source_run {
	struct tw_config config;
	struct tw_path *path;
	bool tracing;
	bool in_guest;
	bool halted;
};

/* Parses "user", "kernel" and "guest", in any order. Returns false unless it has one of the first two. */
bool tw_run_parse_levels(const char *text, struct tw_levels *host, bool *guests);
int tw_run_show_levels(char *page, struct tw_levels host, bool guests);
/* Completes @config from its host's levels. Returns why @source cannot trace that, or NULL. */
const char *tw_run_configure(struct tw_config *config, const struct tw_device *source, bool guests,
			     u32 more_options);

/* These two call the source's CPU. The second returns what tw_path_disable() does. */
int tw_run_start(struct tw_source_run *run, struct tw_buffer *window, struct tw_conflict *conflict);
struct tw_buffer *tw_run_stop(struct tw_source_run *run);

/* These run with interrupts off, and act on this CPU's run. */
struct tw_source_run *tw_run_here(void);
struct tw_buffer *tw_run_stop_here(void);
void tw_run_halt(struct tw_source_run *run);
void tw_run_idle(bool entering);
void tw_run_guest(bool entering);

#endif
