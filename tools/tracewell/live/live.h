/* SPDX-License-Identifier: GPL-2.0 */
/* The commands that look at the running machine, not at a recording. */
#ifndef TRACEWELL_LIVE_LIVE_H
#define TRACEWELL_LIVE_LIVE_H

#include "cli/table.h"
#include "cli/usage.h"

int cmd_doctor(int argc, char **argv);
int cmd_topology(int argc, char **argv);
int cmd_ids(int argc, char **argv);
int cmd_pack(int argc, char **argv);
int cmd_catch(int argc, char **argv);

#endif
