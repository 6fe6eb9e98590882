/* SPDX-License-Identifier: GPL-2.0 */
/* Parses values as people type them. Each function skips leading spaces and advances @text. */
#ifndef TRACEWELL_BASE_SCAN_H
#define TRACEWELL_BASE_SCAN_H

#include "base/util.h"

void scan_spaces(const char **text);
/* @wanted may be the NUL at the end. */
bool scan_char(const char **text, char wanted);
/* Decimal or 0x hex. A leading zero does not mean octal. */
bool scan_number(const char **text, u64 limit, u64 *value);
/* Seconds, as nanoseconds. It leaves @time alone if none is given. */
void scan_time(const char **text, u64 *time);

/* Whether @text is @word, in any case and with any spaces around it. */
bool scan_is_word(const char *text, const char *word);

#endif
