/* SPDX-License-Identifier: GPL-2.0 */
/* Prints a timeline of every call in the Trace Event format, as the calls are reported. */
#ifndef TRACEWELL_EXPORT_CHROME_H
#define TRACEWELL_EXPORT_CHROME_H

#include "export/stack.h"

struct stack_listener chrome_open(void);
/* Prints the rest, and frees the listener. */
void chrome_close(const struct stack_listener *listener, bool print);

#endif
