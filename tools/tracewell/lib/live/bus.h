/* SPDX-License-Identifier: GPL-2.0 */
/* The running machine's CoreSight bus. Documentation/user/sysfs.rst describes its files. */
#ifndef TRACEWELL_LIVE_BUS_H
#define TRACEWELL_LIVE_BUS_H

#include <stdio.h>

#include "live/files.h"

#define BUS_DEVICES "/sys/bus/coresight/devices"
#define ETM_PMU	    "/sys/bus/event_source/devices/cs_etm"

/* Whether the bus is Tracewell's and has a sink. If not, it says what to do. */
bool bus_check(void);

/* The names of the devices that have @file, in natural order. */
struct paths bus_find(const char *file);

/* NULL, with errno, if it does not open. */
FILE *bus_open(const char *device, const char *file);

/* Reads a file that holds one number. It says why it fails. */
bool read_number(u64 *value, const char *format, ...) ATTRIBUTE_PRINTF_2;

#endif
