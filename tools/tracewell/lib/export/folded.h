/* SPDX-License-Identifier: GPL-2.0 */
/* Instructions by call stack, as flame graphs read them. Stacks of the same names are one. */
#ifndef TRACEWELL_EXPORT_FOLDED_H
#define TRACEWELL_EXPORT_FOLDED_H

#include "export/stack.h"

struct stack_listener folded_open(void);
/* Prints the collected stacks in order of their names, and frees the listener. */
void folded_close(const struct stack_listener *listener, bool print);

#endif
