// SPDX-License-Identifier: GPL-2.0
/*
 * The files by which perf finds the CPUs and sinks of cs_etm: a link to each source, and a file with
 * the ID of each sink.
 *
 * perf quits, before it opens any event, at an online CPU whose ID registers it cannot read. So a CPU
 * with no source gets a stand-in: a folder that shows those of another CPU, and says whose they are.
 */
#include <linux/cpumask.h>
#include <linux/percpu.h>

#include "folder.h"

#define CPU_NAME_SIZE sizeof("cpu4294967295")

struct tw_folder_cpu {
	struct tw_device *source;
	struct kobject *stand_in;
};

static struct kobject *tw_folder __ro_after_init;

/* Guards the next two. */
static DEFINE_MUTEX(tw_folder_mutex);
static DEFINE_PER_CPU(struct tw_folder_cpu, tw_folder_cpus);
static struct tw_device *tw_folder_model;

static struct attribute *tw_folder_no_attrs[] = { NULL };

const struct attribute_group tw_sinks_group = { .name = "sinks", .attrs = tw_folder_no_attrs };

static const char *tw_folder_cpu_name(unsigned int cpu, char *name)
{
	snprintf(name, CPU_NAME_SIZE, "cpu%u", cpu);
	return name;
}

/* Stand-ins */

static void tw_folder_remove_stand_in(unsigned int cpu)
{
	struct tw_folder_cpu *entry = per_cpu_ptr(&tw_folder_cpus, cpu);

	kobject_del(entry->stand_in);
	kobject_put(entry->stand_in);
	entry->stand_in = NULL;
}

/* Without memory, perf quits as it would have. */
static void tw_folder_add_stand_in(unsigned int cpu, struct kobject *model)
{
	static const char *const read_by_perf[] = { "trcidr", "mgmt", "ts_source" };
	char name[CPU_NAME_SIZE];
	struct kobject *folder = kobject_create_and_add(tw_folder_cpu_name(cpu, name), tw_folder);
	int err = folder ? sysfs_create_link(folder, model, "stand_in") : -ENOMEM;

	for (unsigned int i = 0; !err && i < ARRAY_SIZE(read_by_perf); i++)
		err = compat_only_sysfs_link_entry_to_kobj(folder, model, read_by_perf[i], NULL);
	per_cpu(tw_folder_cpus, cpu).stand_in = folder;
	if (err)
		tw_folder_remove_stand_in(cpu);
}

void tw_folder_add_stand_ins(void)
{
	unsigned int cpu;

	guard(mutex)(&tw_folder_mutex);
	for_each_possible_cpu(cpu)
		tw_folder_model = tw_folder_model ?: per_cpu(tw_folder_cpus, cpu).source;
	for_each_online_cpu(cpu) {
		const struct tw_folder_cpu *entry = per_cpu_ptr(&tw_folder_cpus, cpu);

		if (tw_folder_model && !entry->source && !entry->stand_in)
			tw_folder_add_stand_in(cpu, &tw_folder_model->dev.kobj);
	}
}

/* Sources */

static int tw_folder_add_source(struct tw_device *source)
{
	unsigned int cpu = source->component.cpu;
	char name[CPU_NAME_SIZE];
	int err;

	guard(mutex)(&tw_folder_mutex);
	tw_folder_remove_stand_in(cpu);
	err = sysfs_create_link(tw_folder, &source->dev.kobj, tw_folder_cpu_name(cpu, name));
	if (!err)
		per_cpu(tw_folder_cpus, cpu).source = source;
	return err;
}

static void tw_folder_remove_source(struct tw_device *source)
{
	unsigned int cpu = source->component.cpu;
	char name[CPU_NAME_SIZE];

	guard(mutex)(&tw_folder_mutex);
	sysfs_remove_link(tw_folder, tw_folder_cpu_name(cpu, name));
	per_cpu(tw_folder_cpus, cpu).source = NULL;
	if (source != tw_folder_model)
		return;
	tw_folder_model = NULL;
	for_each_possible_cpu(cpu)
		tw_folder_remove_stand_in(cpu);
}

/* Sinks */

static ssize_t tw_folder_sink_id_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct tw_device *sink = container_of(attr, struct dev_ext_attribute, attr)->var;

	return sysfs_emit(buf, "%#x\n", sink->sink_id);
}

static int tw_folder_add_sink(struct tw_device *sink)
{
	struct dev_ext_attribute *file = devm_kzalloc(&sink->dev, sizeof(*file), GFP_KERNEL);

	if (!file)
		return -ENOMEM;
	sysfs_attr_init(&file->attr.attr);
	file->attr.attr.name = tw_name(sink);
	file->attr.attr.mode = 0444;
	file->attr.show = tw_folder_sink_id_show;
	file->var = sink;
	return sysfs_add_file_to_group(tw_folder, &file->attr.attr, tw_sinks_group.name);
}

int tw_folder_add_device(struct tw_device *device)
{
	int err;

	if (!device->component.source)
		return device->component.sink ? tw_folder_add_sink(device) : 0;
	err = tw_folder_add_source(device);
	tw_folder_add_stand_ins();
	return err;
}

void tw_folder_remove_device(struct tw_device *device)
{
	if (device->component.sink)
		sysfs_remove_file_from_group(tw_folder,
					     &(struct attribute){ .name = tw_name(device) },
					     tw_sinks_group.name);
	if (!device->component.source)
		return;
	tw_folder_remove_source(device);
	tw_folder_add_stand_ins();
}

void __init tw_folder_init(struct kobject *folder)
{
	tw_folder = folder;
}
