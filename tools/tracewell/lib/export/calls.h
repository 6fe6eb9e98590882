/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes a CoreSight recording, and tells a listener of every call in it. */
#ifndef TRACEWELL_EXPORT_CALLS_H
#define TRACEWELL_EXPORT_CALLS_H

#include "export/stack.h"
#include "visit/worker.h"

struct calls;

/*
 * Sets up @visitor. A stack is complete only if all earlier trace was followed, so this removes
 * from @filter whatever it can apply itself afterwards.
 */
struct calls *calls_open(const struct recording *recording, struct filter *filter,
			 const struct choice *choice, const struct stack_listener *listener,
			 int threads, struct visitor *visitor);
struct stack_totals calls_close(struct calls *calls);

#endif
