// SPDX-License-Identifier: GPL-2.0
/* The sysfs and /dev files of capture; Documentation/user/sysfs.rst describes them. */
#include <linux/cpu.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "capture.h"

#define DEFAULT_BUFFER_SIZE SZ_1M
#define MAX_BUFFER_SIZE	    SZ_256M
#define MAX_WORDS	    2

struct tw_words {
	char text[64];
	const char *word[MAX_WORDS];
	unsigned int count;
};

static struct tw_capture *tw_capture_of_dev(struct device *dev)
{
	return tw_capture_of(to_tw_device(dev));
}

static int tw_capture_split(const char *buf, struct tw_words *words)
{
	char *rest = words->text, *word;

	if (strscpy(words->text, skip_spaces(buf)) < 0)
		return -EINVAL;
	for (words->count = 0; (word = strsep(&rest, " ,\t\r\n"));) {
		if (*word && words->count == MAX_WORDS)
			return -EINVAL;
		if (*word)
			words->word[words->count++] = word;
	}
	return 0;
}

/* Hex after 0x, else decimal: to a user, a leading zero does not mean octal. */
static int tw_capture_to_number(const char *word, u64 *number)
{
	return kstrtou64(word, strncasecmp(word, "0x", 2) ? 10 : 16, number);
}

static int tw_capture_parse_number(const char *buf, u64 *number)
{
	struct tw_words words;

	if (tw_capture_split(buf, &words) || words.count != 1)
		return -EINVAL;
	return tw_capture_to_number(words.word[0], number);
}

static ssize_t enable_source_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	guard(mutex)(&tw_capture_mutex);
	return sysfs_emit(buf, "%d\n", !!tw_capture_of_dev(dev)->source.run.path);
}

static ssize_t enable_source_store(struct device *dev, struct device_attribute *attr,
				   const char *buf, size_t count)
{
	u64 enable;
	int err = tw_capture_parse_number(buf, &enable);

	if (err)
		return err;
	if (enable && !tw_guest_watch())
		tw_log("sysfs capture may record guests as the host, since KVM cannot be followed; build the kernel with CONFIG_TRACEPOINTS");
	guard(cpus_read_lock)();
	guard(mutex)(&tw_capture_mutex);
	if (!enable) {
		tw_capture_disable(tw_capture_of_dev(dev));
		return count;
	}
	err = tw_capture_enable(tw_capture_of_dev(dev));
	tw_guest_unwatch();
	return err ?: count;
}
static DEVICE_ATTR_RW(enable_source);

static ssize_t levels_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct tw_capture *capture = tw_capture_of_dev(dev);

	guard(mutex)(&tw_capture_mutex);
	return tw_run_show_levels(buf, capture->source.run.config.host, capture->source.guests);
}

static ssize_t levels_store(struct device *dev, struct device_attribute *attr, const char *buf,
			    size_t count)
{
	struct tw_capture *capture = tw_capture_of_dev(dev);
	struct tw_levels host;
	bool guests;

	if (!tw_run_parse_levels(buf, &host, &guests))
		return -EINVAL;
	guard(mutex)(&tw_capture_mutex);
	if (capture->source.run.path)
		return -EBUSY;
	capture->source.run.config.host = host;
	capture->source.guests = guests;
	return count;
}
static DEVICE_ATTR_RW(levels);

static ssize_t address_range_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct tw_config *config = &tw_capture_of_dev(dev)->source.run.config;

	guard(mutex)(&tw_capture_mutex);
	if (!config->nr_filters)
		return sysfs_emit(buf, "all\n");
	return sysfs_emit(buf, "%#llx %#llx\n", config->filters[0].first, config->filters[0].last);
}

static ssize_t address_range_store(struct device *dev, struct device_attribute *attr,
				   const char *buf, size_t count)
{
	struct tw_filter range = { .kind = TW_FILTER_RANGE };
	struct tw_capture *capture = tw_capture_of_dev(dev);
	struct tw_words words;
	bool all;

	if (tw_capture_split(buf, &words))
		return -EINVAL;
	all = words.count == 1 && !strcasecmp(words.word[0], "all");
	if (!all && (words.count != 2 || tw_capture_to_number(words.word[0], &range.first) ||
		     tw_capture_to_number(words.word[1], &range.last) || range.first > range.last))
		return -EINVAL;
	guard(mutex)(&tw_capture_mutex);
	if (capture->source.run.path)
		return -EBUSY;
	capture->source.run.config.filters[0] = range;
	capture->source.run.config.nr_filters = !all;
	return count;
}
static DEVICE_ATTR_ADMIN_RW(address_range);

static ssize_t enable_sink_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	guard(mutex)(&tw_capture_mutex);
	return sysfs_emit(buf, "%d\n",
			  tw_capture_of_dev(dev) && tw_capture_of_dev(dev)->sink.chosen);
}

static ssize_t enable_sink_store(struct device *dev, struct device_attribute *attr, const char *buf,
				 size_t count)
{
	u64 enable;
	int err = tw_capture_parse_number(buf, &enable);

	if (err)
		return err;
	if (!tw_capture_of_dev(dev)) {
		if (enable)
			tw_log("sysfs capture refused: %s has no buffer but perf's; use perf record",
			       dev_name(dev));
		return enable ? -EOPNOTSUPP : count;
	}
	guard(mutex)(&tw_capture_mutex);
	tw_capture_of_dev(dev)->sink.chosen = enable;
	return count;
}
static DEVICE_ATTR_RW(enable_sink);

static ssize_t buffer_size_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	guard(mutex)(&tw_capture_mutex);
	return sysfs_emit(buf, "%#zx\n", tw_capture_of_dev(dev)->sink.buffer_size);
}

static ssize_t buffer_size_store(struct device *dev, struct device_attribute *attr, const char *buf,
				 size_t count)
{
	struct tw_capture *capture = tw_capture_of_dev(dev);
	u64 size;

	if (tw_capture_parse_number(buf, &size) || !size || size > MAX_BUFFER_SIZE ||
	    !PAGE_ALIGNED(size))
		return -EINVAL;
	guard(mutex)(&tw_capture_mutex);
	if (!list_empty(&capture->sink.sources))
		return -EBUSY;
	capture->sink.buffer_size = size;
	return count;
}
static DEVICE_ATTR_RW(buffer_size);

static ssize_t capture_ids_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct tw_capture_ids *ids;
	int length = 0;

	guard(mutex)(&tw_capture_mutex);
	ids = tw_capture_of_dev(dev)->sink.finished;
	for (unsigned int id = TW_ID_FIRST; id < TW_ID_END; id++)
		if (ids->by_id[id].used)
			length += sysfs_emit_at(buf, length, "0x%02x %u 0x%x\n", id,
						ids->by_id[id].cpu, ids->by_id[id].options);
	return length;
}
static DEVICE_ATTR_RO(capture_ids);

static ssize_t capture_whole_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	guard(mutex)(&tw_capture_mutex);
	return sysfs_emit(buf, "%d\n", tw_capture_of_dev(dev)->sink.whole);
}
static DEVICE_ATTR_RO(capture_whole);

static struct attribute *source_attrs[] = {
	&dev_attr_enable_source.attr,
	&dev_attr_levels.attr,
	&dev_attr_address_range.attr,
	NULL,
};

static struct attribute *sink_attrs[] = {
	&dev_attr_enable_sink.attr,
	&dev_attr_buffer_size.attr,
	&dev_attr_capture_ids.attr,
	&dev_attr_capture_whole.attr,
	NULL,
};

/* A sink with its own memory has no size to choose. */
static umode_t tw_capture_file_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	const struct tw_device *sink = to_tw_device(kobj_to_dev(kobj));
	bool is_fixed = sink->component.sram_size || tw_sink_has(sink, TW_SINK_STOPS_WHEN_FULL);

	return is_fixed && attr == &dev_attr_buffer_size.attr ? 0 : attr->mode;
}

static const struct attribute_group source_group = { .attrs = source_attrs };
static const struct attribute_group sink_group = {
	.attrs = sink_attrs,
	.is_visible = tw_capture_file_mode,
};

/* An open file has its own copy, so it needs neither the sink nor its driver. */
struct tw_capture_copy {
	size_t length;
	u8 trace[] __counted_by(length);
};

static int tw_capture_open(struct inode *inode, struct file *file)
{
	struct tw_capture *capture = container_of(file->private_data, struct tw_capture, sink.misc);
	struct tw_capture_copy *copy;
	int err;

	guard(cpus_read_lock)();
	guard(mutex)(&tw_capture_mutex);
	err = tw_capture_refresh(capture);
	if (err)
		return err;
	copy = kvmalloc(struct_size(copy, trace, capture->sink.length), GFP_KERNEL_ACCOUNT);
	if (!copy)
		return -ENOMEM;
	copy->length = capture->sink.length;
	memcpy(copy->trace, capture->sink.trace, copy->length);
	file->private_data = copy;
	return 0;
}

static ssize_t tw_capture_read(struct file *file, char __user *to, size_t count, loff_t *position)
{
	const struct tw_capture_copy *copy = file->private_data;

	return simple_read_from_buffer(to, count, position, copy->trace, copy->length);
}

static int tw_capture_close(struct inode *inode, struct file *file)
{
	kvfree(file->private_data);
	return 0;
}

static const struct file_operations trace_fops = {
	.owner = THIS_MODULE,
	.open = tw_capture_open,
	.read = tw_capture_read,
	.release = tw_capture_close,
	.llseek = default_llseek,
};

static int tw_capture_add_source(struct tw_capture *capture)
{
	INIT_LIST_HEAD(&capture->source.node);
	capture->source.run.config = (struct tw_config){ .host = { .user = true, .kernel = true },
							 .started = true };
	return device_add_group(&capture->device->dev, &source_group);
}

static int tw_capture_add_sink(struct tw_capture *capture)
{
	struct device *dev = &capture->device->dev;
	int err;

	INIT_LIST_HEAD(&capture->sink.sources);
	capture->sink.buffer_size = DEFAULT_BUFFER_SIZE;
	capture->sink.running = kzalloc(sizeof(*capture->sink.running), GFP_KERNEL);
	capture->sink.finished = kzalloc(sizeof(*capture->sink.finished), GFP_KERNEL);
	if (!capture->sink.running || !capture->sink.finished)
		return -ENOMEM;
	capture->sink.misc = (struct miscdevice){
		.minor = MISC_DYNAMIC_MINOR,
		.name = dev_name(dev),
		.fops = &trace_fops,
	};
	err = misc_register(&capture->sink.misc);
	if (err)
		return err;
	err = device_add_group(dev, &sink_group);
	if (err)
		misc_deregister(&capture->sink.misc);
	return err;
}

static int tw_capture_add(struct tw_device *device)
{
	const struct tw_component *component = &device->component;
	struct tw_capture *capture;
	int err;

	/* A sink with no buffer of its own cannot capture, but scripts know a sink by this file. */
	if (component->sink && !component->sink->alloc)
		return device_create_file(&device->dev, &dev_attr_enable_sink);
	if (!component->source && !component->sink)
		return 0;
	capture = tw_capture_alloc(device);
	if (!capture)
		return -ENOMEM;
	err = component->source ? tw_capture_add_source(capture) : tw_capture_add_sink(capture);
	if (err)
		tw_capture_free(device);
	return err;
}

/* With the files gone, nobody else could end a capture that runs from or into the device. */
static void tw_capture_end(struct tw_capture *capture)
{
	struct tw_capture *source, *next;

	guard(cpus_read_lock)();
	guard(mutex)(&tw_capture_mutex);
	if (capture->device->component.source) {
		tw_capture_disable(capture);
		return;
	}
	capture->sink.chosen = false;
	list_for_each_entry_safe(source, next, &capture->sink.sources, source.node)
		tw_capture_disable(source);
}

static void tw_capture_remove(struct tw_device *device)
{
	const struct tw_component *component = &device->component;
	struct tw_capture *capture = tw_capture_of(device);

	if (component->sink && !component->sink->alloc)
		device_remove_file(&device->dev, &dev_attr_enable_sink);
	if (!capture)
		return;
	device_remove_group(&device->dev, component->source ? &source_group : &sink_group);
	if (component->sink)
		misc_deregister(&capture->sink.misc);
	tw_capture_end(capture);
	tw_capture_free(device);
}

const struct tw_client tw_capture_client = {
	.add = tw_capture_add,
	.remove = tw_capture_remove,
	.suspend = tw_capture_suspend,
	.resume = tw_capture_resume,
	.idle = tw_run_idle,
	.guest = tw_run_guest,
};
