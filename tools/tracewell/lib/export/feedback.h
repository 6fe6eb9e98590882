/* SPDX-License-Identifier: GPL-2.0 */
/* Prints the counts of one binary, which must have its image, for an optimiser. */
#ifndef TRACEWELL_EXPORT_FEEDBACK_H
#define TRACEWELL_EXPORT_FEEDBACK_H

#include "export/counts.h"

void feedback_autofdo(const struct binary *binary);
void feedback_llvm(const struct binary *binary);
void feedback_bolt(const struct binary *binary);

#endif
