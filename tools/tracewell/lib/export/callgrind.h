/* SPDX-License-Identifier: GPL-2.0 */
/* Prints the cost of each instruction, call and jump in the format of Valgrind's Callgrind. */
#ifndef TRACEWELL_EXPORT_CALLGRIND_H
#define TRACEWELL_EXPORT_CALLGRIND_H

#include "export/activations.h"
#include "export/hits.h"

/* Each kind of name is spelt once, and then given by its number. */
enum name_kind {
	NAME_OBJECT,
	NAME_FILE,
	NAME_FUNCTION,
	NR_NAME_KINDS
};

struct callgrind {
	struct activations activations;
	struct hits hits;
	u64 instructions; /* printed so far */

	struct hash arcs, labels, names[NR_NAME_KINDS];
	struct strings strings;
	struct builds builds;
	struct text out;
	const struct function *function; /* the one that the output is in, and its file */
	const char *path;
};

/*
 * For each recording, fill @callgrind->hits, and then give its calls to the listener. That prints
 * its part; readers add the parts up.
 */
struct stack_listener callgrind_open(struct callgrind *callgrind);
void callgrind_close(struct callgrind *callgrind);

#endif
