/* SPDX-License-Identifier: GPL-2.0 */
/* The reasons why a part of the trace hardware cannot be used, and the remedy for each. */
#ifndef TRACEWELL_LIVE_DOCTOR_BLAME_H
#define TRACEWELL_LIVE_DOCTOR_BLAME_H

#include "live/doctor/doctor.h"

/* Whether the in-tree driver of PART_UNIT or PART_SPE is built in. The second also reports that. */
bool doctor_is_built_in(int first);
bool doctor_note_built_in(struct doctor *doctor, int first);

/*
 * Each blame_ function tests one reason why the parts from @first to @last cannot be used. If the
 * reason applies, it fills in @finding and returns true.
 */
bool blame_other_driver(const struct doctor *doctor, int first, int last, struct finding *finding);
bool blame_modules(const struct doctor *doctor, int first, int last, struct finding *finding);
bool blame_drivers(const struct doctor *doctor, int first, int last, struct finding *finding);
bool blame_undriven(const struct doctor *doctor, const struct cpus *cpus, struct finding *finding);

/* The last resort: firmware does not describe @what. */
void blame_firmware(const struct doctor *doctor, int first, int last, const char *what,
		    struct finding *finding);

#endif
