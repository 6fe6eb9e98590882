/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The management registers and bus ports of a CoreSight component. */

#include "qemu/osdep.h"
#include "hw/coresight/component.h"
#include "exec/address-spaces.h"
#include "hw/registerfields.h"
#include "migration/vmstate.h"

REG32(ITCTRL, 0xf00)
REG32(CLAIMSET, 0xfa0)
REG32(CLAIMCLR, 0xfa4)
REG32(LAR, 0xfb0)
REG32(LSR, 0xfb4)
FIELD(LSR, IMPLEMENTED, 0, 1)
FIELD(LSR, LOCKED, 1, 1)
REG32(AUTHSTATUS, 0xfb8)
FIELD(AUTHSTATUS, NON_INVASIVE_ALLOWED, 2, 1)
REG32(DEVARCH, 0xfbc)
REG32(DEVID, 0xfc8)
REG32(DEVTYPE, 0xfcc)
REG32(PIDR4, 0xfd0)
REG32(PIDR0, 0xfe0)
REG32(PIDR3, 0xfec)
REG32(CIDR0, 0xff0)
REG32(CIDR3, 0xffc)

#define UNLOCK_KEY 0xc5acce55
#define CLAIM_TAGS 0xf
#define CLAIM_DEBUGGER BIT(0)
#define CLAIM_SELF_HOSTED BIT(1)
#define PIDR_DESIGNER_ARM 0xbb000
#define PIDR4_DESIGNER_ARM 0x4
#define CIDR_CORESIGHT 0xb105900d

/* The debugger keeps to the protocol: it waits until the component is free. */
static bool debugger_has_tag(CoreSight *cs)
{
    cs->debugger_has_tag |= !(cs->claim & CLAIM_SELF_HOSTED);
    cs->debugger_has_tag &= fault_armed(&cs->faults, FAULT_DEBUGGER);
    return cs->debugger_has_tag;
}

static uint32_t read_authstatus(CoreSight *cs)
{
    uint32_t status = CORESIGHT_GET_CLASS(cs)->authstatus;

    return fault_armed(&cs->faults, FAULT_NO_DEBUG) ?
               status & ~R_AUTHSTATUS_NON_INVASIVE_ALLOWED_MASK :
               status;
}

uint32_t coresight_read(CoreSight *cs, hwaddr offset)
{
    CoreSightClass *class = CORESIGHT_GET_CLASS(cs);

    switch (offset) {
    case A_CLAIMSET:
        return CLAIM_TAGS;
    case A_CLAIMCLR:
        return cs->claim | (debugger_has_tag(cs) ? CLAIM_DEBUGGER : 0);
    case A_LSR:
        return R_LSR_IMPLEMENTED_MASK | (cs->locked ? R_LSR_LOCKED_MASK : 0);
    case A_AUTHSTATUS:
        return read_authstatus(cs);
    case A_DEVID:
        return cs->devid;
    case A_DEVTYPE:
        return class->devtype;
    case A_PIDR4:
        return PIDR4_DESIGNER_ARM;
    case A_PIDR0 ... A_PIDR3:
        return extract32(cs->designer | cs->part, (offset - A_PIDR0) * 2, 8);
    case A_CIDR0 ... A_CIDR3:
        return extract32(CIDR_CORESIGHT, (offset - A_CIDR0) * 2, 8);
    default:
        return class->read(cs, offset);
    }
}

void coresight_write(CoreSight *cs, hwaddr offset, uint32_t value)
{
    switch (offset) {
    case A_ITCTRL:
        if (value) {
            coresight_report(cs, "not-modelled", "integration mode");
        }
        break;
    case A_CLAIMSET:
        debugger_has_tag(cs);
        cs->claim |= value & CLAIM_TAGS;
        break;
    case A_CLAIMCLR:
        if (value & CLAIM_DEBUGGER && debugger_has_tag(cs)) {
            coresight_report(cs, "debugger", "its claim tag was cleared");
        }
        cs->claim &= ~value;
        break;
    default:
        if (!CORESIGHT_GET_CLASS(cs)->write(cs, offset, value)) {
            coresight_report(cs, "bad-register",
                             "write to 0x%03" HWADDR_PRIx
                             ", which is absent or read-only",
                             offset);
        }
    }
}

void coresight_check_claimed(CoreSight *cs)
{
    if (!(cs->claim & CLAIM_SELF_HOSTED)) {
        coresight_report(cs, "unclaimed",
                         "enabled without the self-hosted claim tag");
    } else if (debugger_has_tag(cs)) {
        coresight_report(cs, "debugger", "enabled against its claim tag");
    }
}

/* What Linux's AMBA core reads, before any driver has a say. */
static bool identifies(hwaddr offset)
{
    return offset == A_DEVARCH || offset == A_DEVTYPE || offset >= A_PIDR0;
}

static bool has_power(CoreSight *cs, hwaddr offset, bool write)
{
    CoreSightClass *class = CORESIGHT_GET_CLASS(cs);
    bool dead = cs->power_gated || (fault_armed(&cs->faults, FAULT_UNPOWERED) &&
                                    (write || !identifies(offset)));

    dead |= coresight_sleeps(cs);
    dead |= class->powered_down && class->powered_down(cs, offset);
    if (dead || cs->clock_gated) {
        coresight_report(cs, dead ? "unpowered" : "unclocked",
                         "%s 0x%03" HWADDR_PRIx, write ? "write to" : "read of",
                         offset);
        return false;
    }
    return true;
}

static bool whole_registers(CoreSight *cs, hwaddr offset, unsigned size)
{
    if (size < 4 || offset % size) {
        coresight_report(cs, "access-size", "%u bytes at 0x%03" HWADDR_PRIx,
                         size, offset);
        return false;
    }
    return true;
}

static uint64_t read_registers(CoreSight *cs, hwaddr offset, unsigned size)
{
    uint64_t value;

    if (!whole_registers(cs, offset, size) || !has_power(cs, offset, false)) {
        return 0;
    }
    value = coresight_read(cs, offset);
    if (size == 8) {
        value = deposit64(value, 32, 32, coresight_read(cs, offset + 4));
    }
    return value;
}

static uint64_t frame_read(void *opaque, hwaddr offset, unsigned size)
{
    CoreSight *cs = opaque;
    uint64_t value = read_registers(cs, offset, size);

    audit_access_at(&cs->audit, false, offset, value);
    return value;
}

static void write_through_lock(CoreSight *cs, hwaddr offset, uint32_t value)
{
    CoreSightClass *class = CORESIGHT_GET_CLASS(cs);

    if (offset == A_LAR) {
        cs->locked = value != UNLOCK_KEY;
    } else if (!cs->locked) {
        coresight_write(cs, offset, value);
    } else if (!class->harmless_if_locked ||
               !class->harmless_if_locked(offset)) {
        coresight_report(cs, "locked", "write to 0x%03" HWADDR_PRIx, offset);
    }
}

static void frame_write(void *opaque, hwaddr offset, uint64_t value,
                        unsigned size)
{
    CoreSight *cs = opaque;

    audit_access_at(&cs->audit, true, offset, value);
    if (!whole_registers(cs, offset, size) || !has_power(cs, offset, true)) {
        return;
    }
    write_through_lock(cs, offset, value);
    if (size == 8) {
        write_through_lock(cs, offset + 4, value >> 32);
    }
}

static const MemoryRegionOps frame_ops = {
    .read = frame_read,
    .write = frame_write,
    .endianness = DEVICE_LITTLE_ENDIAN,
    .valid = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
    .impl = { .min_access_size = 1, .max_access_size = 8, .unaligned = true },
};

void coresight_connect(CoreSight *from, unsigned output, CoreSight *to,
                       unsigned input)
{
    from->outputs[output] = (CoreSightPort){ to, input };
    to->inputs[input] = (CoreSightPort){ from, output };
}

bool coresight_check_dma(CoreSight *cs, const char *what, uint64_t address,
                         uint64_t size, unsigned bits)
{
    MemoryRegionSection section;
    const char *rule = "dma-out-of-reach";

    if (!((address | (address + size - 1)) >> bits)) {
        section = memory_region_find(get_system_memory(), address, size);
        rule = section.mr && memory_region_is_ram(section.mr) &&
                       int128_get64(section.size) == size ?
                   NULL :
                   "dma-outside-ram";
        memory_region_unref(section.mr);
    }
    if (rule) {
        coresight_report(cs, rule, "%s of %" PRIu64 " bytes at 0x%" PRIx64,
                         what, size, address);
    }
    return !rule;
}

/* Graphs have loops, so each kind of walk goes through a component once. */
typedef enum Walk { WALK_STALL, WALK_SEND, WALK_FLUSH, WALK_SOURCE } Walk;

static bool enter(CoreSight *cs, Walk walk)
{
    bool first = !(cs->walks & BIT(walk));

    cs->walks |= BIT(walk);
    return first;
}

static void leave(CoreSight *cs, Walk walk)
{
    cs->walks &= ~BIT(walk);
}

bool coresight_stalled(CoreSight *cs, unsigned output, const TraceData *data)
{
    CoreSightPort *port = &cs->outputs[output];
    CoreSightClass *class = port->peer ? CORESIGHT_GET_CLASS(port->peer) : NULL;
    bool stalled = false;

    if (class && class->stalls && enter(cs, WALK_STALL)) {
        stalled = class->stalls(port->peer, port->peer_port, data);
        leave(cs, WALK_STALL);
    }
    return stalled;
}

void coresight_send(CoreSight *cs, unsigned output, const TraceData *data)
{
    CoreSightPort *port = &cs->outputs[output];

    if (!port->peer) {
        cs->audit.bytes_lost += data->size;
    } else if (enter(cs, WALK_SEND)) {
        cs->audit.bytes_produced += data->size;
        CORESIGHT_GET_CLASS(port->peer)
            ->receive(port->peer, port->peer_port, data);
        leave(cs, WALK_SEND);
    } else {
        coresight_report(cs, "loop", "its own trace has come back");
    }
}

bool coresight_flush_input(CoreSight *cs, unsigned input)
{
    CoreSight *peer = cs->inputs[input].peer;
    bool done = !coresight_sleeps(peer);

    if (peer && done && enter(cs, WALK_FLUSH)) {
        done = CORESIGHT_GET_CLASS(peer)->flush(peer);
        leave(cs, WALK_FLUSH);
    }
    return done;
}

CoreSight *coresight_input_source(CoreSight *cs, unsigned input, uint8_t id)
{
    CoreSight *peer = cs->inputs[input].peer, *source = NULL;
    unsigned output = cs->inputs[input].peer_port;

    if (peer && enter(cs, WALK_SOURCE)) {
        source = CORESIGHT_GET_CLASS(peer)->find_source(peer, output, id);
        leave(cs, WALK_SOURCE);
    }
    return source;
}

void coresight_reset(CoreSight *cs)
{
    audit_reset(&cs->audit);
    cs->claim = 0;
    cs->locked = true;
    CORESIGHT_GET_CLASS(cs)->reset(cs);
}

static void coresight_reset_hold(Object *obj, ResetType type)
{
    coresight_reset(CORESIGHT(obj));
}

static void coresight_init(Object *obj)
{
    CoreSight *cs = CORESIGHT(obj);

    cs->designer = CORESIGHT_GET_CLASS(cs)->designer;
    cs->part = CORESIGHT_GET_CLASS(cs)->part;
    cs->devid = CORESIGHT_GET_CLASS(cs)->devid;
    memory_region_init_io(&cs->frame, obj, &frame_ops, cs,
                          object_get_typename(obj), CORESIGHT_FRAME_SIZE);
    sysbus_init_mmio(SYS_BUS_DEVICE(obj), &cs->frame);
}

static const VMStateDescription coresight_vmstate = {
    .name = TYPE_CORESIGHT,
    .unmigratable = true,
};

static void coresight_class_init(ObjectClass *oc, void *data)
{
    CORESIGHT_CLASS(oc)->designer = PIDR_DESIGNER_ARM;
    DEVICE_CLASS(oc)->vmsd = &coresight_vmstate;
    RESETTABLE_CLASS(oc)->phases.hold = coresight_reset_hold;
}

static const TypeInfo coresight_types[] = {
    {
        .name = TYPE_CORESIGHT,
        .parent = TYPE_SYS_BUS_DEVICE,
        .abstract = true,
        .instance_size = sizeof(CoreSight),
        .instance_init = coresight_init,
        .class_size = sizeof(CoreSightClass),
        .class_init = coresight_class_init,
    },
};

DEFINE_TYPES(coresight_types)
