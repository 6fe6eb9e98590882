// SPDX-License-Identifier: GPL-2.0
/* Which tasks wait for their reader or their turn, and that waiting is never a trap. */
#include <errno.h>
#include <linux/capability.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/files.h"
#include "lib/loops.h"
#include "lib/recording.h"

#define RING	(32 * KIB)
#define NOBODY	65534
#define THREADS 4

/* Many times what the ring holds. */
#define ROUND_TURNS 10000
#define ROUNDS	    30

static struct {
	_Atomic bool go, signalled;
	_Atomic unsigned int rounds, sleeps;
} *shared;

static const struct choice {
	const char *name, *option;
	bool launched, waits;
} choices[] = {
	{ "a launched program waits", NULL, true, true },
	{ "a running program does not", NULL, false, false },
	{ "with wait, a running program waits", "wait", false, true },
	{ "with nowait, a launched program does not", "nowait", true, false },
}, *choice = &choices[0];

static int cpu, other_cpu;
static pid_t task;
static struct event event, idle_event;
static struct haul haul;

static void on_signal(int number)
{
	shared->signalled = true;
}

static void await_go(void)
{
	pin(cpu);
	signal(SIGUSR1, on_signal);
	while (!shared->go)
		nap();
}

static void loop(void)
{
	await_go();
	for (;; shared->rounds++)
		loop_a(ROUND_TURNS);
}

static void doze(void)
{
	await_go();
	for (;; shared->rounds++)
		nap();
}

static struct perf_event_attr chosen_attr(void)
{
	struct perf_event_attr attr = etm_attr(NULL);

	attr.enable_on_exec = choice->launched;
	if (choice->option)
		event_set(&attr, PMU, choice->option, 1);
	return attr;
}

static void start(void (*body)(void))
{
	memset(shared, 0, sizeof(*shared));
	pin(other_cpu);
	task = spawn(body);
}

/* The task never runs on the CPU of the second event. */
static void record(struct perf_event_attr attr, size_t data_size, size_t aux_size)
{
	expect_eq(event_open(&event, &attr, task, cpu), 0);
	expect_eq(event_open(&idle_event, &attr, task, other_cpu), 0);
	event_map(&event, data_size, aux_size, false);
	event_map(&idle_event, data_size, aux_size, false);
	event_enable(&event);
	shared->go = true;
}

/* The reader is slow, but never stands still: it makes progress on the recording's other ring. */
static void linger(void)
{
	idle_event.control->data_tail++;
	usleep(2000);
}

/* Before 6.1, a task that can be killed does not show as idle. */
static bool is_waiting(void)
{
	char state = strrchr(read_text(text("/proc/%d/stat", task)), ')')[2];

	return state == 'I' ||
	       (state == 'D' && strstr(read_text(text("/proc/%d/wchan", task)), "tw_waiter"));
}

/* Returns false if the task runs for @rounds more. */
static bool comes_to_wait(unsigned int rounds)
{
	for (rounds += shared->rounds; shared->rounds < rounds; linger())
		if (is_waiting())
			return true;
	return false;
}

static void start_and_let_wait(void)
{
	start(loop);
	record(chosen_attr(), RING, RING);
	expect(comes_to_wait(ROUNDS));
}

static void read_when_waiting(unsigned int rounds)
{
	for (rounds += shared->rounds; shared->rounds < rounds;)
		if (comes_to_wait(1))
			collect(&event, &haul);
	collect(&event, &haul);
}

static void follows_the_choice(void)
{
	start(loop);
	record(chosen_attr(), RING, RING);
	expect_eq(comes_to_wait(ROUNDS), choice->waits);
	read_when_waiting(ROUNDS);
	event_disable(&event);
	collect(&event, &haul);
	expect_eq(haul.causes, choice->waits ? 0 : haul.causes | 1 << TW_HOLE_NO_ROOM);
	expect_eq(!!haul.waits, choice->waits);
}

static void outlasts_a_second(void)
{
	unsigned int rounds;

	start_and_let_wait();
	rounds = shared->rounds;
	for (int i = 0; i < 750; i++)
		linger();
	expect_eq(shared->rounds, rounds);
	read_when_waiting(2);
	expect_eq(haul.holes, 0);
	expect(haul.microseconds_waited >= 1500000);
}

static void runs_on_until_the_reader_is_back(void)
{
	start_and_let_wait();
	while (shared->rounds < ROUNDS)
		nap();
	collect(&event, &haul);
	expect_eq(haul.causes, 1 << TW_HOLE_NO_ROOM);
	expect(comes_to_wait(1000 * ROUNDS));
}

static void can_be_killed(void)
{
	int status;

	start_and_let_wait();
	expect(!kill(task, SIGKILL));
	while (waitpid(task, &status, WNOHANG) != task)
		linger();
	expect_eq(status, SIGKILL);
}

static void ends_with_the_recording(void)
{
	start_and_let_wait();
	event_close(&event);
	while (shared->rounds < ROUNDS)
		linger();
}

static void signal_comes_afterwards(void)
{
	start_and_let_wait();
	expect(!kill(task, SIGUSR1));
	for (int i = 0; i < 50; i++)
		linger();
	expect(!shared->signalled);
	read_when_waiting(ROUNDS);
	expect(shared->signalled);
	expect_eq(haul.holes, 0);
}

static void await_stop(void)
{
	int status;

	while (waitpid(task, &status, WNOHANG) != task) {
		collect(&event, &haul);
		linger();
	}
	expect(WIFSTOPPED(status));
}

static void can_be_debugged(void)
{
	start_and_let_wait();
	expect(!ptrace(PTRACE_SEIZE, task, 0, 0) && !ptrace(PTRACE_INTERRUPT, task, 0, 0));
	await_stop();
	for (int i = 0; i < 20; i++) {
		expect(!ptrace(PTRACE_SINGLESTEP, task, 0, 0));
		await_stop();
	}
	expect(!ptrace(PTRACE_DETACH, task, 0, 0));
	read_when_waiting(ROUNDS);
	expect_eq(haul.holes, 0);
}

static void waits_for_the_data_buffer_too(void)
{
	struct perf_event_attr attr = chosen_attr();

	attr.context_switch = 1;
	start(doze);
	record(attr, 4 * KIB, MIB);
	read_when_waiting(300);
	expect(haul.waits);
	expect_eq(haul.lost_records + haul.holes, 0);
}

/* The caller's child stays root's. */
static void keep_only_cap_perfmon(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[2] = {};

	caps[CAP_TO_INDEX(CAP_PERFMON)].permitted = CAP_TO_MASK(CAP_PERFMON);
	caps[CAP_TO_INDEX(CAP_PERFMON)].effective = CAP_TO_MASK(CAP_PERFMON);
	expect(!prctl(PR_SET_KEEPCAPS, 1));
	become_user(NOBODY);
	expect(!syscall(SYS_capset, &header, caps));
}

static void record_as_stranger(void)
{
	keep_only_cap_perfmon();
	expect(kill(task, 0) && errno == EPERM);
	record(chosen_attr(), RING, RING);
	expect(!comes_to_wait(ROUNDS));
	collect(&event, &haul);
	expect(haul.holes);
}

static void needs_the_right_to_stop_the_task(void)
{
	write_for_now("/proc/sys/kernel/perf_event_paranoid", "2");
	start(loop);
	expect(child_passed(spawn(record_as_stranger)));
}

/* A recording that does not wait. */
static void hold_the_sink(void)
{
	struct event held = prepare(NULL, THIS_THREAD, other_cpu, MIB);

	pin(other_cpu);
	event_enable(&held);
	for (;;)
		collect(&held, &haul);
}

/* The waiter gets the sink whenever the holder is preempted, and gives it back when it sleeps. */
static void runs_on_beside_one_that_does_not_wait(void)
{
	start(doze);
	record(chosen_attr(), 256 * KIB, MIB);
	pin(cpu);
	spawn(hold_the_sink);
	while (!haul.holes) {
		usleep(20000);
		collect(&event, &haul);
	}
	expect_eq(haul.causes, 1 << TW_HOLE_BUSY);
	expect(haul.microseconds_waited >= 1000000);
	for (unsigned int rounds = shared->rounds + 3; shared->rounds < rounds;)
		nap();
}

static void *loop_in_thread(void *unused)
{
	struct rusage usage;

	for (int round = 0; round < ROUNDS; round++)
		loop_a(ROUND_TURNS);
	expect(!getrusage(RUSAGE_THREAD, &usage));
	shared->sleeps += usage.ru_nvcsw;
	shared->rounds++;
	return NULL;
}

static void loop_in_threads(void)
{
	pthread_t thread;

	expect(!mlockall(MCL_CURRENT));
	await_go();
	for (int i = 0; i < THREADS; i++)
		expect(!pthread_create(&thread, NULL, loop_in_thread, NULL));
	pause();
}

/* They share a CPU, so the perf core switches between them with no word to the driver. */
static void each_sleep_has_a_record(void)
{
	struct perf_event_attr attr = chosen_attr();

	attr.inherit = 1;
	start(loop_in_threads);
	record(attr, 256 * KIB, RING);
	while (shared->rounds < THREADS) {
		for (int i = 0; i < 10; i++)
			linger();
		collect(&event, &haul);
	}
	collect(&event, &haul);
	expect_eq(haul.holes, 0);
	/* A thread may also sleep for its stack, once or twice. */
	expect(shared->sleeps > 10 * THREADS && haul.waits + 2 * THREADS >= shared->sleeps);
}

static void burst_and_exit(void)
{
	await_go();
	loop_a(ROUND_TURNS);
}

/* perf reads its rings just once more after SIGCHLD. */
static void all_is_written_before_the_exit(void)
{
	for (int i = 0; i < 8; i++) {
		size_t bytes;

		start(burst_and_exit);
		record(chosen_attr(), RING, 4 * KIB);
		for (; waitpid(task, NULL, WNOHANG) != task; linger())
			collect(&event, &haul);
		collect(&event, &haul);
		bytes = haul.bytes;
		linger();
		collect(&event, &haul);
		expect_eq(haul.bytes, bytes);
		event_close(&event);
		event_close(&idle_event);
	}
	expect_eq(haul.holes, 0);
}

/* Older kernels end a task's events after its last task work. */
static bool exiting_task_can_wait(void)
{
	struct utsname system;

	expect(!uname(&system));
	return strverscmp(system.release, "6.16") >= 0 ||
	       (strverscmp(system.release, "6.12.35") >= 0 &&
		strverscmp(system.release, "6.13") < 0);
}

static void whole_cpu_is_refused(void)
{
	struct perf_event_attr attr = etm_attr(NULL);

	event_set(&attr, PMU, "wait", 1);
	expect_eq(event_open(&event, &attr, ANY_THREAD, cpu), -EINVAL);
}

int main(void)
{
	begin_cases();
	topology_read();
	require(CPU_COUNT(&cpus) > 1, "two CPUs");
	cpu = nth_cpu(&cpus, 0);
	other_cpu = nth_cpu(&cpus, 1);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	expect(shared != MAP_FAILED);

	for (choice = choices; choice < choices + ARRAY_SIZE(choices); choice++)
		run_case(follows_the_choice, "%s", choice->name);
	choice = choices;
	run_case(whole_cpu_is_refused, "a whole CPU cannot wait");
	run_case(outlasts_a_second, "a task waits for as long as the reader reads any ring");
	run_case(runs_on_until_the_reader_is_back, "with no reader it runs on, until that is back");
	run_case(waits_for_the_data_buffer_too, "it waits for room in the data buffer too");
	run_case(each_sleep_has_a_record, "each wait of several threads has a record");
	run_case(can_be_killed, "it can be killed");
	run_case(ends_with_the_recording, "it runs on when its event is closed");
	run_case(signal_comes_afterwards, "other signals come after the wait");
	run_case(can_be_debugged, "it can be stopped and stepped with ptrace");
	run_case(needs_the_right_to_stop_the_task, "CAP_PERFMON alone stops no other user's task");
	if (default_sink(cpu)->kind != TRBE && exiting_task_can_wait())
		run_case(all_is_written_before_the_exit, "it exits only once its trace is written");
	if (default_sink(cpu) == default_sink(other_cpu))
		run_case(runs_on_beside_one_that_does_not_wait,
			 "beside a recording that does not wait, it runs on after a second");
	finish_cases();
}
