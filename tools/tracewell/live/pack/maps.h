/* SPDX-License-Identifier: GPL-2.0 */
/* Describes the running machine's threads and maps, as records for writer_write(). */
#ifndef TRACEWELL_LIVE_PACK_MAPS_H
#define TRACEWELL_LIVE_PACK_MAPS_H

#include "live/pack/writer.h"

#define KERNEL_MAP_NAME "[kernel.kallsyms]_stext"
#define KERNEL_NOTES	"/sys/kernel/notes"

bool pack_is_in_pid_namespace(void);
/* From the notes of the kernel or a module. Returns its size, which is 0 if there is none. */
size_t pack_read_build_id(const char *notes_path, struct build_id *found);

/* Returns false if its maps are not ours to read. */
bool pack_map_process(struct text *records, int pid);
/* These two warn of what they may not read, and leave it out. */
void pack_map_kernel(struct text *records);
void pack_map_processes(struct text *records);

/* These map @program, which has a fixed address. The second also names a thread that has exited. */
void pack_map_code(struct text *records, int pid, const struct image *program);
void pack_map_program(struct text *records, int tid, const struct image *program);

#endif
