// SPDX-License-Identifier: GPL-2.0
/* Reads a component's CPU and its outputs from a device tree. */
#include <linux/of.h>
#include <linux/of_graph.h>
#include <linux/property.h>

#include "firmware.h"

static int tw_of_read_cpu(struct device *dev)
{
	struct device_node *node = of_parse_phandle(dev->of_node, "cpu", 0);
	int cpu = node ? of_cpu_node_to_id(node) : -ENODEV;

	of_node_put(node);
	return cpu;
}

/* An older tree may have its ports in "ports", or straight below the device. */
static struct fwnode_handle *tw_of_device_of(struct fwnode_handle *endpoint)
{
	struct fwnode_handle *node = fwnode_get_nth_parent(endpoint, 2);
	const char *name = fwnode_get_name(node) ?: "";

	if (!strcmp(name, "in-ports") || !strcmp(name, "ports"))
		node = fwnode_get_next_parent(node);
	return node;
}

static int tw_of_read_output(struct tw_device *device, struct fwnode_handle *endpoint)
{
	struct fwnode_handle *far = fwnode_graph_get_remote_endpoint(endpoint), *remote = NULL;
	struct fwnode_endpoint here, there;
	int err = 0;

	if (!IS_ERR_OR_NULL(far) && !fwnode_graph_parse_endpoint(endpoint, &here) &&
	    !fwnode_graph_parse_endpoint(far, &there))
		remote = tw_of_device_of(far);
	if (remote)
		err = tw_graph_add_output(device, here.port, remote, there.port);
	else
		dev_warn(device->dev.parent, "%pfw leads nowhere; mend its remote-endpoint\n",
			 endpoint);
	fwnode_handle_put(remote);
	fwnode_handle_put(far);
	return err;
}

/* An older tree lists all ports together, and marks each input with "slave-mode". */
static int tw_of_read_outputs(struct tw_device *device)
{
	struct device *dev = device->dev.parent;
	struct fwnode_handle *ports = device_get_named_child_node(dev, "out-ports"), *endpoint;
	int err = 0;

	if (!ports && of_graph_is_present(dev->of_node))
		ports = fwnode_handle_get(dev_fwnode(dev));
	if (!ports)
		return 0;
	fwnode_graph_for_each_endpoint(ports, endpoint)
		if (!fwnode_property_present(endpoint, "slave-mode"))
			err = err ?: tw_of_read_output(device, endpoint);
	fwnode_handle_put(ports);
	return err;
}

const struct tw_firmware_ops tw_of_ops = { tw_of_read_cpu, tw_of_read_outputs };
