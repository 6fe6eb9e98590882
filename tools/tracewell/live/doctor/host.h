/* SPDX-License-Identifier: GPL-2.0 */
/* What doctor reads of the machine: the kernel's log, firmware's devices, and the CPUs. */
#ifndef TRACEWELL_LIVE_DOCTOR_HOST_H
#define TRACEWELL_LIVE_DOCTOR_HOST_H

#include "base/cpus.h"
#include "base/util.h"

struct klog_line {
	u64 microseconds;
	char *text;
};

struct klog {
	int fd; /* negative if the log may not be read */
	DECLARE_VEC(struct klog_line) lines;
};

void klog_open(struct klog *log);
/* Adds the lines that have come since the last call. */
void klog_update(struct klog *log);

/* The last line that matches a shell @pattern, or NULL. */
const char *klog_find(const struct klog *log, const char *pattern);

#define DEVICE_TREE "/sys/firmware/devicetree/base"
#define ACPI_TABLES "/sys/firmware/acpi/tables"

/* CoreSight's come first. */
enum part_kind {
	PART_UNIT,
	PART_LINK,
	PART_TMC,
	PART_SMB,
	PART_TRBE,
	PART_SPE,
	NR_PARTS,
};

struct part {
	const char *noun;
	const char *module; /* Tracewell's */
	bool loaded;
	bool described;
	bool unsure; /* the ACPI table that would describe it is not readable */
	int disabled; /* the number of disabled device-tree nodes */
	int devices;
	DECLARE_VEC(char *) unbound; /* the names of its devices that have no driver */
	char *other_driver; /* a driver other than Tracewell's that is bound to one of them */
};

void parts_read(struct part parts[NR_PARTS]);

struct cpu_model {
	u64 midr; /* 0 if unknown */
	const char *name; /* NULL if unknown */
	bool lacks_spe; /* the design has no SPE; other models may or may not have it */
	struct cpus cpus;
};

#define DRIVER_FILES "/sys/kernel/tracewell"

/* The CPUs whose ID registers show a unit, as tracewell-common has read them. */
struct cpu_units {
	bool known;
	struct cpus present[NR_PARTS], withheld[NR_PARTS];
};

struct host {
	struct cpus online;
	DECLARE_VEC(struct cpu_model) models;
	struct cpu_units units;
	const char *hypervisor_sign; /* NULL if there is none */
	bool kpti; /* KPTI is known to be on; without the log it may go unnoticed */
};

void host_read(struct host *host, const struct klog *log);

#endif
