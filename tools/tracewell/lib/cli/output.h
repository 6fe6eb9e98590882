/* SPDX-License-Identifier: GPL-2.0 */
/* Sends standard output to a file, which changes only if the command succeeds. */
#ifndef TRACEWELL_CLI_OUTPUT_H
#define TRACEWELL_CLI_OUTPUT_H

#include <stdbool.h>
#include <sys/types.h>

/* @path may be NULL or "-", but not @input or an ELF file. Its mode is at most @widest. */
bool output_open(const char *path, const char *input, mode_t widest);

/* Says so and returns false if @path is the same file as @input. @path may be NULL. */
bool output_is_not_input(const char *path, const char *input);

/* Returns whether all was written. */
bool output_close(bool keep);

#endif
