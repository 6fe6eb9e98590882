// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/tracewell/coresight.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hash.h"
#include "live/catch/rings.h"
#include "live/pack/maps.h"
#include "live/pack/unit.h"
#include "live/sysfs.h"

#define DEFAULT_SIZE MIB(4)
#define TASKS_SIZE   KIB(128)
#define NOWHERE	     4 /* an address at which no code runs, until the function is found */
#define MOST_SCANS   16 /* of a process that keeps starting threads */
#define PARANOID     "/proc/sys/kernel/perf_event_paranoid"

/* Why rings_try() gave up. */
struct failure {
	int error, cpu;
	enum role role;
	bool in_mmap;
};

static struct perf_event_attr attr_for(const struct rings *rings, enum role role)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.sample_period = 1,
		.inherit = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.exclude_guest = true,
		.write_backward = role != ROLE_TASKS,
	};

	if (role <= ROLE_TASKS) {
		attr.sample_type = WRITER_SAMPLE_TYPE;
		attr.sample_id_all = true;
		attr.disabled = role == ROLE_TRACE || rings->from_exec;
		attr.enable_on_exec = rings->from_exec;
	} else {
		attr.sample_type = PERF_SAMPLE_AUX;
		attr.aux_sample_size = sizeof(u64);
	}
	switch (role) {
	case ROLE_TRACE:
		attr.type = rings->pmu_type;
		attr.config = rings->options;
		attr.config1 = BIT(TW_BIT1_TRIGGER) | (rings->holds ? BIT(TW_BIT1_HOLD) : 0) |
			       rings->limit << TW_CONFIG1_LIMIT_SHIFT;
		attr.context_switch = rings->has_switches;
		break;
	case ROLE_TASKS:
		attr.config = PERF_COUNT_SW_DUMMY;
		attr.mmap = true;
		attr.mmap2 = true;
		attr.comm = true;
		attr.comm_exec = true;
		attr.task = true;
		break;
	case ROLE_FAULTS:
		attr.config = PERF_COUNT_SW_PAGE_FAULTS;
		break;
	default:
		attr.type = PERF_TYPE_BREAKPOINT;
		attr.bp_type = HW_BREAKPOINT_X;
		attr.bp_addr = role == ROLE_ENTRY ? NOWHERE : 0;
		attr.bp_len = HW_BREAKPOINT_LEN_4;
	}
	return attr;
}

static int event_open(const struct perf_event_attr *attr, int tid, int cpu, int leader)
{
	return (int)syscall(SYS_perf_event_open, attr, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

/* Before Linux 5.12, the records of maps can only name a file's inode. */
static int event_open_with_build_ids(const struct perf_event_attr *attr, int tid, int cpu)
{
	union {
		struct perf_event_attr attr;
		u64 words[sizeof(*attr) / sizeof(u64)];
	} asked = { *attr };
	int fd;

	asked.words[offsetof(struct perf_event_attr, read_format) / sizeof(u64) + 1] |=
		ATTR_BUILD_ID;
	fd = event_open(&asked.attr, tid, cpu, -1);
	return fd < 0 && errno == EINVAL ? event_open(attr, tid, cpu, -1) : fd;
}

static bool events_control(const struct rings *rings, enum role role, unsigned long request,
			   const void *argument)
{
	bool ok = true;

	vec_for_each(fd, &rings->events[role])
		ok &= !ioctl(*fd, request, argument);
	return ok;
}

/* The kernel overwrites a ring that was mapped read-only. */
static bool ring_map(struct mapped_ring *ring, int fd, size_t size, bool is_overwritten)
{
	void *page = mmap(NULL, getpagesize() + size, PROT_READ | (is_overwritten ? 0 : PROT_WRITE),
			  MAP_SHARED, fd, 0);

	if (page != MAP_FAILED)
		*ring = (struct mapped_ring){ dup(fd), page, size };
	return page != MAP_FAILED;
}

static void ring_unmap(struct mapped_ring *ring)
{
	if (ring->page) {
		munmap(ring->page, getpagesize() + ring->size);
		close(ring->fd);
	}
	ring->page = NULL;
}

/* An event of our own holds the ring, so that it never reports a hang-up. */
static bool ring_create(struct mapped_ring *ring, int cpu, size_t size, bool is_overwritten)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = true,
		.exclude_kernel = true,
		.write_backward = is_overwritten,
		.watermark = true,
		.wakeup_watermark = !is_overwritten,
	};
	int fd = event_open(&attr, 0, cpu, -1);
	bool ok = fd >= 0 && ring_map(ring, fd, size, is_overwritten);

	if (fd >= 0)
		close(fd);
	return ok;
}

/* A piece of trace can be as short as its records, so those get as much room. */
static bool rings_map_cpu(const struct rings *rings, struct cpu_rings *cpu, int fd)
{
	size_t offset = getpagesize() + rings->size;
	void *trace;

	if (!ring_create(&cpu->tasks, cpu->unit.cpu, TASKS_SIZE, false) ||
	    !ring_create(&cpu->samples, cpu->unit.cpu, getpagesize(), true) ||
	    !ring_map(&cpu->history, fd, rings->size, true) ||
	    mprotect(cpu->history.page, offset, PROT_READ | PROT_WRITE))
		return false;
	cpu->history.page->aux_offset = offset;
	cpu->history.page->aux_size = rings->size;
	trace = mmap(NULL, rings->size, PROT_READ, MAP_SHARED, fd, (off_t)offset);
	cpu->trace = trace == MAP_FAILED ? NULL : trace;
	return cpu->trace;
}

static struct failure rings_add_events(struct rings *rings, struct cpu_rings *cpu, int tid)
{
	enum role last = rings->watches_function ? ROLE_FAULTS : ROLE_TASKS;
	int leader = -1;

	for (enum role role = ROLE_TRACE; role <= last; role++) {
		const struct perf_event_attr attr = attr_for(rings, role);
		const struct mapped_ring *ring = role == ROLE_TRACE ? &cpu->history :
						 role == ROLE_TASKS ? &cpu->tasks :
								      &cpu->samples;
		int fd = role == ROLE_TASKS ? event_open_with_build_ids(&attr, tid, cpu->unit.cpu) :
					      event_open(&attr, tid, cpu->unit.cpu, leader);

		if (fd < 0)
			return (struct failure){ errno, cpu->unit.cpu, role };
		*vec_push(&rings->events[role]) = fd;
		leader = role == ROLE_TRACE ? fd : leader;
		if (ring->page ? ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) :
				 !rings_map_cpu(rings, cpu, fd))
			return (struct failure){ errno, cpu->unit.cpu, role, true };
	}
	return (struct failure){};
}

static bool thread_may_run_on(int tid, int cpu)
{
	cpu_set_t set[MAX_CPUS / CPU_SETSIZE];

	return sched_getaffinity(tid, sizeof(set), set) || CPU_ISSET_S(cpu, sizeof(set), set);
}

/* A thread that @is_new may have inherited the events, and then the driver refuses more. */
static struct failure rings_add_thread(struct rings *rings, int tid, bool is_new)
{
	vec_for_each(cpu, &rings->cpus) {
		struct failure failure = rings_add_events(rings, cpu, tid);

		if (!failure.error || failure.error == ESRCH || (failure.error == EBUSY && is_new))
			continue;
		if (failure.role != ROLE_TRACE || failure.in_mmap ||
		    thread_may_run_on(tid, failure.cpu))
			return failure;
	}
	return (struct failure){};
}

static struct failure rings_try(struct rings *rings, int pid)
{
	struct failure failure = {};
	struct hash known = {};
	size_t before = SIZE_MAX;

	for (int scan = 0; scan < MOST_SCANS && known.len != before && !failure.error; scan++) {
		scoped_paths threads = files_matching("/proc/%d/task/[0-9]*", pid);

		before = known.len;
		for (size_t i = 0; i < threads.len && !failure.error; i++) {
			u64 tid = strtoull(lbasename(threads.at[i]), NULL, 10);

			if (hash_find(&known, &tid, sizeof(tid)))
				continue;
			hash_insert(&known, &tid, sizeof(tid), sizeof(tid));
			failure = rings_add_thread(rings, (int)tid, scan);
		}
	}
	hash_free(&known);
	if (!failure.error && !rings->events[ROLE_TRACE].len)
		failure.error = ESRCH;
	return failure;
}

static bool explain_denial(int pid)
{
	int fd = open_dummy_event(0, -1, false);

	if (fd < 0)
		return complain(
			"tracing needs CAP_PERFMON, or kernel.perf_event_paranoid at 2 or less; it is %lld",
			file_number(0, PARANOID));
	close(fd);
	return complain(
		"process %d is another user's, or not dumpable; tracing it needs CAP_PERFMON or CAP_SYS_PTRACE",
		pid);
}

/* Returns false. */
static bool explain_failure(const struct rings *rings, int pid, struct failure failure)
{
	if (failure.in_mmap && failure.error == EPERM)
		return complain(
			"rings of %" PRIu64
			" KiB are more than you may lock; lower -m, or raise ulimit -l or kernel.perf_event_mlock_kb",
			rings->size / KIB(1));
	if (failure.error == EACCES || failure.error == EPERM)
		return explain_denial(pid);
	if (failure.error == ESRCH)
		return complain("process %d has exited", pid);
	if (failure.error == EMFILE)
		return complain("each thread takes %d files on each CPU; raise ulimit -Hn",
				NR_ROLES);
	if (failure.role > ROLE_TASKS && failure.error == ENOSPC)
		return complain(
			"--function needs two free hardware breakpoints; end any debugger of the program");
	if (failure.role > ROLE_TASKS)
		return complain("cannot set a hardware breakpoint: %s", strerror(failure.error));
	return complain(
		"cannot trace on CPU %d: %s; dmesg has the cause, and tracewell doctor may help",
		failure.cpu, strerror(failure.error));
}

static bool rings_read_pmu(struct rings *rings)
{
	scoped_string context = file_first_line(ETM_PMU "/format/contextid");
	struct cpus online = file_cpus(CPU_DEVICES "/online");
	u64 type;

	if (!bus_read_number(&type, ETM_PMU "/type"))
		return false;
	rings->pmu_type = type;
	rings->options = BIT(TW_BIT_TIMESTAMP);
	rings->options |= BIT(context && strstr(context, "15") ? TW_BIT_CONTEXTID2 :
								 TW_BIT_CONTEXTID1);
	/* There the driver hides the IDs of threads. */
	rings->has_switches = pack_is_in_pid_namespace();
	cpus_for_each(cpu, &online)
		vec_push(&rings->cpus)->unit = (struct trace_unit){
			.cpu = cpu, .config = unit_config_for(rings->options)
		};
	return true;
}

bool rings_open(struct rings *rings, int pid)
{
	bool may_shrink = !rings->size;
	struct failure failure;
	struct rlimit files;
	int first;

	if (!rings_read_pmu(rings))
		return false;
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	for (rings->size = rings->size ?: DEFAULT_SIZE;; rings->size /= 2) {
		failure = rings_try(rings, pid);
		if (!failure.error)
			break;
		rings_close(rings);
		if (!failure.in_mmap || !may_shrink || rings->size == SMALLEST_RING)
			return explain_failure(rings, pid, failure);
	}
	vec_for_each(cpu, &rings->cpus)
		if (cpu->trace && !unit_read_registers(&cpu->unit))
			return false;
	first = *rings->events[ROLE_TRACE].at;
	if (fcntl(first, F_SETOWN, getpid()) || fcntl(first, F_SETFL, O_ASYNC))
		return complain("cannot ask for SIGIO: %s", strerror(errno));
	return true;
}

void rings_start(const struct rings *rings)
{
	events_control(rings, ROLE_TRACE, PERF_EVENT_IOC_ENABLE, NULL);
}

void rings_stop(const struct rings *rings)
{
	events_control(rings, ROLE_TRACE, PERF_EVENT_IOC_DISABLE, NULL);
}

void rings_close(struct rings *rings)
{
	vec_for_each(cpu, &rings->cpus) {
		if (cpu->trace)
			munmap((void *)cpu->trace, rings->size);
		cpu->trace = NULL;
		ring_unmap(&cpu->history);
		ring_unmap(&cpu->tasks);
		ring_unmap(&cpu->samples);
	}
	for (int role = NR_ROLES; role--; rings->events[role].len = 0)
		vec_for_each(fd, &rings->events[role])
			close(*fd);
}

bool rings_watch(const struct rings *rings, u64 address, bool steps)
{
	struct perf_event_attr attr = attr_for(rings, ROLE_ENTRY);

	attr.bp_addr = address;
	events_control(rings, ROLE_FOLLOWER,
		       steps || rings->limit ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
		       NULL);
	return events_control(rings, ROLE_ENTRY, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr) ||
	       complain("cannot move the hardware breakpoint: %s", strerror(errno));
}

void rings_hold_at_new_code(const struct rings *rings, bool hold)
{
	events_control(rings, ROLE_FAULTS, hold ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
		       NULL);
}

u64 rings_trigger(const struct rings *rings)
{
	u64 count;

	return read(*rings->events[ROLE_TRACE].at, &count, sizeof(count)) > 0 ? count : 0;
}

void rings_resume(const struct rings *rings)
{
	ioctl(*rings->events[ROLE_TRACE].at, PERF_EVENT_IOC_RESET, 0);
}
