// SPDX-License-Identifier: GPL-2.0
/* Finds the per-CPU interrupt of SPE or TRBE, and enables it on each CPU while that is online. */
#include <linux/acpi.h>
#include <linux/cpuhotplug.h>
#include <linux/irq.h>
#include <linux/irqdesc.h>
#include <linux/mm.h>
#include <linux/tracewell/cpu-irq.h>

#include <asm/mmu.h>

#include "common.h"

static enum cpuhp_state tw_cpu_irq_state __ro_after_init;

/* A CPU comes online even if its unit is of no use. */
static int tw_cpu_irq_online(unsigned int cpu, struct hlist_node *node)
{
	struct tw_cpu_irq *irq = hlist_entry(node, struct tw_cpu_irq, hotplug);

	if (cpumask_test_cpu(cpu, irq->cpus) && irq->driver->online(irq)) {
		this_cpu_write(*irq->enabled, true);
		if (irq->number)
			enable_percpu_irq(irq->number, IRQ_TYPE_NONE);
	}
	return 0;
}

static int tw_cpu_irq_offline(unsigned int cpu, struct hlist_node *node)
{
	struct tw_cpu_irq *irq = hlist_entry(node, struct tw_cpu_irq, hotplug);

	if (!this_cpu_read(*irq->enabled))
		return 0;
	guard(irqsave)();
	if (irq->driver->offline)
		irq->driver->offline();
	if (irq->number)
		disable_percpu_irq(irq->number);
	this_cpu_write(*irq->enabled, false);
	return 0;
}

static void tw_cpu_irq_free(void *arg)
{
	struct tw_cpu_irq *irq = arg;

	free_percpu_irq(irq->number, irq->enabled);
}

static void tw_cpu_irq_leave_cpus(void *arg)
{
	struct tw_cpu_irq *irq = arg;

	cpuhp_state_remove_instance(tw_cpu_irq_state, &irq->hotplug);
}

static int tw_cpu_irq_take(struct platform_device *pdev, struct tw_cpu_irq *irq)
{
	int number, err;

	if (arm64_kernel_unmapped_at_el0())
		return dev_err_probe(
			&pdev->dev, -EPERM,
			"KPTI unmaps perf's buffer in user space; boot with kpti=off\n");
	/*
	 * A unit's status is unknown after a reset, so it may be interrupting. Older kernels unmask a
	 * partitioned interrupt as soon as it is looked up, and would then take it for ever.
	 */
	on_each_cpu(irq->driver->silence, NULL, true);
	if (pdev->id_auto) {
		irq->cpus = tw_undescribed_cpus(irq->driver->kind);
		return 0;
	}
	number = platform_get_irq_affinity(pdev, 0, &irq->cpus);
	if (number < 0)
		return number;
	if (!irq_is_percpu_devid(number))
		return dev_err_probe(&pdev->dev, -EINVAL,
				     "perf cannot use %s: the firmware's interrupt is no PPI\n",
				     irq->driver->unit);
	irq->number = number;
	err = request_percpu_irq_affinity(number, irq->driver->handler, irq->driver->irq_name,
					  irq->cpus, irq->enabled);
	if (err)
		return dev_err_probe(&pdev->dev, err,
				     "perf cannot use %s: its interrupt is taken\n",
				     irq->driver->unit);
	return devm_add_action_or_reset(&pdev->dev, tw_cpu_irq_free, irq);
}

/* For the probe of a struct tw_cpu_driver. It fills in @irq, which must last until the unbind. */
int tw_cpu_irq_request(struct platform_device *pdev, struct tw_cpu_irq *irq)
{
	struct device *dev = &pdev->dev;
	const struct tw_cpu_driver *driver = container_of(dev->driver, struct tw_cpu_driver,
							  platform.driver);
	int err;

	irq->driver = driver;
	irq->enabled = devm_alloc_percpu(dev, bool);
	err = irq->enabled ? tw_cpu_irq_take(pdev, irq) : -ENOMEM;
	if (err)
		return err;
	return cpuhp_state_add_instance(tw_cpu_irq_state, &irq->hotplug) ?:
		       devm_add_action_or_reset(dev, tw_cpu_irq_leave_cpus, irq);
}
EXPORT_SYMBOL_NS_GPL(tw_cpu_irq_request, TRACEWELL);

#ifdef CONFIG_ACPI
/* Returns the interrupt that the MADT gives the CPUs, or 0. */
static u16 tw_madt_interrupt(const char *name, size_t offset)
{
	const struct acpi_subtable_header *entry;
	struct acpi_table_header *madt;
	bool differ = false;
	u16 found = 0;

	if (ACPI_FAILURE(acpi_get_table(ACPI_SIG_MADT, 0, &madt)))
		return 0;
	for (size_t at = sizeof(struct acpi_table_madt); at + sizeof(*entry) <= madt->length;
	     at += max_t(size_t, entry->length, sizeof(*entry))) {
		__le16 number = 0;

		entry = (const void *)madt + at;
		if (entry->type == ACPI_MADT_TYPE_GENERIC_INTERRUPT &&
		    min_t(size_t, entry->length, madt->length - at) >= offset + sizeof(number))
			memcpy(&number, (const void *)entry + offset, sizeof(number));
		differ |= number && found && found != le16_to_cpu(number);
		found = found ?: le16_to_cpu(number);
	}
	acpi_put_table(madt);
	if (differ)
		pr_warn("tracewell: perf cannot use %s: the MADT gives CPUs different interrupts\n",
			name);
	return differ ? 0 : found;
}

/*
 * The kernel makes a device of the MADT's interrupt only if it was built with its own driver.
 * Returns the new device, an error pointer, or NULL if none is needed.
 */
static struct platform_device *tw_madt_add_device(const char *name, size_t offset)
{
	struct device *existing = bus_find_device_by_name(&platform_bus_type, NULL, name);
	u16 number = acpi_disabled || existing ? 0 : tw_madt_interrupt(name, offset);
	int irq;

	put_device(existing);
	if (!number)
		return NULL;
	/* The mapping stays, and the next load finds it again. */
	irq = acpi_register_gsi(NULL, number, ACPI_LEVEL_SENSITIVE, ACPI_ACTIVE_HIGH);
	if (irq <= 0)
		return ERR_PTR(irq ?: -ENXIO);
	return platform_device_register_simple(
		name, PLATFORM_DEVID_NONE,
		&(struct resource){ .start = irq, .end = irq, .flags = IORESOURCE_IRQ }, 1);
}
#else
static struct platform_device *tw_madt_add_device(const char *name, size_t offset)
{
	return NULL;
}
#endif

static int tw_cpu_driver_has_device(struct device *dev, void *unused)
{
	return true;
}

/* Like tw_madt_add_device(). The automatic ID shows the probe that there is no interrupt. */
static struct platform_device *tw_cpu_driver_add_undescribed(struct tw_cpu_driver *driver)
{
	if (cpumask_empty(tw_undescribed_cpus(driver->kind)) ||
	    driver_for_each_device(&driver->platform.driver, NULL, NULL, tw_cpu_driver_has_device))
		return NULL;
	return platform_device_register_simple(driver->platform.id_table->name, PLATFORM_DEVID_AUTO,
					       NULL, 0);
}

int tw_cpu_driver_register(struct tw_cpu_driver *driver, struct module *owner)
{
	int err;

	/* Nothing could refuse an unbind, and events may be using the units. */
	driver->platform.driver.suppress_bind_attrs = true;
	err = __platform_driver_register(&driver->platform, owner, NULL);
	if (err)
		return err;
	driver->own_device =
		tw_madt_add_device(driver->platform.id_table->name, driver->madt_offset) ?:
			tw_cpu_driver_add_undescribed(driver);
	if (IS_ERR(driver->own_device))
		platform_driver_unregister(&driver->platform);
	return PTR_ERR_OR_ZERO(driver->own_device);
}
EXPORT_SYMBOL_NS_GPL(tw_cpu_driver_register, TRACEWELL);

void tw_cpu_driver_unregister(struct tw_cpu_driver *driver, struct module *owner)
{
	platform_device_unregister(driver->own_device);
	platform_driver_unregister(&driver->platform);
}
EXPORT_SYMBOL_NS_GPL(tw_cpu_driver_unregister, TRACEWELL);

int __init tw_cpu_irq_module_init(void)
{
	int state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "tracewell/irq:online",
					    tw_cpu_irq_online, tw_cpu_irq_offline);

	if (state < 0)
		return state;
	tw_cpu_irq_state = state;
	return 0;
}

void tw_cpu_irq_module_exit(void)
{
	cpuhp_remove_multi_state(tw_cpu_irq_state);
}
