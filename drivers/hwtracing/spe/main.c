// SPDX-License-Identifier: GPL-2.0
/*
 * The firmware's SPE device is an interrupt and a set of CPUs. Each of those joins the PMU of its
 * kind when it first comes online, so no CPU is taken to be like another.
 */
#define pr_fmt(format) "tracewell: " format

#include <linux/cpu_pm.h>
#include <linux/mod_devicetable.h>
#include <linux/module.h>
#include <linux/tracewell/cpu-irq.h>
#include <linux/tracewell/spe-bias.h>

#include "caps.h"
#include "cpu.h"
#include "pmu.h"

struct spe_device {
	struct device *dev;
	struct tw_cpu_irq irq;
	struct list_head pmus; /* changes only in hotplug callbacks, which never overlap */
};

/* The CPUs whose profiler is ours to program, and so to reset after each deep idle. */
static cpumask_t driven_cpus;

static struct spe_pmu *tw_spe_pmu_for(struct spe_device *device, const struct spe_model *model)
{
	struct spe_pmu *spe;

	list_for_each_entry(spe, &device->pmus, link)
		if (!memcmp(&spe->model.ids, &model->ids, sizeof(model->ids)))
			return spe;

	spe = tw_spe_pmu_create(device->dev, model, !device->irq.number);
	if (!IS_ERR(spe))
		list_add(&spe->link, &device->pmus);
	return spe;
}

static bool tw_spe_online(struct tw_cpu_irq *irq)
{
	struct spe_device *device = container_of(irq, struct spe_device, irq);
	unsigned int cpu = smp_processor_id();
	struct spe_model model;
	struct spe_pmu *spe;
	struct spe_ids ids;
	const char *why;

	why = tw_spe_read_ids(&ids) ?: tw_spe_describe(&ids, &model);
	if (why) {
		pr_warn_ratelimited("perf cannot use SPE on CPU %u: %s\n", cpu, why);
		return false;
	}
	scoped_guard(irqsave)
		tw_spe_cpu_power_up();

	spe = tw_spe_pmu_for(device, &model);
	if (IS_ERR(spe)) {
		pr_warn_ratelimited("perf cannot use SPE on CPU %u: %pe\n", cpu, spe);
		return false;
	}
	if (tw_spe_bias_erratum(read_cpuid_id()))
		cpumask_set_cpu(cpu, &spe->biased);
	cpumask_set_cpu(cpu, &spe->cpus);
	cpumask_set_cpu(cpu, &driven_cpus);
	return true;
}

/* perf takes its events off the CPU only later. */
static void tw_spe_offline(void)
{
	cpumask_clear_cpu(smp_processor_id(), &driven_cpus);
	tw_spe_cpu_go_offline();
}

static int tw_spe_cpu_pm(struct notifier_block *block, unsigned long action, void *unused)
{
	if (!cpumask_test_cpu(smp_processor_id(), &driven_cpus))
		return NOTIFY_DONE;

	if (action == CPU_PM_ENTER)
		tw_spe_cpu_power_down();
	else if (action == CPU_PM_EXIT || action == CPU_PM_ENTER_FAILED)
		tw_spe_cpu_power_up();
	return NOTIFY_OK;
}

static struct notifier_block power_notifier = { .notifier_call = tw_spe_cpu_pm };

static void tw_spe_remove(void *data)
{
	struct spe_device *device = data;
	struct spe_pmu *spe, *next;

	list_for_each_entry_safe(spe, next, &device->pmus, link)
		tw_spe_pmu_destroy(spe);
}

static void tw_spe_silence(void *unused)
{
	struct spe_ids ids;

	if (cpumask_test_cpu(smp_processor_id(), &driven_cpus) || tw_spe_read_ids(&ids))
		return;
	tw_spe_cpu_power_up();
	cpumask_set_cpu(smp_processor_id(), &driven_cpus);
}

static int tw_spe_probe(struct platform_device *pdev)
{
	struct spe_device *device = devm_kzalloc(&pdev->dev, sizeof(*device), GFP_KERNEL);

	if (!device)
		return -ENOMEM;
	device->dev = &pdev->dev;
	INIT_LIST_HEAD(&device->pmus);
	/* In this order, the CPUs leave their PMUs before those are destroyed. */
	return devm_add_action(&pdev->dev, tw_spe_remove, device) ?:
		       tw_cpu_irq_request(pdev, &device->irq);
}

static const struct of_device_id of_ids[] = {
	{ .compatible = "arm,statistical-profiling-extension-v1" },
	{},
};
MODULE_DEVICE_TABLE(of, of_ids);

static const struct platform_device_id platform_ids[] = { { .name = "arm,spe-v1" }, {} };
MODULE_DEVICE_TABLE(platform, platform_ids);

static struct tw_cpu_driver tw_spe_driver = {
	.platform = {
		.driver = { .name = "tracewell-spe", .of_match_table = of_ids },
		.id_table = platform_ids,
		.probe = tw_spe_probe,
	},
	.unit = "SPE",
	.kind = TW_UNIT_SPE,
	.irq_name = KBUILD_MODNAME,
	.madt_offset = TW_MADT_SPE,
	.handler = tw_spe_cpu_interrupt,
	.silence = tw_spe_silence,
	.online = tw_spe_online,
	.offline = tw_spe_offline,
};

static void tw_spe_unregister_cpu_pm(void)
{
	cpu_pm_unregister_notifier(&power_notifier);
	/* Not every kernel waits for the chain's readers when a notifier leaves it. */
	kick_all_cpus_sync();
}

static int __init tw_spe_init(void)
{
	int error;

	if (driver_find("arm_spe_pmu", &platform_bus_type)) {
		pr_err("perf's SPE belongs to arm_spe_pmu; %s\n",
		       IS_BUILTIN(CONFIG_ARM_SPE_PMU) ? "build the kernel with that as a module" :
							"unload that first");
		return -EBUSY;
	}

	tw_spe_caps_init();
	tw_spe_pmus_init();
	error = cpu_pm_register_notifier(&power_notifier);
	if (error)
		goto exit_pmus;
	error = tw_cpu_driver_register(&tw_spe_driver, THIS_MODULE);
	if (!error)
		return 0;

	tw_spe_unregister_cpu_pm();
exit_pmus:
	tw_spe_pmus_exit();
	return error;
}
module_init(tw_spe_init);

static void __exit tw_spe_exit(void)
{
	tw_cpu_driver_unregister(&tw_spe_driver, THIS_MODULE);
	tw_spe_unregister_cpu_pm();
	tw_spe_pmus_exit();
}
module_exit(tw_spe_exit);

MODULE_DESCRIPTION("Arm Statistical Profiling Extension, with its data-source encoding");
MODULE_IMPORT_NS(TRACEWELL);
MODULE_LICENSE("GPL");
