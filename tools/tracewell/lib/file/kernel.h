/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's code that a recording brings along: copied modules, and BPF programs. */
#ifndef TRACEWELL_FILE_KERNEL_H
#define TRACEWELL_FILE_KERNEL_H

#include "task/tasks.h"

/* What has been read so far. It is needed until all records have been replayed. */
struct kernel_code {
	struct hash programs; /* BPF, by address and tag */
	struct hash modules; /* the maps that perf made for them, by address */
};

/* These parse the BPF_PROG_INFO feature, a kernel map, and the body of a KSYMBOL record. */
void kernel_read_programs(struct kernel_code *code, struct span feature);
void kernel_note_module(struct kernel_code *code, const struct map *map);
struct map kernel_read_symbol(struct dsos *dsos, struct span *body);

/* These add to the history of maps. Call kernel_map_copy() first. */
void kernel_map_copy(struct kernel_code *code, struct dsos *dsos, struct tasks *tasks);
bool kernel_has_copied(const struct kernel_code *code, const struct map *map);
/* Unless it @is_new, the code was there when the recording began. */
void kernel_map_symbol(const struct kernel_code *code, struct tasks *tasks, u64 time, bool is_new,
		       struct map map);

void kernel_code_free(struct kernel_code *code);

#endif
