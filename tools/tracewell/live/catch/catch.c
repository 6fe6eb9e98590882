// SPDX-License-Identifier: GPL-2.0
/* tracewell catch: traces a program into rings, and saves them when something rare happens. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/tracewell/coresight.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/scan.h"
#include "live/catch/process.h"
#include "live/catch/snapshot.h"
#include "live/catch/watch.h"
#include "live/live.h"
#include "live/pack/maps.h"
#include "live/program.h"
#include "live/sysfs.h"

#define MOST_CATCHES 1000
#define LARGEST_RING MIB(1024)
#define SELF	     "/proc/self/exe"

/* Why a snapshot was taken, if no trigger was the reason. */
#define CAUSE_EXIT	(TW_TRIGGER_NEW_CODE + 1)
#define CAUSE_INTERRUPT (TW_TRIGGER_NEW_CODE + 2)

struct catcher {
	const char *function, *folder;
	u64 count;
	struct process process;
	struct rings rings;
	struct watch watch;
	struct snapshots snapshots;
	int signals;
	DECLARE_VEC(u64) catches; /* each is a TW_TRIGGER() */
};

static const struct option_row options[] = {
	{ "function", "NAME", 'N', "save when it is entered; NAME@BINARY chooses among several" },
	{ "longer-than", "TIME", 'L', "save instead when a call of it takes longer, as 5ms" },
	{ "count", "N", 'n', "save this many times (default: 1)" },
	{ "pid", "PID", 'p', "attach to this process, in place of a COMMAND" },
	{ "mmap-size", "SIZE", 'm', "each CPU's ring (default: 4M, or what you may lock)" },
	{ "output", "FOLDER", 'o', "a new folder for the bundle (default: catch-N)" },
	HELP_OPTION,
	{},
};

struct unit_name {
	const char *name;
	u64 scale;
};

/* Reads a number, which may have a fraction, and one of @units. Returns 0 if it cannot. */
static u64 parse_quantity(const char *text, const struct unit_name *units)
{
	u64 billionths = 0;

	scan_time(&text, &billionths);
	for (; units->name; units++)
		if (scan_is_word(text, units->name))
			return min((__uint128_t)billionths * units->scale / NANOSECONDS,
				   UINT64_MAX);
	return 0;
}

static bool parse_limit(u64 *microseconds, const char *text)
{
	static const struct unit_name units[] = {
		{ "ns", 1 },
		{ "us", 1000 },
		{ "µs", 1000 },
		{ "μs", 1000 },
		{ "ms", 1000000 },
		{ "s", NANOSECONDS },
		{ "min", 60ULL * NANOSECONDS },
		{},
	};

	*microseconds = (parse_quantity(text, units) + 999) / 1000;
	return (*microseconds && *microseconds <= UINT32_MAX) ||
	       complain(
		       "--longer-than takes up to 71min, with a unit, as 250us, 5ms or 1.5s; not '%s'",
		       text);
}

/* As in perf's -m, a comma may come first, and a size is rounded up to a power of two. */
static bool parse_ring_size(u64 *size, const char *text)
{
	static const struct unit_name units[] = {
		{ "K", KIB(1) },
		{ "KB", KIB(1) },
		{ "KiB", KIB(1) },
		{ "M", MIB(1) },
		{ "MB", MIB(1) },
		{ "MiB", MIB(1) },
		{ "G", MIB(1024) },
		{ "GB", MIB(1024) },
		{ "GiB", MIB(1024) },
		{ "B", 1 },
		{},
	};
	const char *number = text;
	u64 wanted;

	scan_char(&number, ',');
	wanted = parse_quantity(number, units);
	if (!wanted || wanted > LARGEST_RING)
		return complain("-m takes up to 1G, with a unit, as 256K or 16M; not '%s'", text);
	for (*size = max(KIB(32), getpagesize()); *size < wanted;)
		*size *= 2;
	return true;
}

static bool parse_count(u64 *count, u64 limit, const char *text)
{
	return scan_number(&text, limit, count) && scan_char(&text, '\0') && *count;
}

static bool catch_take(void *request, int key, const char *text)
{
	struct catcher *catcher = request;
	u64 pid = 0;

	switch (key) {
	case 'N':
		if (catcher->function)
			return complain("--function takes one function");
		scan_spaces(&text);
		catcher->function = text;
		return *text || complain("--function takes the name of a function");
	case 'L':
		return parse_limit(&catcher->rings.limit, text);
	case 'n':
		return parse_count(&catcher->count, MOST_CATCHES, text) ||
		       complain("--count takes a number from 1 to %d, not '%s'", MOST_CATCHES,
				text);
	case 'm':
		return parse_ring_size(&catcher->rings.size, text);
	case 'o':
		catcher->folder = text;
		return (*text && strcmp(text, "-")) ||
		       complain("-o takes the name of a new folder");
	default:
		if (catcher->process.pid || !parse_count(&pid, INT_MAX, text))
			return complain("-p takes the ID of one process, not '%s'", text);
		catcher->process.pid = (int)pid;
		return true;
	}
}

static bool catch_parse(struct catcher *catcher, int argc, char **argv)
{
	static const struct usage usage = { options, "+p:m:o:h", "(-p PID | -- COMMAND...) ",
					    catch_take };

	usage_parse(&usage, catcher, argc, argv);
	if (!catcher->process.pid == (optind == argc))
		return complain("give either a command, or -p and a process");
	if (catcher->rings.limit && !catcher->function)
		return complain("--longer-than needs a --function");
	catcher->process.command = optind < argc ? argv + optind : NULL;
	catcher->count = catcher->count ?: 1;
	catcher->rings.watches_function = catcher->function;
	catcher->rings.holds = catcher->count > 1;
	catcher->rings.from_exec = catcher->process.command;
	return true;
}

/* Finds out now, and not after hours of waiting, that the folder cannot be made. */
static bool catch_choose_folder(struct catcher *catcher)
{
	for (int number = 1; !catcher->folder; number++)
		if (!file_exists("catch-%d", number))
			catcher->folder = xasprintf("catch-%d", number);
	if (!mkdir(catcher->folder, 0700))
		return !rmdir(catcher->folder);
	if (errno == EEXIST)
		return complain("%s exists, and is left as it is; name a new folder",
				catcher->folder);
	return complain("cannot make %s: %s", catcher->folder, strerror(errno));
}

static bool catch_check_command(struct catcher *catcher)
{
	const char *name = *catcher->process.command;
	scoped_string path = strchr(name, '/') ? xstrdup(name) : program_find(name);

	/* The exec will say what is wrong. */
	if (!catcher->function || !path || access(path, X_OK))
		return true;
	function_add_program(&catcher->watch.search, path);
	return function_check(&catcher->watch.search, true);
}

static bool catch_follow_tasks(struct catcher *catcher)
{
	snapshots_read_tasks(&catcher->snapshots, &catcher->rings);
	return !catcher->function ||
	       watch_update(&catcher->watch, &catcher->snapshots.records, &catcher->rings);
}

static bool catch_open_rings(struct catcher *catcher)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGIO);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	catcher->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	snapshots_begin(&catcher->snapshots, catcher->process.pid);
	catcher->watch.is_searching = true;
	return rings_open(&catcher->rings, catcher->process.pid);
}

static bool catch_attach(struct catcher *catcher)
{
	struct text *records = &catcher->snapshots.records;

	if (!process_attach(&catcher->process) || !catch_open_rings(catcher))
		return false;
	if (!pack_map_process(records, catcher->process.pid))
		return complain("reading the maps of process %d needs CAP_SYS_PTRACE",
				catcher->process.pid);
	if (!catch_follow_tasks(catcher) ||
	    (catcher->function && !function_check(&catcher->watch.search, true)))
		return false;
	rings_start(&catcher->rings);
	complain("tracing process %d; Ctrl-C saves the trace", catcher->process.pid);
	return true;
}

/* Returns an exit status. */
static int catch_launch(struct catcher *catcher)
{
	if (!catch_check_command(catcher) || !process_fork(&catcher->process) ||
	    !catch_open_rings(catcher))
		return STATUS_UNUSABLE;
	return process_release(&catcher->process);
}

/* A terminal's Ctrl-C reaches a launched program too. A SIGINT from kill() is passed on. */
static bool catch_was_interrupted(const struct catcher *catcher, bool *must_pass_on)
{
	struct signalfd_siginfo signal;
	bool interrupted = false;

	while (read(catcher->signals, &signal, sizeof(signal)) > 0) {
		interrupted |= signal.ssi_signo == SIGINT;
		*must_pass_on |= signal.ssi_signo == SIGINT && signal.ssi_code <= 0;
	}
	return interrupted;
}

/* Returns whether the process has exited. */
static bool catch_sleep(const struct catcher *catcher)
{
	DECLARE_VEC(struct pollfd) files = {};
	bool has_exited;

	*vec_push(&files) = (struct pollfd){ catcher->process.pidfd, POLLIN };
	*vec_push(&files) = (struct pollfd){ catcher->signals, POLLIN };
	vec_for_each(cpu, &catcher->rings.cpus)
		if (cpu->tasks.page)
			*vec_push(&files) = (struct pollfd){ cpu->tasks.fd, POLLIN };
	poll(files.at, files.len, -1);
	has_exited = files.at->revents;
	free(files.at);
	return has_exited;
}

/* Another program may have other code at the function's address. */
static bool catch_is_real(struct catcher *catcher, u64 trigger)
{
	u64 cause = TW_TRIGGER_CAUSE(trigger);

	return cause == TW_TRIGGER_SIGNAL ||
	       (cause && cause != TW_TRIGGER_NEW_CODE &&
		watch_covers(&catcher->watch, TW_TRIGGER_TID(trigger)));
}

/* If the last catch was a crash, the exit that follows is no other. */
static bool catch_has_crashed(const struct catcher *catcher)
{
	return catcher->catches.len &&
	       TW_TRIGGER_CAUSE(catcher->catches.at[catcher->catches.len - 1]) == TW_TRIGGER_SIGNAL;
}

/* Deals with all that has happened. Returns false once the last snapshot is due. */
static bool catch_react(struct catcher *catcher, u64 ending)
{
	u64 trigger = rings_trigger(&catcher->rings);
	bool is_ready = trigger & TW_TRIGGER_READY, is_real;

	if (!catch_follow_tasks(catcher))
		ending = CAUSE_INTERRUPT;
	is_real = catch_is_real(catcher, trigger);
	if (is_real && (ending || is_ready || catcher->catches.len + 1 == catcher->count))
		*vec_push(&catcher->catches) = trigger;
	else if (ending && !catch_has_crashed(catcher))
		*vec_push(&catcher->catches) = TW_TRIGGER(ending, catcher->process.pid, 0);
	if (ending || catcher->catches.len == catcher->count)
		return false;
	if (is_real && is_ready)
		snapshots_take(&catcher->snapshots, &catcher->rings, false);
	if (is_ready || TW_TRIGGER_CAUSE(trigger) == TW_TRIGGER_NEW_CODE)
		rings_resume(&catcher->rings);
	return true;
}

static void catch_run(struct catcher *catcher)
{
	bool must_pass_on = false;
	u64 ending;

	do {
		ending = catch_sleep(catcher) ? CAUSE_EXIT : 0;
		if (catch_was_interrupted(catcher, &must_pass_on))
			ending = CAUSE_INTERRUPT;
	} while (catch_react(catcher, ending));
	rings_stop(&catcher->rings);
	snapshots_read_tasks(&catcher->snapshots, &catcher->rings);
	snapshots_take(&catcher->snapshots, &catcher->rings, true);
	rings_close(&catcher->rings);
	if (must_pass_on && catcher->process.command)
		kill(catcher->process.pid, SIGINT);
}

/* Runs another of our commands. Standard input and output are the program's. */
static bool run_self(const char *const *words)
{
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	bool ok = program_wait(
		program_start(words, (int[]){ nothing, STDERR_FILENO, STDERR_FILENO }));

	close(nothing);
	return ok;
}

/* The recording lies beside the folder until it is bundled, and stays if that fails. */
static bool catch_save(const struct catcher *catcher)
{
	size_t len = strlen(catcher->folder);
	scoped_string path = NULL;
	FILE *file;
	int fd;

	while (len > 1 && catcher->folder[len - 1] == '/')
		len--;
	path = xasprintf("%.*s-XXXXXX.data", (int)len, catcher->folder);
	fd = mkostemps(path, strlen(".data"), O_CLOEXEC);
	file = fd < 0 ? NULL : fdopen(fd, "w");
	if (file)
		writer_write(file, &catcher->snapshots.capture, &catcher->snapshots.records);
	if (!file || ferror(file) | fclose(file))
		return complain("cannot write %s: %s", path, strerror(errno));
	if (!run_self(WORDS(SELF, "bundle", "-i", path, "-o", catcher->folder)))
		return complain("the recording is in %s, without its binaries", path);
	return !unlink(path);
}

/* As a word of a shell's command. The caller frees it. */
static char *shell_quoted(const char *word)
{
	struct text text = {};

	if (!word[strspn(word,
			 "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:")])
		return xstrdup(word);
	text_add_string(&text, "'");
	for (; *word; word++)
		text_add(&text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
	text_add(&text, "'", 2);
	return text.data;
}

static void catch_tell(const struct catcher *catcher, u64 trigger)
{
	const char *name = symbol_name(catcher->watch.function.symbol);
	int tid = TW_TRIGGER_TID(trigger), value = (int)TW_TRIGGER_VALUE(trigger);
	double milliseconds = TW_TRIGGER_VALUE(trigger) / 1000.0;
	scoped_string thread = xasprintf("%d", tid);

	switch (TW_TRIGGER_CAUSE(trigger)) {
	case TW_TRIGGER_ENTRY:
		complain("caught thread %d as it entered %s", tid, name);
		break;
	case TW_TRIGGER_SLOW_CALL:
		complain("caught a call of %s that took %.3f ms, in thread %d", name, milliseconds,
			 tid);
		break;
	case TW_TRIGGER_OVERDUE:
		complain("caught a call of %s that had not returned after %.3f ms, in thread %d",
			 name, milliseconds, tid);
		break;
	case TW_TRIGGER_SIGNAL:
		run_self(WORDS(SELF, "report", "--view", "last", "--tid", thread, "-i",
			       catcher->folder));
		complain("caught %s (%s) in thread %d", strsigno(value), strsignal(value), tid);
		break;
	case CAUSE_EXIT:
		complain("caught the exit of process %d", tid);
		break;
	default:
		complain("caught process %d at Ctrl-C", tid);
	}
}

static void catch_advise(const struct catcher *catcher)
{
	u64 trigger = *catcher->catches.at, cause = TW_TRIGGER_CAUSE(trigger);
	scoped_string name = shell_quoted(symbol_name(catcher->watch.function.symbol));
	scoped_string folder = shell_quoted(catcher->folder);
	int tid = TW_TRIGGER_TID(trigger);

	if (cause >= CAUSE_EXIT)
		complain("next: tracewell report -i %s", folder);
	else if (cause == TW_TRIGGER_SLOW_CALL)
		complain("next: tracewell report -i %s --view calls --function %s", folder, name);
	else if (cause != TW_TRIGGER_SIGNAL)
		complain("next: tracewell report -i %s --view last --tid %d", folder, tid);
	if (cause < CAUSE_EXIT)
		complain("%s tracewell export -i %s --format chrome --tid %d -o timeline.json",
			 cause == TW_TRIGGER_SIGNAL ? "next:" : "  or:", folder, tid);
}

static bool catch_finish(struct catcher *catcher)
{
	bool is_found = !catcher->function || catcher->watch.function.symbol;

	if (!catch_save(catcher))
		return false;
	if (!is_found)
		function_check(&catcher->watch.search, false);
	vec_for_each(trigger, &catcher->catches)
		catch_tell(catcher, *trigger);
	catch_advise(catcher);
	return is_found;
}

int cmd_catch(int argc, char **argv)
{
	/* It lasts until the process exits. */
	static struct catcher catcher;
	int status;
	bool ok;

	if (!catch_parse(&catcher, argc, argv))
		usage_refuse(argv[0]);
	if (!bus_check() || !catch_choose_folder(&catcher))
		return STATUS_UNUSABLE;
	if (catcher.function)
		function_search_init(&catcher.watch.search, catcher.function);
	status = catcher.process.command ? catch_launch(&catcher) : !catch_attach(&catcher);
	if (status)
		return status;
	catch_run(&catcher);
	ok = catch_finish(&catcher);
	/* Ctrl-C stays blocked, and so is for the program to act on. */
	if (catcher.process.command)
		status = process_wait(&catcher.process);
	return status ?: ok ? STATUS_DONE : STATUS_UNUSABLE;
}
