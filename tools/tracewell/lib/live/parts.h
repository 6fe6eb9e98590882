/* SPDX-License-Identifier: GPL-2.0 */
/* The tracing hardware that firmware describes, and who drives it. */
#ifndef TRACEWELL_LIVE_PARTS_H
#define TRACEWELL_LIVE_PARTS_H

#include "base/util.h"

#define DEVICE_TREE "/sys/firmware/devicetree/base"
#define ACPI_TABLES "/sys/firmware/acpi/tables"

/* CoreSight's come first. */
enum part_kind {
	PART_UNIT,
	PART_LINK,
	PART_TMC,
	PART_TRBE,
	PART_SPE,
	NR_PARTS,
};

struct part {
	const char *noun;
	const char *module; /* Tracewell's */
	bool loaded;
	bool described;
	bool unsure; /* the table that would describe it may not be read */
	int disabled; /* nodes of the device tree */
	int devices;
	DECLARE_VEC(char *) unbound; /* the names of those with no driver */
	char *rival; /* a driver that is not Tracewell's, and has one */
};

void parts_read(struct part parts[NR_PARTS]);

#endif
