/* SPDX-License-Identifier: GPL-2.0 */
/* A timeline of every call in the Trace Event format, printed as it is heard. */
#ifndef TRACEWELL_EXPORT_CHROME_H
#define TRACEWELL_EXPORT_CHROME_H

#include "export/stack.h"

struct stack_listener chrome_open(void);
/* Prints the rest, and frees the listener. */
void chrome_close(const struct stack_listener *listener, bool print);

#endif
