// SPDX-License-Identifier: GPL-2.0
/*
 * The coresight bus, and the life of a device on it: registration, CPU hotplug and power. The clients
 * hear of all this through struct tw_client, and the core knows nothing else of them.
 */
#include <kunit/visibility.h>
#include <linux/cpu.h>
#include <linux/cpu_pm.h>
#include <linux/cpuhotplug.h>
#include <linux/pm_runtime.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "bus.h"
#include "firmware/firmware.h"
#include "guest.h"
#include "path.h"
#include "sysfs.h"
#include "trace-id.h"

/* How long a probe may wait for its clock or power domain, before its CPU is called untraceable. */
#define DEFERRAL_TIME HZ

/* A component that only its own CPU can read, and that waits for that CPU to come online. */
struct tw_cpu_component {
	struct list_head node;
	struct device *parent;
	struct tw_component component;
	tw_describe_t describe;
	const char *unusable;
	struct tw_device *device;
};

static tw_bus_type tw_bus = { .name = "coresight" };
static const struct tw_client *const *tw_clients __ro_after_init;
static enum cpuhp_state tw_bus_hotplug_state __ro_after_init;

/* Serializes the naming of devices, and changes to the graph together with their sysfs links. */
static DEFINE_MUTEX(tw_bus_mutex);

/* Nests inside the CPU hotplug lock, and outside the clients' locks and tw_bus_mutex. */
static DEFINE_MUTEX(tw_offline_mutex);
static LIST_HEAD(tw_offline_components);

/* Registration */

int tw_firmware_cpu(struct device *dev)
{
	return tw_firmware_of(dev)->cpu(dev);
}
EXPORT_SYMBOL_NS_GPL(tw_firmware_cpu, TRACEWELL);

static int tw_bus_read_firmware(struct tw_device *device)
{
	int err = tw_firmware_of(device->dev.parent)->outputs(device);

	return err || !device->component.source ? err : tw_graph_add_cpu_output(device);
}

static int tw_bus_alloc_ids(struct tw_device *device)
{
	static struct tw_id_census census;

	if (!device->component.sink)
		return 0;
	device->ids = tw_id_map_alloc(&census, nr_cpu_ids);
	return device->ids ? 0 : -ENOMEM;
}

/* A CPU's devices have its number; any other takes the lowest that is free. */
static int tw_bus_add_device(struct tw_device *device)
{
	const struct tw_component *component = &device->component;
	bool of_cpu = component->source || tw_sink_has(device, TW_SINK_PER_CPU);
	unsigned int number = of_cpu ? component->cpu : 0;
	struct device *namesake;
	int err;

	guard(mutex)(&tw_bus_mutex);
	for (;; number++) {
		err = dev_set_name(&device->dev, "%s%u", component->prefix, number);
		if (err)
			return err;
		namesake = bus_find_device_by_name(&tw_bus, NULL, tw_name(device));
		if (!namesake)
			return device_add(&device->dev);
		put_device(namesake);
		if (of_cpu)
			return -EEXIST;
	}
}

static void tw_bus_del_device(struct tw_device *device)
{
	device_del(&device->dev);
}

/* From here on, paths can lead to the device. */
static int tw_bus_connect(struct tw_device *device)
{
	int err;

	scoped_guard(mutex, &tw_bus_mutex) {
		err = tw_graph_add(device);
		if (err)
			return err;
		err = tw_sysfs_link(device);
		if (!err)
			return 0;
		tw_sysfs_unlink(device);
		tw_graph_remove(device);
	}
	tw_path_wait_unpinned(device);
	return err;
}

static void tw_bus_disconnect(struct tw_device *device)
{
	scoped_guard(mutex, &tw_bus_mutex) {
		tw_sysfs_unlink(device);
		tw_graph_remove(device);
	}
	tw_path_wait_unpinned(device);
}

static int tw_bus_set_handle(struct tw_device *device)
{
	if (!device->component.handle)
		return 0;
	/* An interrupt handler that finds the device finds it whole. */
	smp_store_release(device->component.handle, device);
	return 0;
}

static void tw_bus_clear_handle(struct tw_device *device)
{
	if (device->component.handle)
		WRITE_ONCE(*device->component.handle, NULL);
}

static void tw_bus_remove_from_clients_before(struct tw_device *device,
					      const struct tw_client *const *client)
{
	while (client-- != tw_clients)
		if ((*client)->remove)
			(*client)->remove(device);
}

static int tw_bus_add_to_clients(struct tw_device *device)
{
	for (const struct tw_client *const *client = tw_clients; *client; client++) {
		int err = (*client)->add(device);

		if (err) {
			tw_bus_remove_from_clients_before(device, client);
			return err;
		}
	}
	return 0;
}

static void tw_bus_remove_from_clients(struct tw_device *device)
{
	const struct tw_client *const *end = tw_clients;

	while (*end)
		end++;
	tw_bus_remove_from_clients_before(device, end);
}

const struct tw_step tw_bus_steps[] = {
	/* What these two allocate is freed in the device's release. */
	{ tw_bus_read_firmware },
	{ tw_bus_alloc_ids },
	{ tw_bus_add_device, tw_bus_del_device },
	{ tw_sysfs_add, tw_sysfs_remove },
	{ tw_bus_set_handle, tw_bus_clear_handle },
	{ tw_bus_connect, tw_bus_disconnect },
	{ tw_bus_add_to_clients, tw_bus_remove_from_clients },
	{},
};
EXPORT_SYMBOL_IF_KUNIT(tw_bus_steps);

static void tw_device_release(struct device *dev)
{
	struct tw_device *device = to_tw_device(dev);

	if (device->ids)
		tw_id_map_free(device->ids);
	tw_graph_free_outputs(device);
	kfree_rcu(device, rcu);
}

static void tw_device_undo(struct tw_device *device, const struct tw_step *steps, unsigned int done)
{
	while (done--)
		if (steps[done].remove)
			steps[done].remove(device);
	put_device(&device->dev);
}

/* Takes a new device through @steps, which end with an empty one. */
struct tw_device *tw_device_create(struct device *parent, const struct tw_component *component,
				   const struct tw_step *steps)
{
	struct tw_device *device = kzalloc(sizeof(*device), GFP_KERNEL);

	if (!device)
		return ERR_PTR(-ENOMEM);
	device->component = *component;
	tw_path_init_device(device);

	device_initialize(&device->dev);
	device->dev.parent = parent;
	device->dev.bus = &tw_bus;
	device->dev.groups = component->groups;
	device->dev.release = tw_device_release;
	dev_set_drvdata(&device->dev, component->priv);

	for (unsigned int i = 0; steps[i].add; i++) {
		int err = steps[i].add(device);

		if (err) {
			tw_device_undo(device, steps, i);
			return ERR_PTR(err);
		}
	}
	return device;
}
EXPORT_SYMBOL_IF_KUNIT(tw_device_create);

void tw_device_destroy(struct tw_device *device, const struct tw_step *steps)
{
	unsigned int done = 0;

	while (steps[done].add)
		done++;
	tw_device_undo(device, steps, done);
}
EXPORT_SYMBOL_IF_KUNIT(tw_device_destroy);

static struct tw_device *tw_bus_register(struct device *parent,
					 const struct tw_component *component)
{
	struct tw_device *device = tw_device_create(parent, component, tw_bus_steps);

	if (IS_ERR(device))
		dev_err_probe(parent, PTR_ERR(device), "cannot join the coresight bus\n");
	return device;
}

static void tw_bus_unregister(void *device)
{
	tw_device_destroy(device, tw_bus_steps);
}

int tw_register(struct device *parent, const struct tw_component *component)
{
	struct tw_device *device = tw_bus_register(parent, component);

	return PTR_ERR_OR_ZERO(device) ?:
					 devm_add_action_or_reset(parent, tw_bus_unregister, device);
}
EXPORT_SYMBOL_NS_GPL(tw_register, TRACEWELL);

bool tw_sink_interrupt(struct tw_device **handle)
{
	/* Pairs with tw_bus_set_handle(). The device is not freed while interrupts are off. */
	struct tw_device *sink = smp_load_acquire(handle);

	lockdep_assert_irqs_disabled();
	for (const struct tw_client *const *client = tw_clients; sink && *client; client++)
		if ((*client)->interrupt && (*client)->interrupt(sink))
			return true;
	return false;
}
EXPORT_SYMBOL_NS_GPL(tw_sink_interrupt, TRACEWELL);

/* CPUs without a source */

static struct {
	atomic_t probing;
	bool drivers_changed;
	cpumask_t traced, untraced, logged;
} tw_cpu_check;

/* The user hears of them before any recording has a hole there. */
static void tw_bus_log_untraced_cpus(struct work_struct *work)
{
	typeof(tw_cpu_check) *check = &tw_cpu_check;
	unsigned int cpu;

	guard(mutex)(&tw_mutex);
	cpumask_clear(&check->traced);
	cpumask_clear(&check->untraced);
	for_each_online_cpu(cpu)
		cpumask_set_cpu(cpu, tw_graph_source(cpu) ? &check->traced : &check->untraced);
	if (xchg(&check->drivers_changed, false))
		cpumask_clear(&check->logged);
	if (atomic_read(&check->probing) || cpumask_empty(&check->traced) ||
	    cpumask_subset(&check->untraced, &check->logged))
		return;
	if (tw_log("perf cannot trace CPU %*pbl, for want of a working ETM; keep programs on CPU %*pbl with taskset",
		   cpumask_pr_args(&check->untraced), cpumask_pr_args(&check->traced)))
		cpumask_or(&check->logged, &check->logged, &check->untraced);
}

static DECLARE_DELAYED_WORK(tw_cpu_check_work, tw_bus_log_untraced_cpus);

void tw_bus_begin_probes(void)
{
	atomic_inc(&tw_cpu_check.probing);
}

void tw_bus_end_probes(void)
{
	WRITE_ONCE(tw_cpu_check.drivers_changed, true);
	atomic_dec(&tw_cpu_check.probing);
	mod_delayed_work(system_unbound_wq, &tw_cpu_check_work, DEFERRAL_TIME);
}

/* CPU hotplug. Once registered, a CPU's device stays: an event may outlast the CPU's absences. */

static void tw_bus_describe(void *arg)
{
	struct tw_cpu_component *entry = arg;

	entry->unusable = entry->describe(&entry->component);
}

static int tw_bus_register_online(struct tw_cpu_component *entry)
{
	unsigned int cpu = entry->component.cpu;
	struct tw_device *device;
	int err = tw_power_up(entry->parent);

	if (err)
		return err;
	err = smp_call_function_single(cpu, tw_bus_describe, entry, true);
	pm_runtime_put(entry->parent);
	if (err)
		return err;
	if (entry->unusable) {
		dev_warn(entry->parent, "perf cannot use the %s of CPU %u: %s\n",
			 entry->component.source ? "ETM" : "TRBE", cpu, entry->unusable);
		return 0;
	}
	device = tw_bus_register(entry->parent, &entry->component);
	if (IS_ERR(device))
		return PTR_ERR(device);
	entry->device = device;
	return 0;
}

/* After a failure, a component tries again when its CPU next comes online. */
static int tw_bus_cpu_online(unsigned int cpu)
{
	struct tw_cpu_component *entry, *next;

	guard(mutex)(&tw_offline_mutex);
	list_for_each_entry_safe(entry, next, &tw_offline_components, node)
		if (entry->component.cpu == cpu && !tw_bus_register_online(entry))
			list_del_init(&entry->node);
	for (const struct tw_client *const *client = tw_clients; *client; client++)
		if ((*client)->online)
			(*client)->online();
	mod_delayed_work(system_unbound_wq, &tw_cpu_check_work, DEFERRAL_TIME);
	return 0;
}

static void tw_bus_unregister_on_cpu(void *arg)
{
	struct tw_cpu_component *entry = arg;

	scoped_guard(mutex, &tw_offline_mutex)
		list_del(&entry->node);
	if (entry->device)
		tw_bus_unregister(entry->device);
}

int tw_register_on_cpu(struct device *parent, const struct tw_component *component,
		       tw_describe_t describe)
{
	struct tw_cpu_component *entry = devm_kzalloc(parent, sizeof(*entry), GFP_KERNEL);
	int err;

	if (!entry)
		return -ENOMEM;
	INIT_LIST_HEAD(&entry->node);
	entry->parent = parent;
	entry->component = *component;
	entry->describe = describe;
	err = devm_add_action(parent, tw_bus_unregister_on_cpu, entry);
	if (err)
		return err;

	cpus_read_lock();
	if (cpu_online(component->cpu)) {
		err = tw_bus_register_online(entry);
	} else {
		mutex_lock(&tw_offline_mutex);
		list_add_tail(&entry->node, &tw_offline_components);
		mutex_unlock(&tw_offline_mutex);
	}
	cpus_read_unlock();
	return err;
}
EXPORT_SYMBOL_NS_GPL(tw_register_on_cpu, TRACEWELL);

/* Power */

static int tw_bus_cpu_pm(struct notifier_block *block, unsigned long action, void *unused)
{
	if (action != CPU_PM_ENTER && action != CPU_PM_EXIT && action != CPU_PM_ENTER_FAILED)
		return NOTIFY_DONE;
	for (const struct tw_client *const *client = tw_clients; *client; client++)
		if ((*client)->idle)
			(*client)->idle(action == CPU_PM_ENTER);
	return NOTIFY_OK;
}

static struct notifier_block tw_bus_pm_notifier = { .notifier_call = tw_bus_cpu_pm };

static void tw_bus_guest(bool entering)
{
	for (const struct tw_client *const *client = tw_clients; *client; client++)
		if ((*client)->guest)
			(*client)->guest(entering);
}

/*
 * Any device may lose power in a system suspend. The PM core prepares every device after it has
 * frozen user space and before it suspends any, and completes them in the reverse order, one at a
 * time. So all paths are disabled at the first prepare and enabled at the last complete, and no user
 * code runs untraced in between.
 */
static unsigned int tw_bus_prepared;

int tw_bus_prepare(struct device *dev)
{
	if (tw_bus_prepared++)
		return 0;
	tw_path_set_suspended(true);
	for (const struct tw_client *const *client = tw_clients; *client; client++)
		(*client)->suspend();
	return 0;
}

void tw_bus_complete(struct device *dev)
{
	if (--tw_bus_prepared)
		return;
	tw_path_set_suspended(false);
	for (const struct tw_client *const *client = tw_clients; *client; client++)
		(*client)->resume();
}

/* @clients ends with NULL. Each hears of a new device in that order. */
int __init tw_bus_init(const struct tw_client *const *clients)
{
	int err = bus_register(&tw_bus);

	if (err)
		return err;
	tw_clients = clients;
	tw_guest_init(tw_bus_guest);
	err = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "tracewell/coresight:online",
					tw_bus_cpu_online, NULL);
	if (err < 0)
		goto unregister_bus;
	tw_bus_hotplug_state = err;
	err = cpu_pm_register_notifier(&tw_bus_pm_notifier);
	if (!err)
		return 0;

	cpuhp_remove_state_nocalls(tw_bus_hotplug_state);
	cancel_delayed_work_sync(&tw_cpu_check_work);
unregister_bus:
	bus_unregister(&tw_bus);
	return err;
}

void tw_bus_exit(void)
{
	tw_guest_exit();
	cpu_pm_unregister_notifier(&tw_bus_pm_notifier);
	/* Not every kernel waits for the chain's readers when a notifier leaves it. */
	kick_all_cpus_sync();
	cpuhp_remove_state_nocalls(tw_bus_hotplug_state);
	cancel_delayed_work_sync(&tw_cpu_check_work);
	bus_unregister(&tw_bus);
}
