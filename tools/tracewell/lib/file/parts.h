/* SPDX-License-Identifier: GPL-2.0 */
/* Joins the parts in which the driver writes a piece of trace that is too large for perf's buffer. */
#ifndef TRACEWELL_FILE_PARTS_H
#define TRACEWELL_FILE_PARTS_H

#include "file/aux.h"

/* Turns aux->parts into fragments. */
void parts_join(struct aux *aux);

#endif
