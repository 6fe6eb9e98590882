// SPDX-License-Identifier: GPL-2.0
/* The framework's files in a device's folder: its connections, who holds what, and its counters. */
#include <linux/property.h>

#include "path.h"
#include "sysfs.h"
#include "trace-id.h"

#define CONNECTIONS "connections"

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

/* The name that firmware gives the device for people, or NULL. */
static const char *tw_sysfs_label(struct device *dev)
{
	const char *label;

	return device_property_read_string(dev->parent, "label", &label) ? NULL : label;
}

static ssize_t label_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", tw_sysfs_label(dev));
}
static DEVICE_ATTR_RO(label);

static ssize_t undriven_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct fwnode_handle *block;

	guard(mutex)(&tw_mutex);
	block = tw_graph_undriven_after(to_tw_device(dev));
	return block ? sysfs_emit(buf, "%pfw\n", block) : 0;
}
static DEVICE_ATTR_RO(undriven);

#define COUNTER(name, member)                                                                    \
	static ssize_t name##_show(struct device *dev, struct device_attribute *attr, char *buf) \
	{                                                                                        \
		return sysfs_emit(buf, "%lld\n", atomic64_read(&to_tw_device(dev)->member));     \
	}                                                                                        \
	static DEVICE_ATTR_RO(name)

COUNTER(bytes_delivered, bytes);
COUNTER(wraps, wraps);
COUNTER(holes, holes);

static struct attribute *tw_sysfs_attrs[] = {
	&dev_attr_label.attr,		&dev_attr_undriven.attr,
	&dev_attr_users.attr,		&dev_attr_trace_ids.attr,
	&dev_attr_bytes_delivered.attr, &dev_attr_wraps.attr,
	&dev_attr_holes.attr,		NULL,
};

static umode_t tw_sysfs_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	const struct tw_component *component = &to_tw_device(kobj_to_dev(kobj))->component;

	if (attr == &dev_attr_label.attr)
		return tw_sysfs_label(kobj_to_dev(kobj)) ? attr->mode : 0;
	if (attr == &dev_attr_undriven.attr)
		return attr->mode;
	if (attr == &dev_attr_users.attr)
		return component->source ? attr->mode : 0;
	return component->sink ? attr->mode : 0;
}

static struct attribute *tw_sysfs_no_attrs[] = { NULL };

static const struct attribute_group *tw_sysfs_groups[] = {
	&(const struct attribute_group){ .attrs = tw_sysfs_attrs, .is_visible = tw_sysfs_mode },
	&(const struct attribute_group){ .name = CONNECTIONS, .attrs = tw_sysfs_no_attrs },
	NULL,
};

int tw_sysfs_add(struct tw_device *device)
{
	return device_add_groups(&device->dev, tw_sysfs_groups);
}

void tw_sysfs_remove(struct tw_device *device)
{
	device_remove_groups(&device->dev, tw_sysfs_groups);
}

struct tw_link_names {
	char out[16];
	char in[16];
};

static struct tw_link_names tw_sysfs_link_names(const struct tw_connection *connection)
{
	struct tw_link_names names;

	snprintf(names.out, sizeof(names.out), "out:%u", connection->port);
	snprintf(names.in, sizeof(names.in), "in:%u", connection->remote_port);
	return names;
}

/* Links both ends of each connection of a new device. Even a failure needs tw_sysfs_unlink(). */
int tw_sysfs_link(struct tw_device *device)
{
	struct tw_connection *connection = NULL;
	int err = 0;

	/* A reader of a folder may hold kernfs's lock while it faults, and so wait for mmap_lock. */
	lockdep_assert_not_held(&tw_mutex);
	while (!err && (connection = tw_graph_next_connection(device, connection))) {
		struct kobject *from = &connection->from->dev.kobj, *to = &connection->to->dev.kobj;
		struct tw_link_names names = tw_sysfs_link_names(connection);

		err = sysfs_add_link_to_group(from, CONNECTIONS, to, names.out) ?:
			      sysfs_add_link_to_group(to, CONNECTIONS, from, names.in);
	}
	return err;
}

void tw_sysfs_unlink(struct tw_device *device)
{
	struct tw_connection *connection = NULL;

	lockdep_assert_not_held(&tw_mutex);
	while ((connection = tw_graph_next_connection(device, connection))) {
		struct tw_link_names names = tw_sysfs_link_names(connection);

		sysfs_remove_link_from_group(&connection->from->dev.kobj, CONNECTIONS, names.out);
		sysfs_remove_link_from_group(&connection->to->dev.kobj, CONNECTIONS, names.in);
	}
}
