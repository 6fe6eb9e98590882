// SPDX-License-Identifier: GPL-2.0
/* In place of lib/code/debuginfod.c: a static program cannot load the client. */
#include <stdatomic.h>

#include "base/text.h"
#include "code/debuginfod.h"

char *debuginfod_fetch(const struct build_id *id, size_t size)
{
	static atomic_flag told = ATOMIC_FLAG_INIT;

	if (!atomic_flag_test_and_set(&told))
		complain("a static build cannot fetch debug files from DEBUGINFOD_URLS");
	return NULL;
}
