// SPDX-License-Identifier: GPL-2.0
/* The firmware's TRBE device is an interrupt and a set of CPUs. Each of those becomes a sink. */
#include <linux/bitfield.h>
#include <linux/mm.h>
#include <linux/mod_devicetable.h>
#include <linux/module.h>
#include <linux/tracewell/cpu-irq.h>

#include "trbe.h"

static DEFINE_PER_CPU(struct trbe, tw_trbes);

static irqreturn_t tw_trbe_interrupt(int irq, void *unused)
{
	if (!tw_trbe_interrupts())
		return IRQ_NONE;
	tw_trbe_service(this_cpu_ptr(&tw_trbes));
	return IRQ_HANDLED;
}

static void tw_trbe_tick(void)
{
	tw_trbe_poll(this_cpu_ptr(&tw_trbes));
}

static void tw_trbe_destroy_timer(void *timer)
{
	tw_cpu_timer_destroy(timer);
}

static void tw_trbe_silence(void *unused)
{
	struct trbe *trbe = this_cpu_ptr(&tw_trbes);

	/* One that is refused for an erratum may interrupt all the same. */
	if (!tw_trbe_identify(trbe) || trbe->fatal_erratum)
		tw_trbe_service(trbe);
}

/* perf may have started an event on this CPU already. */
static bool tw_trbe_online(struct tw_cpu_irq *irq)
{
	guard(irqsave)();
	if (tw_trbe_identify(this_cpu_ptr(&tw_trbes)))
		return false;
	tw_trbe_service(this_cpu_ptr(&tw_trbes));
	return true;
}

/* The limit is aligned to the CPU's smallest translation granule, whichever the kernel uses. */
static bool tw_trbe_has_4k_granule(void)
{
	u64 features = read_sysreg(id_aa64mmfr0_el1);

	return SYS_FIELD_GET(ID_AA64MMFR0_EL1, TGRAN4, features) != ID_AA64MMFR0_EL1_TGRAN4_NI;
}

static const char *tw_trbe_describe(struct tw_component *component)
{
	struct trbe *trbe = component->priv;
	const char *unusable = tw_trbe_identify(trbe);

	component->alignment = trbe->alignment;
	component->overshoot = trbe->flaws & TRBE_SPILLS_PAST_LIMIT ? PAGE_SIZE : 0;
	/* perf gives a plain user 128 KiB, which is too few pages where they are large. */
	component->granule = tw_trbe_has_4k_granule() && !component->overshoot ? SZ_4K : PAGE_SIZE;
	return unusable;
}

static int tw_trbe_add_sink(struct device *dev, unsigned int cpu, bool polled)
{
	struct trbe *trbe = per_cpu_ptr(&tw_trbes, cpu);
	const struct tw_component component = {
		.prefix = "trbe",
		.priv = trbe,
		.cpu = cpu,
		.sink = polled ? &tw_trbe_polled_ops : &tw_trbe_ops,
		.rank = TW_SINK_CPU,
		.caps = TW_SINK_PER_CPU | TW_SINK_RAW | TW_SINK_VIRTUAL_WINDOW |
			(KVM_STOPS_TRBE ? TW_SINK_STOPPED_BY_KVM : 0),
		.handle = &trbe->sink,
	};

	tw_cpu_timer_init(&trbe->timer, cpu, tw_trbe_tick);
	return devm_add_action(dev, tw_trbe_destroy_timer, &trbe->timer) ?:
		       tw_register_on_cpu(dev, &component, tw_trbe_describe);
}

static int tw_trbe_probe(struct platform_device *pdev)
{
	struct tw_cpu_irq *irq = devm_kzalloc(&pdev->dev, sizeof(*irq), GFP_KERNEL);
	int err = irq ? tw_cpu_irq_request(pdev, irq) : -ENOMEM;
	unsigned int cpu;

	if (err)
		return err;
	for_each_cpu(cpu, irq->cpus)
		err = err ?: tw_trbe_add_sink(&pdev->dev, cpu, !irq->number);
	return err;
}

static const struct of_device_id trbe_ids[] = {
	{ .compatible = "arm,trace-buffer-extension" },
	{},
};
MODULE_DEVICE_TABLE(of, trbe_ids);

static const struct platform_device_id acpi_ids[] = { { .name = "arm,trbe" }, {} };
MODULE_DEVICE_TABLE(platform, acpi_ids);

static struct tw_cpu_driver tw_trbe_driver = {
	.platform = {
		.driver = { .name = "tracewell-trbe", .of_match_table = trbe_ids },
		.id_table = acpi_ids,
		.probe = tw_trbe_probe,
	},
	.unit = "TRBE",
	.kind = TW_UNIT_TRBE,
	.irq_name = KBUILD_MODNAME,
	.madt_offset = TW_MADT_TRBE,
	.handler = tw_trbe_interrupt,
	.silence = tw_trbe_silence,
	.online = tw_trbe_online,
};
module_driver(tw_trbe_driver, tw_cpu_driver_register, tw_cpu_driver_unregister, THIS_MODULE);

MODULE_DESCRIPTION("Tracewell Trace Buffer Extension driver");
MODULE_IMPORT_NS(TRACEWELL);
MODULE_LICENSE("GPL");
