// SPDX-License-Identifier: GPL-2.0
/* tracewell doctor: whether this machine can trace. */
#include <stdio.h>

#include "live.h"
#include "live/files.h"

int cmd_doctor(int argc, char **argv)
{
	scoped_paths pmus = files_matching("/sys/bus/event_source/devices/{cs_etm,arm_spe_*}");

	if (argc > 1) {
		puts("Usage: tracewell doctor");
		return strcmp(argv[1], "--help") ? STATUS_USAGE : STATUS_DONE;
	}
	vec_for_each(pmu, &pmus)
		printf("The kernel offers %s.\n", lbasename(*pmu));
	if (!pmus.len)
		puts("The kernel offers neither cs_etm nor arm_spe.");
	return pmus.len ? STATUS_DONE : STATUS_UNUSABLE;
}
