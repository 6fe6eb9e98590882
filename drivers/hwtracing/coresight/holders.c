// SPDX-License-Identifier: GPL-2.0
/* Shows in sysfs who holds which trace ID. */
#include "holders.h"
#include "path.h"
#include "trace-id.h"

static ssize_t trace_ids_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct tw_id_map *map = to_tw_device(dev)->ids;
	unsigned int id;
	int length = 0;

	guard(mutex)(&tw_mutex);
	for_each_set_bit(id, map->held, TW_ID_END)
		length += sysfs_emit_at(buf, length, "0x%02x %u %u\n", id, map->ids[id].cpu,
					map->ids[id].users);
	return length;
}
static DEVICE_ATTR_RO(trace_ids);

static ssize_t users_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct tw_path *path = NULL;
	int length = 0;

	guard(mutex)(&tw_mutex);
	/* Only whole lines: trace_ids still counts those that do not fit. */
	while ((path = tw_path_next(path)) && length < PAGE_SIZE - 80)
		if (tw_path_source(path) == to_tw_device(dev))
			length += sysfs_emit_at(buf, length, "%s 0x%02x %s\n",
						tw_name(tw_path_sink(path)), path->trace_id,
						path->session->owner.name);
	return length;
}
static DEVICE_ATTR_ADMIN_RO(users);

static struct attribute *source_attrs[] = { &dev_attr_users.attr, NULL };
static struct attribute *sink_attrs[] = { &dev_attr_trace_ids.attr, NULL };

static const struct attribute_group *group_of(const struct tw_device *device)
{
	static const struct attribute_group source = { .attrs = source_attrs };
	static const struct attribute_group sink = { .attrs = sink_attrs };

	if (device->component.source)
		return &source;
	return device->component.sink ? &sink : NULL;
}

int tw_holders_publish(struct tw_device *device)
{
	return group_of(device) ? device_add_group(&device->dev, group_of(device)) : 0;
}

void tw_holders_withdraw(struct tw_device *device)
{
	if (group_of(device))
		device_remove_group(&device->dev, group_of(device));
}
