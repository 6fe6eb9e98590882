// SPDX-License-Identifier: GPL-2.0
/* doctor's checks of what both kinds of tracing need: the machine, its kernel, perf and rights. */
#include <errno.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "doctor.h"
#include "live/program.h"

#define PARANOID	      "/proc/sys/kernel/perf_event_paranoid"
#define VERSION(major, minor) ((major) * 1000 + (minor))

static int version_of(const char *text)
{
	int major, minor;

	return sscanf(text, "%3d.%3d", &major, &minor) == 2 ? VERSION(major, minor) : UNKNOWN;
}

static const char *firmware_name(void)
{
	const char *model = keep(file_first_line(DEVICE_TREE "/model"));

	if (file_exists(ACPI_TABLES))
		return joined("ACPI", " of ",
			      keep(file_first_line("/sys/class/dmi/id/product_name")) ?:
				      "an unknown model");
	if (file_exists(DEVICE_TREE))
		return joined("device tree", " of ", model ?: "an unknown model");
	return "unknown firmware";
}

bool check_machine(struct doctor *doctor)
{
	const struct host *host = &doctor->host;
	struct utsname system = {};

	uname(&system);
	if (!starts_with(system.machine, "aarch64") && !starts_with(system.machine, "arm")) {
		tell(doctor, "machine", ABSENT, NO_HARDWARE,
		     words("this is %s, and CoreSight and SPE are Arm's", system.machine),
		     "Record on an arm64 machine. This one can decode what it records.");
		return false;
	}
	klog_open(&doctor->log);
	host_read(&doctor->host, &doctor->log);
	if (!host->online.count) {
		tell(doctor, "machine", FAILED, NULL,
		     "sysfs is not mounted, so nothing can be seen", NULL,
		     as_root("mount -t sysfs none /sys"));
		return false;
	}
	tell(doctor, "machine", NOTED, NULL,
	     words("%s, %s%s", system.machine, firmware_name(),
		   host->hypervisor_sign ? ", under a hypervisor" : ""));
	vec_for_each(model, &host->models)
		tell(doctor, "cpus", NOTED, NULL,
		     words("%s: %s, MIDR %s", keep(cpus_name(&model->cpus)),
			   model->name ?: "unknown model",
			   model->midr ? words("%#" PRIx64, model->midr) : "unknown"));
	return true;
}

/* NULL if the kernel does not show it. */
static const char *read_config(const char *release)
{
	char *config = file_contents(words("/boot/config-%s", release)).data;

	if (config || !file_exists("/proc/config.gz"))
		return keep(config);
	if (program_run(WORDS("gzip", "-dc", "/proc/config.gz"), &config))
		return keep(config);
	free(config);
	return NULL;
}

static char setting(const char *config, const char *name)
{
	const char *line = words("\nCONFIG_%s=", name), *found = strstr(config, line);

	return found ? found[strlen(line)] : 'n';
}

static void check_options(struct doctor *doctor)
{
	const char *config = read_config(doctor->release), *list = NULL;

	if (!config) {
		tell(doctor, "options", UNTOLD, NULL, "neither /boot nor /proc/config.gz has them");
		return;
	}
	for (const char *const *name = WORDS("MODULES", "CORESIGHT", "CORESIGHT_TRBE",
					     "ARM_SPE_PMU", "PID_IN_CONTEXTIDR", "TRACEPOINTS");
	     *name; name++)
		list = joined(list, " ", words("%s=%c", *name, setting(config, *name)));
	if (setting(config, "PID_IN_CONTEXTIDR") == 'y' || setting(config, "TRACEPOINTS") == 'y')
		tell(doctor, "options", PASSED, NULL, list);
	else
		tell(doctor, "options", WARNED, UNFIT_KERNEL, list,
		     "The trace cannot tell threads apart. Record with --per-thread, or build the kernel with CONFIG_PID_IN_CONTEXTIDR.");
}

bool check_kernel(struct doctor *doctor)
{
	const char *release = keep(file_first_line("/proc/sys/kernel/osrelease")) ?: "unknown";
	int version = version_of(release);

	doctor->release = release;
	if (!file_exists(PMUS)) {
		tell(doctor, "kernel", FAILED, UNFIT_KERNEL,
		     words("Linux %s has no perf events", release),
		     "Boot a kernel that is built with CONFIG_PERF_EVENTS.");
		return false;
	}
	if (version != UNKNOWN && version < VERSION(6, 1))
		tell(doctor, "kernel", FAILED, UNFIT_KERNEL,
		     words("Linux %s is too old for Tracewell's modules", release),
		     "Boot Linux 6.1 or later.");
	else
		tell(doctor, "kernel", PASSED, NULL,
		     words("Linux %s, %d KiB pages%s", release, getpagesize() / 1024,
			   doctor->host.kpti ? ", KPTI" : ""));
	check_options(doctor);
	return true;
}

/* NULL where the name of the package is not known. */
static const char *perf_installer(const struct doctor *doctor)
{
	if (file_mentions(WORDS("ubuntu"), "/etc/os-release"))
		return as_root(words("apt-get install linux-tools-%s", doctor->release));
	if (file_mentions(WORDS("debian"), "/etc/os-release"))
		return as_root("apt-get install linux-perf");
	if (file_mentions(WORDS("fedora"), "/etc/os-release"))
		return as_root("dnf install perf");
	return NULL;
}

void check_perf(struct doctor *doctor)
{
	const char *path = keep(program_find("perf")), *version, *opencsd;
	scoped_string answer = NULL;

	/* Ubuntu's perf is a script, which fails if the kernel's own is not installed. */
	if (!path || !program_run(WORDS(path, "version", "--build-options"), &answer)) {
		tell(doctor, "perf", FAILED, NO_PERF,
		     path ? words("%s does not run: %.*s", path, (int)strcspn(answer, "\n"),
				  answer) :
			    "PATH has no perf",
		     "Install perf, which does the recording.", perf_installer(doctor));
		return;
	}
	doctor->perf = path;
	version = strstr(answer, "perf version ");
	version = version ? version + strlen("perf version ") : "";
	version = words("%.*s", (int)strcspn(version, "\n"), version);
	opencsd = strstr(answer, "libopencsd: [ OFF");
	if (version_of(version) == UNKNOWN)
		tell(doctor, "perf", UNTOLD, NULL, words("%s does not tell its version", path));
	else if (version_of(version) < VERSION(6, 12))
		tell(doctor, "perf", WARNED, OLD_PERF, words("%s is version %s", path, version),
		     "It may record, but does not know that each sink has its own trace IDs. Decode with tracewell, or install perf 6.12 or later.");
	else if (opencsd)
		tell(doctor, "perf", WARNED, NO_OPENCSD,
		     words("%s, version %s, is built without OpenCSD", path, version),
		     "It records CoreSight all the same. Decode with tracewell.");
	else
		tell(doctor, "perf", PASSED, NULL, words("%s, version %s", path, version));
}

/* Returns 0 or the errno. */
static int try_event(pid_t pid, int cpu, bool kernel)
{
	int fd = dummy_event_open(pid, cpu, kernel);

	return fd < 0 ? errno : close(fd);
}

void check_rights(struct doctor *doctor)
{
	long long paranoid = file_number(UNKNOWN, PARANOID);
	int error = try_event(0, -1, false);
	bool kernel = !try_event(0, -1, true);
	bool cpus = !try_event(-1, cpus_next(&doctor->host.online, 0), false);

	doctor->permitted = !error;
	if (!error) {
		tell(doctor, "rights", PASSED, NULL,
		     words("this user may trace %s%s%s", cpus ? "whole CPUs" : "their own programs",
			   kernel ? ", and the kernel" : ", but not the kernel",
			   geteuid() ? words(" (perf_event_paranoid is %lld)", paranoid) : ""));
	} else if (doctor->perf && getxattr(doctor->perf, "security.capability", NULL, 0) > 0) {
		doctor->permitted = true;
		tell(doctor, "rights", NOTED, NULL,
		     "this user may not open events, but perf has capabilities of its own");
	} else if (error == EACCES && paranoid > 2) {
		tell(doctor, "rights", FAILED, NOT_PERMITTED,
		     words("perf_event_paranoid is %lld, which leaves perf to root", paranoid),
		     "Run as root, or let users trace their own programs:",
		     as_root("sysctl kernel.perf_event_paranoid=2"));
	} else {
		tell(doctor, "rights", FAILED, NOT_PERMITTED,
		     words("perf_event_open fails: %s", strerror(error)),
		     "Look for a seccomp filter or a security module. A container needs CAP_PERFMON.");
	}
}
