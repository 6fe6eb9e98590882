// SPDX-License-Identifier: GPL-2.0
/* A PMU's files. perf copies the first line of each one in caps/ into its recording. */
#include <linux/bitmap.h>
#include <linux/slab.h>
#include <linux/tracewell/spe-bias.h>

#include "caps.h"
#include "pmu.h"

/* As a mask, this many take 71 characters. */
#define CPUS_PER_LINE 256

static const struct spe_model *tw_spe_model_of(struct device *dev)
{
	return &dev_to_spe_pmu(dev)->model;
}

#define NUMBER(name, format, value)                                                              \
	static ssize_t name##_show(struct device *dev, struct device_attribute *attr, char *buf) \
	{                                                                                        \
		return sysfs_emit(buf, format "\n", value);                                      \
	}                                                                                        \
	static DEVICE_ATTR_RO(name)

NUMBER(arch_inst, "%d", !!(tw_spe_model_of(dev)->features & PMSIDR_EL1_ARCHINST));
NUMBER(ernd, "%d", !!(tw_spe_model_of(dev)->features & PMSIDR_EL1_ERND));
NUMBER(count_size, "%u", tw_spe_model_of(dev)->count_size);
NUMBER(min_interval, "%u", tw_spe_model_of(dev)->min_interval);
NUMBER(event_filter, "0x%llx", tw_spe_model_of(dev)->ids.events);
NUMBER(bias_erratum, "%u", tw_spe_bias_erratum(tw_spe_model_of(dev)->ids.midr));

static ssize_t encoding_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n",
			  tw_spe_sources_origin(&dev_to_spe_pmu(dev)->sources) ?: "none");
}
static DEVICE_ATTR_RO(encoding);

/* One of a numbered series of files. */
struct line {
	struct device_attribute attr;
	unsigned int number;
	char name[sizeof("data_source_4294967295")];
};

static unsigned int tw_spe_line_number(const struct device_attribute *attr)
{
	return container_of_const(attr, struct line, attr)->number;
}

static ssize_t tw_spe_source_line_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return tw_spe_sources_line(&dev_to_spe_pmu(dev)->sources, tw_spe_line_number(attr), buf,
				   PAGE_SIZE);
}

static ssize_t tw_spe_show_cpus(const struct cpumask *cpus, struct device_attribute *attr,
				char *buf)
{
	unsigned int first = tw_spe_line_number(attr) * CPUS_PER_LINE;

	return sysfs_emit(buf, "%*pb\n", min_t(int, nr_cpu_ids - first, CPUS_PER_LINE),
			  cpumask_bits(cpus) + BIT_WORD(first));
}

/* perf does not record cpumask, and a decoder must know which encoding is a CPU's. */
static ssize_t tw_spe_cpu_line_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return tw_spe_show_cpus(&dev_to_spe_pmu(dev)->cpus, attr, buf);
}

/* Older perf records the revision of the first CPU alone, or of none. */
static ssize_t tw_spe_biased_line_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return tw_spe_show_cpus(&dev_to_spe_pmu(dev)->biased, attr, buf);
}

#define FIXED_CAPS 7
#define CPU_LINES  DIV_ROUND_UP(CONFIG_NR_CPUS, CPUS_PER_LINE)

static struct line lines[SPE_SOURCE_LINES + 2 * CPU_LINES];

static struct attribute *caps[FIXED_CAPS + ARRAY_SIZE(lines) + 1] = {
	&dev_attr_arch_inst.attr,    &dev_attr_ernd.attr,	  &dev_attr_count_size.attr,
	&dev_attr_min_interval.attr, &dev_attr_event_filter.attr, &dev_attr_encoding.attr,
	&dev_attr_bias_erratum.attr,
};

/* Returns the line after the series. */
static struct line *__init tw_spe_add_series(struct line *line, const char *name,
					     unsigned int count, typeof(tw_spe_cpu_line_show) *show)
{
	for (unsigned int number = 0; number < count; number++, line++) {
		line->number = number;
		snprintf(line->name, sizeof(line->name), "%s_%u", name, number);
		line->attr.attr = (struct attribute){ .name = line->name, .mode = 0444 };
		line->attr.show = show;
		caps[FIXED_CAPS + (line - lines)] = &line->attr.attr;
	}
	return line;
}

void __init tw_spe_caps_init(void)
{
	struct line *next = tw_spe_add_series(lines, "data_source", SPE_SOURCE_LINES,
					      tw_spe_source_line_show);

	next = tw_spe_add_series(next, "cpus", CPU_LINES, tw_spe_cpu_line_show);
	tw_spe_add_series(next, "biased", CPU_LINES, tw_spe_biased_line_show);
}

static umode_t tw_spe_cap_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	const struct device_attribute *cap = container_of(attr, struct device_attribute, attr);
	struct spe_pmu *spe = dev_to_spe_pmu(kobj_to_dev(kobj));
	bool of_cpus = cap->show == tw_spe_cpu_line_show || cap->show == tw_spe_biased_line_show;
	bool of_bias = cap->show == tw_spe_biased_line_show || cap->show == bias_erratum_show;
	char start[2];

	if (of_cpus && tw_spe_line_number(cap) * CPUS_PER_LINE >= nr_cpu_ids)
		return 0;
	if (of_bias && !tw_spe_bias_erratum(spe->model.ids.midr))
		return 0;
	if (cap->show == tw_spe_source_line_show &&
	    !tw_spe_sources_line(&spe->sources, tw_spe_line_number(cap), start, sizeof(start)))
		return 0;
	return attr->mode;
}

const struct attribute_group tw_spe_caps_group = {
	.name = "caps",
	.attrs = caps,
	.is_visible = tw_spe_cap_mode,
};

static ssize_t cpumask_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%*pbl\n", cpumask_pr_args(&dev_to_spe_pmu(dev)->cpus));
}
static DEVICE_ATTR_RO(cpumask);

static ssize_t data_source_read(struct file *file, struct kobject *kobj, tw_bin_attribute *attr,
				char *buf, loff_t offset, size_t count)
{
	struct spe_sources *sources = &dev_to_spe_pmu(kobj_to_dev(kobj))->sources;
	char *text = kmalloc(PAGE_SIZE, GFP_KERNEL);
	ssize_t length = 0;

	if (!text)
		return -ENOMEM;
	for (unsigned int line = 0; line < SPE_SOURCE_LINES; line++)
		length += tw_spe_sources_line(sources, line, text + length, PAGE_SIZE - length);
	length = memory_read_from_buffer(buf, count, &offset, text, length);
	kfree(text);
	return length;
}

/* A binary file, since a text one is not told the offset. */
static ssize_t data_source_write(struct file *file, struct kobject *kobj, tw_bin_attribute *attr,
				 char *buf, loff_t offset, size_t count)
{
	static DEFINE_MUTEX(update_lock);
	struct spe_pmu *spe = dev_to_spe_pmu(kobj_to_dev(kobj));
	int refusal, error;

	guard(mutex)(&update_lock);
	refusal = tw_spe_sources_write(&spe->sources, spe->name, buf, offset, count);
	/* A shell goes on with the next line, which at offset 0 would pass for a description. */
	if (refusal)
		file->f_pos = offset + count;
	error = sysfs_update_group(kobj, &tw_spe_caps_group);
	return refusal ?: error ?: count;
}
static BIN_ATTR_RW(data_source, 0);

static struct attribute *files[] = { &dev_attr_cpumask.attr, NULL };
static tw_bin_attribute *binary_files[] = { &bin_attr_data_source, NULL };

const struct attribute_group tw_spe_pmu_group = {
	.attrs = files,
	.bin_attrs = binary_files,
};
