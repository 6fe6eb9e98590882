// SPDX-License-Identifier: GPL-2.0
/* doctor's checks of what both kinds of tracing need: the machine, its kernel, perf and rights. */
#include <errno.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "code/symbols.h"
#include "live/doctor/doctor.h"
#include "live/pack/crash.h"
#include "live/program.h"

#define PARANOID	      "/proc/sys/kernel/perf_event_paranoid"
#define VERSION(major, minor) ((major) * 1000 + (minor))

#define GIB	      (1ULL << 30)
#define MODULE_REGION (2 * GIB) /* arm64 keeps all modules within this range */

static int version_of(const char *text)
{
	int major, minor;

	return sscanf(text, "%3d.%3d", &major, &minor) == 2 ? VERSION(major, minor) : UNKNOWN;
}

static const char *firmware_name(void)
{
	const char *model = doctor_keep(file_first_line(DEVICE_TREE "/model"));

	if (file_exists(ACPI_TABLES))
		return doctor_join("ACPI", " of ",
				   doctor_keep(file_first_line("/sys/class/dmi/id/product_name")) ?:
					   "an unknown model");
	if (file_exists(DEVICE_TREE))
		return doctor_join("device tree", " of ", model ?: "an unknown model");
	return "unknown firmware";
}

bool doctor_check_machine(struct doctor *doctor)
{
	const struct host *host = &doctor->host;
	struct utsname system = {};

	uname(&system);
	if (!starts_with(system.machine, "aarch64") && !starts_with(system.machine, "arm")) {
		doctor_report(doctor, "machine", ABSENT, NO_HARDWARE,
			      doctor_format("this is %s, and CoreSight and SPE are Arm's",
					    system.machine),
			      "Record on an arm64 machine. This one can decode what it records.");
		return false;
	}
	klog_open(&doctor->log);
	host_read(&doctor->host, &doctor->log);
	if (!host->online.count) {
		doctor_report(doctor, "machine", FAILED, NULL,
			      "sysfs is not mounted, so nothing can be seen", NULL,
			      doctor_as_root("mount -t sysfs none /sys"));
		return false;
	}
	doctor_report(doctor, "machine", NOTED, NULL,
		      doctor_format("%s, %s%s", system.machine, firmware_name(),
				    host->hypervisor_sign ? ", under a hypervisor" : ""));
	vec_for_each(model, &host->models)
		doctor_report(doctor, "cpus", NOTED, NULL,
			      doctor_format("%s: %s, MIDR %s", doctor_keep(cpus_name(&model->cpus)),
					    model->name ?: "unknown model",
					    model->midr ? doctor_format("%#" PRIx64, model->midr) :
							  "unknown"));
	return true;
}

/* NULL if the kernel does not show it. */
static const char *read_config(const char *release)
{
	char *config = file_contents(doctor_format("/boot/config-%s", release)).data;

	if (config || !file_exists("/proc/config.gz"))
		return doctor_keep(config);
	if (program_run(WORDS("gzip", "-dc", "/proc/config.gz"), &config))
		return doctor_keep(config);
	free(config);
	return NULL;
}

static char doctor_setting(const char *config, const char *name)
{
	const char *line = doctor_format("\nCONFIG_%s=", name), *found = strstr(config, line);

	return found ? found[strlen(line)] : 'n';
}

static void check_options(struct doctor *doctor)
{
	const char *config = read_config(doctor->release), *list = NULL;

	if (!config) {
		doctor_report(doctor, "options", UNDETERMINED, NULL,
			      "neither /boot nor /proc/config.gz has them");
		return;
	}
	for (const char *const *name = WORDS("MODULES", "CORESIGHT", "CORESIGHT_TRBE",
					     "ARM_SPE_PMU", "PID_IN_CONTEXTIDR", "TRACEPOINTS");
	     *name; name++)
		list = doctor_join(list, " ",
				   doctor_format("%s=%c", *name, doctor_setting(config, *name)));
	if (doctor_setting(config, "PID_IN_CONTEXTIDR") == 'y' ||
	    doctor_setting(config, "TRACEPOINTS") == 'y')
		doctor_report(doctor, "options", PASSED, NULL, list);
	else
		doctor_report(
			doctor, "options", WARNED, UNFIT_KERNEL, list,
			"The trace cannot tell threads apart. Record with --per-thread, or build the kernel with CONFIG_PID_IN_CONTEXTIDR.");
}

static void list_what_kernel_lacks(struct doctor *doctor)
{
	static const struct {
		const char *name, *loss, *advice;
	} features[] = {
		{ "trace_id_records", "perf cannot learn trace IDs, and so decodes only CPUs 0-47",
		  "tracewell decodes them all." },
		{ "config3", "cc_threshold and SPE's inv_event_filter are not offered" },
		{ "config4", "SPE's inv_data_src_filter is not offered" },
		{ "aux_pause", "aux-action is not offered" },
		{ "guest_waits", "a recording of guests cannot wait for its reader" },
		{ "reserve_mem", "the flight recorder needs regions in the device tree" },
		{ "perf_allow_kernel",
		  "SPE's physical addresses, physical time and thread IDs need CAP_PERFMON" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		if (file_mentions(WORDS(features[i].name), DRIVER_FILES "/kernel_lacks"))
			doctor_report(doctor, "kernel", NOTED, OLD_KERNEL, features[i].loss,
				      features[i].advice);
}

bool doctor_check_kernel(struct doctor *doctor)
{
	const char *release = doctor_keep(file_first_line("/proc/sys/kernel/osrelease")) ?:
											   "unknown";
	int version = version_of(release);

	doctor->release = release;
	if (!file_exists(PMUS)) {
		doctor_report(doctor, "kernel", FAILED, UNFIT_KERNEL,
			      doctor_format("Linux %s has no perf events", release),
			      "Boot a kernel that is built with CONFIG_PERF_EVENTS.");
		return false;
	}
	if (version != UNKNOWN && version < VERSION(5, 10))
		doctor_report(doctor, "kernel", FAILED, UNFIT_KERNEL,
			      doctor_format("Linux %s is too old for Tracewell's modules", release),
			      "Boot Linux 5.10 or later.");
	else
		doctor_report(doctor, "kernel", PASSED, NULL,
			      doctor_format("Linux %s, %d KiB pages%s", release,
					    getpagesize() / 1024,
					    doctor->host.kpti ? ", KPTI" : ""));
	check_options(doctor);
	list_what_kernel_lacks(doctor);
	return true;
}

/* NULL where the name of the package is not known. */
static const char *perf_installer(const struct doctor *doctor)
{
	if (file_mentions(WORDS("ubuntu"), "/etc/os-release"))
		return doctor_as_root(
			doctor_format("apt-get install linux-tools-%s", doctor->release));
	if (file_mentions(WORDS("debian"), "/etc/os-release"))
		return doctor_as_root("apt-get install linux-perf");
	if (file_mentions(WORDS("fedora"), "/etc/os-release"))
		return doctor_as_root("dnf install perf");
	return NULL;
}

void doctor_check_perf(struct doctor *doctor)
{
	const char *path = doctor_keep(program_find("perf")), *version, *opencsd;
	scoped_string answer = NULL;

	/* Ubuntu's perf is a script, which fails if the kernel's own is not installed. */
	if (!path || !program_run(WORDS(path, "version", "--build-options"), &answer)) {
		doctor_report(doctor, "perf", FAILED, NO_PERF,
			      path ? doctor_format("%s does not run: %.*s", path,
						   (int)strcspn(answer, "\n"), answer) :
				     "PATH has no perf",
			      "Install perf, which does the recording.", perf_installer(doctor));
		return;
	}
	doctor->perf = path;
	version = strstr(answer, "perf version ");
	version = version ? version + strlen("perf version ") : "";
	version = doctor_format("%.*s", (int)strcspn(version, "\n"), version);
	opencsd = strstr(answer, "libopencsd: [ OFF");
	if (version_of(version) == UNKNOWN)
		doctor_report(doctor, "perf", UNDETERMINED, NULL,
			      doctor_format("%s does not tell its version", path));
	else if (version_of(version) < VERSION(5, 16))
		doctor_report(
			doctor, "perf", WARNED, OLD_PERF,
			doctor_format("%s is version %s", path, version),
			"It records, but cannot decode ETE or TRBE, and may miss the threads. Decode with tracewell.");
	else if (version_of(version) < VERSION(6, 12))
		doctor_report(
			doctor, "perf", WARNED, OLD_PERF,
			doctor_format("%s is version %s", path, version),
			"It may record, but does not know that each sink has its own trace IDs. Decode with tracewell, or install perf 6.12 or later.");
	else if (opencsd)
		doctor_report(doctor, "perf", WARNED, NO_OPENCSD,
			      doctor_format("%s, version %s, is built without OpenCSD", path,
					    version),
			      "It records CoreSight all the same. Decode with tracewell.");
	else
		doctor_report(doctor, "perf", PASSED, NULL,
			      doctor_format("%s, version %s", path, version));
}

/* Returns 0 or the errno. */
static int try_event(pid_t pid, int cpu, bool kernel)
{
	int fd = open_dummy_event(pid, cpu, kernel);

	return fd < 0 ? errno : close(fd);
}

void doctor_check_rights(struct doctor *doctor)
{
	long long paranoid = file_number(UNKNOWN, PARANOID);
	int error = try_event(0, -1, false);
	bool kernel = !try_event(0, -1, true);
	bool cpus = !try_event(-1, cpus_next(&doctor->host.online, 0), false);

	doctor->permitted = !error;
	if (!error) {
		doctor_report(doctor, "rights", PASSED, NULL,
			      doctor_format("this user may trace %s%s%s",
					    cpus ? "whole CPUs" : "their own programs",
					    kernel ? ", and the kernel" : ", but not the kernel",
					    geteuid() ?
						    doctor_format(" (perf_event_paranoid is %lld)",
								  paranoid) :
						    ""));
	} else if (doctor->perf && getxattr(doctor->perf, "security.capability", NULL, 0) > 0) {
		doctor->permitted = true;
		doctor_report(
			doctor, "rights", NOTED, NULL,
			"this user may not open events, but perf has capabilities of its own");
	} else if (error == EACCES && paranoid > 2) {
		doctor_report(
			doctor, "rights", FAILED, NOT_PERMITTED,
			doctor_format("perf_event_paranoid is %lld, which leaves perf to root",
				      paranoid),
			"Run as root, or let users trace their own programs:",
			doctor_as_root("sysctl kernel.perf_event_paranoid=2"));
	} else {
		doctor_report(
			doctor, "rights", FAILED, NOT_PERMITTED,
			doctor_format("perf_event_open fails: %s", strerror(error)),
			"Look for a seccomp filter or a security module. A container needs CAP_PERFMON.");
	}
}

struct extent {
	u64 low, high;
};

struct listed_code {
	struct extent all, without_bpf;
};

static void kcore_include(struct extent *extent, u64 address)
{
	extent->low = min(extent->low ?: address, address);
	extent->high = max(extent->high, address);
}

static void take_symbol(void *context, char *line)
{
	struct listed_code *code = context;
	struct kallsym symbol;

	if (!kallsym_parse(&symbol, line) || !symbol.module)
		return;
	kcore_include(&code->all, symbol.address);
	if (strcmp(symbol.module, "bpf") != 0)
		kcore_include(&code->without_bpf, symbol.address);
}

void doctor_check_kcore(struct doctor *doctor)
{
	struct listed_code code = {};
	u64 size;

	/*
	 * Only root may read this, or use --kcore. Beyond the kernel's image, perf copies a single
	 * range, from the lowest function in kallsyms to the highest.
	 */
	if (file_number(0, "/proc/sys/net/core/bpf_jit_kallsyms") != 1)
		return;
	file_read_lines("/proc/kallsyms", take_symbol, &code);
	size = code.all.high - code.all.low;
	if (size > MODULE_REGION && code.without_bpf.high - code.without_bpf.low <= MODULE_REGION)
		doctor_report(
			doctor, "kcore", WARNED, HUGE_KCORE,
			doctor_format(
				"modules and BPF programs span %llu GiB, all of which perf 6.12 copies",
				size / GIB),
			"perf record --kcore then fills the disk and fails. Hide BPF from it; tracewell still names the programs:",
			doctor_as_root("sysctl net.core.bpf_jit_kallsyms=0"));
}

void doctor_check_recorder(struct doctor *doctor)
{
	scoped_string found = file_first_line(RECORDER_FILES "/crash");
	scoped_string state = file_first_line(RECORDER_FILES "/state");

	if (!found || !state)
		return;
	if (!strcmp(found, "waiting"))
		doctor_report(doctor, "recorder", WARNED, CRASH_WAITING,
			      "the trace of a crash is waiting in the flight recorder",
			      "It records nothing more until that is saved or dismissed:",
			      doctor_as_root("tracewell pack --crash -o crash.data"));
	else if (!strcmp(found, "damaged") || !strcmp(found, "moved"))
		doctor_report(
			doctor, "recorder", WARNED, CRASH_LOST,
			doctor_format("the flight recorder found its memory %s after the last boot",
				      found),
			"The trace of a crash would be lost so. The memory must keep its address and its contents in a reset.");
	else if (!strcmp(state, "failed"))
		doctor_report(
			doctor, "recorder", WARNED, REFUSED,
			"the flight recorder is on, but traces no CPU",
			"It needs a source and a sink. The kernel's log names any other cause.");
	else
		doctor_report(doctor, "recorder", NOTED, NULL,
			      doctor_format("the flight recorder is %s", state));
}
