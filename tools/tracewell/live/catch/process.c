// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "live/catch/process.h"
#include "live/sysfs.h"

#define THREAD_GROUP "\nTgid:"

static bool process_open(struct process *process)
{
	process->pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
	return process->pidfd >= 0 ||
	       complain("cannot follow process %d: %s", process->pid, strerror(errno));
}

bool process_attach(struct process *process)
{
	scoped_string path = xasprintf("/proc/%d/status", process->pid);
	scoped_string status = file_contents(path).data;
	const char *group = status ? strstr(status, THREAD_GROUP) : NULL;

	if (!group)
		return complain("there is no process %d", process->pid);
	process->pid = (int)strtol(group + strlen(THREAD_GROUP), NULL, 10);
	return process_open(process);
}

/* The gate closes with no word if catch gives up first. */
static void ATTRIBUTE_NORETURN process_exec(char **command, int gate)
{
	int error;

	if (read(gate, &error, 1) == 1) {
		execvp(*command, command);
		error = errno;
		send(gate, &error, sizeof(error), MSG_NOSIGNAL);
	}
	_exit(STATUS_NOT_FOUND);
}

bool process_fork(struct process *process)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return complain("cannot make a socket: %s", strerror(errno));
	process->pid = fork();
	if (!process->pid) {
		close(ends[0]);
		process_exec(process->command, ends[1]);
	}
	if (process->pid < 0)
		return complain("cannot fork: %s", strerror(errno));
	close(ends[1]);
	process->gate = ends[0];
	/* The child has inherited whatever we did. Ctrl-\ is for it alone. */
	signal(SIGCHLD, SIG_DFL);
	signal(SIGQUIT, SIG_IGN);
	return process_open(process);
}

int process_release(struct process *process)
{
	int error = 0;

	if (send(process->gate, "", 1, MSG_NOSIGNAL) == 1 &&
	    read(process->gate, &error, sizeof(error)) > 0)
		complain("cannot run %s: %s", *process->command, strerror(error));
	close(process->gate);
	return !error ? 0 : error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int process_wait(const struct process *process)
{
	int status = 0;

	while (waitpid(process->pid, &status, 0) < 0 && errno == EINTR)
		;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
