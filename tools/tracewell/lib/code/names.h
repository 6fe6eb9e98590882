/* SPDX-License-Identifier: GPL-2.0 */
/* The names of functions, as people read and type them. */
#ifndef TRACEWELL_CODE_NAMES_H
#define TRACEWELL_CODE_NAMES_H

#include "base/util.h"

/* The caller frees the result of each. */
char *name_demangle(const char *linked);
/* Escapes @name, and leaves out templates, parameters and then its start until it fits @width. */
char *name_shorten(const char *name, size_t width);

/* Whether @typed is the demangled @name, perhaps without its result, templates or parameters. */
bool name_matches(const char *name, const char *typed);

#endif
