// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "live/doctor/host.h"
#include "live/sysfs.h"

#define MAX_RECORD 8192

#define MADT_FIRST_ENTRY    44
#define MADT_GICC	    11
#define GICC_SPE_INTERRUPT  78
#define GICC_TRBE_INTERRUPT 80
#define OPEN_FOLDERS	    16

#define ACPI_UNIT "/sys/bus/acpi/devices/ARMHC500:00"

#define IMPLEMENTER_ARM 0x41
#define DMI		"/sys/class/dmi/id"

void klog_open(struct klog *log)
{
	log->fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	klog_update(log);
}

void klog_update(struct klog *log)
{
	char record[MAX_RECORD + 1];
	ssize_t size;

	/* EPIPE tells that records were overwritten, and the next read resumes after them. */
	while (log->fd >= 0 &&
	       ((size = read(log->fd, record, MAX_RECORD)) > 0 || (size < 0 && errno == EPIPE))) {
		int text = 0;
		u64 time;

		record[size > 0 ? size : 0] = '\0';
		if (sscanf(record, "%*u,%*u,%" SCNu64 ",%*[^;];%n", &time, &text) == 1 && text)
			*vec_push(&log->lines) = (struct klog_line){
				time, xstrndup(record + text, strcspn(record + text, "\n"))
			};
	}
}

const char *klog_find(const struct klog *log, const char *pattern)
{
	for (size_t i = log->lines.len; i--;)
		if (!fnmatch(pattern, log->lines.at[i].text, 0))
			return log->lines.at[i].text;
	return NULL;
}

/* The names are compatible strings, ACPI IDs, and those of devices that Linux makes of the MADT. */
static const struct {
	const char *noun, *module;
	const char *names[15];
	size_t gicc_field;
} kinds[NR_PARTS] = {
	[PART_UNIT] = { "trace unit",
			"tracewell-etm4",
			{ "arm,coresight-etm4x", "arm,embedded-trace-extension", "ARMHC500",
			  "platform:tracewell-etm4" } },
	[PART_LINK] = { "link",
			"tracewell-links",
			{ "arm,coresight-dynamic-funnel", "arm,coresight-static-funnel",
			  "arm,coresight-dynamic-replicator", "arm,coresight-static-replicator",
			  "arm,coresight-funnel", "arm,coresight-replicator", "arm,coresight-tpiu",
			  "qcom,coresight-tnoc", "qcom,coresight-itnoc", "ARMHC9FF", "ARMHC9FE",
			  "ARMHC98D", "ARMHC985", "ARMHC979" } },
	[PART_TMC] = { "TMC",
		       "tracewell-tmc",
		       { "arm,coresight-tmc", "arm,coresight-catu", "qcom,sa8775p-ctcu", "ARMHC97C",
			 "ARMHC501", "ARMHC9CA" } },
	[PART_SMB] = { "SMB", "tracewell-smb", { "HISI03A1" } },
	[PART_TRBE] = { "TRBE",
			"tracewell-trbe",
			{ "arm,trace-buffer-extension", "arm,trbe" },
			GICC_TRBE_INTERRUPT },
	[PART_SPE] = { "SPE",
		       "tracewell-spe",
		       { "arm,statistical-profiling-extension-v1", "arm,spe-v1" },
		       GICC_SPE_INTERRUPT },
};

static void parts_add_device(struct part *part, const char *path)
{
	scoped_string driver = file_link_name("%s/driver", path);

	part->described = true;
	part->devices++;
	if (!driver)
		*vec_push(&part->unbound) = xstrdup(lbasename(path));
	else if (starts_with(driver, "tracewell"))
		part->loaded = true;
	else if (!part->other_driver)
		part->other_driver = xstrdup(driver);
}

static void read_devices(struct part *parts)
{
	scoped_paths devices = files_matching("/sys/bus/{amba,platform}/devices/*");

	vec_for_each(path, &devices)
		for (int i = 0; i < NR_PARTS; i++)
			if (file_mentions(kinds[i].names, "%s/uevent", *path) ||
			    file_mentions(kinds[i].names, "%s/firmware_node/hid", *path))
				parts_add_device(&parts[i], *path);
}

static int disabled_nodes[NR_PARTS];

static int visit_property(const char *path, const struct stat *status, int type, struct FTW *where)
{
	if (strcmp(path + where->base, "status") || file_mentions(WORDS("ok"), "%s", path))
		return 0;
	for (int i = 0; i < NR_PARTS; i++)
		disabled_nodes[i] += file_mentions(kinds[i].names, "%.*scompatible", where->base,
						   path);
	return 0;
}

/* A kernel with no SPE or TRBE driver of its own makes no device of these interrupts. */
static bool has_interrupt(const struct text *madt, size_t field)
{
	const u8 *table = (const u8 *)madt->data;

	for (size_t at = MADT_FIRST_ENTRY; at + 2 <= madt->len && table[at + 1];
	     at += table[at + 1])
		if (table[at] == MADT_GICC && field + 2 <= min(table[at + 1], madt->len - at) &&
		    (table[at + field] || table[at + field + 1]))
			return true;
	return false;
}

static bool is_loaded(const char *module)
{
	scoped_string name = xstrdup(module);

	*strchr(name, '-') = '_';
	return file_exists("/sys/module/%s", name) ||
	       file_exists("/sys/bus/platform/drivers/%s", module);
}

void parts_read(struct part parts[NR_PARTS])
{
	struct text madt = file_contents(ACPI_TABLES "/APIC");

	nftw(DEVICE_TREE, visit_property, OPEN_FOLDERS, FTW_PHYS);
	for (int i = 0; i < NR_PARTS; i++) {
		size_t field = kinds[i].gicc_field;

		parts[i] = (struct part){
			.noun = kinds[i].noun,
			.module = kinds[i].module,
			.loaded = is_loaded(kinds[i].module),
			.described = field && has_interrupt(&madt, field),
			.unsure = field && !madt.data && file_exists(ACPI_TABLES),
			.disabled = disabled_nodes[i],
		};
	}
	read_devices(parts);
	/* Before 6.6, only our driver makes devices of ACPI's system-register units. */
	parts[PART_UNIT].described |= file_exists(ACPI_UNIT) && file_number(1, ACPI_UNIT "/status");
	free(madt.data);
}

static const struct {
	u16 part;
	const char *name;
	bool lacks_spe;
} arm_designs[] = {
	{ 0xd03, "Cortex-A53", true },	{ 0xd04, "Cortex-A35", true },
	{ 0xd05, "Cortex-A55", true },	{ 0xd07, "Cortex-A57", true },
	{ 0xd08, "Cortex-A72", true },	{ 0xd09, "Cortex-A73", true },
	{ 0xd0a, "Cortex-A75", true },	{ 0xd0b, "Cortex-A76", true },
	{ 0xd46, "Cortex-A510", true }, { 0xd80, "Cortex-A520", true },
	{ 0xd0d, "Cortex-A77" },	{ 0xd41, "Cortex-A78" },
	{ 0xd42, "Cortex-A78AE" },	{ 0xd4b, "Cortex-A78C" },
	{ 0xd47, "Cortex-A710" },	{ 0xd4d, "Cortex-A715" },
	{ 0xd81, "Cortex-A720" },	{ 0xd87, "Cortex-A725" },
	{ 0xd44, "Cortex-X1" },		{ 0xd48, "Cortex-X2" },
	{ 0xd4e, "Cortex-X3" },		{ 0xd82, "Cortex-X4" },
	{ 0xd85, "Cortex-X925" },	{ 0xd0c, "Neoverse N1" },
	{ 0xd49, "Neoverse N2" },	{ 0xd8e, "Neoverse N3" },
	{ 0xd40, "Neoverse V1" },	{ 0xd4f, "Neoverse V2" },
	{ 0xd84, "Neoverse V3" },
};

static struct cpu_model *model_of(struct host *host, u64 midr)
{
	struct cpu_model *model;

	vec_for_each(known, &host->models)
		if (known->midr == midr)
			return known;
	model = vec_push(&host->models);
	model->midr = midr;
	for (size_t i = 0; i < ARRAY_SIZE(arm_designs); i++) {
		if (bits(midr, 31, 24) == IMPLEMENTER_ARM &&
		    bits(midr, 15, 4) == arm_designs[i].part) {
			model->name = arm_designs[i].name;
			model->lacks_spe = arm_designs[i].lacks_spe;
		}
	}
	return model;
}

static bool dmi_names_a_vm(void)
{
	if (file_mentions(WORDS("metal"), DMI "/product_name"))
		return false;
	return file_mentions(WORDS("QEMU", "Amazon EC2", "VMware", "Parallels"),
			     DMI "/sys_vendor") ||
	       file_mentions(WORDS("Virtual Machine", "Virtualization", "Google Compute Engine"),
			     DMI "/product_name");
}

static const char *hypervisor_sign(const struct klog *log)
{
	if (klog_find(log, "*hypervisor services detected*"))
		return "the kernel found KVM's services";
	if (file_exists("/sys/hypervisor/type") || file_exists(DEVICE_TREE "/hypervisor"))
		return "firmware names a hypervisor";
	/* An emulator shows the signs below too, and there is no hypervisor if Linux has EL2. */
	if (file_exists("/sys/class/misc/kvm") || klog_find(log, "*All CPU(s) started at EL2"))
		return NULL;
	if (file_mentions(WORDS("linux,dummy-virt"), DEVICE_TREE "/compatible"))
		return "the device tree is a virtual machine's";
	return dmi_names_a_vm() ? "DMI names a virtual machine" : NULL;
}

static void read_cpu_units(struct cpu_units *units)
{
	units->known = file_exists(DRIVER_FILES "/cpus");
	units->present[PART_UNIT] = file_cpus(DRIVER_FILES "/cpus/trace_unit");
	units->present[PART_TRBE] = file_cpus(DRIVER_FILES "/cpus/trbe");
	units->present[PART_SPE] = file_cpus(DRIVER_FILES "/cpus/spe");
	units->withheld[PART_TRBE] = file_cpus(DRIVER_FILES "/cpus/withheld_trbe");
	units->withheld[PART_SPE] = file_cpus(DRIVER_FILES "/cpus/withheld_spe");
}

void host_read(struct host *host, const struct klog *log)
{
	host->online = file_cpus(CPU_DEVICES "/online");
	cpus_for_each(cpu, &host->online) {
		u64 midr = file_number(0, CPU_DEVICES "/cpu%d/regs/identification/midr_el1", cpu);

		cpus_add(&model_of(host, midr)->cpus, cpu);
	}
	read_cpu_units(&host->units);
	host->hypervisor_sign = hypervisor_sign(log);
	/* The file says nothing of KPTI that KASLR or kpti=on forces on a safe CPU. */
	host->kpti = file_mentions(WORDS("PTI"), CPU_DEVICES "/vulnerabilities/meltdown") ||
		     klog_find(log, "*detected: Kernel page table isolation*") ||
		     klog_find(log, "tracewell*KPTI*");
}
