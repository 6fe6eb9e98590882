/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a snapshot folder of Arm's debuggers, CSAL and OpenCSD: the format of ARM-ECM-0611873. */
#ifndef TRACEWELL_LIVE_PACK_FOLDER_H
#define TRACEWELL_LIVE_PACK_FOLDER_H

#include "live/pack/writer.h"

#define SNAPSHOT_INDEX "snapshot.ini"

/* Adds its buffers, units and dumps to @capture, for the life of the process. It says why it fails. */
bool folder_read(struct capture *capture, const char *path);

#endif
