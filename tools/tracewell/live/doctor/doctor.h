/* SPDX-License-Identifier: GPL-2.0 */
/* What doctor's checks share. Documentation/user/troubleshooting.rst describes them. */
#ifndef TRACEWELL_LIVE_DOCTOR_DOCTOR_H
#define TRACEWELL_LIVE_DOCTOR_DOCTOR_H

#include "live/doctor/host.h"
#include "live/graph.h"
#include "live/sysfs.h"

#define PMUS "/sys/bus/event_source/devices"

/* The names of causes. They are stable, since scripts match them. */
#define NO_HARDWARE    "no such hardware"
#define HIDDEN	       "hidden by a hypervisor"
#define NOT_DESCRIBED  "not described by firmware"
#define NOT_LOADED     "module not loaded"
#define IN_TREE	       "in-tree driver bound"
#define NO_DRIVER      "block has no driver"
#define OLD_KERNEL     "old kernel"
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
#define CRASH_WAITING  "crash waiting"
#define CRASH_LOST     "crash lost"
#define NOT_RECORDED   "recording failed"
#define WRONG_TRACE    "wrong trace"
#define TRACE_WAS_LOST "trace lost"

enum outcome {
	PASSED,
	NOTED,
	WARNED,
	ABSENT, /* the machine does not have this kind of tracing */
	UNDETERMINED,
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
	const char *working; /* the kinds of tracing whose test recording passed */
};

void doctor_begin(const struct doctor *doctor);
void doctor_report_finding(struct doctor *doctor, struct finding finding);

#define doctor_report(doctor, ...) doctor_report_finding(doctor, (struct finding){ __VA_ARGS__ })

/* Text that lasts as long as the process. doctor_keep() takes over allocated text. */
const char *doctor_format(const char *format, ...) ATTRIBUTE_PRINTF_1;
const char *doctor_keep(char *text);
/* @list may be NULL. */
const char *doctor_join(const char *list, const char *separator, const char *item);
/* With sudo, unless the user is root. */
const char *doctor_as_root(const char *command);

/* These two return whether the other checks make sense. */
bool doctor_check_machine(struct doctor *doctor);
bool doctor_check_kernel(struct doctor *doctor);
void doctor_check_perf(struct doctor *doctor);
void doctor_check_rights(struct doctor *doctor);
void doctor_check_kcore(struct doctor *doctor);
void doctor_check_recorder(struct doctor *doctor);
void doctor_check_coresight(struct doctor *doctor);
void doctor_check_spe(struct doctor *doctor);

/* Each makes test recordings on @cpus. If @at_a_time is 0, one recording serves them all. */
void doctor_try_coresight(struct doctor *doctor, const struct cpus *cpus, int at_a_time);
void doctor_try_spe(struct doctor *doctor, const char *pmu, const struct cpus *cpus);
/* Whether arm_spe// was tried for a program on @cpus, and perf failed. */
bool doctor_spe_fails_as_one(struct doctor *doctor, const struct cpus *cpus);

#endif
