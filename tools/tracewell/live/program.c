// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "live/program.h"
#include "live/sysfs.h"

char *program_find(const char *name)
{
	scoped_string folders = xstrdup(getenv("PATH") ?: "/usr/bin:/bin");
	char *rest = folders;

	while (rest) {
		const char *folder = strsep(&rest, ":");
		scoped_string path = concat(*folder ? folder : ".", "/", name, NULL);

		if (!access(path, X_OK) && !file_exists("%s/.", path))
			return xstrdup(path);
	}
	return NULL;
}

pid_t program_start(const char *const *argv, const int fds[3])
{
	posix_spawn_file_actions_t actions;
	pid_t pid;
	int error;

	/* If SIGCHLD is ignored, as inherited from our parent, waitpid() returns no status. */
	signal(SIGCHLD, SIG_DFL);
	posix_spawn_file_actions_init(&actions);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_adddup2(&actions, fds[fd], fd);
	error = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	errno = error;
	return error ? -1 : pid;
}

bool program_wait(pid_t pid)
{
	int status;

	return pid > 0 && waitpid(pid, &status, 0) == pid && !status;
}

bool program_run(const char *const *argv, char **output)
{
	pid_t pid;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC)) {
		*output = xstrdup(strerror(errno));
		return false;
	}
	pid = program_start(argv, (int[]){ STDIN_FILENO, ends[1], ends[1] });
	close(ends[1]);
	*output = pid < 0 ? xstrdup(strerror(errno)) : file_read_to_end(ends[0]).data;
	close(ends[0]);
	return program_wait(pid);
}
