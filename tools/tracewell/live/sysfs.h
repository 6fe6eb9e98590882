/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads /sys and /proc, and the CoreSight bus, whose files Documentation/user/sysfs.rst describes.
 * The file_ functions print no errors, and their paths are printf formats.
 */
#ifndef TRACEWELL_LIVE_SYSFS_H
#define TRACEWELL_LIVE_SYSFS_H

#include <glob.h>
#include <stdio.h>

#include "base/cpus.h"
#include "base/text.h"

#define CPU_DEVICES "/sys/devices/system/cpu"

struct paths {
	char **at;
	size_t len;
	glob_t storage;
};

static inline void free_string(char **string)
{
	free(*string);
}

static inline void free_paths(struct paths *paths)
{
	globfree(&paths->storage);
}

/* Types for variables that are freed at the end of their scope. */
#define scoped_string __attribute__((cleanup(free_string))) char *
#define scoped_paths  __attribute__((cleanup(free_paths))) struct paths

bool file_exists(const char *format, ...) ATTRIBUTE_PRINTF_1;

/* These two return NULL if there is none. The caller frees the result. */
char *file_first_line(const char *format, ...) ATTRIBUTE_PRINTF_1;
char *file_link_name(const char *format, ...) ATTRIBUTE_PRINTF_1;

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Whether any of the WORDS() is in the file. It may hold NULs itself. */
bool file_mentions(const char *const *words, const char *format, ...) ATTRIBUTE_PRINTF_2;

/* All of a file with a NUL after it, which the caller frees. Its data is NULL if it does not open. */
struct text file_contents(const char *path);
struct text file_read_to_end(int fd);

/* The number that a file begins with, in decimal or 0x hex, or else @fallback. */
long long file_number(long long fallback, const char *format, ...) ATTRIBUTE_PRINTF_2;

/* The CPUs that a file lists, if any. */
struct cpus file_cpus(const char *path);

/* The paths that match a pattern, in natural order. It may have braces. */
struct paths files_matching(const char *format, ...) ATTRIBUTE_PRINTF_1;

#define BUS_DEVICES "/sys/bus/coresight/devices"
#define ETM_PMU	    "/sys/bus/event_source/devices/cs_etm"

/* Whether the bus is Tracewell's and has a sink. If not, it says what to do. */
bool bus_check(void);

/* The names of the devices that have @file, in natural order. */
struct paths bus_find(const char *file);

/* NULL, with errno, if it does not open. */
FILE *bus_open(const char *device, const char *file);

/* Reads a file that holds one number. It says why it fails. */
bool bus_read_number(u64 *value, const char *format, ...) ATTRIBUTE_PRINTF_2;

/* Opens a perf event that counts nothing. Returns its file, or -1 with errno. */
int open_dummy_event(pid_t pid, int cpu, bool kernel);

#endif
