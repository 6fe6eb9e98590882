/* SPDX-License-Identifier: GPL-2.0 */
/* Moves a walk along cached paths, straight from the bytes of the trace. */
#ifndef TRACEWELL_ETM_SHORTCUT_H
#define TRACEWELL_ETM_SHORTCUT_H

#include "etm/walk.h"

/* Takes as many atom and address packets from @data as it can. @data begins with an atom packet. */
void shortcut_take(struct walk *walk, struct parser *parser, struct span *data);
/* Takes a path that the lookahead held. Returns false if the walk must take its atoms itself. */
bool shortcut_take_held(struct walk *walk, u64 packets);

#endif
