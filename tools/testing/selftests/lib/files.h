/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's text files. Tests are short-lived, so no string is freed. */
#ifndef SELFTESTS_FILES_H
#define SELFTESTS_FILES_H

#include <glob.h>
#include <stddef.h>

#include "expect.h"

__attribute((format(printf, 1, 2))) char *text(const char *format, ...);

/* A filter cannot name /proc/self/exe: the perf core would take two locks in the wrong order. */
const char *own_path(void);

/* Afterwards own_path() serves a user who may not enter the folders above. */
void enter_own_folder(void);

glob_t find_files(const char *pattern);
bool exists(const char *path);
void *read_bytes(const char *path, size_t *size);
char *read_text(const char *path);
long read_number(const char *path);

struct symbol {
	unsigned long start, end;
};

/* Returns zeros if the kernel has no such symbol. */
struct symbol kernel_symbol(const char *name);

/* Returns 0 or the negative errno of the write. */
int try_write(const char *path, const char *value);
void write_text(const char *path, const char *value);

/* The file gets its old content back when the calling process exits. */
void write_for_now(const char *path, const char *value);

/* Counts where @part occurs in @whole. */
unsigned int occurrences(const char *whole, const char *part);
void expect_text(const char *actual, const char *expected);

#endif
