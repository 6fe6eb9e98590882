/* SPDX-License-Identifier: GPL-2.0 */
/* The functions that frames are named after, each made once. */
#ifndef TRACEWELL_EXPORT_FUNCTIONS_H
#define TRACEWELL_EXPORT_FUNCTIONS_H

#include "base/hash.h"
#include "base/reason.h"
#include "code/builds.h"
#include "code/duplicates.h"

#define FUNCTION_SLOTS 4096

/* A symbol, all the nameless code of a binary, or a label such as a hole's. */
struct function {
	struct dso *dso;
	struct symbol *symbol;
	char *name;
	u32 number; /* unique in its recording, and the same in every run */
	bool has_code;
	bool switches; /* it switches to another coroutine's stack */
	bool hidden; /* it is outside the binary that the user chose */
	const void *printed; /* the listener's cached form of the name */
};

struct functions {
	const struct choice *choice;
	struct function unknown, kernel, holes[NR_REASONS];
	struct hash all;
	struct duplicates duplicates;
	struct function_slot {
		u64 start, end;
		struct function *function;
	} slots[FUNCTION_SLOTS];
};

void functions_init(struct functions *functions, const struct choice *choice);
/* @dso may be NULL. The result is valid from @address up to the slot's end. */
const struct function_slot *functions_find(struct functions *functions, struct dso *dso,
					   u64 address);
void functions_free(struct functions *functions);

#endif
