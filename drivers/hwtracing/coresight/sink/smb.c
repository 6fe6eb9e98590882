// SPDX-License-Identifier: GPL-2.0
/*
 * UltraSoC's System Memory Buffer, the sink of a Kunpeng 920. It fills a ring in memory that firmware
 * has set aside, up to its read pointer. It has no claim tags, no lock and no public manual.
 */
#include <linux/acpi.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/tracewell/coresight.h>
#include <linux/tracewell/driver.h>

#define SMB_ENABLE	     0x04
#define SMB_STATUS	     0x4c /* a bit is cleared by writing it */
#define SMB_STATUS_NOT_EMPTY BIT(0)
#define SMB_STATUS_ALL	     GENMASK(3, 0)
#define SMB_READ_ADDRESS     0x5c
#define SMB_WRITE_ADDRESS    0x60
#define SMB_PURGE	     0x64

/* In a frame, an even byte with bit 0 set changes the trace ID. */
#define ID_BYTE_PADDING 1
#define LAST_ID_SLOT	(TW_FRAME_SIZE - 2)

/* The vendor's values. The first is read back to see whether they have outlasted a suspend. */
static const struct {
	u32 offset, value;
} settings[] = {
	{ 0x44, 0x0000ff00 }, /* every source goes to the one ring */
	{ 0x40, 0x000f0903 }, /* that ring is on, and circular */
	{ 0x00, 0x06c3f0f0 }, /* the bus's bursts and attributes */
	{ 0x08, 0x00000007 }, /* the kind of interrupt */
	{ 0x48, 0x00000f01 }, /* the status has all its flags */
};

/* Firmware's method for the hardware between the funnels and the SMB. */
static const guid_t inputs_uuid = GUID_INIT(0x82ae1283, 0x7f6a, 0x4cbe, 0xaa, 0x06, 0x53, 0xe8,
					    0xfb, 0x24, 0xdb, 0x18);

/**
 * struct smb - an SMB
 * @io: its registers
 * @ring: its memory
 * @base: the address of that, as its registers hold it
 * @size: of @ring
 * @tail: the offset at which the present run began
 * @id_byte: the last one in its frames, which holds for the start of the next run too
 */
struct smb {
	struct tw_io io;
	const void *ring;
	u32 base;
	u32 size;
	u32 tail;
	u8 id_byte;
};

/* A capture gets all of the ring and the frame that restates its ID, so it can lose only its end. */
static struct tw_buffer *tw_smb_alloc(void *priv, size_t wanted, bool polled)
{
	const struct smb *smb = priv;
	size_t size = polled ? min_t(size_t, wanted, smb->size) : smb->size + TW_FRAME_SIZE;
	struct tw_buffer *buffer = kvzalloc(sizeof(*buffer) + size, GFP_KERNEL_ACCOUNT);

	if (buffer)
		*buffer = (struct tw_buffer){ .data = buffer + 1, .size = size };
	return buffer;
}

static void tw_smb_free(void *priv, struct tw_buffer *buffer)
{
	kvfree(buffer);
}

/* The register may read as 0 until the first trace is written. */
static u32 tw_smb_head(const struct smb *smb)
{
	u32 offset = tw_read(&smb->io, SMB_WRITE_ADDRESS) - smb->base;

	return offset < smb->size ? offset : 0;
}

/* Afterwards, what the SMB still held is in its ring. */
static void tw_smb_disable(const struct smb *smb)
{
	tw_write(&smb->io, SMB_ENABLE, 0);
	tw_write(&smb->io, SMB_PURGE, 1);
}

static void tw_smb_configure(const struct smb *smb)
{
	tw_write(&smb->io, SMB_ENABLE, 0);
	for (unsigned int i = 0; i < ARRAY_SIZE(settings); i++)
		tw_write(&smb->io, settings[i].offset, settings[i].value);
	tw_write(&smb->io, SMB_PURGE, 1);
}

/* The write pointer cannot be set, so each run begins where the last one ended. */
static int tw_smb_start(void *priv, struct tw_buffer *buffer)
{
	struct smb *smb = priv;

	if (tw_read(&smb->io, settings[0].offset) != settings[0].value)
		tw_smb_configure(smb);
	smb->tail = tw_smb_head(smb);
	/* The last trace has been read before the SMB may overwrite it. */
	mb();
	tw_write(&smb->io, SMB_READ_ADDRESS, smb->base + smb->tail);
	tw_write(&smb->io, SMB_STATUS, SMB_STATUS_ALL);
	tw_write(&smb->io, SMB_ENABLE, 1);
	return 0;
}

/* Equal pointers are a full ring if anything has been written. The flag comes first, as both rise. */
static size_t tw_smb_level(void *priv, const struct tw_buffer *buffer)
{
	const struct smb *smb = priv;
	bool written = tw_read(&smb->io, SMB_STATUS) & SMB_STATUS_NOT_EMPTY;
	size_t level = ((u64)tw_smb_head(smb) + smb->size - smb->tail) % smb->size;

	return level || !written ? level : smb->size;
}

/*
 * Nothing resets the formatter, so a run may begin under the last one's ID and not name it. A decoder
 * takes each run by itself, and so gets a frame that does. Returns the bytes that this adds.
 */
static size_t tw_smb_restate_id(const struct smb *smb, u8 *frame)
{
	if (smb->id_byte <= ID_BYTE_PADDING)
		return 0;
	memset(frame, 0, TW_FRAME_SIZE);
	frame[0] = ID_BYTE_PADDING;
	frame[LAST_ID_SLOT] = smb->id_byte;
	return TW_FRAME_SIZE;
}

static void tw_smb_note_id(struct smb *smb, const u8 *frames, size_t length)
{
	for (; length; length -= 2) {
		if (frames[length - 2] & 1) {
			smb->id_byte = frames[length - 2];
			return;
		}
	}
}

/* If @buffer cannot take all that the ring holds, it gets the newer part. */
static int tw_smb_stop(void *priv, struct tw_buffer *buffer)
{
	struct smb *smb = priv;
	size_t level, from, older, added = 0;

	tw_smb_disable(smb);
	level = round_down(tw_smb_level(priv, buffer), TW_FRAME_SIZE);
	buffer->length = min(level, buffer->size);
	buffer->wrapped = level > buffer->size;
	buffer->filled = level == smb->size;
	from = (smb->tail + level - buffer->length) % smb->size;
	older = min(buffer->length, smb->size - from);
	/* The trace is read only after the registers that say it is there. */
	rmb();
	if (level && level + TW_FRAME_SIZE <= buffer->size)
		added = tw_smb_restate_id(smb, buffer->data);
	memcpy(buffer->data + added, smb->ring + from, older);
	memcpy(buffer->data + added + older, smb->ring, buffer->length - older);
	buffer->length += added;
	tw_smb_note_id(smb, buffer->data, buffer->length);
	/* The formatter has gone on to frames that found no room. */
	if (buffer->filled)
		smb->id_byte = ID_BYTE_PADDING;
	return 0;
}

static const struct tw_sink_ops smb_ops = {
	.alloc = tw_smb_alloc,
	.free = tw_smb_free,
	.start = tw_smb_start,
	.level = tw_smb_level,
	.stop = tw_smb_stop,
};

static bool tw_smb_switch_inputs(struct device *dev, bool open)
{
	union acpi_object *answer = acpi_evaluate_dsm(ACPI_HANDLE(dev), &inputs_uuid, 0, open,
						      NULL);

	kfree(answer);
	return answer;
}

static void tw_smb_close_inputs(void *dev)
{
	tw_smb_switch_inputs(dev, false);
}

static int tw_smb_probe(const struct tw_io *io, const void *data)
{
	struct device *dev = io->dev;
	const struct resource *memory = platform_get_resource(to_platform_device(dev),
							      IORESOURCE_MEM, 1);
	struct smb *smb = devm_kzalloc(dev, sizeof(*smb), GFP_KERNEL);
	const struct tw_component component = {
		.prefix = "ultra_smb",
		.priv = smb,
		.sink = &smb_ops,
		.rank = TW_SINK_MEMORY,
		.caps = TW_SINK_STOPS_WHEN_FULL,
	};
	int err;

	if (!smb)
		return -ENOMEM;
	if (!memory || memory->end >= U32_MAX || !resource_size(memory) ||
	    !IS_ALIGNED(resource_size(memory), TW_FRAME_SIZE))
		return dev_err_probe(dev, -EINVAL, "firmware gives it no memory below 4 GiB\n");
	*smb = (struct smb){ .io = *io, .base = memory->start, .size = resource_size(memory) };
	smb->ring = devm_memremap(dev, smb->base, smb->size, MEMREMAP_WB);
	if (IS_ERR(smb->ring))
		return PTR_ERR(smb->ring);
	tw_smb_configure(smb);
	if (!tw_smb_switch_inputs(dev, true))
		return dev_err_probe(dev, -ENODEV, "firmware has no method to open its inputs\n");
	err = devm_add_action_or_reset(dev, tw_smb_close_inputs, dev);
	return err ?: tw_register(dev, &component);
}

static const struct acpi_device_id acpi_ids[] = { { "HISI03A1" }, {} };
MODULE_DEVICE_TABLE(acpi, acpi_ids);

static struct tw_driver smb_driver = {
	.name = "tracewell-smb",
	.acpi_ids = acpi_ids,
	.probe = tw_smb_probe,
};
module_tw_driver(smb_driver);

MODULE_DESCRIPTION("Tracewell UltraSoC System Memory Buffer driver");
MODULE_IMPORT_NS(TRACEWELL);
MODULE_LICENSE("GPL");
