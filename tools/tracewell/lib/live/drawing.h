/* SPDX-License-Identifier: GPL-2.0 */
/* Prints the graph for people. With @fold, CPUs that are wired alike are drawn as one. */
#ifndef TRACEWELL_LIVE_DRAWING_H
#define TRACEWELL_LIVE_DRAWING_H

#include "live/graph.h"

void draw_tree(const struct graph *graph, bool fold);
void draw_dot(const struct graph *graph, bool fold);

#endif
