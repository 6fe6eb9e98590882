/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What perf record --kcore copied beside the kernel itself. It saves all from the first module to
 * the last in one piece, with their data, with zeros for unmapped pages, and with no sizes.
 */
#ifndef TRACEWELL_CODE_KCORE_H
#define TRACEWELL_CODE_KCORE_H

#include "code/dso.h"

/* A module, or a BPF program or the like. */
struct kcore_object {
	u64 start, end;
	const u8 *code;
	char *name;
	bool is_module;
	struct symbols symbols; /* by offset from @start */
};

struct kcore_objects {
	DECLARE_VEC(struct kcore_object) all; /* by address */
};

/* Takes the copy from the recording's own feature, and not from beside it. Returns false if that is damaged. */
bool kcore_embed(struct dsos *dsos, struct span feature);

/* Takes the objects out of the kernel's image. The caller owns their names and symbols. */
struct kcore_objects kcore_split(struct dsos *dsos);

#endif
