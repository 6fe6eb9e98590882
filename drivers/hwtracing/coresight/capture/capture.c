// SPDX-License-Identifier: GPL-2.0
/*
 * Capture without perf. A capture on a sink begins with its first source, and is finished when the
 * last one stops or when somebody opens the sink's file.
 */
#include <asm/virt.h>
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/reboot.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "capture.h"

DEFINE_MUTEX(tw_capture_mutex);

static enum cpuhp_state tw_capture_hotplug_state __ro_after_init;

/* The source whose path is enabled on each CPU, or NULL. */
static DEFINE_PER_CPU(struct tw_capture *, tw_capture_on_cpu);

static const struct tw_owner tw_capture_owner = { .exclusive = true, .name = "sysfs" };

/* The argument and the results of a call to a source's CPU. */
struct tw_capture_call {
	struct tw_capture *source;
	struct tw_conflict conflict;
	struct tw_buffer *buffer;
	int err;
};

static void tw_capture_release(struct device *dev, void *data)
{
	struct tw_capture *capture = data;

	if (!capture->device->component.sink)
		return;
	kfree(capture->sink.running);
	kfree(capture->sink.finished);
	kvfree(capture->sink.trace);
}

struct tw_capture *tw_capture_alloc(struct tw_device *device)
{
	struct tw_capture *capture = devres_alloc(tw_capture_release, sizeof(*capture), GFP_KERNEL);

	if (capture) {
		capture->device = device;
		devres_add(&device->dev, capture);
	}
	return capture;
}

struct tw_capture *tw_capture_of(const struct tw_device *device)
{
	return devres_find((struct device *)&device->dev, tw_capture_release, NULL, NULL);
}

void tw_capture_free(struct tw_device *device)
{
	guard(mutex)(&tw_capture_mutex);
	devres_release(&device->dev, tw_capture_release, NULL, NULL);
}

static struct tw_capture *tw_capture_sink_of(const struct tw_capture *source)
{
	return tw_capture_of(tw_path_sink(source->source.path));
}

static int tw_capture_start_source(struct tw_capture *source)
{
	int err;

	source->source.config.in_guest = source->source.in_guest;
	err = tw_path_start_source(source->source.path, &source->source.config);
	source->source.tracing = !err;
	return err;
}

/* One that did not start again after deep idle has lost power, and must not be touched. */
static void tw_capture_stop_source(struct tw_capture *source)
{
	if (source->source.tracing)
		tw_path_stop_source(source->source.path, &source->source.config);
	source->source.tracing = false;
}

void tw_capture_idle(bool entering)
{
	struct tw_capture *source = __this_cpu_read(tw_capture_on_cpu);

	if (!source)
		return;
	if (entering) {
		tw_capture_stop_source(source);
		tw_path_sleep(source->source.path);
		return;
	}
	tw_path_wake(source->source.path);
	if (tw_capture_start_source(source))
		WRITE_ONCE(source->source.path->session->failed, true);
}

void tw_capture_guest(bool entering)
{
	struct tw_capture *source = __this_cpu_read(tw_capture_on_cpu);

	if (!source || source->source.in_guest == entering ||
	    !tw_path_needs_guest_restart(source->source.path, &source->source.config))
		return;
	source->source.in_guest = entering;
	tw_capture_stop_source(source);
	if ((!entering || tw_guest_is_traced_near(&source->source.config)) &&
	    tw_capture_start_source(source))
		WRITE_ONCE(source->source.path->session->failed, true);
}

static void tw_capture_stop_here(void *arg)
{
	struct tw_capture_call *call = arg;
	struct tw_path *path = call->source->source.path;

	tw_capture_stop_source(call->source);
	raw_spin_lock(&tw_path_sink(path)->run_lock);
	call->buffer = tw_path_disable(path);
	raw_spin_unlock(&tw_path_sink(path)->run_lock);
	__this_cpu_write(tw_capture_on_cpu, NULL);
}

static void tw_capture_start_here(void *arg)
{
	struct tw_capture_call *call = arg;
	struct tw_path *path = call->source->source.path;

	raw_spin_lock(&tw_path_sink(path)->run_lock);
	call->err = tw_path_enable(path, &(struct tw_target){}, &call->conflict);
	raw_spin_unlock(&tw_path_sink(path)->run_lock);
	if (call->err)
		return;
	__this_cpu_write(tw_capture_on_cpu, call->source);
	call->source->source.in_guest = false;
	call->err = tw_capture_start_source(call->source);
	if (!call->err)
		return;
	tw_capture_stop_here(call);
	if (call->buffer)
		tw_buffer_emptied(call->buffer);
}

static int tw_capture_start(struct tw_capture *source)
{
	const struct tw_path *path = source->source.path;
	struct tw_capture_ids *ids = tw_capture_sink_of(source)->sink.running;
	struct tw_capture_call call = { .source = source };
	int err = smp_call_function_single(tw_path_cpu(path), tw_capture_start_here, &call, true) ?:
			  call.err;

	if (err == -EBUSY)
		tw_log("sysfs capture refused: %s carries trace to another sink; enable one of the two",
		       call.conflict.device);
	if (err)
		return err;
	ids->by_id[path->trace_id].used = true;
	ids->by_id[path->trace_id].cpu = tw_path_cpu(path);
	ids->by_id[path->trace_id].options = source->source.config.options;
	return 0;
}

static void tw_capture_finish(struct tw_capture *sink, struct tw_session *session,
			      struct tw_buffer *buffer)
{
	size_t older = min(buffer->length, buffer->size - buffer->start);

	memcpy(sink->sink.trace, buffer->data + buffer->start, older);
	memcpy(sink->sink.trace + older, buffer->data, buffer->length - older);
	sink->sink.length = buffer->length;
	sink->sink.whole = !buffer->wrapped && !session->failed;
	session->failed = false;
	swap(sink->sink.finished, sink->sink.running);
	memset(sink->sink.running, 0, sizeof(*sink->sink.running));

	tw_session_count_trace(session, buffer->length);
	if (!sink->sink.whole)
		tw_session_count_hole(session, 0);
	tw_buffer_emptied(buffer);
}

static void tw_capture_stop(struct tw_capture *source)
{
	struct tw_capture_call call = { .source = source };

	smp_call_function_single(tw_path_cpu(source->source.path), tw_capture_stop_here, &call,
				 true);
	if (call.buffer)
		tw_capture_finish(tw_capture_sink_of(source), source->source.path->session,
				  call.buffer);
}

/* Finds all memory before the capture, so that finishing it cannot fail. */
static int tw_capture_reserve(struct tw_capture *sink, struct tw_session *session)
{
	void *trace;
	int err;

	if (!list_empty(&sink->sink.sources))
		return 0;
	err = tw_session_reserve(session, sink->sink.buffer_size, 1);
	if (err || sink->sink.size >= session->buffers[0]->size)
		return err;
	trace = kvrealloc_from(sink->sink.trace, sink->sink.size, session->buffers[0]->size,
			       GFP_KERNEL);
	if (!trace)
		return -ENOMEM;
	sink->sink.trace = trace;
	sink->sink.size = session->buffers[0]->size;
	return 0;
}

static unsigned int tw_capture_rank_chosen(const struct tw_device *sink, const void *arg)
{
	const struct tw_capture *capture = tw_capture_of(sink);

	return capture && capture->sink.chosen;
}

/* A capture cannot ask for options, so it has those that help a decoder, where the source can. */
static const char *tw_capture_choose_options(const struct tw_component *source,
					     struct tw_config *config)
{
	const unsigned int wanted[] = {
		TW_BIT_TIMESTAMP,
		is_kernel_in_hyp_mode() ? TW_BIT_CONTEXTID2 : TW_BIT_CONTEXTID1,
	};

	config->options = 0;
	for (unsigned int i = 0; i < 1 + IS_ENABLED(CONFIG_PID_IN_CONTEXTIDR); i++) {
		config->options |= BIT(wanted[i]);
		if (source->source->check(source->priv, config))
			config->options &= ~BIT(wanted[i]);
	}
	return source->source->check(source->priv, config);
}

static int tw_capture_create_path(struct tw_capture *source)
{
	const struct tw_component *component = &source->device->component;
	const char *name = tw_name(source->device), *cause;
	struct tw_config *config = &source->source.config;
	struct tw_conflict conflict;
	struct tw_path *path;
	int err;

	config->guest = source->source.guests ? config->host : (struct tw_levels){};
	if (tw_guest_drop_if_ambiguous(config) ||
	    (source->source.guests && !is_kernel_in_hyp_mode()))
		cause = "could not tell guests from the host; that needs a kernel at EL2 (VHE), and user only with kernel and no address_range";
	else
		cause = tw_capture_choose_options(component, config);
	if (cause) {
		tw_log("sysfs capture refused: %s %s", name, cause);
		return -EINVAL;
	}

	guard(mutex)(&tw_mutex);
	path = tw_path_create(source->device, tw_capture_rank_chosen, NULL, &tw_capture_owner,
			      &conflict);
	err = PTR_ERR_OR_ZERO(path);
	if (!err)
		source->source.path = path;
	else if (err == -ENXIO)
		tw_log("sysfs capture refused: %s reaches no enabled sink; write 1 to an enable_sink",
		       name);
	else if (err == -EBUSY)
		tw_log("sysfs capture refused: %s is held by the perf recording of %s; end it first",
		       conflict.device, conflict.holder);
	else if (err == -ENOSPC || err == -EAGAIN)
		tw_log("sysfs capture refused: %s has no trace ID left for %s, as one capture holds at most %d CPUs; finish it first",
		       conflict.device, name, TW_NR_IDS);
	return err == -EAGAIN ? -ENOSPC : err;
}

static void tw_capture_put_path(struct tw_capture *source)
{
	guard(mutex)(&tw_mutex);
	list_del_init(&source->source.node);
	tw_path_put(source->source.path);
	source->source.path = NULL;
	tw_guest_unwatch();
}

int tw_capture_enable(struct tw_capture *source)
{
	int err;

	if (source->source.path)
		return 0;
	err = tw_capture_create_path(source);
	if (err)
		return err;
	tw_guest_watch_again();
	err = tw_capture_reserve(tw_capture_sink_of(source), source->source.path->session) ?:
		      tw_capture_start(source);
	if (err)
		tw_capture_put_path(source);
	else
		list_add_tail(&source->source.node, &tw_capture_sink_of(source)->sink.sources);
	return err;
}

void tw_capture_disable(struct tw_capture *source)
{
	if (!source->source.path)
		return;
	tw_capture_stop(source);
	tw_capture_put_path(source);
}

/* Finishes a running capture and begins the next, so that the sink's file has the newest trace. */
int tw_capture_refresh(struct tw_capture *sink)
{
	struct tw_capture *source, *next;

	scoped_guard(mutex, &tw_mutex) {
		if (sink->device->pins && !sink->device->exclusive)
			return -EBUSY;
	}
	list_for_each_entry(source, &sink->sink.sources, source.node)
		tw_capture_stop(source);
	list_for_each_entry_safe(source, next, &sink->sink.sources, source.node)
		if (tw_capture_start(source))
			tw_capture_put_path(source);
	return 0;
}

/* The capture that runs on a CPU, or NULL. */
static struct tw_capture *tw_capture_running_on(unsigned int cpu)
{
	struct tw_capture *source;

	guard(mutex)(&tw_mutex);
	source = tw_graph_source(cpu) ? tw_capture_of(tw_graph_source(cpu)) : NULL;
	return source && source->source.path ? source : NULL;
}

static bool tw_capture_end_on(unsigned int cpu)
{
	struct tw_capture *source;

	guard(mutex)(&tw_capture_mutex);
	source = tw_capture_running_on(cpu);
	if (source)
		tw_capture_disable(source);
	return source;
}

void tw_capture_suspend(void)
{
	unsigned int cpu;

	guard(cpus_read_lock)();
	guard(mutex)(&tw_capture_mutex);
	for_each_online_cpu(cpu) {
		struct tw_capture *source = tw_capture_running_on(cpu);

		if (source)
			tw_capture_stop(source);
	}
}

/* The new capture lacks what came before the suspend, so it is not whole. */
void tw_capture_resume(void)
{
	unsigned int cpu;

	guard(cpus_read_lock)();
	guard(mutex)(&tw_capture_mutex);
	for_each_possible_cpu(cpu) {
		struct tw_capture *source = tw_capture_running_on(cpu);

		if (!source)
			continue;
		WRITE_ONCE(source->source.path->session->failed, true);
		if (!tw_capture_start(source))
			continue;
		tw_capture_put_path(source);
		tw_log("sysfs capture ended on CPU %u, where it did not start after a suspend; enable it again",
		       cpu);
	}
}

/*
 * Only its own CPU can stop a source, so that must happen while the CPU is still there. A suspend
 * has stopped it already, and brings the CPU back.
 */
static int tw_capture_cpu_leaving(unsigned int cpu)
{
	if (!cpuhp_tasks_frozen && tw_capture_end_on(cpu))
		tw_log("sysfs capture ended on CPU %u, which goes offline; enable it again later",
		       cpu);
	return 0;
}

/* An ETR must not write into the next kernel's memory. The perf core stops its own events. */
static int tw_capture_rebooting(struct notifier_block *block, unsigned long action, void *unused)
{
	unsigned int cpu;

	guard(cpus_read_lock)();
	for_each_online_cpu(cpu)
		tw_capture_end_on(cpu);
	return NOTIFY_OK;
}

static struct notifier_block tw_capture_reboot_notifier = { .notifier_call = tw_capture_rebooting };

int __init tw_capture_init(void)
{
	int state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "tracewell/capture:online", NULL,
					      tw_capture_cpu_leaving);

	if (state < 0)
		return state;
	tw_capture_hotplug_state = state;
	register_reboot_notifier(&tw_capture_reboot_notifier);
	return 0;
}

void tw_capture_exit(void)
{
	unregister_reboot_notifier(&tw_capture_reboot_notifier);
	cpuhp_remove_state_nocalls(tw_capture_hotplug_state);
}
