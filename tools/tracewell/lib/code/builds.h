/* SPDX-License-Identifier: GPL-2.0 */
/* Identifies builds of a binary: across several recordings, and as the user names one. */
#ifndef TRACEWELL_CODE_BUILDS_H
#define TRACEWELL_CODE_BUILDS_H

#include "base/strings.h"
#include "code/dso.h"

struct build {
	struct build_key {
		struct build_id id;
		u32 owner;
		const char *name;
	} key;
	const struct dsos *seen_in; /* the first recording that had this build */
};

struct builds {
	struct hash by_name, by_id;
	struct strings names;
};

/*
 * A build keeps the name under which it was first seen. Within one recording, two names are two
 * builds.
 */
const struct build *builds_find(struct builds *builds, struct dso *dso);
void builds_free(struct builds *builds);

struct choice {
	const char *name; /* NULL chooses every binary */
	bool is_file; /* the name is an existing Arm ELF file */
	struct build_id id; /* set if the name is a build ID, or a file that has one */
};

struct choice choice_of(const char *name);
/* Whether the user's choice selects @dso, which may be NULL. Not thread-safe. */
bool choice_takes(const struct choice *choice, struct dso *dso);

#endif
