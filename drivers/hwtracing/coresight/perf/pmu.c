// SPDX-License-Identifier: GPL-2.0
/*
 * The cs_etm PMU: opening and closing its events. What can be refused is refused when an event is
 * opened, with the cause in the log.
 */
#include <kunit/visibility.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/tracewell/contextidr.h>

#include "../core/guest.h"
#include "../core/trace-id.h"
#include "attr.h"
#include "aux.h"
#include "cpu.h"
#include "folder.h"
#include "pmu.h"
#include "task-exit.h"
#include "trigger.h"
#include "wait.h"

/* How long an event waits for a sink to deliver the trace of the IDs that it needs. */
#define ID_WAIT_MS    20
#define ID_WAIT_TRIES 50

/* The open events, guarded by tw_mutex. */
static LIST_HEAD(tw_events);

__printf(3, 4) static int tw_event_refuse(const struct tw_event *tw, int err, const char *format,
					  ...)
{
	struct va_format cause = { .fmt = format };
	va_list args;

	va_start(args, format);
	cause.va = &args;
	tw_log("perf event of %s refused: %pV", tw->name, &cause);
	va_end(args);
	return err;
}

static const struct tw_event *tw_event_find_on_cpu(int cpu)
{
	const struct tw_event *old;

	list_for_each_entry(old, &tw_events, node)
		if (old->opened->cpu == cpu &&
		    READ_ONCE(old->opened->attach_state) & PERF_ATTACH_CONTEXT)
			return old;
	return NULL;
}

/* A task's events include those that it inherited. */
static const struct tw_event *tw_event_find_on_task(const struct perf_event *new)
{
	const struct tw_event *found = NULL;
	struct perf_event_context *context;
	struct perf_event *old;

	rcu_read_lock();
	context = perf_task_context(new->hw.target);
	if (context)
		list_for_each_entry_rcu(old, &context->event_list, event_entry)
			if (old->pmu == new->pmu &&
			    (old->cpu == new->cpu || old->cpu < 0 || new->cpu < 0))
				found = to_tw_event(old);
	rcu_read_unlock();
	return found;
}

/* The perf core would refuse these too, but without a word. */
static int tw_event_check_exclusive(const struct tw_event *tw)
{
	const struct tw_event *other = list_first_entry_or_null(&tw_events, struct tw_event, node);
	bool of_task = tw->opened->hw.target;

	/* All open events are of one kind. */
	if (other && !!other->opened->hw.target != of_task)
		return tw_event_refuse(
			tw, -EBUSY,
			"%s records %s, and the two kinds cannot mix; end it or record likewise",
			other->name, of_task ? "whole CPUs" : "tasks");
	other = of_task ? tw_event_find_on_task(tw->opened) : tw_event_find_on_cpu(tw->opened->cpu);
	if (other)
		return tw_event_refuse(tw, -EBUSY,
				       "%s already holds the ETM for that %s; end it first",
				       other->name, of_task ? "task" : "CPU");
	return 0;
}

/* Returns @named if the CPU reaches it, or with no @named the CPU's default sink; or NULL. */
static struct tw_device *tw_event_find_sink(unsigned int cpu, struct tw_device *named)
{
	struct tw_device *source = tw_graph_source(cpu);

	return source ? tw_graph_search(source, named ? tw_rank_only : tw_rank_default, named) :
			NULL;
}

static const struct cpumask *tw_event_cpus(const struct perf_event *event)
{
	return event->cpu < 0 ? &event->hw.target->cpus_mask : cpumask_of(event->cpu);
}

/* Of the event's CPUs that have an ETM, the first whose trace ends at a block with no driver. */
static int tw_event_stranded_cpu(const struct perf_event *event)
{
	char why[TW_EXPLANATION_SIZE];
	unsigned int cpu;

	for_each_cpu_and(cpu, tw_event_cpus(event), cpu_possible_mask) {
		if (!tw_graph_source(cpu) || tw_event_find_sink(cpu, NULL))
			continue;
		tw_graph_explain(tw_graph_source(cpu), NULL, why, sizeof(why));
		if (*why)
			return cpu;
	}
	return -1;
}

static struct tw_device *tw_event_first_source(const struct perf_event *event)
{
	unsigned int cpu;

	for_each_cpu_and(cpu, tw_event_cpus(event), cpu_possible_mask)
		if (tw_graph_source(cpu))
			return tw_graph_source(cpu);
	return NULL;
}

/*
 * For @cpu, or a task, with no path. perf opens one on every CPU, and gives up if any fails. So a CPU whose ETM
 * is dead is accepted while others work, and marks a hole whenever its event runs.
 */
static int tw_event_check_pathless(const struct tw_event *tw, int cpu, struct tw_device *sink)
{
	struct tw_device *source = cpu < 0 ? tw_event_first_source(tw->opened) :
					     tw_graph_source(cpu);
	const char *name = sink ? tw_name(sink) : "sink";
	char cause[80], why[TW_EXPLANATION_SIZE] = "";
	cpumask_var_t usable;
	unsigned int other;
	int err;

	if (!zalloc_cpumask_var(&usable, GFP_KERNEL))
		return -ENOMEM;
	for_each_possible_cpu(other)
		if (tw_event_find_sink(other, sink))
			cpumask_set_cpu(other, usable);

	if (cpu < 0)
		snprintf(cause, sizeof(cause), "the task's CPUs reach no %s", name);
	else if (source)
		snprintf(cause, sizeof(cause), "CPU %d reaches no %s", cpu, name);
	else
		snprintf(cause, sizeof(cause), "CPU %d has no ETM", cpu);
	if (source)
		tw_graph_explain(source, sink, why, sizeof(why));

	if (cpumask_empty(usable))
		err = tw_event_refuse(tw, -ENXIO,
				      "%s%s; load the modules of every source, link and sink",
				      cause, why);
	else if (cpu >= 0 && !source)
		err = 0;
	else
		err = tw_event_refuse(tw, -ENXIO,
				      "%s%s; use -C %*pbl, or taskset with --per-thread", cause,
				      why, cpumask_pr_args(usable));
	free_cpumask_var(usable);
	return err;
}

static void tw_event_fill_slot(struct tw_event *tw, struct tw_path *path)
{
	/* Filters come later, and can change what is traced of guests. */
	struct tw_config filtered = tw->config;

	filtered.nr_filters = 1;
	tw_guest_drop_if_ambiguous(&filtered);
	tw->slots[tw_path_cpu(path) - tw->first_cpu].path = path;
	tw->watches_guests |= tw_path_needs_guest_restart(path, &tw->config) ||
			      tw_path_needs_guest_restart(path, &filtered);
}

/* Returns -EAGAIN only if it @may_wait, and then has asked for @sink to be emptied. */
static int tw_event_add_path(struct tw_event *tw, unsigned int cpu, struct tw_device *sink,
			     const struct tw_owner *owner, bool may_wait)
{
	struct tw_device *source = tw_graph_source(cpu);
	const char *cause = source->component.source->check(source->component.priv, &tw->config);
	struct tw_conflict conflict;
	struct tw_path *path;
	int err;

	if (cause)
		return tw_event_refuse(tw, -EINVAL, "%s %s", tw_name(source), cause);
	path = tw_path_create(source, tw_rank_only, sink, owner, &conflict);
	err = PTR_ERR_OR_ZERO(path);
	if (!err)
		tw_event_fill_slot(tw, path);
	else if (err == -EBUSY)
		tw_event_refuse(tw, err, "%s is held by %s; write 0 to its sources' enable_source",
				conflict.device, conflict.holder);
	else if (err == -EAGAIN && may_wait)
		tw_rotate_sink(sink);
	else if (err == -ENOSPC || err == -EAGAIN)
		err = tw_event_refuse(
			tw, -ENOSPC,
			"%s has no trace ID left for CPU %u, as a sink serves at most %d CPUs; choose fewer with -C, or use taskset with --per-thread",
			conflict.device, cpu, TW_NR_IDS);
	return err;
}

static void tw_event_put_paths(struct tw_event *tw)
{
	for (unsigned int i = 0; i < tw->nr_slots; i++) {
		if (tw->slots[i].path)
			tw_path_put(tw->slots[i].path);
		tw->slots[i].path = NULL;
	}
}

/* Stock perf keeps one format and one map of IDs for a per-thread recording, whatever the sink. */
static const char *tw_event_why_perf_cannot_decode(const struct tw_event *tw)
{
	DECLARE_BITMAP(seen, TW_ID_END) = {};
	bool raw = false;

	for (unsigned int i = 0; i < tw->nr_slots; i++) {
		const struct tw_path *path = tw->slots[i].path;

		if (path && tw_sink_has(tw_path_sink(path), TW_SINK_RAW))
			raw = true;
		else if (path && !TW_HAVE_HW_ID &&
			 path->trace_id != tw_id_legacy(tw_path_cpu(path)))
			return "this kernel's perf knows only the trace IDs of CPUs 0-47";
		else if (path && __test_and_set_bit(path->trace_id, seen))
			return "trace IDs repeat across sinks";
	}
	return raw && !bitmap_empty(seen, TW_ID_END) ? "only some CPUs have a TRBE" : NULL;
}

static void tw_event_warn_of_perf(const struct tw_event *tw)
{
	const char *cause = tw_event_why_perf_cannot_decode(tw);

	if (cause)
		tw_log("perf event of %s: %s, so stock perf may not decode it; use taskset or -C, or decode with tracewell",
		       tw->name, cause);
}

/* Creates all the event's paths or none. */
static int tw_event_try_paths(struct tw_event *tw, const struct tw_owner *owner, bool may_wait)
{
	const struct perf_event *event = tw->opened;
	u32 sink_id = tw_attr_sink_id(&event->attr);
	struct tw_device *named = NULL;
	unsigned int cpu, count = 0;
	int stranded, err;

	guard(mutex)(&tw_mutex);
	if (sink_id) {
		named = tw_graph_sink(sink_id);
		if (!named)
			return tw_event_refuse(
				tw, -ENODEV,
				"no sink has the ID %#x; name one in cs_etm's sinks folder with @",
				sink_id);
	}
	err = tw_event_check_exclusive(tw);
	if (err)
		return err;
	stranded = tw_event_stranded_cpu(event);
	if (stranded >= 0)
		return tw_event_check_pathless(tw, stranded, named);

	for_each_cpu(cpu, tw_event_cpus(event)) {
		struct tw_device *sink = cpu_possible(cpu) ? tw_event_find_sink(cpu, named) : NULL;

		if (!sink)
			continue;
		err = tw_event_add_path(tw, cpu, sink, owner, may_wait);
		if (err) {
			tw_event_put_paths(tw);
			return err;
		}
		count++;
	}
	err = count ? 0 : tw_event_check_pathless(tw, event->cpu, named);
	if (err)
		return err;
	tw_event_warn_of_perf(tw);
	list_add(&tw->node, &tw_events);
	return 0;
}

/*
 * A sink's only free IDs may still have trace in the sink. One rotation frees them, and that pauses
 * only the CPUs whose recording left them there.
 */
static int tw_event_create_paths(struct tw_event *tw, const struct tw_owner *owner)
{
	for (unsigned int tries = 1;; tries++) {
		bool may_wait = tries < ID_WAIT_TRIES && !fatal_signal_pending(current);
		int err = tw_event_try_paths(tw, owner, may_wait);

		if (err != -EAGAIN)
			return err;
		msleep(ID_WAIT_MS);
	}
}

/* Leaves out what the user may not see. */
static int tw_event_confine(struct tw_event *tw)
{
	struct tw_config *config = &tw->config;
	bool sees_guests = tw_any_level(config->guest);
	bool vhe = is_kernel_in_hyp_mode();
	const char *cause = NULL;
	int err = tw_confine_config(config, vhe, vhe && sees_guests && perfmon_capable(), &cause);

	if (err)
		return tw_event_refuse(tw, err, "%s", cause);
	if (cause && IS_ENABLED(CONFIG_KVM))
		tw_log("perf event of %s records only the host: %s", tw->name, cause);

	/* They would show IDs from outside the namespace. perf's switch records name the threads. */
	if (!task_is_in_init_pid_ns(current))
		config->options &= ~TW_CONTEXT_OPTIONS;
	return 0;
}

static bool tw_event_names_threads(const struct tw_event *tw)
{
	return tw->config.options & TW_CONTEXT_OPTIONS;
}

static int tw_event_join_trigger(struct tw_event *tw)
{
	struct tw_recording *recording;
	struct tw_owner owner;
	int err;

	if (!tw->opened->hw.target)
		return tw_event_refuse(tw, -EINVAL, "a trigger is for tasks; use tracewell catch");
	tw_owner_from_current(&owner);
	recording = tw_recording_get(&owner, tw_cpu_retry);
	if (!recording)
		return -ENOMEM;
	err = tw_trigger_open(tw, recording);
	tw_recording_put(recording);
	return err;
}

static int tw_event_join_recording(struct tw_event *tw, const struct tw_owner *owner)
{
	if (tw_attr_has_trigger(&tw->opened->attr))
		return tw_event_join_trigger(tw);
	if (!tw_attr_waits(tw->opened))
		return 0;
	if (!tw->opened->hw.target)
		return tw_event_refuse(tw, -EINVAL,
				       "a whole CPU cannot wait; leave out wait, or -a and -C");
	if (!TW_HAVE_GUEST_WORK && tw_any_level(tw->config.guest)) {
		/* After EINVAL, perf would try again without the modifier, and get the host. */
		if (tw_attr_insists_on_waiting(&tw->opened->attr))
			return tw_event_refuse(
				tw, -ENXIO,
				"this kernel's KVM cannot make a guest wait; leave out wait, or use the H modifier");
		tw_log("perf event of %s does not wait for perf, since this kernel's guests cannot; use the H modifier",
		       tw->name);
		return 0;
	}
	tw->recording = tw_recording_get(owner, tw_cpu_retry);
	if (!tw->recording)
		return -ENOMEM;
	if (!tw_wait_reserve(tw->recording))
		return 0;
	tw_recording_put(tw->recording);
	tw->recording = NULL;
	return -ENOMEM;
}

/* Before the event's paths go, which sleeping tasks and backlogs may know. */
static void tw_event_end_waits(struct tw_event *tw)
{
	tw_task_exit_remove_event(tw);
	tw_wait_wake_all(tw->recording);
	for (unsigned int i = 0; i < tw->nr_slots; i++)
		if (tw->slots[i].path)
			tw_cs_aux_drop_backlogs(tw->recording, tw->slots[i].path->session);
}

static void tw_event_put(struct tw_event *tw)
{
	if (tw->recording)
		tw_wait_unreserve(tw->recording);
	if (!refcount_dec_and_test(&tw->refs))
		return;
	if (tw->recording)
		tw_recording_put(tw->recording);
	kfree(tw);
}

static int tw_event_open(struct tw_event *tw)
{
	const char *cause = tw_attr_to_config(&tw->opened->attr, &tw->config);
	struct tw_owner owner;
	int err;

	tw_owner_from_current(&owner);
	owner.priv_size = sizeof(struct tw_perf_session);
	owner.init_priv = tw_rotate_init;
	strscpy(tw->name, owner.name);
	tw->pid = pid_nr(owner.process);
	if (cause)
		return tw_event_refuse(tw, -EINVAL, "%s", cause);
	err = tw_event_confine(tw);
	if (err)
		return err;
	/*
	 * All of a sink's trace goes to one AUX buffer. In a thread's own buffer, and with no context
	 * packets, the trace of another thread would pass for its own. So it is a recording by itself.
	 */
	if (tw->opened->cpu < 0 && !tw_event_names_threads(tw))
		owner.key = tw->opened->id;
	if (tw_event_names_threads(tw) && tw_contextidr_get())
		return tw_event_refuse(
			tw, -EINVAL,
			"naming threads needs CONFIG_PID_IN_CONTEXTIDR or tracepoints; use --per-thread or contextid=0");

	err = tw_event_join_recording(tw, &owner) ?: tw_event_create_paths(tw, &owner);
	if (err && tw->trigger)
		tw_trigger_close(tw);
	if (err && tw_event_names_threads(tw))
		tw_contextidr_put();
	if (!err && tw->watches_guests && !tw_guest_watch())
		tw_log("perf event of %s may record guests as the host, since KVM cannot be followed; build the kernel with CONFIG_TRACEPOINTS",
		       tw->name);
	return err;
}

static void tw_event_destroy(struct perf_event *event)
{
	struct tw_event *tw = to_tw_event(event);

	if (tw->recording)
		tw_event_end_waits(tw);
	if (tw->trigger) {
		tw_trigger_remove_event(event);
		tw_trigger_close(tw);
	}
	scoped_guard(mutex, &tw_mutex) {
		list_del(&tw->node);
		tw_event_put_paths(tw);
	}
	if (tw->watches_guests)
		tw_guest_unwatch();
	if (tw_event_names_threads(tw))
		tw_contextidr_put();
	tw_event_put(tw);
}

/* Where a fork fails, older kernels can free the opened event first. */
static void tw_event_destroy_child(struct perf_event *event)
{
	tw_event_put(to_tw_event(event));
}

/* Tracing must not make fork() fail. Without its waiter, a child may have to run on with a hole. */
static void tw_event_init_child(struct perf_event *event)
{
	struct tw_event *tw = to_tw_event(event->parent);

	event->pmu_private = tw;
	if (tw->trigger) {
		tw_trigger_add_event(event);
		event->destroy = tw_trigger_remove_event;
	}
	if (!tw->recording || tw_wait_reserve(tw->recording))
		return;
	refcount_inc(&tw->refs);
	event->destroy = tw_event_destroy_child;
}

static int tw_event_init(struct perf_event *event)
{
	unsigned int nr_slots = event->cpu < 0 ? nr_cpu_ids : 1;
	struct tw_event *tw;
	int err;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (event->parent) {
		tw_event_init_child(event);
		return 0;
	}

	tw = kzalloc(struct_size(tw, slots, nr_slots), GFP_KERNEL_ACCOUNT);
	if (!tw)
		return -ENOMEM;
	tw->nr_slots = nr_slots;
	refcount_set(&tw->refs, 1);
	tw->first_cpu = max(event->cpu, 0);
	tw->opened = event;
	err = tw_event_open(tw);
	if (err) {
		tw_event_put(tw);
		return err;
	}
	/* Trace has no samples. To keep their frequency, the core would restart it at every tick. */
	if (event->attr.freq) {
		event->attr.freq = 0;
		event->attr.sample_period = 1;
	}
	event->pmu_private = tw;
	event->destroy = tw_event_destroy;
	if (tw->recording)
		tw_task_exit_add_event(tw);
	if (tw->trigger)
		tw_trigger_add_event(event);
	return 0;
}

/* The perf core does not say which event the filters are for, so every source must take them. */
static int tw_pmu_check_filters(struct list_head *filters)
{
	struct tw_config config = { .host.user = true };
	const char *cause = tw_filters_to_config(filters, NULL, &config);
	struct tw_owner owner;
	unsigned int cpu;

	tw_owner_from_current(&owner);
	if (cause) {
		tw_log("perf filters of %s refused: %s", owner.name, cause);
		return -EOPNOTSUPP;
	}
	guard(mutex)(&tw_mutex);
	for_each_possible_cpu(cpu) {
		struct tw_device *source = tw_graph_source(cpu);

		cause = source ? source->component.source->check(source->component.priv, &config) :
				 NULL;
		if (cause) {
			tw_log("perf filters of %s refused: %s %s", owner.name, tw_name(source),
			       cause);
			return -EOPNOTSUPP;
		}
	}
	return 0;
}

/* Out of line, so that other events need no stack frame. */
static noinline int tw_pmu_add_with_trigger(struct perf_event *event, int flags)
{
	tw_trigger_schedule_in(event);
	return tw_cpu_add(event, flags);
}

static int tw_pmu_add(struct perf_event *event, int flags)
{
	if (unlikely(to_tw_event(event)->trigger))
		return tw_pmu_add_with_trigger(event, flags);
	return tw_cpu_add(event, flags);
}

/* The perf core also ends a task's events at an exec that gains rights. */
static void tw_pmu_del(struct perf_event *event, int flags)
{
	struct tw_recording *recording = to_tw_event(event)->recording;

	tw_cpu_del(event);
	if (unlikely(to_tw_event(event)->trigger))
		tw_trigger_schedule_out(event);
	if (!recording || likely(list_empty(&recording->backlogs)))
		return;
	if (current->flags & PF_EXITING || current->in_execve)
		tw_task_exit_queue(recording);
	if (current->flags & PF_EXITING)
		tw_task_exit_linger(recording);
}

/* Trace has no count, and filters are read afresh at each start. */
static void tw_pmu_nothing_to_do(struct perf_event *event)
{
}

static const struct attribute_group *tw_pmu_groups[] = {
	&tw_format_group,
	&tw_events_group,
	&tw_sinks_group,
	NULL,
};

struct pmu tw_pmu = {
	.module = THIS_MODULE,
	.capabilities = PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE | PERF_PMU_CAP_AUX_PAUSE |
			PERF_PMU_CAP_AUX_PREFER_LARGE,
	.task_ctx_nr = perf_sw_context,
	.attr_groups = tw_pmu_groups,
	.event_init = tw_event_init,
	.setup_aux = tw_cs_aux_setup,
	.free_aux = tw_aux_free,
	.add = tw_pmu_add,
	.del = tw_pmu_del,
	.start = tw_cpu_start,
	.stop = tw_cpu_stop,
	.read = tw_pmu_nothing_to_do,
	.snapshot_aux = tw_trigger_sample,
	.nr_addr_filters = TW_MAX_FILTERS,
	.addr_filters_validate = tw_pmu_check_filters,
	.addr_filters_sync = tw_pmu_nothing_to_do,
};
EXPORT_SYMBOL_IF_KUNIT(tw_pmu);

const struct tw_client tw_pmu_client = {
	.add = tw_folder_add_device,
	.remove = tw_folder_remove_device,
	.online = tw_folder_add_stand_ins,
	.suspend = tw_cpu_restart_all,
	.resume = tw_cpu_restart_all,
	.idle = tw_cpu_idle,
	.guest = tw_cpu_guest,
	.interrupt = tw_cpu_sink_interrupt,
};

int __init tw_pmu_init(void)
{
	int err;

	tw_task_exit_init();
	tw_cpu_init();
	err = perf_pmu_register(&tw_pmu, "cs_etm", -1);
	if (err)
		tw_cpu_exit();
	else
		tw_folder_init(&tw_pmu.dev->kobj);
	return err;
}

void tw_pmu_exit(void)
{
	perf_pmu_unregister(&tw_pmu);
	tw_wait_exit();
	tw_cpu_exit();
}
