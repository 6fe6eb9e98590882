// SPDX-License-Identifier: GPL-2.0
/*
 * The flight recorder, which traces the kernel on every CPU into memory that outlasts a reset.
 *
 *   IDLE --start--> RUNNING --oops or panic--> SAVING --> HOLDING --dismiss--> IDLE
 *     ^---stop--------'                                     ^---- a crash of an earlier boot
 *
 * The description in that memory is complete before the trace starts, since a watchdog gives no notice.
 * Whatever would outdate it stops the recorder, which then starts afresh: a new module or device, or
 * another client's need of the devices.
 *
 * A panic stops the other CPUs and enters kdump before it calls any notifier, and by then it has filled
 * the rings with its wait for the console. So the trace stops as its first line is stored, while the
 * other CPUs can still be called. The notifiers serve kernels that have no tracepoints.
 */
#include <asm/arch_timer.h>
#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/elf.h>
#include <linux/kdebug.h>
#include <linux/panic_notifier.h>
#include <linux/reboot.h>
#include <linux/sched/clock.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/tracewell/tracepoint.h>
#include <linux/utsname.h>

#include "../core/guest.h"
#include "crash-modules.h"
#include "crash-rings.h"
#include "recorder.h"
#include "source.h"

/* Devices come in bursts, and a sink that fails must not keep the recorder busy. */
#define SETTLING_TIME (HZ / 2)

/* A panic itself waits as long for the other CPUs. */
#define ANSWER_TIME_US USEC_PER_SEC

/* Memory with no cache is slow to read, and a watchdog may be running. */
#define MAX_CHECKED SZ_16M

#define BUILD_ID_KEY "BUILD-ID="

enum tw_recorder_state {
	TW_RECORDER_IDLE,
	TW_RECORDER_RUNNING,
	TW_RECORDER_SAVING,
	TW_RECORDER_HOLDING,
};

/**
 * struct tw_recorder_cpu - the recorder's part on one CPU
 * @run: its source, which has a path if it takes part
 * @sink: where that leads
 * @entry: its place in the description
 * @started: it has been started, and not stopped since
 * @call: asks it to halt
 * @answered: it has halted, and noted the next three
 * @pid: the process that it ran then
 * @tid: the thread
 * @comm: its name
 */
struct tw_recorder_cpu {
	struct tw_source_run run;
	struct tw_crash_sink *sink;
	struct tw_crash_source *entry;
	bool started;
	call_single_data_t call;
	bool answered;
	pid_t pid, tid;
	char comm[TASK_COMM_LEN];
};

/**
 * struct tw_recorder - the flight recorder, which tw_mutex guards
 * @state: an &enum tw_recorder_state. A crash changes it with no lock, and while it is SAVING, the CPU
 *	that crashed owns @crash, @sinks and @cpus.
 * @memory: what is set aside
 * @found: what that held when the module loaded, until it is dismissed
 * @settings: the user's
 * @suspended: the system is suspending, or shutting down
 * @outdated: there are new devices
 * @online: the CPUs that can be called
 * @crash: the description, of which @memory has a copy
 * @sinks: one for each ring of @crash
 * @cpus: by number; NULL unless the recorder has paths
 * @work: starts what is not running
 * @hotplug_state: of its callbacks
 * @console: the tracepoint, if it is attached
 */
static struct tw_recorder {
	atomic_t state;
	struct tw_crash_memory memory;
	enum tw_crash_found found;
	struct tw_recorder_settings settings;
	bool suspended;
	bool outdated;
	cpumask_t online;
	struct tw_crash *crash;
	struct tw_crash_sink *sinks;
	struct tw_recorder_cpu *cpus;
	struct delayed_work work;
	enum cpuhp_state hotplug_state;
	struct tracepoint *console;
} tw_recorder;

static const struct tw_owner tw_recorder_owner = { .exclusive = true,
						   .yields = true,
						   .key = 1,
						   .name = "the flight recorder" };

/* The first CPU from @cpu on that takes part, or NULL. */
static struct tw_recorder_cpu *tw_recorder_next(struct tw_recorder_cpu *cpu)
{
	for (; cpu < tw_recorder.cpus + nr_cpu_ids; cpu++)
		if (cpu->run.path)
			return cpu;
	return NULL;
}

#define for_each_recorder_cpu(cpu)                                                  \
	for (struct tw_recorder_cpu *cpu = tw_recorder_next(tw_recorder.cpus); cpu; \
	     cpu = tw_recorder_next(cpu + 1))

static bool tw_recorder_is(enum tw_recorder_state state)
{
	return atomic_read_acquire(&tw_recorder.state) == state;
}

/* A crash */

static void tw_recorder_halt_here(void *arg)
{
	struct tw_recorder_cpu *cpu = arg;
	struct tw_buffer *buffer = NULL;

	tw_run_halt(&cpu->run);
	if (tw_run_here() == &cpu->run)
		buffer = tw_path_halt_sink(cpu->run.path);
	if (buffer) {
		/* Pairs with tw_crash_sink_save(). */
		smp_store_release(&cpu->sink->stopped, buffer);
	}
	cpu->pid = task_tgid_nr(current);
	cpu->tid = task_pid_nr(current);
	memcpy(cpu->comm, current->comm, sizeof(cpu->comm) - 1);
	/* Pairs with tw_recorder_has_answered(). */
	smp_store_release(&cpu->answered, true);
}

static bool tw_recorder_has_answered(const struct tw_recorder_cpu *cpu)
{
	/* Pairs with tw_recorder_halt_here(). */
	return smp_load_acquire(&cpu->answered);
}

/* The first CPU to reach a shared sink stops it, so one that hangs cannot overwrite the others' trace. */
static void tw_recorder_halt_all(void)
{
	struct tw_recorder_cpu *own = &tw_recorder.cpus[raw_smp_processor_id()];
	unsigned int waited_us = 0;

	tw_recorder_halt_here(own);
	for_each_recorder_cpu(cpu)
		if (cpu != own && cpu_online(cpu->entry->cpu))
			smp_call_function_single_async(cpu->entry->cpu, &cpu->call);
	for_each_recorder_cpu(cpu)
		for (; waited_us < ANSWER_TIME_US && cpu_online(cpu->entry->cpu) &&
		       !tw_recorder_has_answered(cpu);
		     waited_us += 10)
			udelay(10);
}

/* The recorder's part on this CPU, if its path is enabled. It lasts while interrupts are off. */
static struct tw_recorder_cpu *tw_recorder_here(void)
{
	struct tw_source_run *run = tw_run_here();

	return run && run->path->session->owner.yields ?
		       container_of(run, struct tw_recorder_cpu, run) :
		       NULL;
}

/* A CPU that crashes too takes no calls. Nor may it reset the machine before the trace is saved. */
static void tw_recorder_follow_saver(void)
{
	struct tw_recorder_cpu *cpu = tw_recorder_here();

	if (!cpu || cpu->run.halted)
		return;
	tw_recorder_halt_here(cpu);
	for (unsigned int waited_us = 0;
	     waited_us < 2 * ANSWER_TIME_US && tw_recorder_is(TW_RECORDER_SAVING); waited_us += 10)
		udelay(10);
}

/* It runs in any context, and must not print. */
static void tw_recorder_save(const char *message, size_t length)
{
	struct tw_crash *crash;

	guard(irqsave)();
	if (atomic_cmpxchg(&tw_recorder.state, TW_RECORDER_RUNNING, TW_RECORDER_SAVING) !=
	    TW_RECORDER_RUNNING) {
		tw_recorder_follow_saver();
		return;
	}
	tw_recorder_halt_all();
	crash = tw_recorder.crash;
	for_each_recorder_cpu(cpu) {
		if (!tw_recorder_has_answered(cpu))
			continue;
		cpu->entry->pid = cpu->pid;
		cpu->entry->tid = cpu->tid;
		memcpy(cpu->entry->comm, cpu->comm, sizeof(cpu->entry->comm));
	}
	for (unsigned int i = 0; i < crash->nr_rings; i++)
		tw_crash_sink_save(&tw_recorder.sinks[i]);
	memcpy(crash->message, message, min(length, sizeof(crash->message) - 1));
	crash->cpu = raw_smp_processor_id();
	crash->state = TW_CRASH_STOPPED;
	tw_crash_memory_publish(&tw_recorder.memory, crash);
	for (unsigned int i = 0; i < crash->nr_rings; i++)
		tw_crash_sink_checksum(&tw_recorder.sinks[i], MAX_CHECKED / crash->nr_rings);
	tw_crash_memory_publish(&tw_recorder.memory, crash);
	atomic_set_release(&tw_recorder.state, TW_RECORDER_HOLDING);
}

static void tw_recorder_on_console(void *unused, const char *text, size_t length)
{
	if (unlikely(oops_in_progress))
		tw_recorder_save(text, length);
}

static int tw_recorder_on_die(struct notifier_block *block, unsigned long action, void *arg)
{
	const struct die_args *args = arg;

	if (action == DIE_OOPS)
		tw_recorder_save(args->str, strlen(args->str));
	return NOTIFY_DONE;
}

static int tw_recorder_on_panic(struct notifier_block *block, unsigned long action, void *message)
{
	tw_recorder_save(message, strlen(message));
	return NOTIFY_DONE;
}

/* Starting and stopping */

/* After an oops the system goes on, and must leave the recorder alone until its trace is saved. */
static void tw_recorder_wait_saved(void)
{
	while (tw_recorder_is(TW_RECORDER_SAVING))
		msleep(20);
}

static void tw_recorder_publish_idle(void)
{
	tw_crash_memory_publish(&tw_recorder.memory,
				&(struct tw_crash){ .length = sizeof(struct tw_crash) });
}

static void tw_recorder_note_stopped(struct tw_recorder_cpu *cpu, struct tw_buffer *buffer)
{
	WRITE_ONCE(cpu->started, false);
	if (!buffer)
		return;
	tw_buffer_emptied(buffer);
	/* Pairs with tw_crash_sink_save(). */
	smp_store_release(&cpu->sink->stopped, buffer);
}

static void tw_recorder_stop_cpu(struct tw_recorder_cpu *cpu)
{
	tw_recorder_wait_saved();
	tw_recorder_note_stopped(cpu, tw_run_stop(&cpu->run));
}

static void tw_recorder_start_cpu(struct tw_recorder_cpu *cpu)
{
	struct tw_conflict conflict;
	int err;

	if (READ_ONCE(cpu->started) || !cpumask_test_cpu(cpu->entry->cpu, &tw_recorder.online) ||
	    !tw_recorder_is(TW_RECORDER_RUNNING))
		return;
	if (READ_ONCE(cpu->sink->stopped))
		tw_crash_sink_clear(cpu->sink);
	WRITE_ONCE(cpu->started, true);
	err = tw_run_start(&cpu->run, tw_crash_sink_window(cpu->sink), &conflict);
	if (!err)
		return;
	WRITE_ONCE(cpu->started, false);
	tw_log("the flight recorder leaves out CPU %u: its path does not open (%pe)",
	       cpu->entry->cpu, ERR_PTR(err));
}

static void tw_recorder_stop(void)
{
	struct tw_recorder *recorder = &tw_recorder;

	if (!recorder->cpus)
		return;
	if (atomic_cmpxchg(&recorder->state, TW_RECORDER_RUNNING, TW_RECORDER_IDLE) ==
	    TW_RECORDER_RUNNING)
		tw_recorder_publish_idle();
	tw_recorder_wait_saved();
	for_each_recorder_cpu(cpu)
		tw_recorder_stop_cpu(cpu);
	for (unsigned int i = 0; recorder->crash && i < recorder->crash->nr_rings; i++)
		tw_crash_sink_exit(&recorder->sinks[i]);
	for_each_recorder_cpu(cpu)
		tw_path_put(cpu->run.path);
	kvfree(recorder->crash);
	kvfree(recorder->sinks);
	kvfree(recorder->cpus);
	recorder->crash = NULL;
	recorder->sinks = NULL;
	recorder->cpus = NULL;
}

/* Nothing empties the recorder's sinks, so one that does not wrap would keep only the oldest trace. */
static unsigned int tw_recorder_rank(const struct tw_device *sink, const void *arg)
{
	return tw_sink_has(sink, TW_SINK_STOPS_WHEN_FULL) ? 0 : tw_rank_default(sink, arg);
}

/* If @source reaches no sink at all, that sink's module may be yet to come. */
static void tw_recorder_explain_no_sink(struct tw_device *source)
{
	const struct tw_device *sink = tw_graph_search(source, tw_rank_default, NULL);

	if (sink)
		tw_log("the flight recorder leaves out CPU %u: %s stops when it is full, and so cannot keep the newest trace",
		       source->component.cpu, tw_name(sink));
}

/*
 * The next boot decodes with its own copy of the kernel, whose static keys may differ. With every
 * branch's target in the trace, such a difference cannot go unnoticed.
 */
static bool tw_recorder_add_path(struct tw_recorder_cpu *cpu, struct tw_device *source)
{
	const struct tw_recorder_settings *settings = &tw_recorder.settings;
	struct tw_conflict conflict;
	struct tw_path *path;
	const char *cause;

	cpu->run.config = (struct tw_config){ .host = settings->host, .started = true };
	cause = tw_run_configure(&cpu->run.config, source, settings->guests,
				 BIT(TW_BIT_BRANCH_BROADCAST));
	if (cause) {
		tw_log("the flight recorder leaves out CPU %u: %s %s", source->component.cpu,
		       tw_name(source), cause);
		return false;
	}
	path = tw_path_create(source, tw_recorder_rank, NULL, &tw_recorder_owner, &conflict);
	if (path == ERR_PTR(-ENXIO))
		tw_recorder_explain_no_sink(source);
	else if (IS_ERR(path) && path != ERR_PTR(-ENODEV))
		tw_log("the flight recorder leaves out CPU %u: it gets no path or trace ID (%pe)",
		       source->component.cpu, path);
	if (IS_ERR(path))
		return false;
	cpu->run.path = path;
	INIT_CSD(&cpu->call, tw_recorder_halt_here, cpu);
	return true;
}

/* The kernel does not export its build ID, but it is in the note for kdump. */
static void tw_recorder_describe_kernel(struct tw_crash *crash)
{
	const struct elf_note *note = vmcoreinfo_note_or_null();
	const char *id = note ? strnstr((const char *)(note + 1) + ALIGN(note->n_namesz, 4),
					BUILD_ID_KEY, note->n_descsz) :
				NULL;

	if (id) {
		id += strlen(BUILD_ID_KEY);
		memcpy(crash->build_id, id, min(strcspn(id, "\n"), sizeof(crash->build_id) - 1));
	}
	strscpy(crash->release, init_utsname()->release);
	strscpy(crash->build, init_utsname()->version);
	crash->anchor = (u64)TW_CRASH_ANCHOR;
	crash->frequency = arch_timer_get_cntfrq();
	guard(irqsave)();
	crash->counter = arch_timer_read_counter();
	crash->nanoseconds = sched_clock();
}

/* Lists the sources, and each sink that they reach. */
static void tw_recorder_describe_paths(struct tw_crash *crash)
{
	struct tw_crash_source *entry = (void *)(crash + 1);
	struct tw_crash_ring *rings = (void *)(entry + crash->nr_sources);
	struct tw_crash_sink *sinks = tw_recorder.sinks;

	for_each_recorder_cpu(cpu) {
		const struct tw_path *path = cpu->run.path;
		const struct tw_component *source = &tw_path_source(path)->component;
		unsigned int ring = 0;

		while (ring < crash->nr_rings && sinks[ring].session != path->session)
			ring++;
		crash->nr_rings = max(crash->nr_rings, ring + 1);
		sinks[ring] = (struct tw_crash_sink){ path->session, &rings[ring] };
		*entry = (struct tw_crash_source){ source->cpu, ring, path->trace_id,
						   cpu->run.config.options };
		source->source->identify(source->priv, &entry->id);
		cpu->sink = &sinks[ring];
		cpu->entry = entry++;
	}
	crash->length = (void *)(rings + crash->nr_rings) - (void *)crash;
}

/* The modules get up to a quarter of the memory, and the sinks equal shares of the rest. */
static int tw_recorder_lay_out(struct tw_crash *crash)
{
	const struct tw_crash_memory *memory = &tw_recorder.memory;
	size_t offset = ALIGN(crash->length, __alignof__(struct tw_crash_module)), share;

	if (PAGE_ALIGN(offset + memory->size / 4) + crash->nr_rings * PAGE_SIZE > memory->size)
		return -ENOSPC;
	crash->modules_offset = offset;
	crash->modules_size = tw_crash_modules_save(memory->data + offset, memory->size / 4);
	offset = PAGE_ALIGN(offset + crash->modules_size);
	share = round_down((memory->size - offset) / crash->nr_rings, PAGE_SIZE);
	for (unsigned int i = 0; i < crash->nr_rings; i++) {
		struct tw_crash_sink *sink = &tw_recorder.sinks[i];
		int err;

		*sink->ring = (struct tw_crash_ring){ offset + i * share, share };
		err = tw_crash_sink_init(sink, memory);
		if (err)
			return err;
		tw_crash_sink_clear(sink);
	}
	return 0;
}

/* Returns -ENXIO if no CPU has a path. On any failure, the caller stops the recorder. */
static int tw_recorder_prepare(void)
{
	const size_t each = sizeof(struct tw_crash_source) + sizeof(struct tw_crash_ring);
	struct tw_recorder *recorder = &tw_recorder;
	unsigned int number, count = 0;

	recorder->cpus = kvcalloc(nr_cpu_ids, sizeof(*recorder->cpus), GFP_KERNEL);
	if (!recorder->cpus)
		return -ENOMEM;
	for_each_possible_cpu(number)
		if (tw_graph_source(number) && tw_graph_source(number)->component.source->identify)
			count += tw_recorder_add_path(&recorder->cpus[number],
						      tw_graph_source(number));
	if (!count)
		return -ENXIO;
	recorder->sinks = kvcalloc(count, sizeof(*recorder->sinks), GFP_KERNEL);
	recorder->crash = kvzalloc(sizeof(struct tw_crash) + count * each, GFP_KERNEL);
	if (!recorder->sinks || !recorder->crash)
		return -ENOMEM;
	recorder->crash->nr_sources = count;
	tw_recorder_describe_kernel(recorder->crash);
	tw_recorder_describe_paths(recorder->crash);
	return tw_recorder_lay_out(recorder->crash);
}

static void tw_recorder_start(void)
{
	int err = tw_recorder_prepare();

	if (err == -ENOSPC)
		tw_log("the flight recorder has too little memory for its sinks; set more aside");
	else if (err && err != -ENXIO)
		tw_log("the flight recorder cannot start (%pe); turn it off and on to try again",
		       ERR_PTR(err));
	if (err) {
		tw_recorder_stop();
		return;
	}
	tw_recorder.crash->state = TW_CRASH_RUNNING;
	tw_crash_memory_publish(&tw_recorder.memory, tw_recorder.crash);
	atomic_set_release(&tw_recorder.state, TW_RECORDER_RUNNING);
	for_each_recorder_cpu(cpu)
		tw_recorder_start_cpu(cpu);
}

/* Stops the recorder, and starts it afresh if it should run. */
static void tw_recorder_restart(void)
{
	lockdep_assert_held(&tw_mutex);
	tw_recorder.outdated = false;
	tw_recorder_stop();
	if (tw_recorder.settings.on && !tw_recorder.suspended && !tw_path_in_demand() &&
	    tw_recorder_is(TW_RECORDER_IDLE))
		tw_recorder_start();
}

/* The hotplug lock lets the drivers of a CPU that is coming online finish with it first. */
static void tw_recorder_work(struct work_struct *work)
{
	guard(cpus_read_lock)();
	guard(mutex)(&tw_mutex);
	if (tw_recorder.outdated)
		tw_recorder_restart();
	else if (tw_recorder.cpus)
		for_each_recorder_cpu(cpu)
			tw_recorder_start_cpu(cpu);
}

static void tw_recorder_settle(void)
{
	flush_delayed_work(&tw_recorder.work);
}

static bool tw_recorder_is_running(void)
{
	return tw_recorder_is(TW_RECORDER_RUNNING);
}

static const struct tw_module_listener tw_recorder_listener = { tw_recorder_restart,
								tw_recorder_settle,
								tw_recorder_is_running };

/* What the user asks */

const struct tw_crash_memory *tw_recorder_memory(void)
{
	return tw_recorder.memory.data ? &tw_recorder.memory : NULL;
}

void tw_recorder_apply(const struct tw_recorder_settings *settings)
{
	const struct tw_recorder_settings *old = &tw_recorder.settings;

	if (settings->on && !tw_guest_watch())
		tw_log("the flight recorder may record guests as the host, since KVM cannot be followed; build the kernel with CONFIG_TRACEPOINTS");
	guard(mutex)(&tw_mutex);
	if (old->on)
		tw_guest_unwatch();
	tw_recorder.settings = *settings;
	tw_recorder_restart();
}

const char *tw_recorder_activity(void)
{
	guard(mutex)(&tw_mutex);
	if (tw_recorder_is_running()) {
		for_each_recorder_cpu(cpu)
			if (READ_ONCE(cpu->started))
				return "recording";
		return "failed";
	}
	if (!tw_recorder.settings.on)
		return "off";
	if (!tw_recorder_is(TW_RECORDER_IDLE))
		return "holding";
	return tw_path_in_demand() ? "yielding" : "failed";
}

enum tw_crash_found tw_recorder_found(void)
{
	return tw_recorder_is(TW_RECORDER_HOLDING) ? TW_FOUND_CRASH : READ_ONCE(tw_recorder.found);
}

void tw_recorder_dismiss(void)
{
	guard(mutex)(&tw_mutex);
	WRITE_ONCE(tw_recorder.found, TW_FOUND_NONE);
	if (!tw_recorder_is(TW_RECORDER_HOLDING))
		return;
	tw_recorder_stop();
	atomic_set(&tw_recorder.state, TW_RECORDER_IDLE);
	tw_recorder_publish_idle();
	tw_recorder_restart();
}

/* What the kernel tells */

static int tw_recorder_add_device(struct tw_device *device)
{
	guard(mutex)(&tw_mutex);
	tw_recorder.outdated = true;
	if (tw_recorder.settings.on)
		mod_delayed_work(system_unbound_wq, &tw_recorder.work, SETTLING_TIME);
	return 0;
}

static void tw_recorder_set_suspended(bool suspended)
{
	guard(mutex)(&tw_mutex);
	tw_recorder.suspended = suspended;
	tw_recorder_restart();
}

static void tw_recorder_suspend(void)
{
	tw_recorder_set_suspended(true);
}

static void tw_recorder_resume(void)
{
	tw_recorder_set_suspended(false);
}

/* A sink that runs in a circle interrupts only at a fault. Its driver resets it when this returns. */
static bool tw_recorder_interrupt(struct tw_device *sink)
{
	struct tw_recorder_cpu *cpu = tw_recorder_here();

	if (!cpu || tw_path_sink(cpu->run.path) != sink)
		return false;
	tw_recorder_note_stopped(cpu, tw_run_stop_here());
	queue_delayed_work(system_unbound_wq, &tw_recorder.work, SETTLING_TIME);
	return false;
}

/* Capture's client passes idle and guests on to every run. */
const struct tw_client tw_recorder_client = {
	.add = tw_recorder_add_device,
	.suspend = tw_recorder_suspend,
	.resume = tw_recorder_resume,
	.interrupt = tw_recorder_interrupt,
};

static int tw_recorder_cpu_online(unsigned int number)
{
	guard(mutex)(&tw_mutex);
	cpumask_set_cpu(number, &tw_recorder.online);
	if (tw_recorder.cpus)
		mod_delayed_work(system_unbound_wq, &tw_recorder.work, 0);
	return 0;
}

static int tw_recorder_cpu_leaving(unsigned int number)
{
	guard(mutex)(&tw_mutex);
	cpumask_clear_cpu(number, &tw_recorder.online);
	if (tw_recorder.cpus && tw_recorder.cpus[number].run.path)
		tw_recorder_stop_cpu(&tw_recorder.cpus[number]);
	return 0;
}

static int tw_recorder_on_reboot(struct notifier_block *block, unsigned long action, void *unused)
{
	tw_recorder_suspend();
	return NOTIFY_OK;
}

static struct notifier_block tw_recorder_on[] = {
	{ .notifier_call = tw_recorder_on_panic, .priority = INT_MAX },
	{ .notifier_call = tw_recorder_on_die, .priority = INT_MAX },
	{ .notifier_call = tw_recorder_on_reboot },
};

/* The tracepoint is on in every boot that has the memory, so that each patches printk() alike. */
static void tw_recorder_listen(void)
{
	struct tracepoint *console = tw_tracepoint_find("console");

	if (IS_ENABLED(CONFIG_TRACEPOINTS) && console &&
	    !tracepoint_probe_register(console, tw_recorder_on_console, NULL))
		tw_recorder.console = console;
	atomic_notifier_chain_register(&panic_notifier_list, &tw_recorder_on[0]);
	register_die_notifier(&tw_recorder_on[1]);
	register_reboot_notifier(&tw_recorder_on[2]);
	tw_path_notify_demand(tw_recorder_restart);
}

static void tw_recorder_stop_listening(void)
{
	tw_path_notify_demand(NULL);
	unregister_reboot_notifier(&tw_recorder_on[2]);
	unregister_die_notifier(&tw_recorder_on[1]);
	atomic_notifier_chain_unregister(&panic_notifier_list, &tw_recorder_on[0]);
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && tw_recorder.console)
		tracepoint_probe_unregister(tw_recorder.console, tw_recorder_on_console, NULL);
	tracepoint_synchronize_unregister();
}

int __init tw_recorder_init(void)
{
	struct tw_recorder *recorder = &tw_recorder;
	int err = tw_crash_memory_map(&recorder->memory);

	if (err)
		return err == -ENOENT ? 0 : err;
	INIT_DELAYED_WORK(&recorder->work, tw_recorder_work);
	err = tw_crash_modules_init(&tw_recorder_listener);
	if (err)
		goto unmap;
	err = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "tracewell/recorder:online",
				tw_recorder_cpu_online, tw_recorder_cpu_leaving);
	if (err < 0)
		goto exit_modules;
	recorder->hotplug_state = err;
	recorder->found = tw_crash_memory_examine(&recorder->memory);
	if (recorder->found == TW_FOUND_CRASH)
		atomic_set(&recorder->state, TW_RECORDER_HOLDING);
	else
		tw_recorder_publish_idle();
	tw_recorder_listen();
	return 0;

exit_modules:
	tw_crash_modules_exit();
unmap:
	tw_crash_memory_unmap(&recorder->memory);
	return err;
}

void tw_recorder_exit(void)
{
	if (!tw_recorder_memory())
		return;
	tw_recorder_apply(&(struct tw_recorder_settings){});
	tw_recorder_stop_listening();
	cpuhp_remove_state_nocalls(tw_recorder.hotplug_state);
	tw_crash_modules_exit();
	cancel_delayed_work_sync(&tw_recorder.work);
	tw_crash_memory_unmap(&tw_recorder.memory);
}
