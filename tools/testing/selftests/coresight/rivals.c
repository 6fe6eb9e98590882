// SPDX-License-Identifier: GPL-2.0
/* Recordings that compete for an ETM, a link or a sink. */
#include <errno.h>
#include <unistd.h>

#include "lib/claims.h"
#include "lib/duel.h"
#include "lib/files.h"
#include "lib/klog.h"
#include "lib/loops.h"
#include "lib/recording.h"

static int cpu, neighbour;
static struct party parties[2];

static pid_t rival_thread;
static int rival_cpu;

static void rival_is_refused(void)
{
	expect_eq(try_open(NULL, rival_thread, rival_cpu), -EBUSY);
}

/* Another process tries for the ETM of this one's recording, which goes on unharmed. */
static void defend(pid_t thread, int on_cpu, const char *cause)
{
	struct haul haul = {};
	struct event event;
	pid_t rival;

	klog_watch();
	pin(cpu);
	event = prepare(NULL, thread, on_cpu, MIB);
	rival = spawn(rival_is_refused);
	expect(child_passed(rival));
	expect_log(text("perf event of %s refused: %s", klog_name(rival), klog_name(getpid())),
		   cause);
	expect_eq(ids_held(default_sink(cpu)), 1);
	expect_eq(claim_of(default_sink(cpu), cpu).users, 1);

	event_enable(&event);
	loop_a(SHORT_LOOP);
	event_disable(&event);
	collect(&event, &haul);
	expect_traced(&haul, default_sink(cpu), cpu);
}

static void same_cpu(void)
{
	rival_thread = ANY_THREAD;
	rival_cpu = cpu;
	defend(ANY_THREAD, cpu, "holds the ETM for that CPU");
}

static void same_task(void)
{
	rival_thread = getpid();
	rival_cpu = ANY_CPU;
	defend(THIS_THREAD, ANY_CPU, "holds the ETM for that task");
}

static void task_beside_cpu(void)
{
	rival_thread = THIS_THREAD;
	rival_cpu = neighbour;
	defend(ANY_THREAD, cpu, "records whole CPUs");
}

static void cpu_beside_task(void)
{
	rival_thread = ANY_THREAD;
	rival_cpu = neighbour;
	defend(THIS_THREAD, ANY_CPU, "records tasks");
}

/* The second to start loses, unless the scheduler takes the CPU from the first. */
static void compete(void)
{
	const char *log;

	klog_watch();
	duel(parties);
	expect(parties[0].holes || parties[1].holes);
	log = klog_lines(true);
	expect_eq(occurrences(log, "\n"), !!parties[0].holes + !!parties[1].holes);
	for (int i = 0; i < 2; i++) {
		const char *loser = text("perf recording of %s has a hole on CPU %d",
					 klog_name(parties[i].pid), parties[i].cpu);
		const char *holder = text("is held by %s", klog_name(parties[!i].pid));

		expect_eq(occurrences(log, loser), !!parties[i].holes);
		expect_eq(occurrences(log, holder), !!parties[i].holes);
	}
}

int main(void)
{
	const struct sink *end;

	begin_cases();
	begin_test();
	cpu = nth_cpu(&busiest_sink()->default_of, 0);
	neighbour = nth_cpu(&busiest_sink()->default_of, 1);
	require(neighbour >= 0, "two CPUs on one sink");

	run_case(same_cpu, "a second recording of a CPU gets EBUSY, and the holder's name");
	run_case(same_task, "a second recording of a task gets EBUSY, and the holder's name");
	run_case(task_beside_cpu, "a task's recording beside a CPU's gets EBUSY");
	run_case(cpu_beside_task, "a CPU's recording beside a task's gets EBUSY");

	end = sinks + nr_sinks;
	for (const struct sink *first = sinks; first < end; first++) {
		for (const struct sink *second = sinks; second < end; second++) {
			if (!CPU_ISSET(cpu, &first->reached_by) ||
			    !CPU_ISSET(cpu, &second->reached_by) ||
			    !CPU_ISSET(neighbour, &second->reached_by))
				continue;
			parties[0] = (struct party){ cpu, first };
			parties[1] = (struct party){ neighbour, second };
			run_case(
				compete,
				"of two users on %s and %s, the loser is told and gets no foreign trace",
				first->name, second->name);
		}
	}
	finish_cases();
}
