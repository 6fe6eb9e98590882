// SPDX-License-Identifier: GPL-2.0
/* Counts what each sink has delivered and lost, for sysfs and the tracepoints. */
#include <trace/events/tracewell.h>

#include "account.h"

void tw_account_trace(const struct tw_session *session, size_t bytes)
{
	atomic64_add(bytes, &session->sink->bytes);
	trace_tracewell_delivered(tw_name(session->sink), tw_session_pid(session), bytes);
}

void tw_account_dropped(const struct tw_session *session, size_t bytes)
{
	trace_tracewell_lost(tw_name(session->sink), tw_session_pid(session), bytes);
}

void tw_account_hole(const struct tw_session *session, size_t bytes)
{
	atomic64_inc(&session->sink->holes);
	trace_tracewell_hole(tw_name(session->sink), tw_session_pid(session), bytes);
	tw_account_dropped(session, bytes);
}

void tw_account_stray_hole(pid_t owner)
{
	trace_tracewell_hole("", owner, 0);
	trace_tracewell_lost("", owner, 0);
}

#define COUNTER(name, member)                                                                    \
	static ssize_t name##_show(struct device *dev, struct device_attribute *attr, char *buf) \
	{                                                                                        \
		return sysfs_emit(buf, "%lld\n", atomic64_read(&to_tw_device(dev)->member));     \
	}                                                                                        \
	static DEVICE_ATTR_RO(name)

COUNTER(bytes_delivered, bytes);
COUNTER(wraps, wraps);
COUNTER(holes, holes);

static struct attribute *counters[] = {
	&dev_attr_bytes_delivered.attr,
	&dev_attr_wraps.attr,
	&dev_attr_holes.attr,
	NULL,
};

static const struct attribute_group group = { .attrs = counters };

int tw_account_publish(struct tw_device *device)
{
	return device->component.sink ? device_add_group(&device->dev, &group) : 0;
}

void tw_account_withdraw(struct tw_device *device)
{
	if (device->component.sink)
		device_remove_group(&device->dev, &group);
}
