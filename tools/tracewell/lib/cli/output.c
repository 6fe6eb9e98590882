// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/output.h"
#include "code/image.h"

#define DRAFT_SUFFIX ".XXXXXX"

static char *target, *draft;

static void drop_draft(void)
{
	unlink(draft);
}

static void die_of(int number)
{
	drop_draft();
	signal(number, SIG_DFL);
	raise(number);
}

/* A signal that is ignored, as under nohup, stays so. */
static void drop_draft_at_the_end(void)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU, SIGXFSZ };

	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		if (signal(fatal[i], SIG_IGN) != SIG_IGN)
			signal(fatal[i], die_of);
	atexit(drop_draft);
}

static bool output_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_input(const struct stat *output, const char *input)
{
	char *inner = concat(input, "/data", NULL);
	struct stat status;
	bool found = strcmp(input, "-") ? !stat(inner, &status) || !stat(input, &status) :
					  !fstat(STDIN_FILENO, &status);

	free(inner);
	return found && output_same_file(&status, output);
}

bool output_is_not_input(const char *path, const char *input)
{
	struct stat status;

	if (!path || !strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode) ||
	    !is_input(&status, input))
		return true;
	return complain("%s is the input; choose another output", path);
}

/*
 * Refuses to overwrite any ELF file, since we cannot yet know which binaries the recording needs.
 */
static bool output_is_not_binary(const char *path)
{
	struct image *image = image_open(path);

	if (!image)
		return true;
	image_close(image);
	return complain("%s is a binary; choose another output", path);
}

static char *draft_of(const char *path)
{
	int folder = (int)(lbasename(path) - path);

	return xasprintf("%.*s" DRAFT_SUFFIX, folder + NAME_MAX - (int)strlen(DRAFT_SUFFIX), path);
}

bool output_open(const char *path, const char *input, mode_t widest)
{
	mode_t mask = umask(0);
	struct stat status, own;
	bool exists;
	int fd;

	umask(mask);
	if (!path || !strcmp(path, "-"))
		return true;
	exists = !stat(path, &status);
	if (exists && !S_ISREG(status.st_mode))
		return freopen(path, "w", stdout) ||
		       complain("cannot write %s: %s", path, strerror(errno));
	if (!output_is_not_input(path, input) || !output_is_not_binary(path))
		return false;
	/*
	 * The path is standard output itself, such as /dev/stdout, which may be open for appending.
	 */
	if (exists && !fstat(STDOUT_FILENO, &own) && output_same_file(&own, &status))
		return true;
	if (exists && access(path, W_OK))
		return complain("cannot write %s: %s", path, strerror(errno));

	target = lrealpath(path);
	draft = draft_of(target);
	fd = mkstemp(draft);
	if (fd < 0)
		return complain("cannot write %s: %s", path, strerror(errno));
	drop_draft_at_the_end();
	fchmod(fd, widest & (exists ? status.st_mode : ~mask));
	dup2(fd, STDOUT_FILENO);
	close(fd);
	return true;
}

bool output_close(bool keep)
{
	bool written = !fflush(stdout) && !ferror(stdout) &&
		       !(keep && draft && rename(draft, target));

	if (!written)
		complain("cannot write the output: %s", strerror(errno));
	return written;
}
