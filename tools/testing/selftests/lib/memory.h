/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_MEMORY_H
#define SELFTESTS_MEMORY_H

/* The machine's free memory in bytes, to the page. */
long free_memory(void);
long slab_memory(void);

/* What KASAN takes to watch vmalloc space, or 0 on a kernel without it. */
long shadow_memory(void);

#endif
