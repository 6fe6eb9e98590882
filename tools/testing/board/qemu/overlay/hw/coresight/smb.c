/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * UltraSoC's system memory buffer, the sink of a Kunpeng 920. It has no public
 * manual. It fills a ring in memory of its own, its second region, and never
 * passes the read pointer. It takes nothing until it has been configured, and
 * firmware has opened the hardware before it.
 */

#include "qemu/osdep.h"
#include "formatter.h"
#include "hw/registerfields.h"
#include "qapi/error.h"

REG32(GLOBAL_CONFIG, 0x00)
REG32(GLOBAL_ENABLE, 0x04)
REG32(GLOBAL_INTERRUPT, 0x08)
REG32(CONFIG_LOW, 0x40)
FIELD(CONFIG_LOW, ENABLE, 0, 1)
REG32(CONFIG_HIGH, 0x44)
FIELD(CONFIG_HIGH, UPPER_RANGE, 8, 8)
REG32(EVENT_CONTROL, 0x48)
FIELD(EVENT_CONTROL, NOT_EMPTY, 8, 1)
REG32(STATUS, 0x4c)
FIELD(STATUS, NOT_EMPTY, 0, 1)
REG32(READ_ADDRESS, 0x5c)
REG32(WRITE_ADDRESS, 0x60)
REG32(PURGE, 0x64)

OBJECT_DECLARE_SIMPLE_TYPE(Smb, CORESIGHT_SMB)

struct Smb {
    CoreSight parent_obj;

    MemoryRegion memory;
    bool inputs_open;

    Formatter formatter;
    uint32_t regs[R_PURGE + 1];
    uint32_t head; /* an offset into the memory */
    uint32_t level;
};

static uint32_t base_of(Smb *smb)
{
    return SYS_BUS_DEVICE(smb)->mmio[1].addr;
}

static void store_frame(Formatter *formatter, const uint8_t frame[FRAME_SIZE])
{
    Smb *smb = container_of(formatter, Smb, formatter);
    AuditDevice *audit = &CORESIGHT(smb)->audit;

    if (smb->level == SMB_MEMORY_SIZE) {
        audit->bytes_lost += FRAME_SIZE;
        return;
    }
    memcpy(memory_region_get_ram_ptr(&smb->memory) + smb->head, frame,
           FRAME_SIZE);
    audit->bytes_produced += FRAME_SIZE;
    smb->level += FRAME_SIZE;
    smb->head = (smb->head + FRAME_SIZE) % SMB_MEMORY_SIZE;
    smb->regs[R_WRITE_ADDRESS] = base_of(smb) + smb->head;
    smb->regs[R_STATUS] |= ARRAY_FIELD_EX32(smb->regs, EVENT_CONTROL,
                                            NOT_EMPTY);
}

static void smb_receive(CoreSight *cs, unsigned input, const TraceData *data)
{
    Smb *smb = CORESIGHT_SMB(cs);

    if (smb->inputs_open && smb->regs[R_GLOBAL_ENABLE] & 1 &&
        ARRAY_FIELD_EX32(smb->regs, CONFIG_LOW, ENABLE) &&
        ARRAY_FIELD_EX32(smb->regs, CONFIG_HIGH, UPPER_RANGE)) {
        formatter_put(&smb->formatter, data);
    } else {
        cs->audit.bytes_lost += data->size;
    }
}

static uint32_t smb_read(CoreSight *cs, hwaddr offset)
{
    return offset < A_PURGE ? CORESIGHT_SMB(cs)->regs[offset / 4] : 0;
}

static void move_read_pointer(Smb *smb, uint32_t address)
{
    uint32_t tail = address - base_of(smb);

    if (tail >= SMB_MEMORY_SIZE || tail % FRAME_SIZE) {
        coresight_report(CORESIGHT(smb), "bad-config",
                         "0x%x is no frame of its memory", address);
        return;
    }
    smb->regs[R_READ_ADDRESS] = address;
    smb->level = (smb->head - tail) % SMB_MEMORY_SIZE;
}

static bool smb_write(CoreSight *cs, hwaddr offset, uint32_t value)
{
    Smb *smb = CORESIGHT_SMB(cs);

    switch (offset) {
    case A_GLOBAL_CONFIG ... A_GLOBAL_INTERRUPT:
    case A_CONFIG_LOW ... A_EVENT_CONTROL:
        smb->regs[offset / 4] = value;
        break;
    case A_STATUS:
        smb->regs[R_STATUS] &= ~value;
        break;
    case A_READ_ADDRESS:
        move_read_pointer(smb, value);
        break;
    case A_PURGE:
        formatter_flush(&smb->formatter);
        break;
    case SMB_FIRMWARE_SWITCH:
        smb->inputs_open = value;
        break;
    default:
        return false;
    }
    return true;
}

/* The write address reads as zero until the first frame. */
static void smb_reset(CoreSight *cs)
{
    Smb *smb = CORESIGHT_SMB(cs);

    memset(&smb->formatter, 0, sizeof(*smb) - offsetof(Smb, formatter));
    smb->formatter.emit = store_frame;
    cs->locked = false;
}

static void smb_realize(DeviceState *dev, Error **errp)
{
    Smb *smb = CORESIGHT_SMB(dev);

    if (memory_region_init_ram_nomigrate(&smb->memory, OBJECT(dev), dev->id,
                                         SMB_MEMORY_SIZE, errp)) {
        sysbus_init_mmio(SYS_BUS_DEVICE(dev), &smb->memory);
    }
}

static void smb_class_init(ObjectClass *oc, void *data)
{
    CoreSightClass *class = CORESIGHT_CLASS(oc);

    DEVICE_CLASS(oc)->realize = smb_realize;
    class->read = smb_read;
    class->write = smb_write;
    class->reset = smb_reset;
    class->receive = smb_receive;
}

static const TypeInfo smb_types[] = {
    {
        .name = TYPE_CORESIGHT_SMB,
        .parent = TYPE_CORESIGHT,
        .instance_size = sizeof(Smb),
        .class_init = smb_class_init,
    },
};

DEFINE_TYPES(smb_types)
