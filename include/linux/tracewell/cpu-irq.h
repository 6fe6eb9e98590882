/* SPDX-License-Identifier: GPL-2.0 */
/*
 * SPE and TRBE are units inside each CPU, which write to memory through that CPU's page tables.
 * Firmware describes either as one platform device: a per-CPU interrupt, and the CPUs that have it.
 * A unit that firmware does not describe gets a device with no interrupt, and its driver must poll.
 */
#ifndef _LINUX_TRACEWELL_CPU_IRQ_H
#define _LINUX_TRACEWELL_CPU_IRQ_H

#include <linux/interrupt.h>
#include <linux/platform_device.h>
#include <linux/tracewell/compat.h>
#include <linux/tracewell/cpu-units.h>

/* Where a CPU's entry in ACPI's MADT has each interrupt. Older kernels do not name the second. */
#define TW_MADT_SPE  78
#define TW_MADT_TRBE 80

struct tw_cpu_irq;

/**
 * struct tw_cpu_driver - the driver of such units
 * @platform: the first row of its ID table names the device that ACPI's description becomes
 * @unit: what messages call the unit
 * @kind: how the ID registers show it
 * @irq_name: what /proc/interrupts calls it
 * @madt_offset: a TW_MADT_* value
 * @handler: of the interrupt
 * @silence: runs on every CPU before the interrupt is looked up, and clears the unit's status. It
 *	must leave alone a CPU that has no unit, or is using it.
 * @online: runs on a CPU of the device that is or comes online, and may sleep. Returns whether the
 *	unit is usable, in which case its interrupt is then enabled.
 * @offline: optional; undoes a successful @online, with interrupts off
 * @own_device: private; the device that was made from the MADT or the ID registers, if any
 */
struct tw_cpu_driver {
	struct platform_driver platform;
	const char *unit;
	enum tw_cpu_unit kind;
	const char *irq_name;
	size_t madt_offset;
	irq_handler_t handler;
	smp_call_func_t silence;
	bool (*online)(struct tw_cpu_irq *irq);
	void (*offline)(void);
	struct platform_device *own_device;
};

/**
 * struct tw_cpu_irq - the interrupt of one such device
 * @driver: its driver
 * @number: Linux's number for it, or 0 if the units must be polled
 * @cpus: the CPUs that have it
 * @enabled: on each CPU. Its address also tells apart devices that share @number.
 * @hotplug: for the CPU hotplug core
 */
struct tw_cpu_irq {
	const struct tw_cpu_driver *driver;
	unsigned int number;
	const struct cpumask *cpus;
	bool __percpu *enabled;
	struct hlist_node hotplug;
};

int tw_cpu_driver_register(struct tw_cpu_driver *driver, struct module *owner);
void tw_cpu_driver_unregister(struct tw_cpu_driver *driver, struct module *owner);
int tw_cpu_irq_request(struct platform_device *pdev, struct tw_cpu_irq *irq);

#endif
