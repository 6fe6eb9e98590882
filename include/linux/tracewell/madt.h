/* SPDX-License-Identifier: GPL-2.0 */
/*
 * ACPI describes SPE and TRBE only by an interrupt in each CPU's entry of the MADT. The kernel makes
 * a device of that only if it was built with its own driver. Otherwise these do, for two modules
 * that share nothing else.
 */
#ifndef _LINUX_TRACEWELL_MADT_H
#define _LINUX_TRACEWELL_MADT_H

#include <linux/acpi.h>
#include <linux/platform_device.h>

#define TW_SPE_DEVICE  "arm,spe-v1"
#define TW_TRBE_DEVICE "arm,trbe"

/* Where a GICC entry has the interrupt. Older kernels have no name for the second. */
#define TW_MADT_SPE  78
#define TW_MADT_TRBE 80

#ifdef CONFIG_ACPI
/* Returns 0 if there is none. */
static inline u16 tw_madt_interrupt(const char *name, size_t offset)
{
	unsigned int cpu;
	u16 found = 0;

	for_each_possible_cpu(cpu) {
		const struct acpi_madt_generic_interrupt *gicc = acpi_cpu_get_madt_gicc(cpu);
		__le16 number = 0;

		if (gicc->header.length >= offset + sizeof(number))
			memcpy(&number, (const void *)gicc + offset, sizeof(number));
		if (number && found && found != le16_to_cpu(number)) {
			pr_warn("tracewell: perf cannot use %s: the MADT gives CPUs different interrupts\n",
				name);
			return 0;
		}
		found = found ?: le16_to_cpu(number);
	}
	return found;
}

/* Returns the new device, an error pointer, or NULL if none is needed. */
static inline struct platform_device *tw_madt_add_device(const char *name, size_t offset)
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
static inline struct platform_device *tw_madt_add_device(const char *name, size_t offset)
{
	return NULL;
}
#endif

#endif
