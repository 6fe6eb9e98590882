/* SPDX-License-Identifier: GPL-2.0 */
/* The binary that the user chose: by its file, path, base name or build ID. */
#ifndef TRACEWELL_CODE_CHOICE_H
#define TRACEWELL_CODE_CHOICE_H

#include "code/dso.h"

struct choice {
	const char *name; /* NULL chooses every binary */
	bool is_file; /* of Arm code */
	struct build_id id; /* if the name is one, or is a file that has one */
};

struct choice choice_of(const char *name);
/* @dso may be NULL. Not for threads. */
bool choice_takes(const struct choice *choice, struct dso *dso);

#endif
