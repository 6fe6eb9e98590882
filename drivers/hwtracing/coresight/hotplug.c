// SPDX-License-Identifier: GPL-2.0
/*
 * Registers the components that only their own CPU can read. That of an offline CPU waits until the
 * CPU first comes up. It then stays, since an event may outlast any number of its CPU's absences.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/smp.h>

#include "drain.h"
#include "hotplug.h"
#include "register.h"
#include "survey.h"

struct unit {
	struct list_head node; /* in the list of those that wait */
	struct device *parent;
	struct tw_component component;
	tw_describe_t describe;
	const char *obstacle;
	struct tw_device *device;
};

/* Inside the CPU hotplug lock, and outside tw_capture_mutex. */
static DEFINE_MUTEX(waiting_lock);
static LIST_HEAD(waiting);

static enum cpuhp_state hotplug_state;

static void describe_here(void *arg)
{
	struct unit *unit = arg;

	unit->obstacle = unit->describe(&unit->component);
}

static int admit(struct unit *unit)
{
	unsigned int cpu = unit->component.cpu;
	struct tw_device *device;
	int err = tw_power_up(unit->parent);

	if (err)
		return err;
	err = smp_call_function_single(cpu, describe_here, unit, true);
	tw_power_down(unit->parent);
	if (err)
		return err;
	if (unit->obstacle) {
		dev_warn(unit->parent, "perf cannot use the %s of CPU %u: %s\n",
			 unit->component.source ? "ETM" : "TRBE", cpu, unit->obstacle);
		return 0;
	}
	device = tw_join(unit->parent, &unit->component);
	if (IS_ERR(device))
		return PTR_ERR(device);
	unit->device = device;
	return 0;
}

/* After a failure, the unit tries again when its CPU next comes up. */
static int cpu_arrives(unsigned int cpu)
{
	struct unit *unit, *next;

	tw_drain_cpu_returns();
	guard(mutex)(&waiting_lock);
	list_for_each_entry_safe(unit, next, &waiting, node)
		if (unit->component.cpu == cpu && !admit(unit))
			list_del_init(&unit->node);
	tw_survey_soon();
	return 0;
}

static void forget(void *arg)
{
	struct unit *unit = arg;

	scoped_guard(mutex, &waiting_lock)
		list_del(&unit->node);
	if (unit->device)
		tw_leave(unit->device);
}

/**
 * tw_register_on_cpu() - like tw_register(), for a component that belongs to a CPU
 * @parent: the device being probed
 * @component: copied; has its CPU, its operations and their data
 * @describe: completes the copy, once its CPU is online
 *
 * Return: 0, also where @describe finds the component unusable, which is logged; or an error.
 */
int tw_register_on_cpu(struct device *parent, const struct tw_component *component,
		       tw_describe_t describe)
{
	struct unit *unit = devm_kzalloc(parent, sizeof(*unit), GFP_KERNEL);
	int err;

	if (!unit)
		return -ENOMEM;
	*unit = (struct unit){ .parent = parent, .component = *component, .describe = describe };
	INIT_LIST_HEAD(&unit->node);
	err = devm_add_action(parent, forget, unit);
	if (err)
		return err;

	cpus_read_lock();
	if (cpu_online(component->cpu)) {
		err = admit(unit);
	} else {
		mutex_lock(&waiting_lock);
		list_add_tail(&unit->node, &waiting);
		mutex_unlock(&waiting_lock);
	}
	cpus_read_unlock();
	return err;
}
EXPORT_SYMBOL_NS_GPL(tw_register_on_cpu, TRACEWELL);

int tw_hotplug_init(void)
{
	int state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "tracewell/coresight:online",
					      cpu_arrives, NULL);

	if (state < 0)
		return state;
	hotplug_state = state;
	return 0;
}

void tw_hotplug_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
}
