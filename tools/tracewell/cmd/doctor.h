/* SPDX-License-Identifier: GPL-2.0 */
/* What doctor's checks share. Documentation/user/troubleshooting.rst describes them. */
#ifndef TRACEWELL_CMD_DOCTOR_H
#define TRACEWELL_CMD_DOCTOR_H

#include "live/files.h"
#include "live/graph.h"
#include "live/host.h"
#include "live/parts.h"

#define PMUS "/sys/bus/event_source/devices"

/* Scripts match these. */
#define NO_HARDWARE    "no such hardware"
#define HIDDEN	       "hidden by a hypervisor"
#define NOT_DESCRIBED  "not described by firmware"
#define NOT_LOADED     "module not loaded"
#define IN_TREE	       "in-tree driver bound"
#define NOT_PERMITTED  "not permitted"
#define KPTI_IS_ON     "KPTI is on"
#define DEBUG_DENIED   "denied by firmware"
#define SKIPPED	       "device skipped"
#define REFUSED	       "driver refused"
#define UNFIT_KERNEL   "unfit kernel"
#define NO_PERF	       "perf missing"
#define OLD_PERF       "old perf"
#define NO_OPENCSD     "perf cannot decode"
#define TOO_FEW_IDS    "too few trace IDs"
#define BIASED	       "biased samples"
#define SEVERAL_PMUS   "several SPE PMUs"
#define HUGE_KCORE     "kcore too large"
#define NOT_RECORDED   "recording failed"
#define WRONG_TRACE    "wrong trace"
#define TRACE_WAS_LOST "trace lost"

enum outcome {
	PASSED,
	NOTED,
	WARNED,
	ABSENT, /* the machine does not have this kind of tracing */
	UNTOLD,
	FAILED,
};

/* The last four may be NULL. */
struct finding {
	const char *check;
	enum outcome outcome;
	const char *cause, *detail;
	const char *advice, *command;
};

struct doctor {
	bool csv;
	struct klog log;
	struct host host;
	struct part parts[NR_PARTS];
	struct graph graph;
	const char *release;

	const char *perf; /* its path, if it runs */
	bool permitted;
	bool failed;
	const char *working; /* the kinds whose test recording passed */
};

void doctor_begin(const struct doctor *doctor);
void doctor_tell(struct doctor *doctor, struct finding finding);

#define tell(doctor, ...) doctor_tell(doctor, (struct finding){ __VA_ARGS__ })

/* Text that lasts as long as the process. keep() takes over allocated text. */
const char *words(const char *format, ...) ATTRIBUTE_PRINTF_1;
const char *keep(char *text);
/* @list may be NULL. */
const char *joined(const char *list, const char *separator, const char *item);
/* With sudo, unless the user is root. */
const char *as_root(const char *command);

/* These two return whether the other checks make sense. */
bool check_machine(struct doctor *doctor);
bool check_kernel(struct doctor *doctor);
void check_perf(struct doctor *doctor);
void check_rights(struct doctor *doctor);
void check_kcore(struct doctor *doctor);
void check_coresight(struct doctor *doctor);
void check_spe(struct doctor *doctor);

/* Each makes test recordings on @cpus. If @at_a_time is 0, one recording serves them all. */
void try_coresight(struct doctor *doctor, const struct cpus *cpus, int at_a_time);
void try_spe(struct doctor *doctor, const char *pmu, const struct cpus *cpus);
/* Whether arm_spe// was tried for a program on @cpus, and perf failed. */
bool spe_fails_as_one(struct doctor *doctor, const struct cpus *cpus);

/* Why the parts from @first to @last do not serve. Each leaves @finding alone if it is not so. */
bool blame_rival(const struct doctor *doctor, int first, int last, struct finding *finding);
bool blame_modules(const struct doctor *doctor, int first, int last, struct finding *finding);
bool blame_drivers(const struct doctor *doctor, int first, int last, struct finding *finding);
/* For what has no other cause: @what, of the same parts, is not described. */
void blame_firmware(const struct doctor *doctor, int first, int last, const char *what,
		    struct finding *finding);

#endif
