// SPDX-License-Identifier: GPL-2.0
/* The flight recorder's parameters and files; Documentation/user/panic.rst describes them. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/security.h>

#include "recorder.h"
#include "source.h"

/* The module's parameter lock guards both. Parameters are first set before the recorder exists. */
static struct tw_recorder_settings tw_settings = { .host.kernel = true };
static bool tw_recorder_exists;

static int tw_recorder_change(struct tw_recorder_settings settings)
{
	if (tw_recorder_exists && !tw_recorder_memory() && settings.on) {
		tw_log("the flight recorder has no memory; %s give a TMC its regions in the device tree",
		       TW_HAVE_RESERVE_MEM ? "boot with reserve_mem=16M:64K:tracewell, or" :
					     "this kernel lacks reserve_mem, so");
		return -ENOMEM;
	}
	tw_settings = settings;
	if (tw_recorder_exists && tw_recorder_memory())
		tw_recorder_apply(&settings);
	return 0;
}

static int tw_recorder_set_on(const char *text, const struct kernel_param *param)
{
	struct tw_recorder_settings settings = tw_settings;

	return kstrtobool(text ?: "1", &settings.on) ?: tw_recorder_change(settings);
}

static int tw_recorder_get_on(char *page, const struct kernel_param *param)
{
	return sysfs_emit(page, "%d\n", tw_settings.on);
}

static const struct kernel_param_ops on_ops = { KERNEL_PARAM_OPS_FL_NOARG, tw_recorder_set_on,
						tw_recorder_get_on };
module_param_cb(flight_recorder, &on_ops, NULL, 0644);
MODULE_PARM_DESC(flight_recorder, "Keep tracing the kernel, into memory that outlasts a panic");

static int tw_recorder_set_levels(const char *text, const struct kernel_param *param)
{
	struct tw_recorder_settings settings = tw_settings;

	if (!tw_run_parse_levels(text, &settings.host, &settings.guests) || !settings.host.kernel)
		return -EINVAL;
	return tw_recorder_change(settings);
}

static int tw_recorder_get_levels(char *page, const struct kernel_param *param)
{
	return tw_run_show_levels(page, tw_settings.host, tw_settings.guests);
}

static const struct kernel_param_ops levels_ops = { 0, tw_recorder_set_levels,
						    tw_recorder_get_levels };
module_param_cb(flight_recorder_levels, &levels_ops, NULL, 0644);
MODULE_PARM_DESC(flight_recorder_levels, "What that traces: kernel, and perhaps user and guest");

static ssize_t state_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", tw_recorder_activity());
}
static DEVICE_ATTR_RO(state);

static ssize_t crash_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	static const char *const names[] = {
		[TW_FOUND_BLANK] = "blank",   [TW_FOUND_NONE] = "none",
		[TW_FOUND_CRASH] = "waiting", [TW_FOUND_DAMAGED] = "damaged",
		[TW_FOUND_MOVED] = "moved",
	};

	return sysfs_emit(buf, "%s\n", names[tw_recorder_found()]);
}

static ssize_t crash_store(struct device *dev, struct device_attribute *attr, const char *buf,
			   size_t count)
{
	if (!sysfs_streq(buf, "dismiss"))
		return -EINVAL;
	tw_recorder_dismiss();
	return count;
}
static DEVICE_ATTR_RW(crash);

static struct attribute *recorder_attrs[] = { &dev_attr_state.attr, &dev_attr_crash.attr, NULL };
ATTRIBUTE_GROUPS(recorder);

static int tw_recorder_open(struct inode *inode, struct file *file)
{
	return capable(CAP_SYS_ADMIN) ? security_locked_down(LOCKDOWN_PERF) : -EPERM;
}

/* A reader finds out from the checksums if the crash is dismissed under it. */
static ssize_t tw_recorder_read(struct file *file, char __user *to, size_t count, loff_t *position)
{
	const struct tw_crash_memory *memory = tw_recorder_memory();

	if (tw_recorder_found() != TW_FOUND_CRASH)
		return -ENODATA;
	return simple_read_from_buffer(to, count, position, memory->data, memory->size);
}

static const struct file_operations recorder_fops = {
	.owner = THIS_MODULE,
	.open = tw_recorder_open,
	.read = tw_recorder_read,
	.llseek = default_llseek,
};

static struct miscdevice tw_recorder_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = TW_CRASH_DEVICE,
	.fops = &recorder_fops,
	.groups = recorder_groups,
	.mode = 0400,
};

static void tw_recorder_set_exists(bool exists)
{
	kernel_param_lock(THIS_MODULE);
	tw_recorder_exists = exists;
	if (exists && tw_recorder_change(tw_settings))
		tw_settings.on = false;
	kernel_param_unlock(THIS_MODULE);
}

int __init tw_recorder_files_init(void)
{
	int err = tw_recorder_init();

	if (err)
		return err;
	err = tw_recorder_memory() ? misc_register(&tw_recorder_misc) : 0;
	if (err) {
		tw_recorder_exit();
		return err;
	}
	if (tw_recorder_found() == TW_FOUND_CRASH)
		tw_log("the flight recorder holds the trace of a crash; save it with tracewell pack --crash");
	tw_recorder_set_exists(true);
	return 0;
}

void tw_recorder_files_exit(void)
{
	tw_recorder_set_exists(false);
	if (tw_recorder_memory())
		misc_deregister(&tw_recorder_misc);
	tw_recorder_exit();
}
