// SPDX-License-Identifier: GPL-2.0
#include <kunit/device.h>
#include <linux/module.h>
#include <linux/property.h>

#include "rig.h"

void rig_note(struct rig *rig, const char *format, ...)
{
	struct va_format what = { .fmt = format };
	size_t used = strlen(rig->log);
	va_list args;

	va_start(args, format);
	what.va = &args;
	snprintf(rig->log + used, sizeof(rig->log) - used, "%s%pV", used ? " " : "", &what);
	va_end(args);
}

__printf(2, 3) static int note(struct part *part, const char *format, ...)
{
	struct va_format what = { .fmt = format };
	va_list args;

	va_start(args, format);
	what.va = &args;
	rig_note(part->rig, "%s:%pV", part->name, &what);
	va_end(args);
	return xchg(&part->fails, false) ? -EIO : 0;
}

static bool needs_guest_restart(void *priv, const struct tw_config *config)
{
	const struct part *part = priv;

	return part->needs_guest_restart;
}

static const char *check(void *part, const struct tw_config *config)
{
	return NULL;
}

static int enable(void *part, const struct tw_config *config, u8 trace_id)
{
	return note(part, "on=%x", trace_id);
}

static int disable(void *part, struct tw_config *config)
{
	return note(part, "off");
}

static int route(void *part, u32 inputs, u32 outputs)
{
	return note(part, "%x>%x", inputs, outputs);
}

static struct tw_buffer *alloc_buffer(void *part, size_t size, bool polled)
{
	struct tw_buffer *buffer = kzalloc(sizeof(*buffer) + size, GFP_KERNEL);

	if (buffer)
		*buffer = (struct tw_buffer){ .data = buffer + 1, .size = size };
	return buffer;
}

static void free_buffer(void *part, struct tw_buffer *buffer)
{
	kfree(buffer);
}

static int start(void *part, struct tw_buffer *buffer)
{
	return note(part, "start");
}

static int flush(void *part)
{
	return note(part, "flush");
}

static int stop(void *priv, struct tw_buffer *buffer)
{
	struct part *part = priv;

	buffer->length = part->fails ? 0 : part->trace;
	buffer->wrapped = part->wraps;
	return note(part, "stop");
}

static size_t level(void *priv, const struct tw_buffer *buffer)
{
	const struct part *part = priv;

	return part->trace;
}

static bool has_stopped(void *priv)
{
	const struct part *part = priv;

	return !READ_ONCE(part->late);
}

static int enable_helper(void *part)
{
	return note(part, "on");
}

static int disable_helper(void *part)
{
	return note(part, "off");
}

static int reset(void *part)
{
	return note(part, "reset");
}

static int save(void *part, struct tw_buffer *buffer)
{
	return note(part, "save");
}

static int restore(void *part, struct tw_buffer *buffer)
{
	return note(part, "restore");
}

static int stop_port(void *part)
{
	return note(part, "stop");
}

static void release(void *part)
{
	note(part, "release");
}

static const struct tw_source_ops source_ops = { check, needs_guest_restart, enable, disable,
						 release };
static const struct tw_link_ops link_ops = { route };
static const struct tw_helper_ops helper_ops = { enable_helper, disable_helper };

#define SINK_OPS \
	.alloc = alloc_buffer, .free = free_buffer, .start = start, .flush = flush, .stop = stop
static const struct tw_sink_ops etr_ops = { SINK_OPS, .has_stopped = has_stopped, .reset = reset };
static const struct tw_sink_ops etf_ops = { SINK_OPS, .level = level, .save = save,
					    .restore = restore };
static const struct tw_sink_ops trbe_ops = { .start = start,
					     .stop = stop,
					     .save = save,
					     .restore = restore };

KUNIT_DEFINE_ACTION_WRAPPER(remove_node, software_node_unregister, const struct software_node *);

static struct software_node *new_node(struct kunit *test, const struct software_node *parent,
				      const char *kind, int number)
{
	struct software_node *node = kunit_kzalloc(test, sizeof(*node), GFP_KERNEL);
	char *name = kunit_kzalloc(test, 32, GFP_KERNEL);

	KUNIT_ASSERT_TRUE(test, node && name);
	snprintf(name, 32, number < 0 ? "%s" : "%s@%d", kind, number);
	*node = (struct software_node){ .name = name, .parent = parent };
	return node;
}

static struct software_node *publish(struct kunit *test, struct software_node *node)
{
	KUNIT_ASSERT_EQ(test, software_node_register(node), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, remove_node, node), 0);
	return node;
}

struct part *rig_part(struct rig *rig, const char *name)
{
	struct kunit *test = rig->test;
	struct part *part;

	for (part = rig->parts; part < rig->parts + rig->nr_parts; part++)
		if (!strcmp(part->name, name))
			return part;

	KUNIT_ASSERT_LT(test, rig->nr_parts++, ARRAY_SIZE(rig->parts));
	strscpy(part->name, name);
	part->rig = rig;
	part->component = (struct tw_component){
		.prefix = name[0] == 'c' ? "rig_cpu" : "rig_part",
		.priv = part,
		.source = name[0] == 'c' ? &source_ops : NULL,
		.cpu = name[1] - '0',
		.link = strchr("lyf", name[0]) ? &link_ops : NULL,
		.nr_inputs = name[0] == 'l' ? 4 : 1,
		.nr_outputs = 2,
		.helper = name[0] == 'h' ? &helper_ops : NULL,
		.stop_port = name[0] == 'p' ? stop_port : NULL,
		.sink = name[0] == 'r' ? &etr_ops : NULL,
		.rank = name[0] == 'r' ? TW_SINK_MEMORY : TW_SINK_SRAM,
		.handle = &part->handle,
	};
	if (name[0] == 'f')
		part->component.sink = &etf_ops;
	if (name[0] == 't') {
		part->component.prefix = "rig_trbe";
		part->component.sink = &trbe_ops;
		part->component.rank = TW_SINK_CPU;
		part->component.caps = TW_SINK_PER_CPU | TW_SINK_RAW | TW_SINK_VIRTUAL_WINDOW;
		part->component.granule = PAGE_SIZE;
	}
	part->node = publish(test, new_node(test, NULL, "tracewell-rig", rig->nr_parts));
	part->ports[0] = publish(test, new_node(test, part->node, "in-ports", -1));
	part->ports[1] = publish(test, new_node(test, part->node, "out-ports", -1));
	part->parent = kunit_device_register(test, part->node->name);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, part->parent);
	part->parent->fwnode = software_node_fwnode(part->node);
	return part;
}

static struct software_node *new_endpoint(struct kunit *test, struct software_node *ports, int port)
{
	return new_node(test, publish(test, new_node(test, ports, "port", port)), "endpoint", 0);
}

static void wire(struct rig *rig, const char *from, int output, const char *to, int input)
{
	struct kunit *test = rig->test;
	struct software_node *near = new_endpoint(test, rig_part(rig, from)->ports[1], output);
	struct software_node *far = new_endpoint(test, rig_part(rig, to)->ports[0], input);
	struct {
		struct software_node_ref_args reference[1];
		struct property_entry properties[2];
	} *remote = kunit_kzalloc(test, sizeof(*remote), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, remote);
	remote->reference[0].node = publish(test, far);
	remote->properties[0] = PROPERTY_ENTRY_REF_ARRAY("remote-endpoint", remote->reference);
	near->properties = remote->properties;
	publish(test, near);
}

static void dismantle(void *arg)
{
	struct rig *rig = arg;

	for (unsigned int i = 0; i < ARRAY_SIZE(rig->paths); i++)
		if (rig->paths[i])
			rig_drop(rig, rig->paths[i]);
	for (unsigned int i = 0; i < rig->nr_parts; i++) {
		if (rig->parts[i].device)
			rig_remove(rig, rig->parts[i].name);
		rig->parts[i].parent->fwnode = NULL;
	}
}

struct rig *rig_describe(struct kunit *test, const char *wires)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	int output, input, used;
	char from[4], to[4];

	KUNIT_ASSERT_NOT_NULL(test, rig);
	KUNIT_ASSERT_GE_MSG(test, nr_cpu_ids, 2, "the rig needs two CPUs");
	rig->test = test;
	for (; *wires; wires += used) {
		if (sscanf(wires, " %2s:%d>%2s:%d%n", from, &output, to, &input, &used) == 4) {
			wire(rig, from, output, to, input);
			continue;
		}
		KUNIT_ASSERT_EQ(test, sscanf(wires, " %2s%n", from, &used), 1);
		rig_part(rig, from);
	}
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, dismantle, rig), 0);
	return rig;
}

struct rig *rig_build(struct kunit *test, const char *wires)
{
	struct rig *rig = rig_describe(test, wires);

	for (unsigned int i = 0; i < rig->nr_parts; i++)
		rig_add(rig, rig->parts[i].name);
	return rig;
}

void rig_add(struct rig *rig, const char *name)
{
	struct part *part = rig_part(rig, name);
	struct tw_device *device = tw_device_create(part->parent, &part->component, tw_bus_steps);

	KUNIT_ASSERT_NOT_ERR_OR_NULL_MSG(rig->test, device, "is tracewell-etm4 loaded?");
	part->device = device;
}

void rig_remove(struct rig *rig, const char *name)
{
	struct part *part = rig_part(rig, name);

	tw_device_destroy(part->device, tw_bus_steps);
	part->device = NULL;
}

static struct tw_path **slot_of(struct rig *rig, const struct tw_path *path)
{
	unsigned int i = 0;

	while (rig->paths[i] != path)
		KUNIT_ASSERT_LT(rig->test, ++i, ARRAY_SIZE(rig->paths));
	return &rig->paths[i];
}

struct tw_path *rig_path(struct rig *rig, const char *source, const char *sink, int recording)
{
	struct tw_path **slot = slot_of(rig, NULL), *path;
	struct tw_owner owner;

	tw_owner_from_current(&owner);
	owner.key = recording;
	owner.exclusive = !recording;
	owner.priv_size = sizeof(struct tw_perf_session);
	owner.init_priv = recording ? tw_rotate_init : NULL;
	snprintf(owner.name, sizeof(owner.name), "recording %d", recording);
	scoped_guard(mutex, &tw_mutex)
		path = tw_path_create(rig_part(rig, source)->device,
				      sink ? tw_rank_only : tw_rank_default,
				      sink ? rig_part(rig, sink)->device : NULL, &owner,
				      &rig->conflict);
	if (IS_ERR(path))
		return path;
	*slot = path;
	KUNIT_ASSERT_EQ(rig->test, tw_session_reserve(path->session, PAGE_SIZE, TW_NR_BUFFERS), 0);
	return path;
}

void rig_drop(struct rig *rig, struct tw_path *path)
{
	*slot_of(rig, path) = NULL;
	guard(mutex)(&tw_mutex);
	tw_path_put(path);
}

const char *rig_route(struct rig *rig, const struct tw_path *path)
{
	char *text = kunit_kzalloc(rig->test, 64, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(rig->test, text);
	if (IS_ERR(path))
		return PTR_ERR(path) == -ENXIO ? "none" : "error";
	for (unsigned int hop = 0; hop < path->nr_hops; hop++) {
		const struct part *part = path->hops[hop].device->component.priv;

		strlcat(text, !hop ? "" : hop < path->length ? " " : " +", 64);
		strlcat(text, part->name, 64);
	}
	return text;
}

static struct tw_buffer *disable_path(struct tw_path *path)
{
	struct tw_buffer *buffer;

	raw_spin_lock(&tw_path_sink(path)->run_lock);
	buffer = tw_path_disable(path);
	raw_spin_unlock(&tw_path_sink(path)->run_lock);
	if (buffer)
		tw_buffer_emptied(buffer);
	return buffer;
}

int rig_start(struct rig *rig, struct tw_path *path)
{
	const struct tw_target target = { .window = rig->window };
	struct tw_config config = {};
	int err;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(rig->test, path);
	guard(irq)();
	raw_spin_lock(&tw_path_sink(path)->run_lock);
	err = tw_path_enable(path, &target, &rig->conflict);
	raw_spin_unlock(&tw_path_sink(path)->run_lock);
	if (err)
		return err;
	err = tw_path_start_source(path, &config);
	if (err)
		disable_path(path);
	return err;
}

void rig_stop(struct rig *rig, struct tw_path *path)
{
	const struct part *sink = tw_path_sink(path)->component.priv;
	struct tw_config config = {};

	guard(irq)();
	tw_path_stop_source(path, &config);
	if (disable_path(path))
		rig_note(rig, "%s:collect", sink->name);
}

void rig_sleep(struct tw_path *path)
{
	struct tw_config config = {};

	guard(irq)();
	tw_path_stop_source(path, &config);
	tw_path_sleep(path);
}

int rig_wake(struct tw_path *path)
{
	struct tw_config config = {};

	guard(irq)();
	tw_path_wake(path);
	return tw_path_start_source(path, &config);
}

MODULE_DESCRIPTION("KUnit tests of Tracewell's CoreSight framework");
MODULE_IMPORT_NS(EXPORTED_FOR_KUNIT_TESTING);
MODULE_IMPORT_NS(TRACEWELL);
MODULE_LICENSE("GPL");
