// SPDX-License-Identifier: GPL-2.0
/*
 * A path: a recording's way from a source to a sink.
 *
 * Creating a path pins its devices and takes a trace ID, and touches no hardware. Enabling it holds
 * the devices for its session. A device carries the trace of one session at a time, so no recording
 * can receive another's, and all sources on a link take their IDs from one map. A path opens from the
 * sink back to the source, so that trace always has somewhere to go. It closes with a flush, so that
 * none stays behind.
 *
 * Between runs, devices stay claimed, and links with one input stay open. They are empty, so any
 * session may take them: it closes the outputs that it does not need.
 *
 * A link, or a sink with its own memory, may lie in the power domain of the CPUs that feed it. While
 * they all sleep, it forgets everything, faults on any access, and never answers a flush. Firmware
 * seldom says so. Therefore a device is touched only from a CPU whose trace can reach it, and a
 * funnel's input is open only while an awake CPU needs it.
 *
 * No wait for hardware lasts much more than a millisecond here. A sink that writes to memory and has
 * not stopped by then is late: it keeps its path and its buffer, and a work item asks it again.
 */
#include <kunit/visibility.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/pm_runtime.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/wait_bit.h>
#include <trace/events/tracewell.h>

#include "path.h"
#include "route.h"
#include "trace-id.h"
#include "turn.h"

/* Each try of a broken device waits with interrupts off, but one that was only slow is soon back. */
#define MIN_BACKOFF DIV_ROUND_UP(HZ, 100)
#define MAX_BACKOFF HZ

/* Longer than any healthy holder keeps a run lock. */
#define HALT_LOCK_WAIT_US (10 * USEC_PER_MSEC)

static LIST_HEAD(tw_paths);

/* While the system suspends, no device may be touched. Written under tw_mutex. */
static bool tw_suspended;

/* The paths of recordings that do not yield, and whom to tell of the first and the last. */
static unsigned int tw_demand;
static void (*tw_demand_changed)(void);

/* Devices */

/* Leaves a device alone for a while, which doubles if it has failed lately. */
static noinline void tw_device_back_off(struct tw_device *device)
{
	u64 now = get_jiffies_64(), end = READ_ONCE(device->backoff_end);

	if (!end || time_after64(now, end + MAX_BACKOFF))
		device->backoff = MIN_BACKOFF;
	else if (!time_before64(now, end))
		device->backoff = min_t(unsigned long, 2 * device->backoff, MAX_BACKOFF);
	WRITE_ONCE(device->backoff_end, now + device->backoff);
}

/* Passes on the result of one of the device's operations. */
static int tw_device_result(struct tw_device *device, int err)
{
	if (unlikely(err))
		tw_device_back_off(device);
	return err;
}

static bool tw_device_in_backoff(const struct tw_device *device)
{
	u64 end = READ_ONCE(device->backoff_end);

	return unlikely(end) && time_before64(get_jiffies_64(), end);
}

/* For a device that carries no trace. It may have lost power since its last run. */
static int tw_device_claim(struct tw_device *device)
{
	const struct tw_component *component = &device->component;
	int err;

	if (!component->io || (device->claimed && tw_claim_intact(component->io)))
		return 0;
	device->open = (struct tw_ports){};
	device->helping = false;
	if (component->forget)
		component->forget(component->priv);
	tw_unlock(component->io);
	err = tw_claim(component->io);
	if (err)
		tw_lock(component->io);
	device->claimed = !err;
	return tw_device_result(device, err);
}

static noinline int tw_device_conflict(const struct tw_device *device, struct tw_conflict *conflict)
{
	strscpy(conflict->device, tw_name(device));
	strscpy(conflict->holder,
		atomic_read(&device->holds) ? device->holder->owner.name : "another recording");
	return -EBUSY;
}

static int tw_device_hold(struct tw_device *device, struct tw_session *session, bool takes_turns,
			  struct tw_conflict *conflict)
{
	int err = 0;

	if (tw_device_in_backoff(device))
		return -EIO;
	raw_spin_lock(&device->hold_lock);
	if ((atomic_read_acquire(&device->holds) && device->holder != session) ||
	    (unlikely(device->request.ticket) && takes_turns &&
	     tw_turn_is_anothers(device, session))) {
		err = tw_device_conflict(device, conflict);
	} else {
		device->holder = session;
		atomic_inc(&device->holds);
	}
	raw_spin_unlock(&device->hold_lock);
	return err;
}

/* Links */

static int tw_link_route(struct tw_device *link, struct tw_ports ports)
{
	int err = 0;

	if (ports.inputs != link->open.inputs || ports.outputs != link->open.outputs)
		err = link->component.link->route(link->component.priv, ports.inputs,
						  ports.outputs);
	if (!err)
		link->open = ports;
	return tw_device_result(link, err);
}

/* A link that fails to close counts as closed. */
static int tw_link_close_unneeded(struct tw_device *link)
{
	int err = tw_link_route(link, link->needed);

	link->open = link->needed;
	return err;
}

static u32 tw_link_input(const struct tw_device *link, const struct tw_connection *in)
{
	return BIT(link->component.inputs_stay_open ? 0 : in->remote_port);
}

static int tw_path_join_link(struct tw_path *path, unsigned int hop)
{
	struct tw_connection *in = path->hops[hop - 1].out, *out = path->hops[hop].out;
	struct tw_device *link = path->hops[hop].device;
	struct tw_ports needed = link->needed;
	int err;

	if (!link->component.link)
		return 0;
	err = needed.inputs ? 0 : tw_device_claim(link);
	if (err)
		return err;
	needed.inputs |= tw_link_input(link, in);
	needed.outputs |= BIT(out->port);
	err = tw_link_route(link, needed);
	if (err)
		return err;
	link->needed = needed;
	in->arriving++;
	out->leaving++;
	return 0;
}

static void tw_path_leave_links(struct tw_path *path, unsigned int first, bool close_all)
{
	for (unsigned int hop = first; hop < path->length - 1; hop++) {
		struct tw_connection *in = path->hops[hop - 1].out, *out = path->hops[hop].out;
		struct tw_device *link = path->hops[hop].device;

		if (!link->component.link)
			continue;
		if (!--in->arriving && (!link->component.inputs_stay_open || out->leaving == 1))
			link->needed.inputs &= ~tw_link_input(link, in);
		if (!--out->leaving)
			link->needed.outputs &= ~BIT(out->port);
		if ((close_all || link->component.nr_inputs > 1) && tw_link_close_unneeded(link))
			WRITE_ONCE(path->session->failed, true);
	}
}

/* A trace port runs again after each loss of power. */
static int tw_path_stop_ports(const struct tw_path *path)
{
	int err = 0;

	for (unsigned int hop = path->length; !err && hop < path->nr_hops; hop++) {
		struct tw_device *port = path->hops[hop].device;

		if (port->component.stop_port)
			err = tw_device_result(port,
					       port->component.stop_port(port->component.priv));
	}
	return err;
}

/* Sinks */

/*
 * A buffer that is in use and not kept is a short copy, on a CPU that waits for nothing. A client with
 * one buffer empties it before it enables any path again. Returns NULL if the client keeps them all.
 */
static struct tw_buffer *tw_sink_free_buffer(const struct tw_session *session)
{
	for (;;) {
		bool all_kept = true;

		for (unsigned int i = 0; i < TW_NR_BUFFERS && session->buffers[i]; i++) {
			if (!tw_buffer_in_use(session->buffers[i]))
				return session->buffers[i];
			all_kept &= READ_ONCE(session->buffers[i]->kept);
		}
		if (all_kept)
			return NULL;
		cpu_relax();
	}
}

static int tw_sink_enable_helper(struct tw_device *sink, struct tw_device *helper)
{
	int err = tw_device_claim(helper);

	if (err || (helper->helping && helper->component.io))
		return err;
	/* A sink that was left running must not see its addresses change their meaning. */
	if (sink->component.sink->reset)
		err = tw_device_result(sink, sink->component.sink->reset(sink->component.priv));
	if (!err)
		err = tw_device_result(helper,
				       helper->component.helper->enable(helper->component.priv));
	helper->helping = !err;
	return err;
}

static int tw_sink_start(struct tw_path *path, const struct tw_target *target)
{
	struct tw_session *session = path->session;
	const struct tw_component *sink = &session->sink->component;
	struct tw_buffer *buffer = target->window;
	int err;

	if (!buffer && !session->buffers[0])
		return -ENOBUFS;
	if (!buffer) {
		buffer = tw_sink_free_buffer(session);
		if (!buffer)
			return -ENOSPC;
		buffer->kept = false;
		buffer->watermark = min(target->watermark, buffer->size / 2);
	}
	buffer->start = 0;
	buffer->length = 0;
	buffer->wrapped = false;
	buffer->filled = false;
	err = tw_device_claim(session->sink);
	/* An ETF may still be open as a link. */
	if (!err && sink->link)
		err = tw_link_close_unneeded(session->sink);
	if (!err && path->helper)
		err = tw_sink_enable_helper(session->sink, path->helper);
	if (!err)
		err = tw_device_result(session->sink, sink->sink->start(sink->priv, buffer));
	if (err)
		return err;
	buffer->in_use = true;
	buffer->sequence = ++session->sequence;
	session->filling = buffer;
	return 0;
}

/* For a CPU that joins a running sink, which was saved if all the others are asleep. */
static int tw_sink_restore(struct tw_session *session)
{
	const struct tw_component *sink = &session->sink->component;

	if (session->awake || !sink->sink->restore || READ_ONCE(session->halted))
		return 0;
	return tw_device_claim(session->sink) ?:
						tw_device_result(session->sink,
								 sink->sink->restore(sink->priv, session->filling));
}

/* Collects what the links hold, for a path that leaves them while the sink's run goes on. */
static void tw_sink_flush(struct tw_session *session)
{
	const struct tw_component *sink = &session->sink->component;
	int err;

	if (READ_ONCE(session->halted))
		return;
	if (!session->awake && sink->sink->save)
		err = sink->sink->save(sink->priv, session->filling);
	/* Each of its CPUs would wait for a sink that is stuck, one after another. */
	else if (tw_device_in_backoff(session->sink))
		err = -EIO;
	else
		err = sink->sink->flush ? sink->sink->flush(sink->priv) : 0;
	if (tw_device_result(session->sink, err))
		WRITE_ONCE(session->failed, true);
}

static void tw_sink_stop(struct tw_path *path)
{
	struct tw_session *session = path->session;
	struct tw_device *sink = session->sink;
	const struct tw_sink_ops *ops = sink->component.sink;

	if (unlikely(READ_ONCE(session->halted)) ||
	    !tw_device_result(sink, ops->stop(sink->component.priv, session->filling)))
		return;
	WRITE_ONCE(session->failed, true);
	if (!ops->has_stopped || ops->has_stopped(sink->component.priv))
		return;
	WRITE_ONCE(session->late, true);
	WRITE_ONCE(sink->late_path, tw_path_get(path));
	/* Work that is queued with a delay wakes no task, and so is safe inside the scheduler. */
	queue_delayed_work(system_freezable_wq, &sink->late_work, MIN_BACKOFF);
}

/* Enabling and disabling */

static __always_inline void tw_path_drop_holds(const struct tw_path *path, unsigned int end)
{
	/* Pairs with tw_device_hold(): the next holder finds the hardware as this one left it. */
	while (--end)
		atomic_dec_return_release(&path->hops[end].device->holds);
}

static __always_inline void tw_path_unhold(struct tw_path *path, unsigned int held)
{
	tw_path_drop_holds(path, held);
	atomic_set(&tw_path_source(path)->holds, 0);
}

void tw_path_retain(const struct tw_path *path)
{
	for (unsigned int hop = 1; hop < path->nr_hops; hop++)
		atomic_inc(&path->hops[hop].device->holds);
}

void tw_path_release(const struct tw_path *path)
{
	tw_path_drop_holds(path, path->nr_hops);
}

/* A source serves one path at a time. Only its own CPU holds it, so that takes no lock. */
static int tw_path_hold(struct tw_path *path, bool takes_turns, struct tw_conflict *conflict)
{
	struct tw_device *source = tw_path_source(path);

	if (unlikely(tw_device_in_backoff(source) || tw_path_sink(path)->late_path))
		return -EIO;
	if (unlikely(atomic_read(&source->holds)))
		return tw_device_conflict(source, conflict);
	source->holder = path->session;
	atomic_set(&source->holds, 1);
	for (unsigned int hop = 1; hop < path->nr_hops; hop++) {
		int err = tw_device_hold(path->hops[hop].device, path->session, takes_turns,
					 conflict);

		if (err) {
			tw_path_unhold(path, hop);
			return err;
		}
	}
	return 0;
}

/* Flushes or stops the sink, and leaves the links from hop @first on. */
static void tw_path_close_links(struct tw_path *path, unsigned int first, bool close_all)
{
	struct tw_session *session = path->session;

	session->awake--;
	if (session->running)
		tw_sink_flush(session);
	else
		tw_sink_stop(path);
	/* After a failure the links may not be empty, so none stays open for their next user. */
	tw_path_leave_links(path, first, close_all || READ_ONCE(session->failed));
}

/* Opens the links to a sink that collects. On failure, that is flushed, or stopped if it can be. */
static int tw_path_open_links(struct tw_path *path)
{
	unsigned int hop = path->length - 1;
	int err = tw_path_stop_ports(path);

	path->session->awake++;
	while (!err && hop > 1) {
		err = tw_path_join_link(path, hop - 1);
		hop -= !err;
	}
	if (err)
		tw_path_close_links(path, hop, true);
	return err;
}

static int tw_path_open(struct tw_path *path, const struct tw_target *target)
{
	struct tw_session *session = path->session;
	int err;

	if (!session->running)
		err = tw_sink_start(path, target);
	else
		err = session->filling->is_window && !session->filling->is_persistent ?
			      -ENOBUFS :
			      tw_sink_restore(session);
	if (err)
		return err;
	err = tw_path_open_links(path);
	if (err && !session->running)
		tw_buffer_emptied(session->filling);
	return err;
}

/**
 * tw_path_enable() - open the way for a source's trace
 * @path: the path
 * @target: where the trace goes
 * @conflict: on -EBUSY, the device and the recording that runs through it
 *
 * Return: 0; -EBUSY; -ENOBUFS before tw_session_reserve(), or while the sink writes to another
 * path's window; -ENOSPC while the client keeps all the session's buffers; -ESHUTDOWN while the
 * system suspends; or the error of a device, which has logged it now or lately.
 */
int tw_path_enable(struct tw_path *path, const struct tw_target *target,
		   struct tw_conflict *conflict)
{
	struct tw_session *session = path->session;
	int err;

	lockdep_assert_held(&session->sink->run_lock);
	err = READ_ONCE(tw_suspended) ? -ESHUTDOWN :
					tw_path_hold(path, target->takes_turns, conflict);
	if (err)
		return err;
	err = tw_path_open(path, target);
	if (err) {
		tw_path_unhold(path, path->nr_hops);
		return err;
	}
	if (unlikely(READ_ONCE(session->ticket)))
		tw_turn_begin(path);
	WRITE_ONCE(session->running, session->running + 1);
	tw_id_sent(session->sink->ids, path->trace_id);
	if (trace_tracewell_path_enable_enabled())
		trace_tracewell_path_enable(tw_name(session->sink), tw_session_pid(session),
					    tw_path_cpu(path), path->trace_id, session->running);
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(tw_path_enable);

/**
 * tw_path_disable() - undo tw_path_enable()
 * @path: the path, whose source is stopped
 *
 * Return: if this was the sink's last enabled path, the buffer with the trace of all of them; else
 * NULL. The caller reads it and passes it to tw_buffer_emptied(), and waits for nothing in between.
 */
struct tw_buffer *tw_path_disable(struct tw_path *path)
{
	struct tw_session *session = path->session;
	struct tw_device *sink = session->sink;

	lockdep_assert_held(&sink->run_lock);
	WRITE_ONCE(session->running, session->running - 1);
	if (!path->asleep)
		tw_path_close_links(path, 1, path->forks);
	else if (!session->running && !sink->component.sink->save)
		tw_sink_stop(path);
	path->asleep = false;
	tw_path_unhold(path, path->nr_hops);
	if (trace_tracewell_path_disable_enabled())
		trace_tracewell_path_disable(tw_name(sink), tw_session_pid(session),
					     tw_path_cpu(path), path->trace_id, session->running);
	if (session->running)
		return NULL;
	if (session->filling->wrapped || session->filling->filled)
		atomic64_inc(&sink->wraps);
	tw_id_flushed(sink->ids);
	return session->filling;
}
EXPORT_SYMBOL_IF_KUNIT(tw_path_disable);

/* This and tw_path_stop_source() take no lock, so they can pause a source from an NMI. */
int tw_path_start_source(struct tw_path *path, struct tw_config *config)
{
	struct tw_device *device = tw_path_source(path);
	const struct tw_component *source = &device->component;

	if (tw_device_in_backoff(device) || path->asleep)
		return -EIO;
	config->sink_size = tw_path_sink(path)->component.sram_size;
	return tw_device_result(device,
				source->source->enable(source->priv, config, path->trace_id));
}
EXPORT_SYMBOL_IF_KUNIT(tw_path_start_source);

void tw_path_stop_source(struct tw_path *path, struct tw_config *config)
{
	struct tw_device *device = tw_path_source(path);
	const struct tw_component *source = &device->component;

	if (tw_device_result(device, source->source->disable(source->priv, config)))
		WRITE_ONCE(path->session->failed, true);
}
EXPORT_SYMBOL_IF_KUNIT(tw_path_stop_source);

/*
 * For a kernel that has crashed: stops the sink for good, whatever its other sources do. Whoever holds
 * its lock may never let go, so this only gives them time to finish; later holders leave the sink alone.
 * Returns the buffer with the trace, to the one CPU that has stopped the sink.
 */
struct tw_buffer *tw_path_halt_sink(struct tw_path *path)
{
	struct tw_session *session = path->session;
	const struct tw_component *sink = &session->sink->component;
	unsigned int waited_us = 0;

	if (path->asleep || xchg(&session->halted, true))
		return NULL;
	while (raw_spin_is_locked(&session->sink->run_lock) && waited_us++ < HALT_LOCK_WAIT_US)
		udelay(1);
	if (sink->sink->stop(sink->priv, session->filling))
		WRITE_ONCE(session->failed, true);
	return session->filling;
}

/* Idle and suspend */

/*
 * Before deep idle, once the source has stopped: leaves none of the path's trace in devices that may
 * lose power. The path keeps its devices and its buffer, so this costs no record.
 */
void tw_path_sleep(struct tw_path *path)
{
	raw_spin_lock(&path->session->sink->run_lock);
	if (!path->asleep)
		tw_path_close_links(path, 1, path->forks);
	path->asleep = true;
	raw_spin_unlock(&path->session->sink->run_lock);
}
EXPORT_SYMBOL_IF_KUNIT(tw_path_sleep);

/* If a device fails, the path stays asleep, and so its source does not start. */
void tw_path_wake(struct tw_path *path)
{
	for (unsigned int hop = 1; hop < path->nr_hops; hop++)
		if (tw_device_in_backoff(path->hops[hop].device))
			return;
	raw_spin_lock(&path->session->sink->run_lock);
	if (path->asleep)
		path->asleep = tw_sink_restore(path->session) || tw_path_open_links(path);
	raw_spin_unlock(&path->session->sink->run_lock);
}
EXPORT_SYMBOL_IF_KUNIT(tw_path_wake);

/* The clients then disable each of their paths, or enable it again. */
void tw_path_set_suspended(bool suspended)
{
	guard(mutex)(&tw_mutex);
	WRITE_ONCE(tw_suspended, suspended);
}

/* Yielding */

/* While this holds, a recording that yields must have no paths. */
bool tw_path_in_demand(void)
{
	lockdep_assert_held(&tw_mutex);
	return tw_demand;
}

void tw_path_notify_demand(void (*notify)(void))
{
	guard(mutex)(&tw_mutex);
	tw_demand_changed = notify;
}

static void tw_demand_add(int change)
{
	bool before = tw_demand;

	tw_demand += change;
	if (before != !!tw_demand && tw_demand_changed)
		tw_demand_changed();
}

/* Pinning devices */

int tw_power_up(struct device *parent)
{
	int err = pm_runtime_get_sync(parent);

	/* Where runtime PM is off, so is power saving. */
	if (err >= 0 || err == -EACCES)
		return 0;
	pm_runtime_put_noidle(parent);
	tw_log("%s does not power up (%pe), so perf cannot use it; check its clocks and power domain",
	       dev_name(parent), ERR_PTR(err));
	return err;
}

/* Calls @function on a CPU whose trace can reach @device, @cpu if possible, unless all are offline. */
static void tw_device_call(struct tw_device *device, unsigned int cpu, smp_call_func_t function)
{
	lockdep_assert_held(&tw_mutex);
	if (tw_suspended || !smp_call_function_single(cpu, function, device, true))
		return;
	for_each_online_cpu(cpu)
		if (tw_graph_source(cpu) && tw_graph_reaches(tw_graph_source(cpu), device) &&
		    !smp_call_function_single(cpu, function, device, true))
			return;
}

static void tw_device_disclaim(void *arg)
{
	struct tw_device *device = arg;
	const struct tw_component *component = &device->component;

	if (component->io && !tw_claim_intact(component->io))
		return;
	if (component->link)
		tw_link_close_unneeded(device);
	if (device->helping)
		component->helper->disable(component->priv);
	if (component->io) {
		tw_disclaim(component->io);
		tw_lock(component->io);
	}
}

/* Keeps a device of the graph registered and powered, and its driver loaded. */
static int tw_device_pin(struct tw_device *device)
{
	struct device *parent = device->dev.parent;

	if (!device->pins) {
		if (!try_module_get(parent->driver->owner))
			return -ENODEV;
		if (tw_power_up(parent)) {
			module_put(parent->driver->owner);
			return -EIO;
		}
	}
	device->pins++;
	return 0;
}

/* The last path to go, which came from @cpu, gives up the device's hardware. */
static void tw_device_unpin(struct tw_device *device, unsigned int cpu)
{
	const struct tw_component *component = &device->component;

	if (--device->pins)
		return;
	if (component->source && !tw_suspended)
		component->source->release(component->priv);
	if (device->claimed || device->open.inputs || device->helping)
		tw_device_call(device, cpu, tw_device_disclaim);
	device->claimed = false;
	device->helping = false;
	device->open = (struct tw_ports){};
	device->backoff_end = 0;
	pm_runtime_put(device->dev.parent);
	module_put(device->dev.parent->driver->owner);
	wake_up_var(&device->pins);
}

/* Late sinks */

static void tw_sink_ask_late(void *arg)
{
	struct tw_device *sink = arg;

	if (sink->component.sink->has_stopped(sink->component.priv))
		WRITE_ONCE(sink->late_path->session->late, false);
}

/* Lets go of a late sink's path if it has stopped by now. Returns false if it is still late. */
static bool tw_sink_finish_late(struct tw_device *sink)
{
	struct tw_path *path;

	/* The CPU that found it late may not have finished with it yet. */
	raw_spin_lock_irq(&sink->run_lock);
	path = sink->late_path;
	raw_spin_unlock_irq(&sink->run_lock);
	if (!path)
		return true;
	tw_device_call(sink, tw_path_cpu(path), tw_sink_ask_late);
	if (READ_ONCE(path->session->late))
		return false;
	raw_spin_lock_irq(&sink->run_lock);
	WRITE_ONCE(sink->late_path, NULL);
	raw_spin_unlock_irq(&sink->run_lock);
	for (unsigned int hop = 0; hop < path->nr_hops; hop++)
		WRITE_ONCE(path->hops[hop].device->backoff_end, 0);
	tw_path_put(path);
	return true;
}

static void tw_sink_late_work(struct work_struct *work)
{
	struct tw_device *sink = container_of(to_delayed_work(work), struct tw_device, late_work);

	guard(mutex)(&tw_mutex);
	if (tw_sink_finish_late(sink))
		return;
	tw_device_back_off(sink);
	queue_delayed_work(system_freezable_wq, &sink->late_work, sink->backoff);
}

void tw_path_init_device(struct tw_device *device)
{
	INIT_LIST_HEAD(&device->sessions);
	raw_spin_lock_init(&device->hold_lock);
	raw_spin_lock_init(&device->run_lock);
	INIT_DELAYED_WORK(&device->late_work, tw_sink_late_work);
}

/* A recording that yields is first made to find its ways anew. */
static bool tw_device_is_pinned(struct tw_device *device)
{
	guard(mutex)(&tw_mutex);
	if (device->pins) {
		tw_demand_add(1);
		tw_demand_add(-1);
	}
	return device->pins;
}

/*
 * For a device that has left the graph. Unbinding is suppressed and the module is pinned, so this
 * waits for paths only if firmware changes. The work that dropped the last pin may still be running.
 */
void tw_path_wait_unpinned(struct tw_device *device)
{
	while (tw_device_is_pinned(device))
		wait_var_event_timeout(&device->pins, !READ_ONCE(device->pins), HZ);
	cancel_delayed_work_sync(&device->late_work);
}

/* Creating and freeing */

/* Walks all paths, from NULL to NULL. */
const struct tw_path *tw_path_next(const struct tw_path *path)
{
	const struct list_head *next = path ? path->node.next : tw_paths.next;

	lockdep_assert_held(&tw_mutex);
	return next == &tw_paths ? NULL : list_entry(next, struct tw_path, node);
}

/* An exclusive recording shares no device with one that is not, unless that has a late sink. */
static int tw_device_pin_for(struct tw_device *device, const struct tw_owner *owner,
			     struct tw_conflict *conflict)
{
	const struct tw_path *other = NULL;

	while (device->exclusive != owner->exclusive && (other = tw_path_next(other))) {
		if (other->session->owner.exclusive == owner->exclusive ||
		    READ_ONCE(other->session->late) ||
		    !tw_hops_include(other->hops, other->nr_hops, device))
			continue;
		strscpy(conflict->device, tw_name(device));
		strscpy(conflict->holder, other->session->owner.name);
		return -EBUSY;
	}
	device->exclusive = owner->exclusive;
	return tw_device_pin(device);
}

static void tw_path_free(struct tw_path *path)
{
	unsigned int cpu = path->nr_hops ? tw_path_cpu(path) : 0;

	/* Whoever saw the session hold a device looks at it until they drop that lock. */
	for (unsigned int hop = 1; hop < path->nr_hops; hop++) {
		raw_spin_lock_irq(&path->hops[hop].device->hold_lock);
		raw_spin_unlock_irq(&path->hops[hop].device->hold_lock);
	}
	if (path->session)
		tw_session_put(path->session);
	for (unsigned int hop = 0; hop < path->nr_hops; hop++)
		tw_device_unpin(path->hops[hop].device, cpu);
	kfree(path);
}

static int tw_path_init(struct tw_path *path, const struct tw_route *route,
			const struct tw_owner *owner, struct tw_conflict *conflict)
{
	struct tw_device *sink = route->hops[route->length - 1].device;
	int id;

	refcount_set(&path->refs, 1);
	path->length = route->length;
	path->helper = route->helper;
	for (; path->nr_hops < route->nr_hops; path->nr_hops++) {
		struct tw_device *device = route->hops[path->nr_hops].device;
		int err = tw_device_pin_for(device, owner, conflict);

		if (err)
			return err;
		path->forks |= tw_link_is_static(device) && device->nr_outputs > 1;
		path->hops[path->nr_hops] = route->hops[path->nr_hops];
	}
	path->session = tw_session_get(sink, owner);
	if (!path->session)
		return -ENOMEM;
	id = tw_id_take(sink->ids, tw_path_cpu(path));
	if (id < 0)
		return id;
	path->trace_id = id;
	trace_tracewell_id_take(tw_name(sink), tw_session_pid(path->session), tw_path_cpu(path), id,
				sink->ids->ids[id].users);
	return 0;
}

static struct tw_path *tw_path_build(struct tw_device *source, tw_rank_t rank, const void *arg,
				     const struct tw_owner *owner, struct tw_conflict *conflict)
{
	struct tw_device *sink = tw_graph_search(source, rank, arg);
	struct tw_route route;
	struct tw_path *path;
	int err;

	if (!sink)
		return ERR_PTR(-ENXIO);
	strscpy(conflict->device, tw_name(sink));
	err = tw_route_build(&route, sink);
	if (err)
		return ERR_PTR(err);
	tw_sink_finish_late(sink);
	path = kzalloc(struct_size(path, hops, route.nr_hops), GFP_KERNEL_ACCOUNT);
	if (!path)
		return ERR_PTR(-ENOMEM);
	err = tw_path_init(path, &route, owner, conflict);
	if (err) {
		tw_path_free(path);
		return ERR_PTR(err);
	}
	list_add_tail(&path->node, &tw_paths);
	return path;
}

/**
 * tw_path_create() - lead a source to a sink, and take its trace ID there
 * @source: where to start
 * @rank: chooses the sink
 * @arg: for @rank
 * @owner: the recording
 * @conflict: on -EBUSY, the device and its holder; on -ENOSPC and -EAGAIN, the sink
 *
 * Return: the path, or an error pointer: -ENXIO if no sink suits, -EBUSY if @owner and another
 * recording exclude each other, or an error of tw_id_take().
 */
struct tw_path *tw_path_create(struct tw_device *source, tw_rank_t rank, const void *arg,
			       const struct tw_owner *owner, struct tw_conflict *conflict)
{
	struct tw_path *path;

	tw_demand_add(!owner->yields);
	path = tw_path_build(source, rank, arg, owner, conflict);
	if (IS_ERR(path))
		tw_demand_add(-!owner->yields);
	return path;
}
EXPORT_SYMBOL_IF_KUNIT(tw_path_create);

/* The path must be disabled before its last reference goes. */
void tw_path_put(struct tw_path *path)
{
	struct tw_device *sink = tw_path_sink(path);
	bool yields = path->session->owner.yields;

	lockdep_assert_held(&tw_mutex);
	if (!refcount_dec_and_test(&path->refs))
		return;
	list_del(&path->node);
	tw_id_release(sink->ids, path->trace_id);
	trace_tracewell_id_release(tw_name(sink), tw_session_pid(path->session), tw_path_cpu(path),
				   path->trace_id, sink->ids->ids[path->trace_id].users);
	tw_path_free(path);
	tw_demand_add(-!yields);
}
EXPORT_SYMBOL_IF_KUNIT(tw_path_put);
