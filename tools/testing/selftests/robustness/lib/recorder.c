// SPDX-License-Identifier: GPL-2.0
/* Two threads use a few events at random, and close them under each other. */
#include <fcntl.h>
#include <linux/tracewell/coresight.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "race.h"

#define NR_SLOTS 3

/* @lock keeps a thread from touching a ring that has gone. The kernel must see to the rest. */
static struct slot {
	_Atomic int fd;
	const struct pmu *_Atomic pmu;
	pthread_mutex_t lock;
	struct event rings;
	size_t data_size, aux_size;
	bool snapshot;
} slots[NR_SLOTS];

/* The file goes with its module. */
static bool read_line(const char *path, char *line, int size)
{
	FILE *file = fopen(path, "r");
	bool found = file && fgets(line, size, file);

	if (file)
		fclose(file);
	return found;
}

static bool read_any(const char *pattern, char *line, int size)
{
	glob_t files = find_files(pattern);

	return files.gl_pathc && read_line(files.gl_pathv[below(files.gl_pathc)], line, size);
}

static void add_option(struct perf_event_attr *attr, const struct pmu *pmu)
{
	__u64 *words[] = { &attr->config, &attr->config1, &attr->config2, &attr->config3 };
	char format[64];

	if (read_any(text(PMUS "%s/format/*", pmu->name), format, sizeof(format)))
		*words[atoi(format + strlen("config"))] |= (1ULL + one_in(4) * below(256))
							   << atoi(strchr(format, ':') + 1);
}

static struct perf_event_attr random_attr(const struct pmu *pmu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.sample_period = 256 << below(8),
		.disabled = one_in(2),
		.inherit = one_in(2),
		.enable_on_exec = one_in(2),
		.pinned = one_in(8),
		.exclude_user = one_in(16),
		.exclude_kernel = getuid() || !one_in(4),
		.exclude_guest = !one_in(4),
		.context_switch = one_in(4),
		.aux_watermark = one_in(4) ? below(2 * RING_SIZE) : 0,
	};
	char line[32];

	attr.type = read_line(text(PMUS "%s/type", pmu->name), line, sizeof(line)) ? atoi(line) :
										     -1;
	while (one_in(2))
		add_option(&attr, pmu);
	if (one_in(3) && read_any(text(PMUS "%s/sinks/*", pmu->name), line, sizeof(line)))
		attr.config2 = strtoul(line, NULL, 0);
	/* Any bit after the type and the size. */
	while (one_in(6))
		((uint8_t *)&attr)[8 + below(sizeof(attr) - 8)] ^= 1 << below(8);
	return attr;
}

static void open_event(struct slot *slot)
{
	const struct pmu *pmu = &pmus[below(nr_pmus)];
	struct perf_event_attr attr = random_attr(pmu);
	bool whole_cpu = (race->turn == CPU_EVENTS) != one_in(32);
	int cpu = one_in(2) ? sched_getcpu() : random_cpu(), none = -1, fd;

	if (!whole_cpu && !attr.inherit && one_in(2))
		cpu = ANY_CPU;
	fd = syscall(SYS_perf_event_open, &attr, whole_cpu ? ANY_THREAD : one_in(4) * getpid(), cpu,
		     one_in(16) ? slots[below(NR_SLOTS)].fd : -1, 0);
	if (!count(OPEN, pmu, fd >= 0))
		return;
	slot->pmu = pmu;
	if (!atomic_compare_exchange_strong(&slot->fd, &none, fd))
		close(fd);
}

static void close_event(struct slot *slot)
{
	int fd = atomic_exchange(&slot->fd, -1);

	if (fd >= 0)
		count(CLOSE, slot->pmu, !close(fd));
}

static void map(struct slot *slot)
{
	size_t page = getpagesize();

	slot->rings.fd = slot->fd;
	slot->snapshot = one_in(3);
	slot->data_size = page << below(3);
	slot->aux_size = page << below(9);
	count(MAP, slot->pmu,
	      !event_try_map(&slot->rings, slot->data_size, slot->aux_size, slot->snapshot));
}

static void unmap(struct slot *slot)
{
	if (!slot->rings.control)
		return;
	/* Whoever shares the ring can change the sizes in its control page. */
	munmap(slot->rings.aux, slot->aux_size);
	munmap(slot->rings.control, getpagesize() + slot->data_size);
	slot->rings.control = NULL;
	count(UNMAP, slot->pmu, true);
}

static void enable(struct slot *slot)
{
	count(ENABLE, slot->pmu, !ioctl(slot->fd, PERF_EVENT_IOC_ENABLE, 0));
}

static void disable(struct slot *slot)
{
	count(DISABLE, slot->pmu, !ioctl(slot->fd, PERF_EVENT_IOC_DISABLE, 0));
}

/* The tail can be anywhere, so this looks at every word for the header of a wait's record. */
static bool has_waited(const struct slot *slot)
{
	const uint64_t *words = (void *)slot->rings.control + getpagesize();

	for (size_t i = 0; i + 3 < slot->data_size / sizeof(*words); i++) {
		enum tw_mark mark = words[i + 3] >> TW_MARK_SHIFT;

		if ((uint32_t)words[i] == PERF_RECORD_AUX &&
		    (mark == TW_MARK_WAIT_READER || mark == TW_MARK_WAIT_TURN))
			return true;
	}
	return false;
}

static void read_rings(struct slot *slot)
{
	struct perf_event_mmap_page *control = slot->rings.control;
	uint64_t head = control->aux_head;
	size_t page = getpagesize();
	const uint8_t *newest = slot->rings.aux + (head - 1) % slot->aux_size / page * page;

	/* It succeeds if there is more than zeros. */
	count(slot->snapshot ? SNAPSHOT : RECORD, slot->pmu,
	      head && memcmp(newest, newest + 1, page - 1));
	/* A reader can claim any place. */
	control->aux_tail = one_in(16) ? head - below(2 * slot->aux_size) : head;
	control->data_tail = one_in(16) ? random_bits() : control->data_head;
}

/* The head moves only when the event stops, so perf stops it for a snapshot too. */
static void take_snapshot(struct slot *slot)
{
	enable(slot);
	work(100);
	disable(slot);
	read_rings(slot);
	enable(slot);
}

/* A thread that waits for itself stands still for a second, so after a success this is rare. */
static bool should_fall_behind(const struct slot *slot)
{
	return !strcmp(slot->pmu->name, "cs_etm") && race->turn == TASK_EVENTS &&
	       one_in(race->tallies[WAIT][slot->pmu - pmus].succeeded ? 32 : 2);
}

static void fall_behind(struct slot *slot)
{
	struct perf_event_mmap_page *control = slot->rings.control;

	control->data_tail = control->data_head;
	control->aux_tail = control->aux_head - slot->aux_size / 4 * 3;
	enable(slot);
	nap();
	count(WAIT, slot->pmu, has_waited(slot));
}

static void use_rings(struct slot *slot)
{
	pthread_mutex_lock(&slot->lock);
	if (!slot->rings.control)
		map(slot);
	else if (one_in(8))
		unmap(slot);
	else if (slot->snapshot)
		take_snapshot(slot);
	else if (should_fall_behind(slot))
		fall_behind(slot);
	else
		read_rings(slot);
	pthread_mutex_unlock(&slot->lock);
}

static const char *random_filter(void)
{
	const char *file = one_in(8) ? "" : text("@%s", own_path());
	unsigned int address = 4 * below(MIB / 4);

	if (one_in(3))
		return text("%s %#x%s", one_in(2) ? "start" : "stop", address, file);
	return text("filter %#x/%#lx%s", address, random_bits() >> below(64), file);
}

static void filter(struct slot *slot)
{
	const char *filters = one_in(2) ? code_filter() : random_filter();

	while (one_in(2))
		filters = text("%s,%s", filters, random_filter());
	count(FILTER, slot->pmu, !ioctl(slot->fd, PERF_EVENT_IOC_SET_FILTER, filters));
}

/* Few pairs of events can share a ring. */
static void redirect(struct slot *slot)
{
	for (const struct slot *other = slots; other < slots + NR_SLOTS; other++)
		ioctl(slot->fd, PERF_EVENT_IOC_SET_OUTPUT, other->fd);
}

/* The perf core stops and starts the event for these. */
static void adjust(struct slot *slot)
{
	uint64_t period = 1ULL << below(40);

	if (one_in(2))
		ioctl(slot->fd, PERF_EVENT_IOC_PERIOD, &period);
	else
		ioctl(slot->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, one_in(4));
}

static void run(struct slot *slot)
{
	work(1 << below(15));
}

static void fork_child(struct slot *slot)
{
	pid_t child = fork();

	/* Tracing must never be the reason. */
	expect(child >= 0);
	if (!child) {
		run(slot);
		_exit(0);
	}
	count(FORK, slot->pmu, true);
	if (one_in(2))
		waitpid(child, NULL, 0);
}

static void move(struct slot *slot)
{
	cpu_set_t set = cpus;

	if (one_in(2)) {
		CPU_ZERO(&set);
		CPU_SET(random_cpu(), &set);
	}
	/* The CPU may be offline. */
	sched_setaffinity(0, sizeof(set), &set);
}

/* Some are here more than once, so that an event often lives to record. */
static void (*const steps[])(struct slot *slot) = {
	use_rings, use_rings, use_rings, use_rings,  use_rings, use_rings,   enable,
	enable,	   enable,    run,	 run,	     run,	run,	     disable,
	filter,	   redirect,  adjust,	 fork_child, move,	close_event,
};

static void step_aside(void)
{
	for (struct slot *slot = slots; slot < slots + NR_SLOTS; slot++) {
		close_event(slot);
		pthread_mutex_lock(&slot->lock);
		unmap(slot);
		pthread_mutex_unlock(&slot->lock);
	}
}

static void *take_steps(void *seed)
{
	seed_with((uintptr_t)seed);
	for (enum turn last = race->turn;;) {
		struct slot *slot = &slots[below(NR_SLOTS)];
		enum turn turn = race->turn;

		if (turn != last || turn > CPU_EVENTS)
			step_aside();
		last = turn;
		if (turn > CPU_EVENTS)
			sleep_up_to(400);
		/* Most events have a rival, and refusals would take all the time. */
		if (slot->fd < 0 && !one_in(16))
			continue;
		if (slot->fd < 0)
			open_event(slot);
		else
			steps[below(ARRAY_SIZE(steps))](slot);
		if (one_in(8))
			sleep_up_to(10);
	}
	return NULL;
}

void recorder(void)
{
	pthread_t other;

	for (struct slot *slot = slots; slot < slots + NR_SLOTS; slot++)
		slot->fd = -1;
	if (one_in(4))
		become_user(NOBODY);
	expect(!pthread_create(&other, NULL, take_steps, (void *)random_bits()));
	take_steps((void *)random_bits());
}
