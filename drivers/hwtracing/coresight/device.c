// SPDX-License-Identifier: GPL-2.0
/* The coresight bus, and the life of a device on it. */
#include <kunit/visibility.h>
#include <linux/module.h>
#include <linux/pm_runtime.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "device.h"
#include "firmware/firmware.h"
#include "trace-id.h"

tw_bus_type tw_bus = {
	.name = "coresight",
};

DEFINE_MUTEX(tw_mutex);
EXPORT_SYMBOL_IF_KUNIT(tw_mutex);

static void release(struct device *dev)
{
	struct tw_device *device = to_tw_device(dev);

	if (device->ids)
		tw_id_map_free(device->ids);
	tw_firmware_free(device);
	kfree(device);
}

int tw_device_add_ids(struct tw_device *device)
{
	static struct tw_id_census census;

	if (!device->component.sink)
		return 0;
	device->ids = tw_id_map_alloc(&census, nr_cpu_ids);
	return device->ids ? 0 : -ENOMEM;
}

/* A CPU's devices have its number; any other takes the lowest that is free. */
int tw_device_add(struct tw_device *device)
{
	static DEFINE_MUTEX(naming);
	const struct tw_component *component = &device->component;
	bool of_cpu = component->source || tw_is_cpu_sink(device);
	unsigned int number = of_cpu ? component->cpu : 0;
	struct device *namesake;
	int err;

	guard(mutex)(&naming);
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

void tw_device_del(struct tw_device *device)
{
	device_del(&device->dev);
}

static void undo(struct tw_device *device, const struct tw_step *steps, unsigned int done)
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
	INIT_LIST_HEAD(&device->search.queue);
	INIT_LIST_HEAD(&device->sessions);
	raw_spin_lock_init(&device->hold_lock);
	raw_spin_lock_init(&device->run_lock);

	device_initialize(&device->dev);
	device->dev.parent = parent;
	device->dev.bus = &tw_bus;
	device->dev.groups = component->groups;
	device->dev.release = release;
	dev_set_drvdata(&device->dev, component->priv);

	for (unsigned int i = 0; steps[i].add; i++) {
		int err = steps[i].add(device);

		if (err) {
			undo(device, steps, i);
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
	undo(device, steps, done);
}
EXPORT_SYMBOL_IF_KUNIT(tw_device_destroy);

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

void tw_power_down(struct device *parent)
{
	pm_runtime_put(parent);
}

/* Keeps a device of the graph registered and powered, and its driver loaded. */
int tw_device_pin(struct tw_device *device)
{
	struct device *parent = device->dev.parent;

	lockdep_assert_held(&tw_mutex);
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

void tw_device_unpin(struct tw_device *device)
{
	lockdep_assert_held(&tw_mutex);
	if (--device->pins)
		return;
	tw_power_down(device->dev.parent);
	module_put(device->dev.parent->driver->owner);
	wake_up_var(&device->pins);
}

static bool is_pinned(struct tw_device *device)
{
	guard(mutex)(&tw_mutex);
	return device->pins;
}

/* Unbinding is suppressed and the module is pinned, so this waits only if firmware changes. */
void tw_device_wait_unpinned(struct tw_device *device)
{
	while (is_pinned(device))
		wait_var_event_timeout(&device->pins, !READ_ONCE(device->pins), HZ);
}
