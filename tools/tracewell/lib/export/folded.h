/* SPDX-License-Identifier: GPL-2.0 */
/* Instructions by call stack, as flame graphs read them. Stacks of the same names are one. */
#ifndef TRACEWELL_EXPORT_FOLDED_H
#define TRACEWELL_EXPORT_FOLDED_H

#include "export/stack.h"

struct stack_listener folded_open(void);
/* Prints what the listener heard, in order of names, and frees it. */
void folded_close(const struct stack_listener *listener, bool print);

#endif
