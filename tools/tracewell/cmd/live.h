/* SPDX-License-Identifier: GPL-2.0 */
/* The commands that look at the running machine, not at a recording. */
#ifndef TRACEWELL_CMD_LIVE_H
#define TRACEWELL_CMD_LIVE_H

#include "out/table.h"
#include "usage.h"

struct ids_options {
	bool csv, watch;
	double interval; /* seconds */
	double count; /* of intervals; 0 for no end */
};

int cmd_doctor(int argc, char **argv);
int cmd_topology(int argc, char **argv);
int cmd_ids(int argc, char **argv);
int cmd_pack(int argc, char **argv);

bool ids_watch(const struct ids_options *options);

#endif
