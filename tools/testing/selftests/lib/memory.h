/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_MEMORY_H
#define SELFTESTS_MEMORY_H

/* The machine's free memory in bytes, to the page. */
long free_memory(void);
long slab_memory(void);

#endif
