// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "live/files.h"
#include "live/host.h"
#include "live/parts.h"

#define IMPLEMENTER_ARM 0x41
#define DMI		"/sys/class/dmi/id"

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
	/* The signs below are an emulator's too, and one that gives Linux EL2 has no hypervisor. */
	if (file_exists("/sys/class/misc/kvm") || klog_find(log, "*All CPU(s) started at EL2"))
		return NULL;
	if (file_mentions(WORDS("linux,dummy-virt"), DEVICE_TREE "/compatible"))
		return "the device tree is a virtual machine's";
	return dmi_names_a_vm() ? "DMI names a virtual machine" : NULL;
}

void host_read(struct host *host, const struct klog *log)
{
	host->online = file_cpus(CPU_DEVICES "/online");
	cpus_for_each(cpu, &host->online) {
		u64 midr = file_number(0, CPU_DEVICES "/cpu%d/regs/identification/midr_el1", cpu);

		cpus_add(&model_of(host, midr)->cpus, cpu);
	}
	host->hypervisor_sign = hypervisor_sign(log);
	/* The file says nothing of KPTI that KASLR or kpti=on forces on a safe CPU. */
	host->kpti = file_mentions(WORDS("PTI"), CPU_DEVICES "/vulnerabilities/meltdown") ||
		     klog_find(log, "*detected: Kernel page table isolation*") ||
		     klog_find(log, "tracewell*KPTI*");
}

int dummy_event_open(pid_t pid, int cpu, bool kernel)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = !kernel,
	};

	return (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
}
