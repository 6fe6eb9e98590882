/* SPDX-License-Identifier: GPL-2.0 */
/* Fetches debug files with elfutils' client, from the servers that DEBUGINFOD_URLS names. */
#ifndef TRACEWELL_CODE_DEBUGINFOD_H
#define TRACEWELL_CODE_DEBUGINFOD_H

#include "code/image.h"

/* Returns the path of the file in the client's cache, which the caller frees, or NULL. */
char *debuginfod_fetch(const struct build_id *id, size_t size);

static inline bool debuginfod_is_wanted(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && urls[strspn(urls, " ")];
}

#endif
