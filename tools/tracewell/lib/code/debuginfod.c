// SPDX-License-Identifier: GPL-2.0
/* The client is loaded at first use, as libdw loads it: it brings some thirty libraries along. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/text.h"
#include "code/debuginfod.h"

#define LIBRARY "libdebuginfod.so.1"

static pthread_mutex_t client_lock = PTHREAD_MUTEX_INITIALIZER;
static int (*find_debuginfo)(void *client, const u8 *id, int size, char **path);
static void *client;

static void open_client(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);
	void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;

	find_debuginfo = library ? dlsym(library, "debuginfod_find_debuginfo") : NULL;
	client = begin && find_debuginfo ? begin() : NULL;
	if (!client)
		complain("DEBUGINFOD_URLS needs " LIBRARY "; install libdebuginfod1");
}

char *debuginfod_fetch(const struct build_id *id, size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static bool has_failed;
	char *path = NULL;
	int fd = -ENOENT;

	pthread_once(&once, open_client);
	pthread_mutex_lock(&client_lock);
	if (client && !has_failed)
		fd = find_debuginfo(client, id->bytes, (int)size, &path);
	/* A server that is down would cost its time-out again for each binary. */
	if (fd < 0 && fd != -ENOENT && fd != -EFBIG) {
		complain("cannot fetch debug files from DEBUGINFOD_URLS: %s", strerror(-fd));
		has_failed = true;
	}
	pthread_mutex_unlock(&client_lock);
	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}
