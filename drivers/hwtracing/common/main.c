// SPDX-License-Identifier: GPL-2.0
/* Starts and stops the parts that CoreSight and SPE share, and tells what the kernel lacks. */
#include <linux/kobject.h>
#include <linux/module.h>
#include <linux/tracewell/compat.h>

#include "common.h"

static struct kobject *tw_common_folder __ro_after_init;

static ssize_t kernel_lacks_show(struct kobject *folder, struct kobj_attribute *attr, char *buf)
{
	static const struct {
		const char *name;
		bool offered;
	} features[] = {
		{ "aux_pause", TW_HAVE_AUX_PAUSE },
		{ "config3", TW_HAVE_CONFIG3 },
		{ "config4", TW_HAVE_CONFIG4 },
		{ "guest_waits", TW_HAVE_GUEST_WORK },
		{ "perf_allow_kernel", TW_HAVE_PERF_ALLOW_KERNEL },
		{ "reserve_mem", TW_HAVE_RESERVE_MEM },
		{ "trace_id_records", TW_HAVE_HW_ID },
	};
	int length = 0;

	for (unsigned int i = 0; i < ARRAY_SIZE(features); i++)
		if (!features[i].offered)
			length += sysfs_emit_at(buf, length, "%s\n", features[i].name);
	return length;
}

static struct kobj_attribute tw_kernel_lacks = __ATTR_RO(kernel_lacks);

static int __init tw_common_add_files(void)
{
	int err;

	tw_common_folder = kobject_create_and_add("tracewell", kernel_kobj);
	if (!tw_common_folder)
		return -ENOMEM;
	err = sysfs_create_file(tw_common_folder, &tw_kernel_lacks.attr) ?:
		      sysfs_create_group(tw_common_folder, &tw_units_group);
	if (err)
		kobject_put(tw_common_folder);
	return err;
}

static int __init tw_common_init(void)
{
	int err = tw_aux_module_init();

	if (err)
		return err;
	err = tw_units_module_init();
	if (err)
		goto exit_aux;
	err = tw_cpu_irq_module_init();
	if (err)
		goto exit_units;
	err = tw_common_add_files();
	if (err)
		goto exit_irq;
	tw_multiplex_module_init();
	return 0;

exit_irq:
	tw_cpu_irq_module_exit();
exit_units:
	tw_units_module_exit();
exit_aux:
	tw_aux_module_exit();
	return err;
}
module_init(tw_common_init);

static void __exit tw_common_exit(void)
{
	kobject_del(tw_common_folder);
	kobject_put(tw_common_folder);
	tw_aux_module_exit();
	tw_cpu_irq_module_exit();
	tw_units_module_exit();
	tw_multiplex_module_exit();
	tw_log_module_exit();
}
module_exit(tw_common_exit);

MODULE_DESCRIPTION("What Tracewell's CoreSight and SPE drivers share");
MODULE_LICENSE("GPL");
