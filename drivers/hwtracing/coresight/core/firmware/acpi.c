// SPDX-License-Identifier: GPL-2.0
/*
 * Arm DEN0067 puts a source below its CPU, and gives each component its links in a _DSD:
 *
 *   UUID of graphs, { revision 0, count, { ID, UUID of CoreSight, count, link... }... }
 *   link: { own port, far port, far device, 1 for an output }
 *
 * The counts are not trusted, since each package knows its own length.
 */
#include <linux/acpi.h>
#include <linux/cpu.h>

#include "firmware.h"

enum {
	FIRST_GRAPH = 2
};
enum {
	GRAPH_UUID = 1,
	FIRST_LINK = 3
};
enum {
	LINK_PORT,
	LINK_FAR_PORT,
	LINK_FAR_DEVICE,
	LINK_IS_OUTPUT
};

static const guid_t graphs_uuid = GUID_INIT(0xab02a46b, 0x74c7, 0x45a2, 0xbd, 0x68, 0xf7, 0xd3,
					    0x44, 0xef, 0x21, 0x53);
static const guid_t coresight_uuid = GUID_INIT(0x3ecbc8b6, 0x1d0e, 0x4fb3, 0x81, 0x07, 0xe6, 0x27,
					       0xf8, 0x05, 0xc6, 0xcd);

static int tw_acpi_read_cpu(struct device *dev)
{
	const struct acpi_device *processor = acpi_dev_parent(ACPI_COMPANION(dev));
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		if (get_cpu_device(cpu) && ACPI_COMPANION(get_cpu_device(cpu)) == processor)
			return cpu;
	return -ENODEV;
}

static u32 tw_acpi_length(const union acpi_object *package)
{
	return package && package->type == ACPI_TYPE_PACKAGE ? package->package.count : 0;
}

/* Returns NULL unless there is such an element, of that type. */
static const union acpi_object *tw_acpi_element(const union acpi_object *package, u32 index,
						acpi_object_type type)
{
	if (index >= tw_acpi_length(package) || package->package.elements[index].type != type)
		return NULL;
	return &package->package.elements[index];
}

static bool tw_acpi_has_uuid(const union acpi_object *package, u32 index, const guid_t *uuid)
{
	const union acpi_object *bytes = tw_acpi_element(package, index, ACPI_TYPE_BUFFER);

	return bytes && bytes->buffer.length == sizeof(*uuid) &&
	       !memcmp(bytes->buffer.pointer, uuid, sizeof(*uuid));
}

static int tw_acpi_read_link(struct tw_device *device, const union acpi_object *link, u32 number)
{
	const union acpi_object *port = tw_acpi_element(link, LINK_PORT, ACPI_TYPE_INTEGER);
	const union acpi_object *far_port = tw_acpi_element(link, LINK_FAR_PORT, ACPI_TYPE_INTEGER);
	const union acpi_object *far = tw_acpi_element(link, LINK_FAR_DEVICE,
						       ACPI_TYPE_LOCAL_REFERENCE);
	const union acpi_object *is_output = tw_acpi_element(link, LINK_IS_OUTPUT,
							     ACPI_TYPE_INTEGER);
	struct acpi_device *remote = far ? acpi_fetch_acpi_dev(far->reference.handle) : NULL;

	if (!port || !far_port || !remote || !is_output) {
		dev_warn(device->dev.parent,
			 "link %u of its _DSD leads nowhere; mend the firmware\n", number);
		return 0;
	}
	if (!is_output->integer.value)
		return 0;
	return tw_graph_add_output(device, port->integer.value, acpi_fwnode_handle(remote),
				   far_port->integer.value);
}

static const union acpi_object *tw_acpi_find_graph(const union acpi_object *dsd)
{
	for (u32 pair = 0; pair < tw_acpi_length(dsd); pair += 2) {
		const union acpi_object *graphs = tw_acpi_element(dsd, pair + 1, ACPI_TYPE_PACKAGE);

		if (!tw_acpi_has_uuid(dsd, pair, &graphs_uuid))
			continue;
		for (u32 n = FIRST_GRAPH; n < tw_acpi_length(graphs); n++)
			if (tw_acpi_has_uuid(&graphs->package.elements[n], GRAPH_UUID,
					     &coresight_uuid))
				return &graphs->package.elements[n];
	}
	return NULL;
}

/* An ETE that has only its TRBE needs no graph. */
static int tw_acpi_read_outputs(struct tw_device *device)
{
	struct acpi_buffer dsd = { ACPI_ALLOCATE_BUFFER };
	acpi_status status = acpi_evaluate_object(ACPI_HANDLE(device->dev.parent), "_DSD", NULL,
						  &dsd);
	const union acpi_object *graph = tw_acpi_find_graph(dsd.pointer);
	int err = status == AE_NO_MEMORY ? -ENOMEM : 0;

	for (u32 n = FIRST_LINK; !err && n < tw_acpi_length(graph); n++)
		err = tw_acpi_read_link(device, &graph->package.elements[n], n - FIRST_LINK);
	ACPI_FREE(dsd.pointer);
	return err;
}

const struct tw_firmware_ops tw_acpi_ops = { tw_acpi_read_cpu, tw_acpi_read_outputs };
