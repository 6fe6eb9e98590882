/* SPDX-License-Identifier: GPL-2.0 */
/* Where, when and as whom the calling thread runs, and its children. */
#ifndef SELFTESTS_TASK_H
#define SELFTESTS_TASK_H

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

#define for_each_cpu(cpu, set) for (int cpu = next_cpu(set, -1); cpu >= 0; cpu = next_cpu(set, cpu))

/* These return -1 if there is no such CPU. */
int next_cpu(const cpu_set_t *set, int after);
int nth_cpu(const cpu_set_t *set, int n);

cpu_set_t allowed_cpus(void);
void allow_cpus(const cpu_set_t *set);
void allow_two_cpus(int one, int other);
void pin(int cpu);

/* Returns after the thread has left its CPU and come back. */
void nap(void);

/* Gives up all privilege, for good. */
void become_user(uid_t user);

/* Lets the calling process run for @seconds from now, on top of the limit that spawn() sets. */
void allow_seconds(unsigned int seconds);

/* Runs @body in a child, which dies with its parent, or when it seems to hang. */
pid_t spawn(void (*body)(void));

/* Waits for @child, or with -1 for any. */
bool child_passed(pid_t child);

#endif
