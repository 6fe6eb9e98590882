// SPDX-License-Identifier: GPL-2.0
/*
 * Capture without perf. A capture on a sink begins with its first source, and is finished when the
 * last one stops or when somebody opens the sink's file.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/reboot.h>
#include <linux/slab.h>

#include "capture.h"

DEFINE_MUTEX(tw_capture_mutex);

static enum cpuhp_state tw_capture_hotplug_state __ro_after_init;

static const struct tw_owner tw_capture_owner = { .exclusive = true, .name = "sysfs" };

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
	return tw_capture_of(tw_path_sink(source->source.run.path));
}

static int tw_capture_start(struct tw_capture *source)
{
	const struct tw_path *path = source->source.run.path;
	struct tw_capture_ids *ids = tw_capture_sink_of(source)->sink.running;
	struct tw_conflict conflict;
	int err = tw_run_start(&source->source.run, NULL, &conflict);

	if (err == -EBUSY)
		tw_log("sysfs capture refused: %s carries trace to another sink; enable one of the two",
		       conflict.device);
	if (err)
		return err;
	ids->by_id[path->trace_id].used = true;
	ids->by_id[path->trace_id].cpu = tw_path_cpu(path);
	ids->by_id[path->trace_id].options = source->source.run.config.options;
	return 0;
}

static void tw_capture_finish(struct tw_capture *sink, struct tw_session *session,
			      struct tw_buffer *buffer)
{
	size_t older = min(buffer->length, buffer->size - buffer->start);

	memcpy(sink->sink.trace, buffer->data + buffer->start, older);
	memcpy(sink->sink.trace + older, buffer->data, buffer->length - older);
	sink->sink.length = buffer->length;
	sink->sink.whole = !buffer->wrapped && !buffer->filled && !session->failed;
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
	struct tw_buffer *buffer = tw_run_stop(&source->source.run);

	if (buffer)
		tw_capture_finish(tw_capture_sink_of(source), source->source.run.path->session,
				  buffer);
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
	trace = kvmalloc(session->buffers[0]->size, GFP_KERNEL);
	if (!trace)
		return -ENOMEM;
	if (sink->sink.length)
		memcpy(trace, sink->sink.trace, sink->sink.length);
	kvfree(sink->sink.trace);
	sink->sink.trace = trace;
	sink->sink.size = session->buffers[0]->size;
	return 0;
}

static unsigned int tw_capture_rank_chosen(const struct tw_device *sink, const void *arg)
{
	const struct tw_capture *capture = tw_capture_of(sink);

	return capture && capture->sink.chosen;
}

static void tw_capture_refuse_unreachable(struct tw_device *source)
{
	char why[TW_EXPLANATION_SIZE];

	tw_graph_explain(source, NULL, why, sizeof(why));
	tw_log("sysfs capture refused: %s reaches no enabled sink%s; write 1 to an enable_sink",
	       tw_name(source), why);
}

static int tw_capture_create_path(struct tw_capture *source)
{
	const char *name = tw_name(source->device);
	const char *cause = tw_run_configure(&source->source.run.config, source->device,
					     source->source.guests, 0);
	struct tw_conflict conflict;
	struct tw_path *path;
	int err;

	if (cause) {
		tw_log("sysfs capture refused: %s %s", name, cause);
		return -EINVAL;
	}

	guard(mutex)(&tw_mutex);
	path = tw_path_create(source->device, tw_capture_rank_chosen, NULL, &tw_capture_owner,
			      &conflict);
	err = PTR_ERR_OR_ZERO(path);
	if (err == -ENXIO)
		tw_capture_refuse_unreachable(source->device);
	else if (!err)
		source->source.run.path = path;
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
	tw_path_put(source->source.run.path);
	source->source.run.path = NULL;
	tw_guest_unwatch();
}

int tw_capture_enable(struct tw_capture *source)
{
	int err;

	if (source->source.run.path)
		return 0;
	err = tw_capture_create_path(source);
	if (err)
		return err;
	tw_guest_watch_again();
	err = tw_capture_reserve(tw_capture_sink_of(source), source->source.run.path->session) ?:
		      tw_capture_start(source);
	if (err)
		tw_capture_put_path(source);
	else
		list_add_tail(&source->source.node, &tw_capture_sink_of(source)->sink.sources);
	return err;
}

void tw_capture_disable(struct tw_capture *source)
{
	if (!source->source.run.path)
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
	return source && source->source.run.path ? source : NULL;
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
		WRITE_ONCE(source->source.run.path->session->failed, true);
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
